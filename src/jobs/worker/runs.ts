import { LRUCache } from "lru-cache";
import type { Message } from "../../store/queue.ts";
import type { Put, Row } from "../../store/store.ts";
import { SECOND } from "../../system/clock.ts";
import { messageOf } from "../../system/errors.ts";
import { changeJob, type JobChange, type JobStore } from "../change.ts";
import type { WorkerRecord } from "../consumers.ts";
import { decideAndChange } from "../control.ts";
import { isUnfinished, type JobRecord } from "../record.ts";
import { readJob, readJobs } from "../read.ts";
import { beginning, ending } from "./attempt.ts";
import type { CleanupProcess } from "./cleanup-process.ts";
import { OutputFile, outputPath } from "./output.ts";
import { OutputSaver } from "./output-saver.ts";
import type { Startable } from "./picker.ts";
import { markOfRun } from "./processes.ts";
import { runProgram } from "./program.ts";
import { predates, reinstate } from "./reinstate.ts";
import type { AttemptEnd, AttemptFailure, Runner } from "./runner.ts";

/** How many outcomes a worker remembers, in case the store loses them. */
const MOST_REMEMBERED = 500;

export interface RunListener {
  /** Returns true to give the program's room to the next job at once, so that both changes share a commit. */
  exited(job: JobRecord): boolean;
  /** Its end is recorded. */
  ended(job: JobRecord): void;
}

interface Run {
  /** The job's record, as last seen while this attempt ran. */
  job: JobRecord;
  message: Message;
  stop: AbortController;
  saver: OutputSaver;
}

interface EndedRun extends Pick<Run, "job" | "message"> {
  outcome: AttemptEnd;
  hasOutput: boolean;
  outputRows: Put[];
}

/** The attempts that one worker has in hand, from the commit that begins each to the one that ends it. */
export class Runs {
  #jobStore: JobStore;
  #self: WorkerRecord;
  #runner: Runner;
  #cleanup: CleanupProcess;
  #listener: RunListener;
  #busy = new Set<string>();
  #inHand = new Map<string, Run>();
  #ended = new LRUCache<string, EndedRun>({ max: MOST_REMEMBERED });
  #started = 0;
  #abandoning = false;

  constructor(
    jobStore: JobStore,
    self: WorkerRecord,
    runner: Runner,
    cleanup: CleanupProcess,
    listener: RunListener,
  ) {
    this.#jobStore = jobStore;
    this.#self = self;
    this.#runner = runner;
    this.#cleanup = cleanup;
    this.#listener = listener;
  }

  get size(): number {
    return this.#inHand.size;
  }

  /** How many take up room. */
  get busy(): number {
    return this.#busy.size;
  }

  has(id: string): boolean {
    return this.#inHand.has(id);
  }

  /** Resolves as soon as the job is this worker's, or to false if it cannot be. */
  async start({ row: waiting, message }: Startable): Promise<boolean> {
    const { id, attempts } = waiting.value;
    if (this.has(id)) return false;
    const earlier = this.#ended.get(id);
    if (earlier && predates(waiting.value, earlier.job)) {
      await this.#record(earlier);
      return false;
    }
    const path = outputPath(id, attempts + 1);
    const change = beginning(
      waiting.value,
      this.#self.id,
      `${this.#self.host}:${path}`,
      this.#jobStore.clock.now(),
    );
    const row = await changeJob(this.#jobStore, waiting, change);
    if (!row) return false;
    const output = new OutputFile(path);
    const saver = new OutputSaver(this.#jobStore, row.value, output.tail);
    const run = { job: row.value, message, stop: new AbortController(), saver };
    this.#inHand.set(id, run);
    this.#ended.delete(id);
    this.#busy.add(id);
    if (this.#abandoning) this.abandon();
    this.#run(run, row, output).finally(() => {
      this.#inHand.delete(id);
      this.#busy.delete(id);
      this.#listener.ended(row.value);
    });
    return true;
  }

  /**
   * Stops the programs of jobs that were cancelled, or given to another worker while this one was thought dead.
   * Those that the store has lost go on, and are written again.
   */
  async checkWithStore(): Promise<void> {
    await Promise.all(
      this.#inHand.values().map(async (run) => {
        const stored = await readJob(this.#jobStore.store, run.job.id);
        if (!stored || predates(stored, run.job)) {
          return await reinstate(this.#jobStore, run.job, run.message);
        }
        if (stored.worker !== this.#self.id) {
          return run.stop.abort({ reason: "worker-lost" } satisfies AttemptFailure);
        }
        if (stored.cancelling) run.stop.abort({ reason: "by-operator" } satisfies AttemptFailure);
        run.job = stored;
      }),
    );
  }

  async saveOutput(): Promise<void> {
    await Promise.all(this.#inHand.values().map(({ saver }) => saver.save()));
  }

  /** Writes again the outcomes that the store has lost, so that those jobs are not paid for twice. */
  async restoreOutcomes(ids: string[] = [...this.#ended.keys()]): Promise<void> {
    const jobs = await readJobs(this.#jobStore.store, ids);
    await Promise.all(
      jobs.filter(isUnfinished).map(({ id }) => {
        const ended = this.#ended.peek(id);
        return ended && this.#record(ended);
      }),
    );
  }

  /** Stops every program, and puts its job back. */
  abandon(): void {
    this.#abandoning = true;
    for (const { stop } of this.#inHand.values()) {
      stop.abort({ reason: "worker-stopped" } satisfies AttemptFailure);
    }
  }

  async #run(run: Run, row: Row<JobRecord>, output: OutputFile): Promise<void> {
    const { clock } = this.#jobStore;
    using _ = output;
    const mark = markOfRun(this.#self.id, ++this.#started);
    const outcome = await this.#runner({
      ...this.#jobStore,
      job: row.value,
      message: run.message,
      output,
      timeout: this.#self.timeout,
      stop: run.stop.signal,
      run: (launch) => runProgram(launch, mark, this.#cleanup, clock),
    }).catch((error): AttemptEnd => ({ failure: { reason: "not-started", detail: messageOf(error) } }));
    if (this.#listener.exited(row.value)) this.#busy.delete(row.value.id);

    const ended = { ...run, outcome, hasOutput: output.exists, outputRows: await run.saver.end() };
    // The outcome is paid for, so it waits out an outage of the store.
    for (;;) {
      try {
        await this.#record(ended, row);
        return void this.#ended.set(row.value.id, ended);
      } catch {
        if (this.#abandoning) return;
        await clock.sleep(SECOND);
      }
    }
  }

  async #record(
    { job: started, message, outcome, hasOutput, outputRows }: EndedRun,
    lastKnown?: Row<JobRecord>,
  ): Promise<void> {
    const end = (job: JobRecord): JobChange | undefined => {
      if (job.worker !== this.#self.id || job.attempts !== started.attempts) return undefined;
      const change = { ...ending(job, outcome, this.#self, this.#jobStore.clock.now()), put: outputRows };
      return hasOutput ? change : { ...change, to: { ...change.to, output: undefined } };
    };
    if (await decideAndChange(this.#jobStore, started.id, end, lastKnown)) return;
    await reinstate(this.#jobStore, started, message);
    await decideAndChange(this.#jobStore, started.id, end);
  }
}
