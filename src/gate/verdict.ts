import type { ConfirmedEvent } from "./event.ts";
import type { Ending, Meter, PastRequest } from "./facts.ts";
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
  /** How its item is to remember it. */
  request: PastRequest;
  /** The requests for older heads, whose jobs need not run now. */
  replaced: PastRequest[];
}

export interface Coalesce {
  kind: "coalesce";
  match: Match;
  into: PastRequest;
  /** Set when it came in one go with that request, rather than repeat it. */
  oneAct?: true;
}

export interface Refuse {
  kind: "refuse";
  reason: Refusal;
  rule?: Rule;
  /** Once confirmed, it turned out to be no request under these rules. */
  matchesNoRule?: true;
  /** A push that is heard late may be the only proof that these requests are for older heads. */
  replaced?: PastRequest[];
}

export type Verdict =
  | Accept
  | Coalesce
  | Refuse
  | { kind: "hold"; reason: Hold; rule?: Rule; needsLabels?: string[][] }
  | { kind: "duplicate"; of: Ending };
