import { SECOND } from "../../system/clock.ts";
import { messageOf, UsageError } from "../../system/errors.ts";
import { Lease, RENEW_EVERY } from "./lease.ts";
import { Poller, type PollParts } from "./poller.ts";

const LONGEST_JITTER = 30 * SECOND;

/** Runs cycles for as long as this instance holds the lease, and stands by while another does. */
export class PollLoop {
  #parts: PollParts;
  #interval: number;
  #poller: Poller;
  #lease: Lease;

  constructor(parts: PollParts, interval: number) {
    this.#parts = parts;
    this.#interval = interval;
    this.#poller = new Poller(parts, interval);
    this.#lease = new Lease(this.#poller.set, parts.store, parts.system.clock);
  }

  /** Until `signal` aborts. Throws only a `UsageError`. */
  async forever(signal: AbortSignal): Promise<void> {
    const { clock, log } = this.#parts.system;
    let standingBy = false;
    while (!signal.aborted) {
      const leads = await this.#lease.acquire().catch(() => undefined);
      if (leads === false && !standingBy) log.info("poll_standby", { message: STANDBY });
      standingBy = leads === false;
      if (!leads) {
        if (standingBy) this.#poller.standBy();
        await clock.sleep(RENEW_EVERY, signal);
        continue;
      }
      await this.#holdingLease(async () => {
        const started = clock.now();
        await this.#cycle(signal).catch((error) => {
          if (error instanceof UsageError) throw error;
          log.warn("poll_cycle_failed", { reason: messageOf(error) });
        });
        await clock.sleep(this.#delayAfter(started), signal);
      });
    }
    await this.#lease.release().catch(() => {});
  }

  /** One cycle, unless a live instance is polling these repositories. Waits out the lease of a dead one. */
  async once(signal: AbortSignal): Promise<void> {
    const { clock, log } = this.#parts.system;
    for (let seen; !await this.#lease.acquire(); seen = this.#lease.version) {
      if (signal.aborted || (seen && seen !== this.#lease.version)) {
        return log.info("poll_standby", { message: STANDBY });
      }
      await clock.sleep(SECOND / 2, signal);
    }
    try {
      await this.#holdingLease(() => this.#cycle(signal));
    } finally {
      await this.#lease.release();
    }
  }

  async #cycle(signal: AbortSignal): Promise<void> {
    const { connection: { budget }, rulebook, system: { log } } = this.#parts;
    rulebook.reload(log);
    budget.pollInterval = 0;
    await this.#poller.cycle(signal);
    if (budget.paused) log.warn("poll_rate_limited", { resetAt: new Date(budget.pause.until).toISOString() });
  }

  #delayAfter(started: number): number {
    const { connection: { budget }, system: { clock } } = this.#parts;
    const jitter = budget.pause.primary ? SECOND + Math.random() * (LONGEST_JITTER - SECOND) : 0;
    const pause = budget.paused ? budget.pause.until + jitter - clock.now() : 0;
    return Math.max(started + this.#interval - clock.now(), budget.pollInterval, pause, SECOND);
  }

  async #holdingLease(work: () => Promise<void>): Promise<void> {
    const done = new AbortController();
    const renewing = (async () => {
      for (;;) {
        await this.#parts.system.clock.sleep(RENEW_EVERY, done.signal);
        if (done.signal.aborted) return;
        await this.#lease.acquire().catch(() => {});
      }
    })();
    try {
      await work();
    } finally {
      done.abort();
      await renewing;
    }
  }
}

const STANDBY = "another instance is polling these repositories";
