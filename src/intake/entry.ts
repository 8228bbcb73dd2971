import type { Outlook } from "../forges/forge.ts";
import { type Event, identityKey, itemKey } from "../gate/event.ts";
import type { Waivers } from "../gate/facts.ts";
import type { Job } from "../gate/job.ts";
import type { Doubt } from "../gate/confirmation.ts";
import type { Hold, Wait } from "../gate/reasons.ts";
import type { Decision, Request } from "../history/decision.ts";
import type { Put, Row } from "../store/store.ts";
import { SECOND } from "../system/clock.ts";

/** An event in the inbox. It leaves only when it has ended, or when the queue has all its jobs. */
export interface Entry {
  event: Event;
  /** When a door took it in, or an operator last released it. */
  received: number;
  /** The fingerprint of the postern that took it in, and of those that it has not suited since. */
  takenBy?: string;
  declinedBy?: string[];
  /** Those of others whose doors saw it while it was here. */
  alsoTakenBy?: string[];
  /** The holds that an operator has released, and when. */
  waived?: Waivers["holds"];
  /** The changes that it was last held for. */
  changes?: Waivers["changes"];
  /** When those changes were released, on the forge's clock. */
  releasedAt?: number;
  /** The key under which its requester was told of a hold, which naming it must not change. */
  heldAs?: string;
  /** The history already has a line about it. */
  recorded?: true;
  /** Its actor was found to have write access. */
  byWriter?: true;
  /** Why its last try decided nothing, since when it has been that reason, and how many tries it has had. */
  wait?: { reason: Wait; since: number; tries: number };
  /** `since` is when it first failed with this outlook, on the forge's clock. */
  failure?: { message: string; outlook?: Outlook; since?: number };
  /** When each doubt about the forge's answer first arose, on the forge's clock. */
  doubts?: Partial<Record<Doubt, number>>;
  held?: { reason: Hold; at: number; rule?: number };
  /** Frozen: whatever happens to the rules or the item now, these are its jobs. */
  accepted?: { jobs: Job[]; rule: number; flow?: string };
  /** It asks for nothing, but takes earlier requests back. `jobs` are those that it has marked so far. */
  withdrawal?: { jobs?: string[] };
}

export interface InboxRow extends Row<Entry> {
  key: string;
}

/** What an entry keeps from its holds and releases, whatever takes its place. */
export const keptFromHolds = ({ waived, changes, releasedAt, heldAs }: Entry): Partial<Entry> => (
  { waived, changes, releasedAt, heldAs }
);

/** The fingerprints of every postern that took it in. An entry of format 1 has an unknown one. */
export const takersOf = ({ takenBy = "", alsoTakenBy = [] }: Entry): string[] => [takenBy, ...alsoTakenBy];

/** How long an instance has to itself before another may work on the same event; that only wastes lookups. */
export const LEASE = 10 * SECOND;

/** Until the forge has named an event, its delivery stands for it. */
const identityOf = (event: Event): string =>
  event.id ? identityKey(event, event.id) : `${itemKey(event)}:${event.kind}:${event.at}:${event.delivery}`;

export const inboxKey = (event: Event): string => `inbox:${identityOf(event)}`;
export const withdrawalKey = (event: Event): string => `withdrawal:${identityOf(event)}`;
export const endingKey = (event: Event): string => `ended:${identityOf(event)}`;

export const waiting = (key: string, value: Entry, due: number): Put => (
  { key, value, place: { shelf: "waiting", rank: due } }
);

/** About how much memory its texts take. */
export function weightOf({ event: { item, comment, review }, accepted }: Entry): number {
  const texts = [item.body, comment?.body, review?.body, ...review?.comments?.map(({ body }) => body) ?? []];
  return texts.reduce((sum, text) => sum + (text?.length ?? 0), 0) * (1 + (accepted?.jobs.length ?? 0));
}

/** What a line of history says beyond the event itself. */
export type Finish = Pick<Decision, "outcome"> & Partial<Decision>;

/** A line of history about `entry`. */
export function describe(
  { event, received, recorded, byWriter, heldAs }: Entry,
  now: number,
  finish: Finish,
): Decision {
  return {
    at: now,
    door: event.door,
    forge: event.forge,
    connection: event.connection,
    delivery: event.delivery,
    event: `${event.trigger.event}.${event.trigger.action}`,
    kind: event.kind,
    doneAt: event.at,
    ms: Math.max(0, Math.round(now - received)),
    repo: event.repo.name,
    repoId: event.repo.id,
    type: event.item.type,
    number: event.item.number,
    actor: event.actor?.login,
    labels: event.added,
    request: byWriter && requestOf(event, heldAs),
    again: recorded,
    ...finish,
  };
}

function requestOf(event: Event, key: string = identityOf(event)): Request {
  const { forge, connection, repo, anchor, extra, item: { type, number } } = event;
  return { key, forge, connection, repo, anchor, extra, type, number };
}
