// The changes to a job's record with which an attempt begins and ends.
import type { JobChange } from "../change.ts";
import type { WorkerRecord } from "../consumers.ts";
import { cancellation } from "../control.ts";
import type { JobReason, JobRecord } from "../record.ts";
import { costAfter } from "../result.ts";
import type { AttemptEnd } from "./runner.ts";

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
    step: undefined,
  },
  outcomes: ["running"],
  step: "start",
});

export type RetryPolicy = Pick<WorkerRecord, "attempts" | "backoff">;

/** A success counts even if a cancellation came too late to stop it. */
export function ending(
  job: JobRecord,
  { failure, result }: AttemptEnd,
  policy: RetryPolicy,
  now: number,
): JobChange {
  // An earlier attempt's answer is not this one's, but what it cost still counts.
  const costUsd = costAfter(job.result, result?.costUsd);
  const hasResult = result || costUsd !== undefined;
  const over = {
    worker: undefined,
    cancelling: undefined,
    result: hasResult ? { ...result, costUsd } : undefined,
  };
  if (!failure) {
    return { to: { ...over, state: "succeeded", endedAt: now }, outcomes: ["succeeded"], step: "succeed" };
  }
  const cancelled = (reason: JobReason): JobChange => (
    { to: { ...over, ...cancellation(reason, now) }, outcomes: ["cancelled"], step: "fail" }
  );
  if (job.cancelling) return cancelled("by-operator");
  if (failure.isUnwanted) return cancelled(failure.reason);

  const { isFinal, ...cause } = failure;
  const failures = (job.failures ?? 0) + (failure.reason === "worker-stopped" ? 0 : 1);
  const failed = { ...over, ...cause, failures };
  if (isFinal || (failure.reason !== "worker-stopped" && failures >= policy.attempts)) {
    return { to: { ...failed, state: "failed", endedAt: now }, outcomes: ["failed"], step: "fail" };
  }
  if (job.withdrawn) return cancelled(job.withdrawn);
  // Waiting helps only where the program failed, and not where its worker did.
  const workersFault = failure.reason === "worker-stopped" || failure.reason === "worker-lost";
  const notBefore = workersFault ? undefined : now + policy.backoff * 2 ** Math.min(failures - 1, 10);
  return { to: { ...failed, state: "waiting", notBefore }, outcomes: ["retrying"], step: "postpone" };
}
