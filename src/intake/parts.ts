import type { JobStore } from "../jobs/change.ts";
import type { Log } from "../system/log.ts";
import type { Inbox } from "./inbox.ts";
import type { Lookups } from "./lookups.ts";
import type { Policies } from "./policies.ts";

/** What the pieces of one intake share. */
export interface IntakeParts extends JobStore {
  inbox: Inbox;
  lookups: Lookups;
  policies: Policies;
  log: Log;
}
