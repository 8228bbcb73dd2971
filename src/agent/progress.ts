// What a job's attempts have done so far, so that paid work is neither lost nor paid for twice.
import { hostname } from "node:os";
import { join, resolve } from "node:path";
import type { JobResult } from "../jobs/result.ts";
import { type Costs, progressKey, totalCost } from "../jobs/saved-costs.ts";
import { fileNameOf } from "../jobs/worker/output.ts";
import type { Attempt } from "../jobs/worker/runner.ts";
import { KEPT_DAYS } from "../store/queue.ts";
import type { Change, Put } from "../store/store.ts";
import { DAY, SECOND } from "../system/clock.ts";
import { exists, ifPresent } from "../system/files.ts";
import type { Destination } from "./destination.ts";
import { type Checkout, removeFolder, type Work } from "./git/mod.ts";

export const MIRRORS = resolve(".postern/mirrors");
const JOB_FOLDERS = resolve(".postern/jobs");
/** Work up to this size is copied to the store, so that a worker on another machine can deliver it. */
const LARGEST_STORED = 4 * 1024 * 1024;

export interface SavedProgress {
  costs: Costs;
  /** The machine that has the job's folder. */
  host?: string;
  checkout?: Checkout;
  destination?: Destination;
  /** The agent has finished, and said this. */
  hasRun?: true;
  answer?: string;
  url?: string;
  work?: Work;
  /** The new branch that the work goes to, and the commit once it is there. */
  branch?: string;
  pushed?: string;
  /** Everything is done. `retries` is the job's count of them at that time. */
  result?: JobResult;
  retries?: number;
}

const filesKey = (id: string): string => `progress:${id}:files`;

export class Progress {
  saved: SavedProgress;
  /** The job's own folders on this machine. */
  readonly folders: { all: string; checkout: string; home: string; work: string };
  #attempt: Attempt;

  static async read(attempt: Attempt): Promise<Progress> {
    const { id, retries } = attempt.job;
    const saved = (await attempt.store.read<SavedProgress>(progressKey(id)))?.value ?? { costs: {} };
    // An operator who retries a job that was done wants it done again.
    const startsOver = saved.result && saved.retries !== retries;
    return new Progress(attempt, startsOver ? { costs: saved.costs } : saved);
  }

  private constructor(attempt: Attempt, saved: SavedProgress) {
    this.#attempt = attempt;
    this.saved = saved;
    const all = join(JOB_FOLDERS, fileNameOf(attempt.job.id));
    this.folders = { all, checkout: join(all, "checkout"), home: join(all, "home"), work: join(all, "work") };
  }

  /** Of all attempts, if any has reported one. */
  get costUsd(): number | undefined {
    return totalCost(this.saved.costs);
  }

  /** The checkout of an earlier attempt, if it is on this machine. */
  get checkoutHere(): Checkout | undefined {
    const { host, checkout } = this.saved;
    return host === hostname() && checkout && exists(checkout.folder) ? checkout : undefined;
  }

  /** Waits out an outage of the store, as what it records may have been paid for. */
  async save(news: Partial<SavedProgress>, { put = [], remove }: Change = {}): Promise<void> {
    const { job, store, clock, stop } = this.#attempt;
    this.saved = { ...this.saved, ...news };
    for (;;) {
      try {
        const row = { key: progressKey(job.id), value: this.saved, expires: this.#expiry };
        return void await store.commit({ put: [row, ...put], remove });
      } catch (error) {
        if (stop.aborted) throw error;
        await clock.sleep(SECOND, stop);
      }
    }
  }

  /** What this attempt has cost so far. */
  saveCost(costUsd: number): Promise<void> {
    return this.save({ costs: { ...this.saved.costs, [this.#attempt.job.attempts]: costUsd } });
  }

  async saveWork(work: Work): Promise<void> {
    const paths = work.files.map((file) => join(this.folders.work, file));
    const size = paths.reduce((sum, path) => sum + Deno.statSync(path).size, 0);
    const value = size <= LARGEST_STORED
      ? paths.map((path) => Deno.readFileSync(path).toBase64())
      : undefined;
    const put = value && [{ key: filesKey(this.#attempt.job.id), value, expires: this.#expiry }];
    await this.save({ work }, { put });
  }

  /** Makes sure that the files of `work` are on this machine. False if only another has them. */
  async fetchWork({ files }: Work): Promise<boolean> {
    const paths = files.map((file) => join(this.folders.work, file));
    if (paths.every(exists)) return true;
    const stored = await this.#attempt.store.read<string[]>(filesKey(this.#attempt.job.id));
    stored?.value.forEach((content, i) => {
      Deno.mkdirSync(resolve(paths[i], ".."), { recursive: true, mode: 0o700 });
      Deno.writeFileSync(paths[i], Uint8Array.fromBase64(content));
    });
    return !!stored;
  }

  /** The rows in `put` are stored with the result, and so exactly once. */
  async finish(delivery: Pick<JobResult, "delivered" | "url">, put: Put[]): Promise<JobResult> {
    const { answer, url } = this.saved;
    const { id, retries } = this.#attempt.job;
    await this.save({ result: { answer, url, ...delivery }, retries }, { put, remove: [filesKey(id)] });
    // What cannot be removed now is pruned later, and does not fail a job that is done.
    await removeFolder(this.folders.all).catch(() => {});
    return this.result();
  }

  result(): JobResult {
    return { ...this.saved.result, costUsd: this.costUsd };
  }

  get #expiry(): number {
    return this.#attempt.clock.now() + KEPT_DAYS * DAY;
  }
}

/** Deletes the folders of jobs that are too old to be retried. */
export async function pruneJobFolders(now: number): Promise<void> {
  for (const { name } of ifPresent(() => [...Deno.readDirSync(JOB_FOLDERS)]) ?? []) {
    const path = join(JOB_FOLDERS, name);
    const written = ifPresent(() => Deno.statSync(path))?.mtime?.getTime() ?? now;
    if (written < now - KEPT_DAYS * DAY) await removeFolder(path);
  }
}
