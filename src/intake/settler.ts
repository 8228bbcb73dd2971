import pLimit from "p-limit";
import { itemKey } from "../gate/event.ts";
import type { Decision } from "../history/decision.ts";
import { messageOf } from "../system/errors.ts";
import type { Log } from "../system/log.ts";
import { Attempt, type Tools } from "./attempt.ts";
import { type InboxRow, LEASE } from "./entry.ts";
import { Conflict } from "./inbox.ts";

/** Beyond this many, events wait in the store rather than in memory. */
const MOST_IN_HAND = 20_000;
const MOST_CONFLICTS = 50;

/** Works the inbox for both doors. Events on one item take turns, so their jobs keep their order. */
export class Settler {
  #tools: Tools;
  #log: Log;
  #inHand = new Map<string, { version: string; settled: Promise<Decision | undefined> }>();
  #lastOnItem = new Map<string, Promise<unknown>>();
  // Apart, so that a backlog from polling never delays a webhook.
  #lanes = { webhook: pLimit(512), poll: pLimit(64) };

  constructor(tools: Tools, log: Log) {
    this.#tools = tools;
    this.#log = log;
  }

  /** Tries `row` once, soon. Never rejects: an event that does not settle stays in the inbox. */
  settle(row: InboxRow): Promise<Decision | undefined> {
    const known = this.#inHand.get(row.key);
    if (known?.version === row.version) return known.settled;
    if (this.#inHand.size >= MOST_IN_HAND) return Promise.resolve(undefined);

    const item = itemKey(row.value.event);
    const attempt = (): Promise<Decision | undefined> =>
      this.#lanes[row.value.event.door](() => this.#attempt(row));
    const settled = (this.#lastOnItem.get(item)?.then(attempt) ?? attempt()).finally(() => {
      if (this.#inHand.get(row.key)?.settled === settled) this.#inHand.delete(row.key);
      if (this.#lastOnItem.get(item) === settled) this.#lastOnItem.delete(item);
    });
    this.#inHand.set(row.key, { version: row.version, settled });
    this.#lastOnItem.set(item, settled);
    return settled;
  }

  /** Starts on the events whose backoff or lease has run out, or on `all` that wait. */
  async sweep(which: "due" | "all"): Promise<Promise<Decision | undefined>[]> {
    const { store, inbox, clock } = this.#tools;
    const room = MOST_IN_HAND - this.#inHand.size;
    if (room <= 0) return [];
    const now = clock.now();
    const keys = await store.claim(which === "all" ? Number.MAX_SAFE_INTEGER : now, now + LEASE, room);
    const rows = await Promise.all(
      keys.filter((key) => !this.#inHand.has(key)).map((key) => inbox.read(key)),
    );
    return rows.filter((row) => row !== undefined).sort((a, b) => a.value.event.at - b.value.event.at)
      .map((row) => this.settle(row));
  }

  /** Resolves when nothing is in hand. */
  async idle(): Promise<void> {
    while (this.#inHand.size) await Promise.all(this.#inHand.values().map(({ settled }) => settled));
  }

  async #attempt(first: InboxRow): Promise<Decision | undefined> {
    let row: InboxRow | undefined = first;
    try {
      for (let conflicts = 0; row && !row.value.held && conflicts < MOST_CONFLICTS; conflicts++) {
        const attempt: Attempt = new Attempt(this.#tools, row);
        try {
          return await attempt.run();
        } catch (error) {
          if (!(error instanceof Conflict)) throw error;
          row = await this.#tools.inbox.read(attempt.key);
        }
      }
    } catch (error) {
      this.#log.warn("settle_failed", { delivery: first.value.event.delivery, reason: messageOf(error) });
    }
  }
}
