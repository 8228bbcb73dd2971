// Tells requesters what became of their requests. It only follows the history, so no job ever waits for it.
import { setImmediate } from "node:timers/promises";
import type { FeedbackEvidence } from "../health/evidence.ts";
import { MINUTE, SECOND, stopwatch } from "../system/clock.ts";
import { type FeedbackParts, FeedbackSender } from "./sender.ts";
import { HistorySnapshot } from "./history-snapshot.ts";
import { GAP } from "./pace.ts";

/** What a single cycle leaves untold after this, the next one tells. */
const LONGEST_DRAIN = 30 * SECOND;
const LONGEST_STOP = 2 * SECOND;
const MOST_TURNS = 20;
/** Few, so that reading the history does not delay webhooks. Answers have to wait for their turn anyway. */
const TURNS_PER_TICK = 2;
/** Each look at the history is a command, and hosted Valkey bills by the command. */
const IDLE_LOOK_EVERY = SECOND;
/** Fewer answers than this are given within seconds. */
const SHORTEST_BACKLOG = 10;
const OVERDUE_AFTER = 10 * MINUTE;

export class FeedbackLoop {
  #parts: FeedbackParts;
  #senders: FeedbackSender[];
  #lastTick = { activity: 0, nextAt: -Infinity };

  /** On a store that has had no feedback yet, it answers what is recorded from now on. */
  constructor(parts: FeedbackParts) {
    this.#parts = parts;
    const forges = parts.mode === "off" ? [] : parts.forges;
    this.#senders = forges.flatMap(({ connections, host }) =>
      connections.filter(({ feedback }) => feedback).map((connection) =>
        new FeedbackSender(connection, host, parts)
      )
    );
  }

  get evidence(): FeedbackEvidence {
    const failures = this.#senders.flatMap(({ caller }) => caller.failure ?? []);
    const backlogs = this.#senders.filter(({ owed }) => owed >= SHORTEST_BACKLOG)
      .map(({ forge, owed }) => ({ forge, requests: owed }));
    const overdue = this.#senders.filter(({ longestWait }) => longestWait > OVERDUE_AFTER)
      .map(({ forge, longestWait }) => ({ forge, longestWait }));
    return {
      mode: this.#parts.mode,
      failures,
      ...backlogs.length ? { backlogs } : {},
      ...overdue.length ? { overdue } : {},
    };
  }

  /** Call it a few times a second. It reads the store once a second, unless this process has news or a call is due. */
  async tick(): Promise<void> {
    const { journal, system: { clock } } = this.#parts;
    const callsEnded = this.#senders.reduce((sum, { caller }) => sum + caller.ended, 0);
    const activity = callsEnded + (journal?.linesAboutRequests ?? 0);
    const now = clock.monotonic();
    if (activity === this.#lastTick.activity && now < this.#lastTick.nextAt) return;
    const wait = await this.startDueCalls(TURNS_PER_TICK);
    this.#lastTick = { activity, nextAt: now + Math.min(wait, IDLE_LOOK_EVERY) };
  }

  /**
   * Starts the calls that are due, without waiting for the forge.
   * Gives the time until another could start, or `Infinity`.
   */
  async startDueCalls(mostTurns: number = MOST_TURNS): Promise<number> {
    if (!this.#senders.length) return Infinity;
    const snapshot = await HistorySnapshot.read(this.#parts.store);
    const waits = await Promise.all(this.#senders.map(async (sender) => {
      let wait = await sender.advance(snapshot);
      for (let turns = 1; wait === 0 && turns < mostTurns; turns++) {
        // The embedded store is synchronous: let webhooks in.
        await setImmediate();
        wait = await sender.advance(snapshot);
      }
      return wait;
    }));
    return Math.min(...waits);
  }

  /** For a single cycle: tells what can be told without a long wait. */
  async drain(signal: AbortSignal): Promise<void> {
    const elapsed = stopwatch(this.#parts.system.clock);
    while (!signal.aborted && elapsed() < LONGEST_DRAIN) {
      const before = this.#underWay();
      const wait = await this.startDueCalls();
      const calls = [...before, ...this.#underWay()];
      if (wait > 2 * GAP && !calls.length) return;
      await this.#waitForAny(calls, Math.min(wait, GAP));
    }
  }

  /** Resolves when no call is under way. */
  async idle(): Promise<void> {
    await Promise.all(this.#underWay());
  }

  /** Gives the calls under way a moment to end. Any that does not is taken up again after a restart. */
  finish(): Promise<void> {
    return this.#waitForAny([this.idle()], LONGEST_STOP);
  }

  async #waitForAny(work: Promise<void>[], longest: number): Promise<void> {
    const over = new AbortController();
    await Promise.race([...work, this.#parts.system.clock.sleep(longest, over.signal)]);
    over.abort();
  }

  #underWay(): Promise<void>[] {
    return this.#senders.flatMap(({ caller }) => caller.underWay);
  }
}
