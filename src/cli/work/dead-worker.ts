import { workerKey, type WorkerRecord } from "../../jobs/consumers.ts";
import { requeueJobsOfDeadWorker } from "../../jobs/worker/deaths.ts";
import { withJobStore } from "../existing-store.ts";

/** What a cleanup process does last, so that a dead worker's jobs go on at once, on whichever machine. */
export function reportDeath(worker: string): Promise<void> {
  return withJobStore(async (jobStore) => {
    const row = await jobStore.store.read<WorkerRecord>(workerKey(worker));
    if (row) await requeueJobsOfDeadWorker(jobStore, row.value);
  });
}
