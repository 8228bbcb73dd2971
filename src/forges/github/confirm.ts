export type { Clues } from "./clues.ts";
