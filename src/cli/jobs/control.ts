// postern retry and postern cancel.
import type { JobStore } from "../../jobs/change.ts";
import { cancel, retry } from "../../jobs/control.ts";
import { isDead, isUnfinished, type JobRecord } from "../../jobs/record.ts";
import { readJob, wasAskedAgain } from "../../jobs/read.ts";
import { KEPT_DAYS } from "../../store/queue.ts";
import { SECOND } from "../../system/clock.ts";
import { UsageError } from "../../system/errors.ts";
import { printable } from "../../system/text.ts";
import type { Args } from "../command.ts";
import { withJobStore } from "../existing-store.ts";
import { print } from "../print.ts";
import { findJobs } from "./find.ts";

/** Longer than a worker gives a program to end. */
const STOP_PATIENCE = 10 * SECOND;
const LOOK_EVERY_MS = 50;

/** What was done to one job, or why nothing was. */
type ControlResult = { done: string } | { refused: string };

export const retryJobs = (args: Args): Promise<number> => controlJobs("retry", args, toRetry, retryOne);
export const cancelJobs = (args: Args): Promise<number> => controlJobs("cancel", args, toCancel, cancelOne);

/** Resolves to 1 unless `act` did something to every job that it was meant for. */
function controlJobs(
  verb: string,
  { operands: [about] }: Args,
  choose: (jobs: JobRecord[]) => JobRecord[],
  act: (jobStore: JobStore, job: JobRecord) => Promise<ControlResult>,
): Promise<number> {
  if (about === undefined) throw new UsageError(`name an item or a job, as in: postern ${verb} acme/web#42`);
  return withJobStore(async (jobStore) => {
    const { jobs } = await findJobs(jobStore.store, about);
    if (!jobs.length) {
      throw new Error(`there is no job for ${about}; postern why tells what became of a request`);
    }
    const byForge = Map.groupBy(jobs, ({ origin }) => origin.forge);
    if (byForge.size > 1) {
      const newest = [...byForge].map(([forge, records]) => `${records[records.length - 1].id} on ${forge}`);
      throw new UsageError(
        `${about} has jobs on several forges: give its URL, or a job's id, such as ${newest.join(" or ")}`,
      );
    }
    const chosen = choose(jobs);
    let code = 0;
    // With nothing to do, the newest job says why.
    for (const job of chosen.length ? chosen : jobs.slice(-1)) {
      const report = await act(jobStore, job);
      if ("done" in report) print([printable(`${job.id} ${report.done}.`)]);
      else {
        console.error(printable(`postern: cannot ${verb} ${job.id}: ${report.refused}`));
        code = 1;
      }
    }
    return code;
  });
}

/** The failures that nobody has asked again for, or else what is left of the newest request. */
function toRetry(jobs: JobRecord[]): JobRecord[] {
  const failed = jobs.filter((job) => job.state === "failed" && !wasAskedAgain(job, jobs));
  if (failed.length) return failed;
  const newest = jobs[jobs.length - 1];
  const request = jobs.filter(({ id }) => id === newest.id || newest.replicas?.includes(id));
  return request.filter((job) => isDead(job) || job.state === "taken");
}

/** Newest first, or each would start as the one before it stopped. */
function toCancel(jobs: JobRecord[]): JobRecord[] {
  const unfinished = jobs.filter(isUnfinished).reverse();
  return unfinished.length ? unfinished : jobs.filter(({ state }) => state === "failed");
}

async function retryOne(jobStore: JobStore, job: JobRecord): Promise<ControlResult> {
  if (job.state === "succeeded") {
    return { refused: "it succeeded; to have it done again, ask again on the forge" };
  }
  if (await retry(jobStore, job.id)) return { done: "is waiting again" };
  const { state } = await readJob(jobStore.store, job.id) ?? job;
  if (state === "waiting" || state === "running") return { refused: `it is ${state}` };
  return { refused: `the queue no longer has it (it keeps a job ${KEPT_DAYS} days); ask again on the forge` };
}

async function cancelOne(jobStore: JobStore, job: JobRecord): Promise<ControlResult> {
  const { store, clock } = jobStore;
  let now = await cancel(jobStore, job.id);
  if (!now) return { refused: beyondCancelling(await readJob(store, job.id) ?? job) };
  if (job.state === "failed") return { done: "had failed, and no longer needs attention" };
  const deadline = clock.monotonic() + STOP_PATIENCE;
  while (now?.cancelling && clock.monotonic() < deadline) {
    await clock.sleep(LOOK_EVERY_MS);
    now = await readJob(store, job.id);
  }
  if (now?.cancelling) return { done: "will be stopped when its worker answers" };
  return now?.state === "succeeded"
    ? { refused: "it succeeded before it could be stopped" }
    : { done: "is cancelled" };
}

function beyondCancelling({ state }: JobRecord): string {
  switch (state) {
    case "running":
      return "a BullMQ worker other than postern-work runs it, and only that worker can stop it";
    case "waiting":
    case "taken":
      return "a consumer has taken it, and only that consumer can stop it";
    case "cancelled":
      return "it is cancelled already";
    default:
      return `it has ${state}`;
  }
}
