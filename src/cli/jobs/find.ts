import { itemTerm } from "../../history/decision.ts";
import { readHistory } from "../../history/history.ts";
import type { JobRecord } from "../../jobs/record.ts";
import { jobsOn, readJob, readJobs } from "../../jobs/read.ts";
import { isAbout, parseSubject } from "../../reports/subject.ts";
import type { Store } from "../../store/store.ts";
import { UsageError } from "../../system/errors.ts";

const MOST_ON_ITEM = 1000;

/** The jobs that a person means by an id or an item, oldest first. `exact` if it named one job or one request. */
export async function findJobs(
  store: Store,
  written: string,
): Promise<{ jobs: JobRecord[]; exact: boolean }> {
  const subject = parseSubject(written);
  if ("id" in subject) return { jobs: await jobsById(store, subject.id), exact: true };
  const { repos, number } = subject;
  if (!number) {
    throw new UsageError(
      `expected an item such as ${repos[0]}#42, its URL or a job's id, got ${JSON.stringify(written)}`,
    );
  }
  for (const repo of repos) {
    // The history knows the repository's id, and with it the jobs from before or after a rename.
    const lines = await readHistory(store, { term: itemTerm(repo, number), limit: 20 });
    const byForge = Map.groupBy(
      lines.filter((line) => line.repoId && isAbout(line, subject)),
      ({ forge }) => forge,
    );
    const lists = await Promise.all([
      ...byForge.values().map(([line]) => jobsOn(store, line, MOST_ON_ITEM)),
      jobsOn(store, { repo, number }, MOST_ON_ITEM).then((all) =>
        all.filter((job) => isAbout(job.origin, subject))
      ),
    ]);
    const jobs = [...new Map(lists.flat().map((job) => [job.id, job])).values()];
    if (jobs.length) return { jobs, exact: false };
  }
  return { jobs: [], exact: false };
}

/** A job's id, the id that its replicas share, or a delivery's. */
async function jobsById(store: Store, id: string): Promise<JobRecord[]> {
  const job = await readJob(store, id);
  if (job) return [job];
  const replicas = (await readJob(store, `${id}-r1`))?.replicas;
  const lines = await readHistory(store, { term: id, after: 0, limit: 20 });
  return readJobs(store, replicas ?? lines.find(({ outcome }) => outcome === "queued")?.jobs ?? []);
}
