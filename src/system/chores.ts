import { messageOf } from "./errors.ts";
import type { System } from "./system.ts";

/** Work that repeats until `signal` aborts. A chore that keeps failing is logged once, and again when it mends. */
export class Chores {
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
    let failing = false;
    const runOnce = async (): Promise<void> => {
      try {
        await work();
        if (failing) log.info("upkeep_recovered", { chore });
        failing = false;
      } catch (error) {
        if (!failing) log.warn("upkeep_failed", { chore, reason: messageOf(error) });
        failing = true;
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
