import type { Rulebook } from "../config/rulebook.ts";
import type { Journal } from "../history/journal.ts";
import type { Store } from "../store/store.ts";
import type { Clock } from "../system/clock.ts";
import type { Log } from "../system/log.ts";
import type { Inbox } from "./inbox.ts";
import type { Ledgers } from "./ledger.ts";
import type { Lookups } from "./lookups.ts";
import type { Peers } from "./peers.ts";

/** What the pieces of one intake share. */
export interface IntakeParts {
  store: Store;
  inbox: Inbox;
  journal: Journal;
  ledgers: Ledgers;
  lookups: Lookups;
  peers: Peers;
  rulebook: Rulebook;
  clock: Clock;
  log: Log;
}
