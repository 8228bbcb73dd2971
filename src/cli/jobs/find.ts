import { readHistory } from "../../history/history.ts";
import type { JobRecord } from "../../jobs/record.ts";
import { readJob, readJobs } from "../../jobs/read.ts";
import { jobsAbout } from "../../reports/jobs-about.ts";
import { resolveSubject } from "../../reports/resolve.ts";
import { parseSubject } from "../../reports/subject.ts";
import type { Store } from "../../store/store.ts";
import { UsageError } from "../../system/errors.ts";

const MOST_ON_ITEM = 1000;

/** The jobs that a person means by an id or an item, oldest first. `exact` if it named one job or one request. */
export async function findJobs(
  store: Store,
  written: string,
): Promise<{ jobs: JobRecord[]; exact: boolean }> {
  const subject = await resolveSubject(store, parseSubject(written));
  if ("id" in subject) return { jobs: await jobsById(store, subject.id), exact: true };
  if (!subject.number) {
    throw new UsageError(
      `expected an item such as ${subject.repos[0]}#42, its URL or a job's id, got ${
        JSON.stringify(written)
      }`,
    );
  }
  return { jobs: await jobsAbout(store, subject, MOST_ON_ITEM), exact: !!subject.comment };
}

/** A job's id, the id that its replicas share, or a delivery's. */
async function jobsById(store: Store, id: string): Promise<JobRecord[]> {
  const job = await readJob(store, id);
  if (job) return [job];
  const replicas = (await readJob(store, `${id}-r1`))?.replicas;
  const lines = await readHistory(store, { term: id, after: 0, limit: 20 });
  return readJobs(store, replicas ?? lines.find(({ outcome }) => outcome === "queued")?.jobs ?? []);
}
