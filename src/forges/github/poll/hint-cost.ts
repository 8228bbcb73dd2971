import { MINUTE, SECOND } from "../../../system/clock.ts";
import type { QuotaLeft } from "../../budget.ts";
import { REQUEST_TIME } from "../limits.ts";

const LARGEST_QUERY = 100;
const SMALLEST_QUERY = 10;
/** Until one has been timed. */
const FIRST_QUERY = 50;
/** An assumption, until a query has been timed: 50 ms, and its part of the request's own time. */
const TIME_PER_REPO = 50 + REQUEST_TIME / LARGEST_QUERY;
/** GitHub ends a query at the first of these, so one is sized to take at most the second. */
const TIMEOUT = 10 * SECOND;
const AIMED_TIME = 6 * SECOND;
/** One that fails after this long is taken to have run out of time. */
const SLOW_FAILURE = 8 * SECOND;
/** Of GraphQL's 60 s a minute and of its points, the rest is left for confirming what is found. */
const TIME_PER_MINUTE = 54 * SECOND;
const POINTS_SHARE = 0.75;
/** Hints keep this share of their time, however much news there is to read. */
const LEAST_SHARE = 0.4;
/** How much the earlier queries still count when one more is timed. */
const DECAY = 0.8;

/** What hints cost, as measured, and so how many repositories a query and a cycle can ask about. */
export class HintCost {
  #timed = { time: 0, repos: 0 };
  #ceiling = LARGEST_QUERY;
  /** The last query ran out of time, so what it took is only the least that it needed. */
  #ranOut = false;

  get isMeasured(): boolean {
    return this.#timed.repos > 0;
  }

  get querySize(): number {
    return this.isMeasured ? this.#usualSize() : Math.min(this.#ceiling, FIRST_QUERY);
  }

  timeFor(repos: number): number {
    return repos * (this.isMeasured ? this.#timed.time / this.#timed.repos : TIME_PER_REPO);
  }

  /** What to set aside for the next query. */
  expectedFor(repos: number): number {
    return this.#ranOut ? TIMEOUT : this.timeFor(repos);
  }

  /** A query costs a point for each hundred connections, rounded, and at least one. A repository has two. */
  pointsFor(repos: number): number {
    const size = this.#usualSize();
    return Math.ceil(repos / size) * Math.max(1, Math.round(2 * size / 100));
  }

  /** How many repositories to ask about in each `interval`, with `time` to spare and the GraphQL `quota`. */
  reposPer(interval: number, time: number, quota?: QuotaLeft): number {
    const mostTime = TIME_PER_MINUTE * interval / MINUTE;
    const byTime = Math.min(mostTime, Math.max(time, mostTime * LEAST_SHARE)) / this.timeFor(1);
    const size = this.#usualSize();
    const byPoints = Math.floor(pointsPer(interval, quota) / this.pointsFor(size)) * size;
    return Math.max(SMALLEST_QUERY, Math.floor(Math.min(byTime, byPoints)));
  }

  measure(repos: number, took: number = 0): void {
    const kept = this.#ranOut ? 0 : DECAY;
    this.#timed = { time: this.#timed.time * kept + took, repos: this.#timed.repos * kept + repos };
    this.#ranOut = false;
  }

  /** Whether a query that failed did so for lack of time. */
  ranOut(repos: number, took: number = 0): boolean {
    if (took < SLOW_FAILURE) return false;
    this.measure(repos, took);
    this.#ranOut = true;
    return true;
  }

  /** A query of `size` was too much. Says whether there is a smaller one to try. */
  shrinkBelow(size: number): boolean {
    this.#ceiling = Math.min(this.#ceiling, Math.max(SMALLEST_QUERY, Math.floor(size / 2)));
    return size > SMALLEST_QUERY;
  }

  /** Slowly, as each query that turns out too large is wasted. */
  grow(): void {
    this.#ceiling = Math.min(LARGEST_QUERY, this.#ceiling + 1);
  }

  #usualSize(): number {
    return Math.max(SMALLEST_QUERY, Math.min(this.#ceiling, Math.floor(AIMED_TIME / this.timeFor(1))));
  }
}

/** What is left of the hints' share, spread over the cycles until the reset. */
function pointsPer(interval: number, quota?: QuotaLeft): number {
  if (!quota) return Infinity;
  const { limit, remaining, window, lasts } = quota;
  // Less is kept for confirming as the reset nears, but always some.
  const kept = limit * (1 - POINTS_SHARE) * Math.max(0.2, lasts / window);
  return (remaining - kept) / Math.max(1, lasts / interval);
}
