import type { Budget } from "../../forges/budget.ts";
import { MINUTE, SECOND } from "../../system/clock.ts";

/** How much one cycle counts in a running average. */
const WEIGHT = 0.2;
/** About how many requests it takes to confirm and decide an event. */
const LOOKUPS_PER_EVENT = 3;
/** A cycle that waits for nothing is over by then. */
const USUAL_CYCLE = 20 * SECOND;

/**
 * Shares out the time that a forge allows its answers to take. Reading news and looking up requests come first,
 * and are expected to take what they lately took. Hints get what is left, and the sweep what they leave.
 */
export class TimeBudget {
  #budget: Budget;
  #interval: number;
  #news = 0;
  #lookups = 0;
  #events = 0;
  /** The budget's `timeSpent` when the last cycle stopped reading. */
  #spentAtEnd?: number;

  constructor(budget: Budget, interval: number) {
    this.#budget = budget;
    this.#interval = interval;
  }

  /** Caps a cycle that begins `elapsed` after the last, and gives the time that its hints may take. */
  begin(elapsed: number): number {
    const { timeSpent, timePerMinute } = this.#budget;
    const sinceLast = timeSpent - (this.#spentAtEnd ?? timeSpent);
    this.#lookups += WEIGHT * (sinceLast * Math.min(1, this.#interval / (elapsed || 1)) - this.#lookups);
    // What the last cycle spent late still counts against this one, which would be late in turn, and so on.
    const spentLate = this.#budget.timeSpentWithin(Math.min(this.#interval, MINUTE) - USUAL_CYCLE);
    const forReading = timePerMinute * this.#interval / MINUTE - Math.max(this.#lookups, spentLate);
    this.#budget.timeCap = timeSpent + forReading;
    return forReading - this.#news;
  }

  async readingNews(work: () => Promise<void>): Promise<void> {
    const before = this.#budget.timeSpent;
    await work();
    this.#news += WEIGHT * (this.#budget.timeSpent - before - this.#news);
  }

  /** The news held `events`. If that is more than usual, the rest of the reading leaves time to look them up. */
  reserveFor(events: number): void {
    const budget = this.#budget;
    budget.timeCap -= Math.max(0, events - this.#events) * LOOKUPS_PER_EVENT * budget.requestTime;
    this.#events += WEIGHT * (events - this.#events);
  }

  end(): void {
    this.#spentAtEnd = this.#budget.timeSpent;
    this.#budget.timeCap = Infinity;
  }
}
