import { KINDS } from "../gate/kinds.ts";
import type { Row, Store } from "../store/store.ts";
import { JOB_STATES, type JobRecord, type JobState } from "./record.ts";
import { idIn, idInMember, isOn, type ItemName, jobKey, listsOf, shelfOf } from "./rows.ts";

/** How many of the newest failures are looked at, to find those that still matter. */
export const FAILURES_EXAMINED = 200;

export const readJobRow = (store: Store, id: string): Promise<Row<JobRecord> | undefined> =>
  store.read(jobKey(id));

export const readJob = async (store: Store, id: string): Promise<JobRecord | undefined> =>
  (await readJobRow(store, id))?.value;

export async function readJobs(store: Store, ids: string[]): Promise<JobRecord[]> {
  const jobs = await Promise.all(ids.map((id) => readJob(store, id)));
  return jobs.filter((job) => job !== undefined);
}

/** The newest `limit` jobs of an item, oldest first. With `forge` and `repoId`, also those under its former names. */
export async function jobsOn(store: Store, item: ItemName, limit: number = 100): Promise<JobRecord[]> {
  const lists = await Promise.all(listsOf(item).map((list) => store.list(list, { limit })));
  const newestFirst = lists.flat().sort((a, b) => b.seq - a.seq).map(({ member }) => idInMember(member));
  const jobs = await readJobs(store, [...new Set(newestFirst)]);
  return jobs.filter((job) => isOn(job, item)).slice(0, limit).reverse();
}

/** Waiting and running jobs come oldest first, and those that have ended newest first. */
export async function jobsIn(store: Store, state: JobState, limit: number): Promise<JobRecord[]> {
  const highestFirst = state !== "waiting" && state !== "running";
  const ranks = await store.ranks(shelfOf(state), { limit, highestFirst });
  const jobs = await readJobs(store, ranks.map(({ key }) => idIn(key)));
  return jobs.filter((job) => job.state === state);
}

export async function countJobs(store: Store): Promise<Record<JobState, number>> {
  const counts = await Promise.all(
    JOB_STATES.map(async (state) => [state, await store.count(shelfOf(state))]),
  );
  return Object.fromEntries(counts);
}

/** The failures that nobody has retried, dismissed or asked again for, newest first. */
export async function failuresNeedingAttention(store: Store): Promise<JobRecord[]> {
  const failed = await jobsIn(store, "failed", FAILURES_EXAMINED);
  const neighbours = await Promise.all(failed.map((job) => jobsOn(store, job.origin)));
  return failed.filter((job, i) => !wasAskedAgain(job, neighbours[i]));
}

/**
 * Whether a later job of its item does the same work, as when a label is added again. A comment or a review asks in
 * words of its own, so no other request stands in for it.
 */
export function wasAskedAgain({ origin, queuedAt, replicas }: JobRecord, onItem: JobRecord[]): boolean {
  if (!origin.kind || KINDS[origin.kind].text) return false;
  return onItem.some((other) =>
    other.queuedAt > queuedAt && other.state !== "cancelled" && !replicas?.includes(other.id) &&
    other.origin.kind === origin.kind && other.origin.rule === origin.rule &&
    other.origin.flow === origin.flow
  );
}
