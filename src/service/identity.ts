import { type Connection, type Identity, nameOf } from "../forges/forge.ts";
import type { ConnectionMonitor } from "../health/connection-monitor.ts";
import type { Lookups } from "../intake/lookups.ts";
import { MINUTE, SECOND } from "../system/clock.ts";
import { messageOf, UsageError } from "../system/errors.ts";
import type { System } from "../system/system.ts";

const FIRST_GAP = 5 * SECOND;
const LONGEST_GAP = 30 * SECOND;
/** A forge may lock out those who keep trying a bad credential. */
const GAP_AFTER_REJECTION = 5 * MINUTE;

/** Finds out who postern is on each connection. One that fails stalls no other, and only all together stop postern. */
export class Identities {
  #lookups: Lookups;
  #monitors: Map<Connection, ConnectionMonitor>;
  #patience: number;
  #system: System;
  #hopeless = new Map<Connection, unknown>();

  /** `patience` is how long an outage may last. */
  constructor(
    lookups: Lookups,
    monitors: Map<Connection, ConnectionMonitor>,
    patience: number,
    system: System,
  ) {
    this.#lookups = lookups;
    this.#monitors = monitors;
    this.#patience = patience;
    this.#system = system;
  }

  /** Keeps trying, and gives `undefined` if `signal` aborts. Without `persist`, also once it has given up. */
  async find(connection: Connection, persist: boolean, signal: AbortSignal): Promise<Identity | undefined> {
    const { clock, log } = this.#system;
    const forge = nameOf(connection);
    const monitor = this.#monitors.get(connection);
    const deadline = clock.monotonic() + this.#patience;
    for (let gap = FIRST_GAP; !signal.aborted; gap = Math.min(2 * gap, LONGEST_GAP)) {
      try {
        const identity = await this.#lookups.identity(connection);
        monitor?.identified(identity.login, identity.source);
        this.#hopeless.delete(connection);
        return identity;
      } catch (error) {
        monitor?.failed(error);
        const rejected = error instanceof UsageError;
        if (rejected || clock.monotonic() + gap > deadline) {
          this.#giveUp(connection, error);
          if (!persist) return undefined;
        }
        const wait = rejected ? GAP_AFTER_REJECTION : gap;
        log.warn("identity_retry", { forge, reason: messageOf(error), seconds: wait / SECOND });
        await clock.sleep(wait, signal);
      }
    }
  }

  /** Throws if no connection is left that might work. */
  #giveUp(connection: Connection, error: unknown): void {
    const forge = nameOf(connection);
    const reason = messageOf(error);
    const isLast = this.#hopeless.size + (this.#hopeless.has(connection) ? 0 : 1) === this.#monitors.size;
    if (!this.#hopeless.has(connection) && !(isLast && error instanceof UsageError)) {
      this.#system.log.warn("identity_retry_exhausted", { forge, reason });
    }
    const cause = error instanceof UsageError
      ? error
      : new Error(`cannot find out who postern is on ${forge}: ${reason}`);
    this.#hopeless.set(connection, cause);
    // A restart may mend an outage, so that decides the exit code.
    if (isLast) throw this.#hopeless.values().find((other) => !(other instanceof UsageError)) ?? cause;
  }
}
