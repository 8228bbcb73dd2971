// Telling a dead worker from one that sleeps, and releasing a dead one's jobs.
import { shelved } from "../../store/store.ts";
import { SECOND } from "../../system/clock.ts";
import { ifPresent } from "../../system/files.ts";
import type { JobStore } from "../change.ts";
import { isAlive, WORKER_SILENT_AFTER, workerKey, type WorkerRecord } from "../consumers.ts";
import { decideAndChange } from "../control.ts";
import type { JobRecord } from "../record.ts";
import { jobsIn } from "../read.ts";
import { readSavedCost } from "../saved-costs.ts";
import { ending, type RetryPolicy } from "./attempt.ts";
import { killMarked, markOfWorker } from "./processes.ts";

export const CHECK_EVERY = SECOND;
const MOST_RUNNING = 10_000;

/** Makes `path` and holds its lock. The system lets go when this process dies, and not while it sleeps. */
export function holdWorkerLock(path: string): Disposable {
  const file = Deno.openSync(path, { create: true, write: true });
  file.lockSync(true);
  return file;
}

/** Ends the attempts of `worker`, whose programs run no more. */
export async function releaseJobs(
  jobStore: JobStore,
  worker: string,
  jobs: JobRecord[],
  policy: RetryPolicy,
): Promise<void> {
  await Promise.all(
    jobs.filter((job) => job.worker === worker).map(async ({ id }) => {
      const costUsd = await readSavedCost(jobStore.store, id);
      const result = costUsd === undefined ? undefined : { costUsd };
      await decideAndChange(jobStore, id, (job) => {
        if (job.worker === worker) {
          return ending(job, { failure: { reason: "worker-lost" }, result }, policy, jobStore.clock.now());
        }
      });
    }),
  );
}

export const runningJobs = ({ store }: JobStore): Promise<JobRecord[]> =>
  jobsIn(store, "running", MOST_RUNNING);

/** Ends whatever a dead worker left running on this machine, releases its jobs, and forgets it. */
export async function requeueJobsOfDeadWorker(jobStore: JobStore, record: WorkerRecord): Promise<void> {
  await killMarked(markOfWorker(record.id));
  await releaseJobs(jobStore, record.id, await runningJobs(jobStore), record);
  await jobStore.store.queue.giveBack();
  await jobStore.store.commit({ remove: [workerKey(record.id)] });
  if (isAlive(record) === false) ifPresent(() => Deno.removeSync(record.lockFile));
}

/**
 * Watches the other workers. One on this machine is dead when its lock is free. One elsewhere may be asleep, so its
 * jobs stay its own until they would have timed out. Silence is counted in checks, so our own sleep adds none.
 */
export class DeathWatch {
  #jobStore: JobStore;
  #self: WorkerRecord;
  #silences = new Map<string, { version?: string; silence: number }>();

  constructor(jobStore: JobStore, self: WorkerRecord) {
    this.#jobStore = jobStore;
    this.#self = self;
  }

  /** Tells whether it found a death. `gap` is the time since the last check, less any that this machine slept. */
  async check(running: JobRecord[], gap: number = CHECK_EVERY): Promise<boolean> {
    const rows = await shelved<WorkerRecord>(this.#jobStore.store, "workers");
    const others = new Map(rows.map((row) => [row.value.id, row]));
    const ids = new Set([...others.keys(), ...running.flatMap(({ worker }) => worker ?? [])]);
    ids.delete(this.#self.id);

    const before = this.#silences;
    this.#silences = new Map();
    let found = false;
    for (const id of ids) {
      const { value: record, version } = others.get(id) ?? {};
      const last = before.get(id);
      const silence = last && last.version === version ? last.silence + gap : 0;
      this.#silences.set(id, { version, silence });
      const mayBeAsleep = silence <= WORKER_SILENT_AFTER + (record?.timeout ?? 0);
      const seenAlive = record && isAlive(record);
      if (seenAlive ?? mayBeAsleep) continue;
      if (record) await requeueJobsOfDeadWorker(this.#jobStore, record);
      else await releaseJobs(this.#jobStore, id, running, this.#self);
      found = true;
    }
    return found;
  }
}
