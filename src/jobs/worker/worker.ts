import { hostname } from "node:os";
import { resolve } from "node:path";
import { Journal } from "../../history/journal.ts";
import { Chores } from "../../system/chores.ts";
import type { Store } from "../../store/store.ts";
import { MINUTE, SECOND } from "../../system/clock.ts";
import { ifPresent } from "../../system/files.ts";
import type { System } from "../../system/system.ts";
import { WORKER_BEAT, workerKey, type WorkerRecord } from "../consumers.ts";
import { DailyBudget } from "./budget.ts";
import { holdWorkerLock, runningJobs } from "./deaths.ts";
import { Dispatcher } from "./dispatcher.ts";
import { CleanupProcess } from "./cleanup-process.ts";
import { pruneOutput } from "./output.ts";
import { SAVE_OUTPUT_EVERY } from "./output-saver.ts";
import type { Runner } from "./runner.ts";

const LOCKS = ".postern/workers";

export type WorkPlan =
  & { runner: Runner }
  & Pick<WorkerRecord, "concurrency" | "timeout" | "attempts" | "backoff" | "flows" | "maxUsdPerDay">;

export interface Stops {
  /** Start no more jobs. */
  drain: AbortSignal;
  /** Stop those that are running, and put them back. */
  abandon: AbortSignal;
}

/** Runs a program for each job, until it is stopped. */
export async function work(plan: WorkPlan, store: Store, system: System, stops: Stops): Promise<void> {
  const { clock, log } = system;
  const { concurrency, timeout, attempts, backoff, flows, maxUsdPerDay } = plan;
  const id = crypto.randomUUID().slice(-12);
  const identity = { id, host: hostname(), pid: Deno.pid, lockFile: resolve(LOCKS, id), seenAt: clock.now() };
  const self: WorkerRecord = { ...identity, concurrency, timeout, attempts, backoff, flows, maxUsdPerDay };
  const jobStore = { store, clock, journal: new Journal(store, log) };
  const beat = (): Promise<unknown> => {
    const value = { ...self, seenAt: clock.now() };
    return store.commit({
      put: [{ key: workerKey(id), value, place: { shelf: "workers", rank: value.seenAt } }],
    });
  };

  Deno.mkdirSync(LOCKS, { recursive: true, mode: 0o700 });
  using _ = holdWorkerLock(self.lockFile);
  const cleanup = new CleanupProcess(id);
  cleanup.keepRunning();
  await beat();
  const dispatcher = new Dispatcher(
    jobStore,
    self,
    plan.runner,
    cleanup,
    new DailyBudget(jobStore, maxUsdPerDay, log),
  );
  const { runs } = dispatcher;
  stops.drain.addEventListener("abort", () => {
    const message = `Waiting for ${runs.size} running; a second signal stops them and puts them back.`;
    log.info("worker_stopping", { running: runs.size, message: runs.size ? message : "Stopping." });
  });
  stops.abandon.addEventListener("abort", () => runs.abandon());
  const message = `Running jobs from ${store.queue.destination}, ${concurrency} at a time.`;
  log.info("worker_started", { worker: id, concurrency, flows, message });

  const done = new AbortController();
  const chores = new Chores(system, done.signal);
  chores.every(WORKER_BEAT, "heartbeat", beat);
  chores.every(store.isRemote ? SECOND : SECOND / 4, "cancellations", () => runs.checkWithStore());
  store.losses.listen(() => done.signal.aborted || beat().catch(() => {}));
  chores.every(SAVE_OUTPUT_EVERY, "saving output", () => runs.saveOutput());
  chores.every(SECOND, "cleanup process", () => cleanup.keepRunning());
  chores.every(10 * MINUTE, "output", () => pruneOutput(clock.now()));
  await dispatcher.run(stops.drain, log);
  done.abort();
  await chores.ended();

  // A job whose end could not be recorded is left to the cleanup process and the other workers.
  if ((await runningJobs(jobStore)).some(({ worker }) => worker === id)) return;
  await store.queue.giveBack();
  await store.commit({ remove: [workerKey(id)] });
  ifPresent(() => Deno.removeSync(self.lockFile));
  await cleanup.dismiss();
}
