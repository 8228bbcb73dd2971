// A step from one state of an entry to the next. The functions here only describe it: `Inbox.commit` applies it.
import type { Event } from "../gate/event.ts";
import type { Later } from "../gate/judge.ts";
import { asRequest, mayComeAfter, type UnwantedJob } from "../gate/withdrawal.ts";
import type { Decision } from "../history/decision.ts";
import type { Change, Put } from "../store/store.ts";
import { DAY } from "../system/clock.ts";
import {
  baseOf,
  describe,
  type Entry,
  entryRow,
  type Finish,
  type Held,
  type OpenEntry,
  type Undecided,
  type Watching,
  type Withdrawal,
  withdrawalKey,
} from "./entry.ts";
import { type ItemRecord, withHeld, withoutEntries, withPlace, withPlaceMoved } from "./item.ts";
import { nextWait, ruleFor } from "./waits.ts";

export interface Transition {
  /** What the entry becomes. Without this it leaves the inbox. */
  to?: {
    key: string;
    entry: Entry;
    /** How long until its next try. Without this, whoever commits it goes on with it at once. */
    delay?: number;
  };
  /** The item's record afterwards, unless that is left alone. */
  item?: ItemRecord;
  /** Whatever else is written with it. */
  change?: Change;
  history: Decision[];
  /** What came of the event, whether or not that enters the history. */
  decision?: Decision;
}

/** An entry in hand, with what this try has learnt about it. */
export interface Current<E extends Entry = OpenEntry> {
  key: string;
  entry: E;
  /** The event as the forge has confirmed it. The entry keeps it as it came, to be confirmed afresh. */
  event: Event;
  item: ItemRecord;
  now: number;
  /** `now` on the forge's clock, once the forge has told its time. */
  forgeNow?: number;
}

export const decisionAbout = ({ entry, event, now }: Current, finish: Finish): Decision =>
  describe({ ...entry, event }, now, finish);

/** Takes it out of the inbox. An event that was only presumed leaves no history, unless it has some. */
export function end(current: Current, finish?: Finish, change?: Change): Transition {
  const { key, entry, event, item } = current;
  const decision = finish && decisionAbout(current, finish);
  const isNews = !event.presumed || entry.reported.hasLine;
  return { item: withoutEntries(item, key), change, history: decision && isNews ? [decision] : [], decision };
}

/** What an entry becomes whose last task is to cancel `jobs`, if there are any. */
export const cancelling = ({ key, entry }: Current, jobs: UnwantedJob[]): Transition["to"] =>
  jobs.length ? { key, entry: { ...baseOf(entry), state: "cancelling", jobs } } : undefined;

export function hold(
  current: Current<Undecided | Watching>,
  cause: Omit<Held["held"], "at">,
  { needsLabels, changed }: Pick<Held, "needsLabels" | "changed"> = {},
): Transition {
  const { key, entry, item, now } = current;
  const decision = decisionAbout(current, { outcome: "held", inbox: key, ...cause });
  const held: Held = {
    ...baseOf(entry),
    state: "held",
    held: { ...cause, at: now },
    needsLabels,
    changed,
    released: entry.released,
    watch: entry.state === "watching" ? entry.watch : undefined,
    reported: { ...entry.reported, hasLine: true, heldAs: decision.request?.key },
  };
  return {
    to: { key, entry: held },
    item: withHeld(withoutEntries(item, key), key),
    history: [decision],
    decision,
  };
}

/** Puts it back for another try, or gives `undefined` if the time for this wait is up. */
export function wait(current: Current, later: Later): Transition | undefined {
  const { key, entry, event, item, now, forgeNow } = current;
  const { reason, detail } = later;
  const { keepsPlace, atDeadline } = ruleFor(later);
  const next = nextWait(entry.wait, later, forgeNow);
  // Holding a request loses nothing, so here downtime counts too.
  const isOverdue = entry.state === "undecided" && atDeadline === "hold" && now - entry.received > DAY;
  if (!next || isOverdue) return undefined;

  const decision = decisionAbout(current, { outcome: "waiting", reason, detail, inbox: key });
  // Only its first wait can enter the history.
  const isNews = detail !== undefined && next.wait.tries === 1 && !event.presumed;
  // An accepted entry has left the line, as it is mostly queued at once.
  const placed = entry.state === "accepted" ? withPlace(item, key, event) : item;
  const reported = isNews ? { ...entry.reported, hasLine: true as const } : entry.reported;
  return {
    to: { key, entry: { ...entry, wait: next.wait, reported }, delay: next.delay },
    item: keepsPlace ? withPlaceMoved(placed, key, { key, at: event.at }) : withoutEntries(item, key),
    history: isNews ? [decision] : [],
    decision,
  };
}

/** For an entry about which the forge will not answer. */
export function giveUp(current: Current, detail?: string): Transition {
  const { entry, item } = current;
  if (entry.state !== "undecided") {
    return end(current, { outcome: "ignored", reason: "withdrawal-unconfirmed", detail });
  }

  // The gate did not get as far as the item's withdrawals, so each that may end this request has its own try.
  const withdrawals = item.withdrawals.filter((heard) => mayComeAfter(heard, asRequest(entry.event)));
  const put = withdrawals.map(({ event, received }): Put => {
    const value: Withdrawal = {
      state: "withdrawal",
      event,
      received,
      policy: entry.policy,
      reported: { hasLine: true },
    };
    return { ...entryRow(withdrawalKey(event), value, current.now), ifAbsent: true };
  });
  return { ...hold({ ...current, entry }, { reason: "lookup-failed", detail }), change: { put } };
}

export function waitOrGiveUp(current: Current, later: Later): Transition {
  const waiting = wait(current, later);
  if (waiting) return waiting;
  if (ruleFor(later).atDeadline === "hold") return giveUp(current, later.detail);
  // Its time ran out after the gate had looked, so the next try goes on.
  return { to: { key: current.key, entry: current.entry, delay: 0 }, history: [] };
}
