import { messageOf } from "./errors.ts";
import type { System } from "./system.ts";

/** A chore that failed at `since`, and each time up to `lastAt`. */
export interface FailingChore {
  chore: string;
  reason: string;
  since: number;
  lastAt: number;
}

/** Work that repeats until `signal` aborts. A chore that keeps failing is logged once, and again when it mends. */
export class Chores {
  readonly failing = new Set<FailingChore>();
  #system: System;
  #signal: AbortSignal;
  #loops: Promise<void>[] = [];

  constructor(system: System, signal: AbortSignal) {
    this.#system = system;
    this.#signal = signal;
  }

  /** Runs `work` now, and resolves after that first time. */
  every(interval: number, chore: string, work: () => unknown): Promise<void> {
    const { clock, log } = this.#system;
    let failure: FailingChore | undefined;
    const runOnce = async (): Promise<void> => {
      try {
        await work();
        if (failure && this.failing.delete(failure)) log.info("upkeep_recovered", { chore });
        failure = undefined;
      } catch (error) {
        const latest = { chore, reason: messageOf(error), lastAt: clock.now() };
        if (!failure) log.warn("upkeep_failed", { chore, reason: latest.reason });
        failure = Object.assign(failure ?? { since: latest.lastAt }, latest);
        this.failing.add(failure);
      }
    };
    const first = runOnce();
    this.#loops.push(first.then(async () => {
      for (;;) {
        await clock.sleep(interval, this.#signal);
        if (this.#signal.aborted) return;
        await runOnce();
      }
    }));
    return first;
  }

  async ended(): Promise<void> {
    await Promise.all(this.#loops);
  }
}
