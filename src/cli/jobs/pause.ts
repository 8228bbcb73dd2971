// postern pause and postern resume.
import { countJobs } from "../../jobs/read.ts";
import { readSpending } from "../../jobs/spending.ts";
import { plural } from "../../system/text.ts";
import { withStore } from "../existing-store.ts";
import { print } from "../print.ts";

export function pause(): Promise<void> {
  return withStore(async (store) => {
    const wasPaused = await store.queue.isPaused();
    await store.queue.pause();
    const { running } = await countJobs(store);
    print([
      `${
        wasPaused ? "Paused already" : "Paused"
      }. Requests are still taken in, and no job starts until: postern resume`,
      ...running ? [`${plural(running, "running job")} will go on, unless you run postern cancel.`] : [],
    ]);
  });
}

export function resume(): Promise<void> {
  return withStore(async (store) => {
    const wasPaused = await store.queue.isPaused();
    await store.queue.resume();
    const [waiting, { budget }] = await Promise.all([store.queue.size(), readSpending(store, Date.now())]);
    print([
      `${wasPaused ? "Resumed" : "It was not paused"}. ${plural(waiting, "job is", "jobs are")} waiting.`,
      ...budget?.stoppedUntil
        ? ["POSTERN_MAX_USD_PER_DAY is spent, which holds jobs back until midnight, UTC."]
        : [],
    ]);
  });
}
