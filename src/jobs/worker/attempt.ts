// The changes to a job's record with which an attempt begins and ends.
import type { JobChange } from "../change.ts";
import type { WorkerRecord } from "../consumers.ts";
import { cancellation } from "../control.ts";
import type { JobRecord } from "../record.ts";
import type { AttemptFailure } from "./program.ts";

export const beginning = (job: JobRecord, worker: string, output: string, now: number): JobChange => ({
  to: {
    state: "running",
    worker,
    output,
    attempts: job.attempts + 1,
    startedAt: now,
    notBefore: undefined,
    reason: undefined,
    detail: undefined,
  },
  outcomes: ["running"],
  step: "start",
});

export type RetryPolicy = Pick<WorkerRecord, "attempts" | "backoff">;

/** `failure` is `undefined` for a success, which counts even if a cancellation came too late to stop it. */
export function ending(
  job: JobRecord,
  failure: AttemptFailure | undefined,
  policy: RetryPolicy,
  now: number,
): JobChange {
  const over = { worker: undefined, cancelling: undefined };
  if (!failure) {
    return { to: { ...over, state: "succeeded", endedAt: now }, outcomes: ["succeeded"], step: "succeed" };
  }
  if (job.cancelling) return { to: cancellation("by-operator", now), outcomes: ["cancelled"], step: "fail" };

  const failures = (job.failures ?? 0) + (failure.reason === "worker-stopped" ? 0 : 1);
  const failed = { ...over, ...failure, failures };
  if (failure.reason !== "worker-stopped" && failures >= policy.attempts) {
    return { to: { ...failed, state: "failed", endedAt: now }, outcomes: ["failed"], step: "fail" };
  }
  if (job.withdrawn) return { to: cancellation(job.withdrawn, now), outcomes: ["cancelled"], step: "fail" };
  // Waiting helps only where the program failed, and not where its worker did.
  const workersFault = failure.reason === "worker-stopped" || failure.reason === "worker-lost";
  const notBefore = workersFault ? undefined : now + policy.backoff * 2 ** Math.min(failures - 1, 10);
  return { to: { ...failed, state: "waiting", notBefore }, outcomes: ["retrying"], step: "postpone" };
}
