import { jobsOn } from "../jobs/read.ts";
import type { JobRecord } from "../jobs/record.ts";
import type { Store } from "../store/store.ts";
import { isAbout, type RepoSubject } from "./subject.ts";

/** The newest `limit` jobs of an item or of a comment, oldest first. */
export async function jobsAbout(store: Store, subject: RepoSubject, limit: number): Promise<JobRecord[]> {
  const { repos, number } = subject;
  const lists = await Promise.all(repos.map((repo) => jobsOn(store, { repo, number }, limit)));
  const jobs = lists.flat().filter(({ origin }) => isAbout(origin, subject));
  // Each list is in the queue's order, which jobs of the same millisecond keep.
  return jobs.sort((a, b) => a.queuedAt - b.queuedAt).slice(-limit);
}
