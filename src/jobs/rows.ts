// How job records are stored: a row for each job, on the shelf of its state, and a list for each item.
import { type Decision, itemTerm } from "../history/decision.ts";
import { KEPT_DAYS } from "../store/queue.ts";
import type { Append, Put, Shelf } from "../store/store.ts";
import { DAY } from "../system/clock.ts";
import type { JobRecord, JobState } from "./record.ts";

const KEPT = KEPT_DAYS * DAY;
const KEY_PREFIX = "job:";
/** Exact in the scores of Valkey's shelves. */
const RANK_STEP = 1 / 32;

export const jobKey = (id: string): string => KEY_PREFIX + id;
export const idIn = (key: string): string => key.slice(KEY_PREFIX.length);
export const shelfOf = (state: JobState): Shelf => `jobs-${state}`;

let lastRank = 0;

/** Keeps the order of this process's jobs within one millisecond, and when the clock steps back. */
function nextRank(now: number): number {
  lastRank = Math.max(Math.floor(now), lastRank + RANK_STEP);
  return lastRank;
}

/** Puts `job` last on the shelf of its state. */
export const jobRow = (job: JobRecord, now: number): Put => ({
  key: jobKey(job.id),
  value: job,
  expires: now + KEPT,
  place: { shelf: shelfOf(job.state), rank: nextRank(now) },
});

export type ItemName = Partial<Pick<Decision, "forge" | "repo" | "repoId" | "type" | "number">>;

/** People and older jobs know a repository by its name, and only its id survives a rename. */
export function listsOf({ forge, repo, repoId, number }: ItemName): string[] {
  if (!repo || !number) return [];
  const byName = `jobs:${itemTerm(repo, number)}`;
  return forge && repoId ? [byName, `jobs:${forge}:${repoId}#${number}`] : [byName];
}

/** A job that is retried joins its lists again, and only that last entry is its place in them. */
export const memberFor = ({ id, retries = 0 }: JobRecord): string => `${retries} ${id}`;
export const idInMember = (member: string): string => member.slice(member.indexOf(" ") + 1);

export const joining = (job: JobRecord, now: number): Append[] =>
  listsOf(job.origin).map((list) => ({ list, member: memberFor(job), expires: now + KEPT }));

/** Lists go by number, which two forges may share, and on GitLab an issue and a merge request. */
export const isOn = ({ origin }: JobRecord, { forge, type }: ItemName): boolean =>
  (!forge || origin.forge === forge) && (!type || origin.type === type);
