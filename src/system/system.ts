import type { Clock } from "./clock.ts";
import type { Log } from "./log.ts";

/** What postern takes from the outside world; tests pass their own. */
export interface System {
  clock: Clock;
  log: Log;
  fetch: typeof fetch;
}
