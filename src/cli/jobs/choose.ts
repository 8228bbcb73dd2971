// Which jobs a command means.
import { readValue } from "../../config/settings.ts";
import { isDead, isUnfinished, type JobRecord, type JobState } from "../../jobs/record.ts";
import { jobsIn, jobsOn, wasAskedAgain } from "../../jobs/read.ts";
import { listsOf, shelfOf } from "../../jobs/rows.ts";
import { resolveSubject } from "../../reports/resolve.ts";
import { isAbout, parseSubject } from "../../reports/subject.ts";
import type { Store } from "../../store/store.ts";
import { UsageError } from "../../system/errors.ts";
import type { Args } from "../command.ts";
import { findJobs } from "./find.ts";

/** What `--state` names, out of `allowed`. */
export function readStates(args: Args, allowed: readonly JobState[]): JobState[] | undefined {
  const states = args.all("state")?.flatMap((list) => list.split(","))
    .flatMap((text) => readValue("--state", text, (given, name) => given.choice(name, allowed)) ?? []);
  return states && [...new Set(states)];
}

export function isRepository(written: string): boolean {
  const subject = parseSubject(written);
  return "repos" in subject && !subject.number;
}

/** The jobs of one item or id, oldest first. There is at least one, and all are on one forge. */
export async function jobsNamed(store: Store, about: string): Promise<JobRecord[]> {
  const { jobs } = await findJobs(store, about);
  if (!jobs.length) {
    throw new Error(`there is no job for ${about}; postern why tells what became of a request`);
  }
  requireOneForge(about, jobs);
  return jobs;
}

function requireOneForge(about: string, jobs: JobRecord[]): void {
  const byForge = Map.groupBy(jobs, ({ origin }) => origin.forge);
  if (byForge.size < 2) return;
  const newest = [...byForge].map(([forge, records]) => `${records[records.length - 1].id} on ${forge}`);
  throw new UsageError(
    `${about} has jobs on several forges: give its URL, or a job's id, such as ${newest.join(" or ")}`,
  );
}

/** Every job in `states`, oldest first: in `repos`, also under their former names, or else anywhere. */
export async function jobsAcross(store: Store, states: JobState[], repos: string[]): Promise<JobRecord[]> {
  const shelves = await Promise.all(states.map(async (state) => {
    const jobs = await jobsIn(store, state, await store.count(shelfOf(state)) + 1);
    return jobs.some(isUnfinished) ? jobs : jobs.reverse();
  }));
  const all = shelves.flat().sort((a, b) => a.queuedAt - b.queuedAt);
  if (!repos.length) return all;
  const chosen = new Set<JobRecord>();
  for (const repo of repos) {
    const subject = await resolveSubject(store, parseSubject(repo));
    const jobs = all.filter(({ origin }) => isAbout(origin, subject));
    requireOneForge(repo, jobs);
    for (const job of jobs) chosen.add(job);
  }
  return all.filter((job) => chosen.has(job));
}

/** Leaves out the jobs whose request was taken back or has been made again, as nobody waits for those. */
export async function stillWanted(store: Store, jobs: JobRecord[]): Promise<JobRecord[]> {
  const onItems = new Map<string, Promise<JobRecord[]>>();
  const wanted = await Promise.all(jobs.map(async (job) => {
    const { origin, withdrawn, reason } = job;
    if (withdrawn || reason === "label-removed" || reason === "closed" || reason === "newer-push") return [];
    const item = `${origin.type} ${listsOf(origin)}`;
    return wasAskedAgain(job, await onItems.getOrInsertComputed(item, () => jobsOn(store, origin)))
      ? []
      : [job];
  }));
  return wanted.flat();
}

/** Among one item's jobs: the failures that nobody has asked again for, or else what is left of the newest request. */
export function toRetry(jobs: JobRecord[]): JobRecord[] {
  const failed = jobs.filter((job) => job.state === "failed" && !wasAskedAgain(job, jobs));
  if (failed.length) return failed;
  const newest = jobs[jobs.length - 1];
  const request = jobs.filter(({ id }) => id === newest.id || newest.replicas?.includes(id));
  return request.filter((job) => isDead(job) || job.state === "taken");
}

/** Among one item's jobs: those that have not ended, or else the failures. */
export function toCancel(jobs: JobRecord[]): JobRecord[] {
  const unfinished = jobs.filter(isUnfinished);
  return unfinished.length ? unfinished : jobs.filter(({ state }) => state === "failed");
}
