import type { Message } from "../../store/queue.ts";
import type { Row } from "../../store/store.ts";
import { SECOND } from "../../system/clock.ts";
import { messageOf } from "../../system/errors.ts";
import { changeJob, type JobChange, type JobStore } from "../change.ts";
import type { WorkerRecord } from "../consumers.ts";
import { decideAndChange } from "../control.ts";
import type { JobRecord } from "../record.ts";
import { readJobs } from "../read.ts";
import { beginning, ending } from "./attempt.ts";
import type { Keeper } from "./keeper.ts";
import { OutputFile, outputPath } from "./output.ts";
import type { Startable } from "./picker.ts";
import { markOfRun } from "./processes.ts";
import { runProgram } from "./program.ts";
import type { AttemptEnd, AttemptFailure, Runner } from "./runner.ts";

/** What a worker runs for each job. */
export interface Program {
  runner: Runner;
}

export interface RunListener {
  /** Returns true to give the program's room to the next job at once, so that both changes share a commit. */
  exited(job: JobRecord): boolean;
  /** Its end is recorded. */
  ended(job: JobRecord): void;
}

/** The attempts that one worker has in hand, from the commit that begins each to the one that ends it. */
export class Runs {
  #jobStore: JobStore;
  #self: WorkerRecord;
  #program: Program;
  #keeper: Keeper;
  #listener: RunListener;
  #busy = new Set<string>();
  #stops = new Map<string, AbortController>();
  #started = 0;
  #abandoning = false;

  constructor(
    jobStore: JobStore,
    self: WorkerRecord,
    program: Program,
    keeper: Keeper,
    listener: RunListener,
  ) {
    this.#jobStore = jobStore;
    this.#self = self;
    this.#program = program;
    this.#keeper = keeper;
    this.#listener = listener;
  }

  get size(): number {
    return this.#stops.size;
  }

  /** How many take up room. */
  get busy(): number {
    return this.#busy.size;
  }

  has(id: string): boolean {
    return this.#stops.has(id);
  }

  /** Resolves as soon as the job is this worker's, or to false if it cannot be. */
  async start({ row: waiting, message }: Startable): Promise<boolean> {
    const { id, attempts } = waiting.value;
    if (this.has(id)) return false;
    const path = outputPath(id, attempts + 1);
    const change = beginning(
      waiting.value,
      this.#self.id,
      `${this.#self.host}:${path}`,
      this.#jobStore.clock.now(),
    );
    const row = await changeJob(this.#jobStore, waiting, change);
    if (!row) return false;
    const stop = new AbortController();
    this.#stops.set(id, stop);
    this.#busy.add(id);
    if (this.#abandoning) this.abandon();
    this.#run(row, message, path, stop.signal).finally(() => {
      this.#stops.delete(id);
      this.#busy.delete(id);
      this.#listener.ended(row.value);
    });
    return true;
  }

  /** Stops the programs of jobs that were cancelled, or given to another worker while this one was thought dead. */
  async stopUnwanted(): Promise<void> {
    const stops = new Map(this.#stops);
    for (const { id, worker, cancelling } of await readJobs(this.#jobStore.store, [...stops.keys()])) {
      const stop = stops.get(id);
      if (worker !== this.#self.id) stop?.abort({ reason: "worker-lost" } satisfies AttemptFailure);
      else if (cancelling) stop?.abort({ reason: "by-operator" } satisfies AttemptFailure);
    }
  }

  /** Stops every program, and puts its job back. */
  abandon(): void {
    this.#abandoning = true;
    for (const stop of this.#stops.values()) {
      stop.abort({ reason: "worker-stopped" } satisfies AttemptFailure);
    }
  }

  async #run(row: Row<JobRecord>, message: Message, path: string, stop: AbortSignal): Promise<void> {
    const { clock } = this.#jobStore;
    using output = new OutputFile(path);
    const mark = markOfRun(this.#self.id, ++this.#started);
    const outcome = await this.#program.runner({
      ...this.#jobStore,
      job: row.value,
      message,
      output,
      timeout: this.#self.timeout,
      stop,
      run: (launch) => runProgram(launch, mark, this.#keeper, clock),
    }).catch((error): AttemptEnd => ({ failure: { reason: "not-started", detail: messageOf(error) } }));
    if (this.#listener.exited(row.value)) this.#busy.delete(row.value.id);

    const end = (job: JobRecord): JobChange | undefined => {
      if (job.worker !== this.#self.id) return undefined;
      const change = ending(job, outcome, this.#self, clock.now());
      return output.exists ? change : { ...change, to: { ...change.to, output: undefined } };
    };
    // The outcome is paid for, so it waits out an outage of the store.
    for (;;) {
      try {
        return void await decideAndChange(this.#jobStore, row.value.id, end, row);
      } catch {
        if (this.#abandoning) return;
        await clock.sleep(SECOND);
      }
    }
  }
}
