import type { Log } from "../../system/log.ts";
import type { JobStore } from "../change.ts";
import { nextDayAt, usdToday } from "../spending.ts";

/** Holds a worker to its `POSTERN_MAX_USD_PER_DAY`, against what all workers have spent. */
export class DailyBudget {
  #jobStore: JobStore;
  #maxUsd?: number;
  #log: Log;
  #stoppedUntil?: number;

  constructor(jobStore: JobStore, maxUsd: number | undefined, log: Log) {
    this.#log = log;
    this.#jobStore = jobStore;
    this.#maxUsd = maxUsd;
  }

  get isSet(): boolean {
    return this.#maxUsd !== undefined;
  }

  /** As far as `allowsStart` has found. A day's total never falls, so that holds for the rest of the day. */
  get isSpent(): boolean {
    return this.#stoppedUntil === nextDayAt(this.#jobStore.clock.now());
  }

  async allowsStart(): Promise<boolean> {
    if (this.#maxUsd === undefined) return true;
    const now = this.#jobStore.clock.now();
    const usd = await usdToday(this.#jobStore.store, now);
    if (usd < this.#maxUsd) return true;
    this.#stoppedUntil = nextDayAt(now);
    const message = "POSTERN_MAX_USD_PER_DAY is spent. Jobs wait until midnight, UTC.";
    this.#log.warn("budget_spent", { usd, maxUsdPerDay: this.#maxUsd, message });
    return false;
  }
}
