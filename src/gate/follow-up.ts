// Whether failed checks may have their follow-up. The first request is its authority, so only the limits are asked.
import type { Case } from "./decide.ts";
import type { ConfirmedEvent } from "./event.ts";
import type { PastRequest } from "./facts.ts";
import type { Job } from "./job.ts";
import type { Match } from "./match.ts";
import { checkLimits, type NeedsMeter, type OverLimit } from "./spending.ts";
import type { Accept } from "./verdict.ts";

/** `event` is on the pull request, and is dated now. */
export function decideFollowUp(
  matter: Case,
  event: ConfirmedEvent,
  match: Match,
  job: Job,
): Accept | OverLimit | NeedsMeter {
  const meters = checkLimits(matter, event, match, 1);
  if (!Array.isArray(meters)) return meters;
  // It comes of the agent's push. It names no actor, label or head, so only a close takes it back.
  const request: PastRequest = { at: event.at, job: job.id, kind: "pushed", rule: match.rule.id };
  return { kind: "accept", event, match, jobs: [job], meters, request, replaced: [] };
}
