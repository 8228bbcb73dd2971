import pLimit, { type LimitFunction } from "p-limit";
import { itemKey } from "../gate/event.ts";
import type { Decision } from "../history/decision.ts";
import { SECOND, stopwatch } from "../system/clock.ts";
import { messageOf } from "../system/errors.ts";
import type { Entry, InboxRow } from "./entry.ts";
import type { IntakeParts } from "./parts.ts";
import { settle, type SettleContext, type Settled } from "./settle.ts";
import { type Turn, Turns } from "./turns.ts";
import { LEASE, LONGEST_BACKOFF } from "./waits.ts";

/** Beyond this many, entries wait in the store alone. */
const MOST_IN_HAND = 20_000;
/** Beyond this much text, an entry in hand is read again when its turn comes. */
const MOST_TEXT = 8_000_000;
const HEAVY_TEXT = 8000;
/** How many are worked on at once, for each connection. Apart, so that neither a backlog nor long texts delay a webhook. */
const LANES = { webhook: 512, heavy: 16, poll: 64, command: 16, watch: 8 };
/** The clock has been set back if it has lost this much. */
const STEP = 5 * SECOND;

type Outcome = Promise<Decision | undefined>;
type JustStored = SettleContext["justStored"];

/** An entry as the scheduler holds it, perhaps without its row. */
interface Ticket {
  key: string;
  version: string;
  row?: InboxRow;
  weight: number;
  item: string;
  delivery: string;
  lane: keyof typeof LANES;
  connection: string;
  at: number;
  received: number;
}

/** About how much memory its texts take. */
function weightOf(entry: Entry): number {
  if (entry.state === "accepted") return JSON.stringify(entry.jobs).length;
  if (entry.state === "watching") return JSON.stringify(entry.watch).length;
  const { item, comment, review } = entry.event;
  const texts = [item.body, comment?.body, review?.body, ...review?.comments?.map(({ body }) => body) ?? []];
  return texts.reduce((sum, text) => sum + (text?.length ?? 0), 0);
}

/** Says when each entry has its try, for both doors. Entries on one item take turns, and polled ones are queued oldest first. */
export class Scheduler {
  #parts: IntakeParts;
  #inHand = new Map<string, { version: string; settled: Outcome }>();
  #text = 0;
  #turns = new Turns();
  #lanes = new Map<string, LimitFunction>();
  #clockOffset?: number;
  #sinceLookAhead: () => number;

  constructor(parts: IntakeParts) {
    this.#parts = parts;
    this.#sinceLookAhead = stopwatch(parts.clock);
  }

  /** Tries `row` once, soon. Never rejects: an entry that does not settle stays in the inbox. */
  settle(row: InboxRow, justStored?: JustStored): Outcome {
    return this.#start(this.#ticket(row), justStored);
  }

  /** Starts on the entries whose backoff or lease has run out, or on `all` that wait. */
  async sweep(which: "due" | "all"): Promise<Outcome[]> {
    const { store, inbox, clock } = this.#parts;
    const room = MOST_IN_HAND - this.#inHand.size;
    if (room <= 0) return [];
    const now = clock.now();
    const all = this.#wasSetBack() || which === "all" || await this.#isAnyTooFarOff();
    const keys = await store.claim(all ? Number.MAX_SAFE_INTEGER : now, now + LEASE, room);
    const tickets: Ticket[] = [];
    try {
      for await (const row of inbox.each(keys.filter((key) => !this.#inHand.has(key)))) {
        tickets.push(this.#ticket(row));
      }
    } catch (error) {
      for (const ticket of tickets) this.#dropRow(ticket);
      throw error;
    }
    return tickets.sort((a, b) => a.at - b.at || a.received - b.received).map((ticket) =>
      this.#start(ticket)
    );
  }

  /** Resolves when nothing is in hand. */
  async idle(): Promise<void> {
    while (this.#inHand.size) await Promise.all(this.#inHand.values().map(({ settled }) => settled));
  }

  /** Backoffs end at times of day, which a clock that was set back would be long in reaching. */
  #wasSetBack(): boolean {
    const { clock } = this.#parts;
    const before = this.#clockOffset;
    this.#clockOffset = clock.now() - clock.monotonic();
    return before !== undefined && this.#clockOffset < before - STEP;
  }

  /** Likewise a postern whose clock was ahead may have put an entry off, and stopped. */
  async #isAnyTooFarOff(): Promise<boolean> {
    const { store, clock } = this.#parts;
    if (this.#sinceLookAhead() < LONGEST_BACKOFF) return false;
    this.#sinceLookAhead = stopwatch(clock);
    const [last] = await store.ranks("waiting", { limit: 1, highestFirst: true });
    return !!last && last.rank > clock.now() + LONGEST_BACKOFF + LEASE;
  }

  #ticket(row: InboxRow): Ticket {
    const { key, version, value: { event, received } } = row;
    const weight = weightOf(row.value);
    const fits = this.#text + weight <= MOST_TEXT;
    if (fits) this.#text += weight;
    const isWatch = row.value.state === "watching";
    const lane = event.door === "webhook" && weight > HEAVY_TEXT ? "heavy" : event.door;
    const connection = `${event.forge} ${event.connection}`;
    return {
      key,
      version,
      row: fits ? row : undefined,
      weight,
      // A look at checks may download logs, which no request should wait for.
      item: isWatch ? key : itemKey(event),
      delivery: event.delivery,
      lane: isWatch ? "watch" : lane,
      connection,
      at: event.at,
      received,
    };
  }

  #dropRow(ticket: Ticket): void {
    if (ticket.row) this.#text -= ticket.weight;
    ticket.row = undefined;
  }

  #start(ticket: Ticket, justStored?: JustStored): Outcome {
    const { key, version } = ticket;
    const known = this.#inHand.get(key);
    if (known?.version === version || this.#inHand.size >= MOST_IN_HAND) {
      this.#dropRow(ticket);
      return known?.settled ?? Promise.resolve(undefined);
    }
    const settled = this.#work(ticket, justStored).finally(() => {
      this.#dropRow(ticket);
      if (this.#inHand.get(key)?.settled === settled) this.#inHand.delete(key);
    });
    this.#inHand.set(key, { version, settled });
    return settled;
  }

  async #work(ticket: Ticket, justStored?: JustStored): Outcome {
    try {
      const settled = await this.#inTurn(ticket, justStored);
      await this.#wakeFirstInLine(settled);
      return settled.decision;
    } catch (error) {
      this.#parts.log.warn("settle_failed", { delivery: ticket.delivery, reason: messageOf(error) });
    }
  }

  async #inTurn(ticket: Ticket, justStored?: JustStored): Promise<Settled> {
    const { inbox, lookups } = this.#parts;
    const laneName = `${ticket.connection} ${ticket.lane}`;
    const lane = this.#lanes.getOrInsertComputed(laneName, () => pLimit(LANES[ticket.lane]));
    using onItem = this.#turns.join(ticket.item);
    using inCycle = ticket.lane === "poll" ? this.#turns.join(laneName) : undefined;
    const mark = lookups.access.mark();
    const joinMeters = (): Turn => this.#turns.join("meters");

    // One busy item must not fill a webhook lane. Polled entries fill theirs in order, as each waits for the last.
    if (!inCycle) await onItem.comes;
    return await lane(async () => {
      await onItem.comes;
      const row = ticket.row ?? await inbox.read(ticket.key);
      if (!row) return {};
      const isAsStored = row.version === ticket.version;
      const context = {
        mark,
        joinMeters,
        inOrder: inCycle?.comes,
        justStored: isAsStored ? justStored : undefined,
      };
      return await settle(this.#parts, row, context);
    });
  }

  /**
   * The first in an item's line need not wait out its backoff if its turn has just come, or if a later entry, whose
   * lookups have just worked, now waits for it.
   */
  async #wakeFirstInLine({ decision, firstInLine }: Settled): Promise<void> {
    if (!firstInLine || firstInLine === decision?.inbox) return;
    const first = await this.#parts.inbox.read(firstInLine);
    const reason = first?.value.state !== "held" && first?.value.wait?.reason;
    if (first && reason && (reason === "behind_another" || decision?.reason === "behind_another")) {
      this.settle(first);
    }
  }
}
