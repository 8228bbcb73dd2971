import { type Clock, HOUR, MINUTE, SECOND, stopwatch } from "../system/clock.ts";
import { Unavailable } from "./forge.ts";

/** `resetAt` here, and `until` in a `Pause`, are on postern's clock as it is set at the moment. */
export interface Quota {
  limit: number;
  remaining: number;
  resetAt: number;
  /** How long `limit` has to last, if not an hour. */
  window?: number;
}

export interface QuotaLeft extends Required<Omit<Quota, "resetAt">> {
  /** How long until the reset. */
  lasts: number;
}

export interface Pause {
  until: number;
  /** The quota is spent, so everyone who shares it will come back in the same second. */
  primary: boolean;
}

/** The shares of a quota: what the sweep may use, and what polling leaves to webhooks and the worker. */
export const SWEEP_SHARE = 0.5;
export const RESERVE = 0.1;
const SWEEP_HEAD_START = 0.25;
/** Whatever a forge or a proxy asks for, postern tries again after this long. */
const LONGEST_PAUSE = HOUR;
/** The `Date` header has whole seconds and has travelled, so a difference up to this says nothing. */
export const CLOCK_TOLERANCE = 5 * SECOND;

/** What one credential may still ask of a forge, and what time it is there. */
export class Budget {
  /** The same in every process that uses the credential, and no secret. */
  readonly key: string;
  /** The least time between polls that the forge has asked for. */
  pollInterval = 0;
  /** Where a forge limits the time that its answers take: how much of it polling may plan with, in ms. */
  readonly timePerMinute: number = Infinity;
  /** How much of that time all requests have taken so far. */
  timeSpent = 0;
  /** How much of it one usually takes. */
  requestTime = 0;
  /** The `timeSpent` at which the cycle under way has used its share. */
  timeCap = Infinity;
  /** Until the forge has answered, `now` is only postern's own time. */
  hasAnswered = false;
  protected clock: Clock;
  #quota?: { reported: Quota; left: () => number };
  #pause?: { primary: boolean; left: () => number };
  #backoffs = 0;
  #forgeTime?: () => number;
  #stopping = new AbortController();

  constructor(key: string, clock: Clock) {
    this.key = key;
    this.clock = clock;
  }

  /** Itself, and whatever of the credential is paused apart from it. */
  get parts(): Budget[] {
    return [this];
  }

  /** The time on the forge's clock, which is the one that events and feeds go by. */
  now(): number {
    return this.#forgeTime?.() ?? this.clock.now();
  }

  /** What the forge's clock showed when postern's showed `time`. */
  onForge(time: number): number {
    return time + this.now() - this.clock.now();
  }

  /** Learns the forge's time from the headers of an answer. */
  readClock(headers: Headers): void {
    this.hasAnswered = true;
    const [stated, own] = [Date.parse(headers.get("date") ?? ""), this.clock.now()];
    if (Number.isNaN(stated)) return;
    const time = Math.abs(stated - own) > CLOCK_TOLERANCE ? stated : own;
    const elapsed = stopwatch(this.clock);
    this.#forgeTime = () => time + Math.floor(elapsed());
  }

  /** As last reported; a forge may have none. */
  get quota(): Quota | undefined {
    return this.#quota && { ...this.#quota.reported, resetAt: this.clock.now() + this.#quota.left() };
  }

  set quota(reported: Quota | undefined) {
    this.#quota = reported && { reported, left: this.#countdownTo(reported.resetAt) };
  }

  /** What is left of the quota and for how long, also once the last report is out of date. */
  get quotaLeft(): QuotaLeft | undefined {
    if (!this.#quota) return undefined;
    const { limit, remaining, window = HOUR } = this.#quota.reported;
    const lasts = this.#quota.left();
    return lasts > 0
      ? { limit, remaining, window, lasts }
      : { limit, remaining: limit, window, lasts: window };
  }

  get usedShare(): number {
    const quota = this.quotaLeft;
    return quota ? (quota.limit - quota.remaining) / quota.limit : 0;
  }

  /** Whether polling may read what is likely to have changed. */
  get aboveReserve(): boolean {
    return this.usedShare < 1 - RESERVE;
  }

  /** How much of the forge's time was spent in the last `ms`, up to a minute. */
  timeSpentWithin(_ms: number): number {
    return 0;
  }

  get timeLeft(): number {
    return this.timeCap - this.timeSpent;
  }

  get hasTime(): boolean {
    return this.timeLeft > 0;
  }

  /** Whether polling may read what has probably not changed: it spreads half of the quota over its window. */
  get spare(): boolean {
    const { lasts, window } = this.quotaLeft ?? { lasts: 0, window: HOUR };
    const elapsed = Math.max(0, 1 - lasts / window);
    return this.hasTime && this.usedShare < SWEEP_SHARE * Math.min(1, elapsed + SWEEP_HEAD_START);
  }

  get pause(): Pause {
    if (!this.#pause) return { until: 0, primary: false };
    return { until: this.clock.now() + this.#pause.left(), primary: this.#pause.primary };
  }

  /** How much of the pause is left. */
  get pausedFor(): number {
    return Math.max(0, this.#pause?.left() ?? 0);
  }

  get paused(): boolean {
    return this.pausedFor > 0;
  }

  extend({ until, primary }: Pause): void {
    const left = this.#countdownTo(Math.min(until, this.clock.now() + LONGEST_PAUSE));
    if (left() > this.pausedFor) this.#pause = { primary, left };
  }

  refuseIfPaused(): void {
    if (this.paused) throw this.limited();
  }

  /** For feedback, which draws on the same quota as lookups, and matters less. */
  refuseIfShort(): void {
    this.refuseIfPaused();
    if (!this.aboveReserve) throw new Unavailable("the rest of the rate limit is kept for lookups");
  }

  /** Waits for a turn to ask. Throws if postern stops or the credential is paused meanwhile. */
  async wait(ms: number): Promise<void> {
    await this.clock.sleep(ms, this.#stopping.signal);
    if (this.#stopping.signal.aborted) throw new Unavailable("postern is stopping");
    this.refuseIfPaused();
  }

  /** Ends every `wait`. */
  stop(): void {
    for (const part of this.parts) part.#stopping.abort();
  }

  limited(): Unavailable {
    return new Unavailable(`rate limited until ${new Date(this.pause.until).toISOString()}`);
  }

  /** How long an answer asks postern to pause, in seconds or as a date. */
  protected readRetryAfter(headers: Headers): number | undefined {
    const value = headers.get("retry-after") ?? "";
    const length = /^\d+(\.\d+)?$/.test(value) ? Number(value) * SECOND : Date.parse(value) - this.now();
    return Number.isNaN(length) ? undefined : Math.max(length, SECOND);
  }

  /** How long to pause for a limit that names no time: a minute, and twice as long each time it recurs. */
  protected nextBackoff(): number {
    return MINUTE * 2 ** this.#backoffs++;
  }

  protected resetBackoff(): void {
    this.#backoffs = 0;
  }

  /** A clock that is set back does not lengthen it. One that jumps ahead shortens it, as the machine may have slept. */
  #countdownTo(time: number): () => number {
    const length = time - this.clock.now();
    const elapsed = stopwatch(this.clock);
    return () => length - Math.floor(elapsed());
  }
}
