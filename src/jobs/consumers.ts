// Evidence that something takes the jobs.
import { shelved, type Store } from "../store/store.ts";
import { SECOND } from "../system/clock.ts";
import { mayAccess } from "../system/files.ts";
import { readJobs } from "./read.ts";
import { idIn, shelfOf } from "./rows.ts";

export const WORKER_BEAT = 5 * SECOND;
export const WORKER_SILENT_AFTER = 30 * SECOND;

/** What a running `postern-work` says of itself. */
export interface WorkerRecord {
  id: string;
  host: string;
  pid: number;
  concurrency: number;
  flows?: string[];
  seenAt: number;
  /** The longest that it lets a program run. */
  timeout: number;
  attempts: number;
  /** The wait before a second attempt. It doubles for each further one. */
  backoff: number;
  /** It starts no job on a day on which this much has been spent, by all workers together. */
  maxUsdPerDay?: number;
  /** A file that it keeps locked for as long as it lives. */
  lockFile: string;
}

export const workerKey = (id: string): string => `worker:${id}`;

const isSilent = ({ seenAt }: WorkerRecord, now: number): boolean => now - seenAt >= WORKER_SILENT_AFTER;

/** `undefined` if the worker's lock file is not on this machine. */
export function isAlive({ lockFile }: WorkerRecord): boolean | undefined {
  try {
    if (!mayAccess("read", lockFile)) return undefined;
    using file = Deno.openSync(lockFile);
    return !file.tryLockSync(false);
  } catch {
    return undefined;
  }
}

/** The ids of workers that are dead, or elsewhere and asleep or cut off. */
export async function silentWorkers(store: Store, now: number): Promise<string[]> {
  const records = (await shelved<WorkerRecord>(store, "workers")).map(({ value }) => value);
  return records.filter((record) => isSilent(record, now) && !isAlive(record)).map(({ id }) => id);
}

export async function liveWorkers(store: Store, now: number): Promise<WorkerRecord[]> {
  const rows = await shelved<WorkerRecord>(store, "workers");
  return rows.map(({ value }) => value).filter((record) => !isSilent(record, now));
}

export interface Consumers {
  /** Every `postern-work` that has been heard from lately. */
  workers: WorkerRecord[];
  /** BullMQ workers of any kind, where the server tells. */
  connected?: number;
  /** When a job was last started or taken. */
  lastStartedAt?: number;
}

export async function consumers(store: Store, now: number): Promise<Consumers> {
  const states = ["running", "succeeded", "failed", "taken"] as const;
  const [workers, { workers: connected }, ...newest] = await Promise.all([
    liveWorkers(store, now),
    store.queue.state(),
    ...states.map((state) => store.ranks(shelfOf(state), { limit: 1, highestFirst: true })),
  ]);
  const jobs = await readJobs(store, newest.flat().map(({ key }) => idIn(key)));
  const starts = jobs.flatMap(({ state, startedAt, endedAt }) =>
    (state === "taken" ? endedAt : startedAt) ?? []
  );
  return {
    workers,
    connected,
    lastStartedAt: starts.length ? Math.max(...starts) : undefined,
  };
}
