// postern output.
import type { JobStore } from "../../jobs/change.ts";
import { readOutput } from "../../jobs/output.ts";
import { readJob } from "../../jobs/read.ts";
import { isUnfinished, type JobRecord } from "../../jobs/record.ts";
import { Tracker } from "../../jobs/tracker.ts";
import { grouped } from "../../reports/units.js";
import type { Store } from "../../store/store.ts";
import { SECOND } from "../../system/clock.ts";
import { UsageError } from "../../system/errors.ts";
import { writeAll } from "../../system/stdio.ts";
import { plural, printable } from "../../system/text.ts";
import type { Args } from "../command.ts";
import { withJobStore } from "../existing-store.ts";
import { jobsNamed } from "./choose.ts";

const LOOK_EVERY = SECOND / 2;

/** Standard output has the job's own lines alone. */
const remark = (text: string): void => console.error(printable(`postern: ${text}`));

export function showOutput(args: Args): Promise<void> {
  const [about] = args.operands;
  if (about === undefined) throw new UsageError("name an item or a job, as in: postern output acme/web#42");
  const follows = args.has("follow");
  return withJobStore(async (jobStore) => {
    const jobs = await jobsNamed(jobStore.store, about);
    const job = likeliest(jobs, follows);
    if (jobs.length > 1) {
      remark(`this is ${job.id}; postern jobs lists the ${plural(jobs.length - 1, "other job")} of ${about}`);
    }
    if (follows) await follow(jobStore, job);
    else if (!await printFrom(jobStore.store, job, job.attempts, 0)) remark(whyNone(job));
  });
}

/** The one that runs, or is to be followed once it does, or else the last that started. */
function likeliest(jobs: JobRecord[], follows: boolean): JobRecord {
  const started = jobs.filter(({ attempts }) => attempts)
    .sort((a, b) => (a.startedAt ?? a.queuedAt) - (b.startedAt ?? b.queuedAt));
  return jobs.find(({ state }) => state === "running") ?? (follows ? jobs.find(isUnfinished) : undefined) ??
    started.at(-1) ?? jobs[jobs.length - 1];
}

function whyNone({ id, state, attempts, worker }: JobRecord): string {
  if (!attempts && state !== "taken") return `${id} has not started`;
  if (worker) return `${id} has printed nothing yet`;
  return `${id} has no output: it printed nothing, or something other than postern-work ran it`;
}

/** Prints what an attempt has printed beyond its first `shown` characters, and tells how far that reaches. */
async function printFrom(store: Store, job: JobRecord, attempt: number, shown: number): Promise<number> {
  const output = await readOutput(store, job.id, attempt);
  if (!output) return shown;
  const { text, offset } = output;
  if (offset > shown) {
    const file = attempt === job.attempts && job.output ? `; more is in ${job.output}` : "";
    remark(`at least ${grouped(offset - shown)} characters are left out here${file}`);
  }
  writeAll(Deno.stdout, text.slice(Math.max(0, shown - offset)));
  return Math.max(shown, offset + text.length);
}

/** Through every further attempt, until the job ends. */
async function follow(jobStore: JobStore, first: JobRecord): Promise<void> {
  const { store, clock } = jobStore;
  const tracker = new Tracker(jobStore);
  let [job, attempt, shown] = [first, first.attempts, 0];
  for (let told = "";;) {
    // The record was read first, so the output of an attempt that it shows as ended is whole.
    shown = await printFrom(store, job, attempt, shown);
    if (attempt < job.attempts) {
      [attempt, shown] = [attempt + 1, 0];
      remark(`attempt ${attempt} of ${job.id}`);
      continue;
    }
    const news = `${job.id} ${describeState(job)}`;
    if (job.state !== "running" && news !== told) remark(news);
    told = news;
    if (!isUnfinished(job)) return;
    await clock.sleep(LOOK_EVERY);
    // Another kind of worker tells only the queue that it has ended the job.
    if (!job.worker) await tracker.catchUp().catch(() => {});
    const latest = await readJob(store, job.id);
    if (!latest) throw new Error(`the store no longer has ${job.id}`);
    job = latest;
  }
}

function describeState({ state, detail, reason }: JobRecord): string {
  const cause = detail ?? reason;
  const words = state === "succeeded" || state === "failed" ? `has ${state}` : `is ${state}`;
  return cause ? `${words} (${cause})` : words;
}
