import { type Connection, ForgeError } from "../forges/forge.ts";
import { type Clock, MINUTE, SECOND, stopwatch } from "../system/clock.ts";
import { messageOf, UsageError } from "../system/errors.ts";
import { type ConnectionEvidence, watchName } from "./evidence.ts";

export const PROBE_EVERY = MINUTE;
const PROBE_IN_OUTAGE = 15 * SECOND;
const CHECK_UP_EVERY = 10 * MINUTE;

/** Keeps the evidence on one connection fresh, as one that only serves webhooks may go unused for days. */
export class ConnectionMonitor {
  #connection: Connection;
  #clock: Clock;
  #watch?: string;
  #known: Pick<ConnectionEvidence, "login" | "source" | "answeredAt" | "outage" | "findings"> = {
    findings: [],
  };
  #sinceAsked?: () => number;
  #sinceCheckUp?: () => number;

  constructor(connection: Connection, clock: Clock) {
    this.#connection = connection;
    this.#clock = clock;
    const { forge, id, polling } = connection;
    this.#watch = polling && watchName(forge, id, polling.repos);
  }

  /** The forge has just named the credential's account. */
  identified(login: string, source?: string): void {
    this.#sinceAsked = stopwatch(this.#clock);
    this.#known = { ...this.#known, login, source, answeredAt: this.#clock.now(), outage: undefined };
  }

  /** The forge would not name it. */
  failed(error: unknown): void {
    this.#sinceAsked = stopwatch(this.#clock);
    const since = this.#known.outage?.since ?? this.#clock.now();
    const rejected = error instanceof UsageError || (error instanceof ForgeError && error.status === 401);
    this.#known.outage = { reason: messageOf(error), since, rejected };
  }

  /** Asks the forge whatever is due, once the start has identified the credential. Call it often; it never throws. */
  async check(): Promise<void> {
    const { budget, polling } = this.#connection;
    const { login, outage } = this.#known;
    if (login === undefined || budget.paused) return;
    // Each poll cycle is evidence enough.
    if (!polling && this.#isDue(this.#sinceAsked, outage ? PROBE_IN_OUTAGE : PROBE_EVERY)) {
      await this.#probe();
    }
    if (this.#isDue(this.#sinceCheckUp, CHECK_UP_EVERY)) await this.#checkUp();
  }

  evidence(): ConnectionEvidence {
    const { id, budget, polling } = this.#connection;
    const cycle = polling?.lastCycle;
    const lastCycle = cycle && { at: cycle.at, correctedAt: Math.round(this.#clock.now() - cycle.age()) };
    const pausedUntil = budget.parts.find((part) => part.paused)?.pause.until;
    return { id, watch: this.#watch, lastCycle, ...this.#known, quota: budget.quota, pausedUntil };
  }

  #isDue(elapsed: (() => number) | undefined, interval: number): boolean {
    return !elapsed || elapsed() >= interval;
  }

  async #probe(): Promise<void> {
    try {
      const { login, source } = await this.#connection.identify();
      this.identified(login, source);
    } catch (error) {
      this.failed(error);
    }
  }

  async #checkUp(): Promise<void> {
    this.#sinceCheckUp = stopwatch(this.#clock);
    try {
      const findings = await this.#connection.checkUp?.() ?? [];
      this.#known.findings = findings.filter((finding) => finding.level !== "ok");
    } catch {
      // The last findings stand, and the probe reports a forge that does not answer.
    }
  }
}
