import { ForgeError } from "../../forges/forge.ts";
import type { Failure } from "../../forges/polling/source.ts";
import type { Watch } from "../../forges/polling/watch.ts";
import { shelved, type Store } from "../../store/store.ts";
import { DAY, MINUTE } from "../../system/clock.ts";
import { messageOf } from "../../system/errors.ts";
import type { PollContext } from "./context.ts";

const LONGEST_BACKOFF = 30 * MINUTE;
/** A row whose every write ends all backoffs. */
const RETRY_KEY = "poll:retry";

/** What is gone, blocked or forbidden is tried less and less often; anything else in every cycle. */
export function failedAgain(
  before: Failure | undefined,
  error: unknown,
  { budget, interval, round }: PollContext,
): Failure {
  const now = budget.now();
  const lasts = error instanceof ForgeError && (error.outlook !== "transient" || error.status === 403);
  const count = (before?.count ?? 0) + 1;
  // The next cycle always tries again once; half an interval keeps a retry from just missing its cycle.
  const cycles = lasts ? Math.max(0, 2 ** (count - 1) - 1.5) : 0;
  const backoff = Math.min(cycles * interval, LONGEST_BACKOFF);
  const since = before?.since ?? now;
  return {
    reason: messageOf(error),
    since,
    count,
    retryAt: now + backoff,
    backoff,
    round,
    passing: !lasts || undefined,
  };
}

/** A retry that is further off than its backoff was timed by a clock that has since been put right. */
export function mayRetry(failure: Failure | undefined, { budget, round }: PollContext): boolean {
  if (!failure || failure.round !== round) return true;
  const wait = failure.retryAt - budget.now();
  return wait <= 0 || wait > (failure.backoff ?? LONGEST_BACKOFF);
}

/** Has every running poller try what is failing in its next cycle. */
export async function askToRetry(store: Store, now: number): Promise<void> {
  const watches = await shelved<Watch>(store, "watches");
  if (!watches.some(({ value }) => value.summary.failing)) return;
  await store.commit({ put: [{ key: RETRY_KEY, value: now, expires: now + DAY }] });
}

/** Changes with every call of `askToRetry`. */
export const lastAskToRetry = async (store: Store): Promise<string | undefined> =>
  (await store.read(RETRY_KEY))?.version;
