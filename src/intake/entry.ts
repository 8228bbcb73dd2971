import { type Event, identityKey, itemKey } from "../gate/event.ts";
import type { Facts } from "../gate/facts.ts";
import type { Job } from "../gate/job.ts";
import type { Match } from "../gate/match.ts";
import type { Hold } from "../gate/reasons.ts";
import type { Policy } from "../gate/rule.ts";
import type { Decision } from "../history/decision.ts";
import type { Put, Row } from "../store/store.ts";
import { SECOND } from "../system/clock.ts";

/** An event in the inbox. It leaves only when it is refused, or when the queue has all its jobs. */
export interface Entry {
  event: Event;
  /** When a door took it in, or an operator last released it. */
  received: number;
  waived?: Facts["waived"];
  /** The history already has a line about it. */
  recorded?: true;
  /** `since` is when it first failed in these words. */
  failure?: { tries: number; message: string; since?: number };
  held?: { reason: Hold; at: number; rule?: number };
  /** Frozen: whatever happens to the rules or the item now, these are its jobs. */
  accepted?: { jobs: Job[]; rule: number; flow?: string };
}

export interface InboxRow extends Row<Entry> {
  key: string;
  /** What the door found, which spares the first attempt a second reading of the comment. */
  matched?: { policy: Policy; matches: Match[] };
}

/** How long an instance has to itself before another may work on the same event; that only wastes lookups. */
export const LEASE = 10 * SECOND;

/** Until the forge has named an event, its delivery stands for it. */
const nameOf = (event: Event): string =>
  event.id ? identityKey(event, event.id) : `${itemKey(event)}:${event.kind}:${event.at}:${event.delivery}`;

export const inboxKey = (event: Event): string => `inbox:${nameOf(event)}`;
export const endingKey = (event: Event): string => `ended:${nameOf(event)}`;

export const waiting = (key: string, value: Entry, due: number): Put => (
  { key, value, place: { shelf: "waiting", rank: due } }
);

export type Result = Pick<Decision, "outcome"> & Partial<Decision>;

/** A line of history about `entry`. */
export function describe(
  { event, received, recorded }: Entry,
  now: number,
  result: Result,
): Decision {
  return {
    at: now,
    door: event.door,
    forge: event.forge,
    delivery: event.delivery,
    event: `${event.trigger.event}.${event.trigger.action}`,
    ms: Math.max(0, Math.round(now - received)),
    repo: event.repo.name,
    type: event.item.type,
    number: event.item.number,
    actor: event.actor?.login,
    labels: event.added,
    again: recorded,
    ...result,
  };
}
