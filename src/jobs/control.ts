// What people do to a job: withdraw, cancel and retry it.
import type { WithdrawnBy } from "../gate/withdrawal.ts";
import type { Row } from "../store/store.ts";
import { changeJob, type JobChange, type JobStore } from "./change.ts";
import { silentWorkers } from "./consumers.ts";
import { isUnfinished, type JobReason, type JobRecord } from "./record.ts";
import { readJobRow } from "./read.ts";
import { costAfter } from "./result.ts";
import { readSavedCost } from "./saved-costs.ts";

export const cancellation = (reason: JobReason, now: number): Partial<JobRecord> => ({
  state: "cancelled",
  reason,
  endedAt: now,
  detail: undefined,
  notBefore: undefined,
  worker: undefined,
  cancelling: undefined,
});

/** Cancels a job if it waits, and tells whether it did. If it runs, that attempt is its last. */
export async function withdraw(jobStore: JobStore, id: string, reason: WithdrawnBy): Promise<boolean> {
  const to = cancellation(reason, jobStore.clock.now());
  const cancelIfWaiting = (): Promise<JobRecord | undefined> =>
    decideAndChange(jobStore, id, ({ state }) => {
      if (state === "waiting") return { to, outcomes: ["cancelled"], step: "withdraw" };
    });
  if (await cancelIfWaiting()) return true;
  // If its record still says that it waits, another consumer has just started it.
  const marked = await decideAndChange(jobStore, id, (job) => {
    if (isUnfinished(job) && !job.withdrawn) return { to: { withdrawn: reason }, outcomes: [], step: "stay" };
  });
  // Its attempt may have ended in between.
  return marked?.state === "waiting" && !!await cancelIfWaiting();
}

/**
 * Withdraws a waiting job, asks `postern-work` to stop a running one, and dismisses a failure. Gives the job as
 * that leaves it, or `undefined` if it is beyond cancelling.
 */
export async function cancel(jobStore: JobStore, id: string): Promise<JobRecord | undefined> {
  const now = jobStore.clock.now();
  const to = cancellation("by-operator", now);
  const silent = await silentWorkers(jobStore.store, now);
  const savedCost = silent.length ? await readSavedCost(jobStore.store, id) : undefined;
  return await decideAndChange(jobStore, id, ({ state, worker, result }) => {
    if (state === "waiting") return { to, outcomes: ["cancelled"], step: "withdraw" };
    if (state === "failed") return { to, outcomes: ["cancelled"], step: "stay" };
    if (!worker) return undefined;
    if (!silent.includes(worker)) return { to: { cancelling: true }, outcomes: [] };
    // If it was only asleep, it stops the program when it wakes.
    const costUsd = costAfter(result, savedCost);
    return {
      to: { ...to, result: costUsd === undefined ? undefined : { costUsd } },
      outcomes: ["cancelled"],
      step: "fail",
    };
  });
}

/** Sends a job that has ended to the back of the queue, with all its attempts. `undefined` if that cannot be. */
export function retry(jobStore: JobStore, id: string): Promise<JobRecord | undefined> {
  return decideAndChange(jobStore, id, (job) => {
    if (!isUnfinished(job)) {
      return { to: requeued(job, jobStore.clock.now()), outcomes: ["retried"], step: "again" };
    }
  });
}

export const requeued = ({ retries = 0, result }: JobRecord, now: number): Partial<JobRecord> => ({
  state: "waiting",
  queuedAt: now,
  retries: retries + 1,
  failures: undefined,
  withdrawn: undefined,
  counted: undefined,
  startedAt: undefined,
  endedAt: undefined,
  reason: undefined,
  detail: undefined,
  step: undefined,
  result: result?.costUsd === undefined ? undefined : { costUsd: result.costUsd },
});

/** Decides afresh whenever somebody else changed the job first. `undefined` if no change was made. */
export async function decideAndChange(
  jobStore: JobStore,
  id: string,
  decide: (job: JobRecord) => JobChange | undefined,
  lastKnown?: Row<JobRecord>,
): Promise<JobRecord | undefined> {
  let row = lastKnown ?? await readJobRow(jobStore.store, id);
  while (row) {
    const change = decide(row.value);
    if (!change) return undefined;
    const changed = await changeJob(jobStore, row, change);
    if (changed) return changed.value;
    const fresh = await readJobRow(jobStore.store, id);
    // If the row is as it was, it was the queue that refused.
    if (fresh?.version === row.version) return undefined;
    row = fresh;
  }
}
