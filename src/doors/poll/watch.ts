export type * from "../../forges/polling/watch.ts";
