import { type Clock, HOUR, SECOND } from "../system/clock.ts";
import { Unavailable } from "./forge.ts";

export interface Quota {
  limit: number;
  remaining: number;
  resetAt: number;
}

export interface Pause {
  until: number;
  /** The hourly quota is spent, so everyone who shares it will come back in the same second. */
  primary: boolean;
}

export const SWEEP_SHARE = 0.5;
const SWEEP_HEAD_START = 0.25;
export const RESERVE = 0.1;

/** What one credential may still ask of a forge, and what time it is there. */
export class Budget {
  /** The same in every process that uses the credential, and no secret. */
  readonly key: string;
  /** As last reported; a forge may have none. */
  quota?: Quota;
  pause: Pause = { until: 0, primary: false };
  /** The least time between polls that the forge has asked for. */
  pollInterval = 0;
  protected clock: Clock;
  #skew = 0;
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
    return this.onForge(this.clock.now());
  }

  /** What the forge's clock showed when postern's showed `time`. */
  onForge(time: number): number {
    return time + this.#skew;
  }

  get paused(): boolean {
    return this.pause.until > this.clock.now();
  }

  /** Whether polling may read what is likely to have changed. */
  get aboveReserve(): boolean {
    const quota = this.#currentQuota();
    return !quota || quota.remaining > quota.limit * RESERVE;
  }

  /** Whether polling may also read what probably has not: it spreads half of the quota over the hour. */
  get spare(): boolean {
    const quota = this.#currentQuota();
    if (!quota) return true;
    const elapsed = Math.max(0, 1 - (quota.resetAt - this.clock.now()) / HOUR);
    return quota.limit - quota.remaining <
      quota.limit * SWEEP_SHARE * Math.min(1, elapsed + SWEEP_HEAD_START);
  }

  /** Learns the forge's time from the headers of an answer. */
  readClock(headers: Headers): void {
    // The header has whole seconds and has travelled, so a small difference says nothing.
    const skew = Date.parse(headers.get("date") ?? "") - this.clock.now();
    if (!Number.isNaN(skew)) this.#skew = Math.abs(skew) > 5 * SECOND ? skew : 0;
  }

  extend(pause: Pause): void {
    if (pause.until > this.pause.until) this.pause = pause;
  }

  refuseIfPaused(): void {
    if (this.paused) throw this.limited();
  }

  /** Waits for a turn to ask. Throws if postern stops or the credential is paused meanwhile. */
  async wait(ms: number): Promise<void> {
    await this.clock.sleep(ms, this.#stopping.signal);
    if (this.#stopping.signal.aborted) throw new Unavailable("postern is stopping");
    this.refuseIfPaused();
  }

  /** Ends every `wait`. */
  stop(): void {
    this.#stopping.abort();
  }

  limited(): Unavailable {
    return new Unavailable(`rate limited until ${new Date(this.pause.until).toISOString()}`);
  }

  #currentQuota(): Quota | undefined {
    return this.quota && this.quota.resetAt > this.clock.now() ? this.quota : undefined;
  }
}
