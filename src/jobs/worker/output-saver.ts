import type { Put } from "../../store/store.ts";
import { SECOND } from "../../system/clock.ts";
import type { JobStore } from "../change.ts";
import { outputRow } from "../output.ts";
import type { JobRecord } from "../record.ts";
import type { OutputTail } from "./output-tail.ts";

export const SAVE_OUTPUT_EVERY = SECOND;

/** Copies the end of a running attempt's output to the store, where `postern output --follow` reads it. */
export class OutputSaver {
  #jobStore: JobStore;
  #job: JobRecord;
  #tail: OutputTail;
  #savedLength = 0;
  #saving?: Promise<unknown>;
  #hasEnded = false;

  constructor(jobStore: JobStore, job: JobRecord, tail: OutputTail) {
    this.#jobStore = jobStore;
    this.#job = job;
    this.#tail = tail;
  }

  /** Commits nothing unless there are new lines. */
  async save(): Promise<void> {
    const { kept } = this.#tail;
    const length = kept ? kept.offset + kept.text.length : 0;
    if (this.#hasEnded || length === this.#savedLength) return;
    await (this.#saving = this.#jobStore.store.commit({ put: this.#rows() }));
    this.#savedLength = length;
  }

  /** The rows for the commit that ends the attempt. No earlier save can overwrite them. */
  async end(): Promise<Put[]> {
    this.#hasEnded = true;
    await this.#saving?.catch(() => {});
    return this.#rows();
  }

  #rows(): Put[] {
    const { kept } = this.#tail;
    const { id, attempts: attempt } = this.#job;
    return kept ? [outputRow(id, { attempt, ...kept }, this.#jobStore.clock.now())] : [];
  }
}
