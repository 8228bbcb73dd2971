import { ForgeError } from "../../forges/forge.ts";
import type { Failure } from "../../forges/polling/source.ts";
import { MINUTE } from "../../system/clock.ts";
import { messageOf } from "../../system/errors.ts";

const LONGEST_BACKOFF = 30 * MINUTE;

/** What is gone, blocked or forbidden is tried less and less often; anything else in every cycle. */
export function failedAgain(
  before: Failure | undefined,
  error: unknown,
  now: number,
  interval: number,
): Failure {
  const lasting = error instanceof ForgeError && (error.outlook !== "transient" || error.status === 403);
  const count = (before?.count ?? 0) + 1;
  // The next cycle always tries again once; half an interval keeps a retry from just missing its cycle.
  const backoff = lasting ? Math.min(interval * (2 ** (count - 1) - 1.5), LONGEST_BACKOFF) : 0;
  return {
    reason: messageOf(error),
    since: before?.since ?? now,
    count,
    retryAt: now + Math.max(0, backoff),
  };
}
