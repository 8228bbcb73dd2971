import * as v from "valibot";
import type { Event } from "../../../gate/event.ts";
import type { Policy, Topic } from "../../../gate/rule.ts";
import type { Read } from "../../payload.ts";

/** One delivery, as it is being read. */
export interface Incoming {
  read: Read;
  common: Pick<Event, "forge" | "door" | "delivery" | "trigger">;
  host: string;
  policy: Policy;
  topics: Set<Topic>;
}

export const resource = <T>(read: Read, schema: v.GenericSchema<unknown, T>): T =>
  read(v.object({ resource: schema })).resource as T;
