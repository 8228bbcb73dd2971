// Tells requesters what became of their requests. It only follows the history, so no job ever waits for it.
import { setImmediate } from "node:timers/promises";
import type { Connection } from "../forges/forge.ts";
import type { FeedbackEvidence } from "../health/evidence.ts";
import { SECOND } from "../system/clock.ts";
import { Messenger, type Parts } from "./messenger.ts";
import { News } from "./news.ts";
import { GAP } from "./pace.ts";

/** What a single cycle leaves untold after this, the next one tells. */
const LONGEST_DRAIN = 30 * SECOND;
const LONGEST_STOP = 2 * SECOND;
const MOST_TURNS = 20;

export class FeedbackLoop {
  #parts: Parts;
  #startedAt: number;
  #messengers = new Map<Connection, Messenger>();

  /** On a store that has had no feedback yet, it answers what is recorded from now on. */
  constructor(parts: Parts) {
    this.#parts = parts;
    this.#startedAt = parts.system.clock.now();
  }

  get evidence(): FeedbackEvidence {
    const failures = [...this.#messengers.values()].flatMap(({ caller }) => caller.failure ?? []);
    return { mode: this.#parts.mode, failures };
  }

  /**
   * Starts the calls that are due, without waiting for the forge. Call it a few times a second.
   * Gives the time until another could start, or `Infinity`.
   */
  async catchUp(): Promise<number> {
    const messengers = this.#currentMessengers();
    if (!messengers.length) return Infinity;
    const news = await News.read(this.#parts.store);
    const waits = await Promise.all(messengers.map(async (messenger) => {
      let wait = await messenger.turn(news);
      for (let turns = 1; wait === 0 && turns < MOST_TURNS; turns++) {
        // The embedded store is synchronous: let webhooks in.
        await setImmediate();
        wait = await messenger.turn(news);
      }
      return wait ?? Infinity;
    }));
    return Math.min(...waits);
  }

  /** For a single cycle: tells what can be told without a long wait. */
  async drain(signal: AbortSignal): Promise<void> {
    const { clock } = this.#parts.system;
    const deadline = clock.monotonic() + LONGEST_DRAIN;
    while (!signal.aborted && clock.monotonic() < deadline) {
      const before = this.#underWay();
      const wait = await this.catchUp();
      const calls = [...before, ...this.#underWay()];
      if (wait > 2 * GAP && !calls.length) return;
      await this.#waitFor(calls.length ? Promise.race(calls) : undefined, Math.min(wait, GAP));
    }
  }

  /** Resolves when no call is under way. */
  async idle(): Promise<void> {
    await Promise.all(this.#underWay());
  }

  /** Gives the calls under way a moment to end. Any that does not is taken up again after a restart. */
  finish(): Promise<void> {
    return this.#waitFor(this.idle(), LONGEST_STOP);
  }

  async #waitFor(work: Promise<void> | undefined, longest: number): Promise<void> {
    const over = new AbortController();
    const timeout = this.#parts.system.clock.sleep(longest, over.signal);
    await (work ? Promise.race([work, timeout]) : timeout);
    over.abort();
  }

  #underWay(): Promise<void>[] {
    return [...this.#messengers.values()].flatMap(({ caller }) => caller.underWay);
  }

  #currentMessengers(): Messenger[] {
    if (this.#parts.mode === "off") return [];
    const create = (connection: Connection): Messenger =>
      new Messenger(connection, this.#parts, this.#startedAt);
    return this.#parts.forges.flatMap((forge) => forge.connections)
      .filter((connection) => connection.feedback)
      .map((connection) => this.#messengers.getOrInsertComputed(connection, create));
  }
}
