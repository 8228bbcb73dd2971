import { workerKey, type WorkerRecord } from "../../jobs/consumers.ts";
import { bury } from "../../jobs/worker/deaths.ts";
import { withBooks } from "../existing-store.ts";

/** What a keeper does last, so that a dead worker's jobs go on at once, on whichever machine. */
export function reportDeath(worker: string): Promise<void> {
  return withBooks(async (books) => {
    const row = await books.store.read<WorkerRecord>(workerKey(worker));
    if (row) await bury(books, row.value);
  });
}
