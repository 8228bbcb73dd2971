import { SECOND } from "../../system/clock.ts";
import { messageOf, UsageError } from "../../system/errors.ts";
import { Lease, RENEW_EVERY } from "./lease.ts";
import { type CycleOptions, Poller } from "./poller.ts";
import type { PollParts } from "./context.ts";

const LONGEST_JITTER = 30 * SECOND;
const STANDBY = "another instance is polling these repositories";

export interface LoopParts extends PollParts {
  /** `false` if there are other connections, which a fault of this one must not end. */
  alone?: boolean;
}

/** Runs cycles for as long as this instance holds the lease, and stands by while another does. */
export class PollLoop {
  #parts: LoopParts;
  #interval: number;
  #poller: Poller;
  #lease: Lease;

  constructor(parts: LoopParts, interval: number) {
    this.#parts = parts;
    this.#interval = interval;
    this.#poller = new Poller(parts, interval);
    this.#lease = new Lease(() => this.#poller.task, parts.store, parts.system.clock);
  }

  /** Until `signal` aborts. Throws only a `UsageError`, and only when alone. */
  async forever(signal: AbortSignal): Promise<void> {
    const { clock, log } = this.#parts.system;
    let standingBy = false;
    try {
      while (!signal.aborted) {
        // `undefined` while the store does not answer.
        const leads = await this.#lease.acquire().catch(() => undefined);
        if (leads === false && !standingBy) log.info("poll_standby", { message: STANDBY });
        standingBy = leads === false;
        if (standingBy) this.#poller.standBy(this.#lease.contested);
        if (leads) await this.#holdingLease(() => this.#cycleAndRest(signal));
        else await clock.sleep(RENEW_EVERY, signal);
      }
    } finally {
      await this.#lease.release().catch(() => {});
    }
  }

  /** Tries every waiting event, and runs one cycle, unless a live instance is polling these repositories. */
  async once(signal: AbortSignal): Promise<void> {
    const { intake, system: { clock, log } } = this.#parts;
    while (!await this.#lease.acquire()) {
      if (signal.aborted || this.#lease.contested) return log.info("poll_standby", { message: STANDBY });
      await clock.sleep(SECOND / 2, signal);
    }
    try {
      await this.#holdingLease(async () => {
        const earlier = await intake.scheduler.sweep("all");
        await this.#cycle({ signal, unhurried: true, earlier });
      });
    } finally {
      await this.#lease.release();
    }
  }

  async #cycleAndRest(signal: AbortSignal): Promise<void> {
    const { alone = true, connection: { forge }, system: { clock, log } } = this.#parts;
    const started = clock.monotonic();
    await this.#cycle({ signal }).catch((error) => {
      if (alone && error instanceof UsageError) throw error;
      log.warn("poll_cycle_failed", { forge, reason: messageOf(error) });
    });
    await clock.sleep(this.#restAfter(clock.monotonic() - started), signal);
  }

  async #cycle(options: CycleOptions): Promise<void> {
    const { connection: { forge, budget }, rulebook, system: { log } } = this.#parts;
    rulebook.reload(log);
    this.#poller.lookForEdit(RENEW_EVERY);
    budget.pollInterval = 0;
    await this.#poller.cycle(options);
    const paused = budget.parts.find((part) => part.paused);
    if (paused) log.warn("poll_rate_limited", { forge, resetAt: new Date(paused.pause.until).toISOString() });
  }

  #restAfter(took: number): number {
    const { budget } = this.#parts.connection;
    const jitter = budget.pause.primary ? SECOND + Math.random() * (LONGEST_JITTER - SECOND) : 0;
    const pause = budget.paused ? budget.pausedFor + jitter : 0;
    return Math.max(this.#interval - took, budget.pollInterval, pause, SECOND);
  }

  async #holdingLease(work: () => Promise<void>): Promise<void> {
    const done = new AbortController();
    const renewing = this.#renewUntil(done.signal);
    try {
      await work();
    } finally {
      done.abort();
      await renewing;
    }
  }

  async #renewUntil(done: AbortSignal): Promise<void> {
    const { clock } = this.#parts.system;
    await clock.sleep(RENEW_EVERY, done);
    while (!done.aborted) {
      this.#poller.lookForEdit(RENEW_EVERY);
      await this.#lease.acquire().catch(() => {});
      await clock.sleep(RENEW_EVERY, done);
    }
  }
}
