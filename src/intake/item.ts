// The one record that the store keeps for an item. Every commit about the item expects it unchanged, so requests
// and withdrawals meet here, whichever comes first and on whichever instance.
import { type Actor, type Event, itemKey } from "../gate/event.ts";
import { type PastRequest, REMEMBERED } from "../gate/facts.ts";
import type { HeardWithdrawal } from "../gate/withdrawal.ts";
import type { Put } from "../store/store.ts";

/** An entry that finds the line full goes without a place. So a flood pushes nobody out, and costs few writes. */
const LINE = { most: 100, mostByOne: 20 };
const MOST_HELD = 500;
/** Of each kind, so that changes of labels push out no close. */
const MOST_WITHDRAWALS = 20;

export interface ItemRecord {
  /** The entries that later requests wait for, oldest first. */
  line: Place[];
  /** The inbox keys of its held requests. */
  held: string[];
  /** Those that were accepted. */
  requests: PastRequest[];
  withdrawals: HeardWithdrawal[];
}

export interface Place {
  key: string;
  at: number;
  by?: Actor["id"];
}

export const EMPTY_ITEM: ItemRecord = { line: [], held: [], requests: [], withdrawals: [] };

export const itemRecordKey = (event: Event): string => `spent:${itemKey(event)}`;

export const itemRow = (event: Event, value: ItemRecord, now: number): Put => (
  { key: itemRecordKey(event), value, expires: now + REMEMBERED }
);

export function hasRoom({ line }: ItemRecord, { actor }: Event): boolean {
  return line.length < LINE.most && line.filter(({ by }) => by === actor?.id).length < LINE.mostByOne;
}

/** Places of the same second keep the order in which they came. */
const inOrder = (line: Place[]): Place[] => line.toSorted((a, b) => a.at - b.at);

export function withPlace(item: ItemRecord, key: string, event: Event): ItemRecord {
  if (item.line.some((place) => place.key === key) || !hasRoom(item, event)) return item;
  return { ...item, line: inOrder([...item.line, { key, at: event.at, by: event.actor?.id }]) };
}

/** The forge has told the true name or time of the entry under `key`. */
export function withPlaceMoved(item: ItemRecord, key: string, to: Omit<Place, "by">): ItemRecord {
  const place = item.line.find((place) => place.key === key);
  if (!place || (place.key === to.key && place.at === to.at)) return item;
  const others = item.line.filter((other) => other === place || other.key !== to.key);
  return { ...item, line: inOrder(others.map((other) => other === place ? { ...place, ...to } : other)) };
}

/** The entries under `keys` are neither in line nor held any longer. */
export function withoutEntries(item: ItemRecord, ...keys: string[]): ItemRecord {
  const line = item.line.filter(({ key }) => !keys.includes(key));
  const held = item.held.filter((key) => !keys.includes(key));
  return line.length === item.line.length && held.length === item.held.length
    ? item
    : { ...item, line, held };
}

export function withHeld(item: ItemRecord, key: string): ItemRecord {
  return item.held.length < MOST_HELD ? { ...item, held: [...item.held, key] } : item;
}

export function withReplaced(item: ItemRecord, replaced: PastRequest[]): ItemRecord {
  const mark = (one: PastRequest): PastRequest =>
    replaced.includes(one) ? { ...one, withdrawn: "newer-push" } : one;
  return replaced.length ? { ...item, requests: item.requests.map(mark) } : item;
}

/** The keys of the entries that go before the one under `key`, which was asked `at`. */
export function ahead({ line }: ItemRecord, key: string, at: number): string[] {
  const own = line.findIndex((place) => place.key === key);
  const goesFirst = (place: Place, i: number): boolean =>
    i !== own && (place.at < at || (place.at === at && (own < 0 || i < own)));
  return line.filter(goesFirst).map((place) => place.key);
}

/** What `heard` has in common with the withdrawals that take back the same. A removal may not name its labels. */
function similarityKey({ event: { kind, actor, removed, presumed, at } }: HeardWithdrawal): string {
  const labels = kind === "unlabeled" ? removed ?? at : undefined;
  return JSON.stringify([kind, actor?.id, labels, presumed]);
}

/** Keeps only the latest of one person's like withdrawals, as that takes back all that the others do. */
export function withWithdrawal(item: ItemRecord, heard: HeardWithdrawal): ItemRecord {
  const like = item.withdrawals.find((other) => similarityKey(other) === similarityKey(heard));
  const isKnown = like?.event.at === heard.event.at && like.latest >= heard.latest;
  if (isKnown || (like && like.event.at > heard.event.at)) return item;
  const all = [...item.withdrawals.filter((other) => other !== like), heard];
  const tooOld = all.filter(({ event }) => event.kind === heard.event.kind).slice(0, -MOST_WITHDRAWALS);
  return { ...item, withdrawals: all.filter((one) => !tooOld.includes(one)) };
}
