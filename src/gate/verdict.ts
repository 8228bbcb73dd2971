import type { ConfirmedEvent } from "./event.ts";
import type { Accepted, Ending, Meter } from "./facts.ts";
import type { Job } from "./job.ts";
import type { Match } from "./match.ts";
import type { Hold, Refusal } from "./reasons.ts";
import type { Rule } from "./rule.ts";

export interface Accept {
  kind: "accept";
  event: ConfirmedEvent;
  match: Match;
  jobs: Job[];
  /** The shared limits that count it. */
  meters: Meter[];
}

export interface Coalesce {
  kind: "coalesce";
  match: Match;
  into: Accepted;
  /** Set when it came in one go with that request, rather than repeat it. */
  oneAct?: true;
}

export type Verdict =
  | Accept
  | Coalesce
  | { kind: "refuse"; reason: Refusal; rule?: Rule }
  | { kind: "hold"; reason: Hold; rule?: Rule }
  | { kind: "duplicate"; of: Ending };
