// Keeps the requests on one item in order when an earlier one has to wait for its next try.
import { type Event, itemKey } from "../gate/event.ts";
import type { Change, Store } from "../store/store.ts";
import { MINUTE } from "../system/clock.ts";
import type { Entry, InboxRow } from "./entry.ts";
import type { Inbox } from "./inbox.ts";

/** How long a request waits for an earlier one, which may be a stranger's or may never get through. */
export const ORDER_PATIENCE = 2 * MINUTE;
/** Longer than the longest backoff. */
const LASTS = 15 * MINUTE;
const MOST_LISTED = 50;

/** The waits that later requests respect. The others are long, and mostly end without a job. */
export function keepsPlace({ wait, doubts = {} }: Entry): boolean {
  if (wait?.reason === "looking_again") return "change-unexplained" in doubts;
  return !!wait && ["lookup_failed", "enqueue_failed", "behind_another"].includes(wait.reason);
}

/** The inbox keys of the item's entries that have had to wait, in the order in which they first did. */
export interface Order {
  keys: string[];
}

export const orderKey = (event: Event): string => `order:${itemKey(event)}`;

/** The change that lists `row` as waiting on its item. */
export async function takePlace(store: Store, { key, value }: InboxRow, now: number): Promise<Change> {
  const list = orderKey(value.event);
  const row = await store.read<Order>(list);
  const before = row?.value.keys ?? [];
  const order: Order = { keys: before.includes(key) ? before : [...before, key].slice(-MOST_LISTED) };
  return { expect: [[list, row?.version]], put: [{ key: list, value: order, expires: now + LASTS }] };
}

/** The entries in `order` that go before `row`, which was asked `at`: withdrawals, then requests, oldest first. */
export async function ahead(inbox: Inbox, row: InboxRow, at: number, { keys }: Order): Promise<InboxRow[]> {
  const listed = await Array.fromAsync(inbox.each(keys.filter((key) => key !== row.key)));
  const waiting = listed.filter(({ value }) => !value.held && keepsPlace(value));
  const place = keys.includes(row.key) ? keys.indexOf(row.key) : keys.length;
  const isEarlier = ({ key, value: { event } }: InboxRow): boolean =>
    event.at < at || (event.at === at && keys.indexOf(key) < place);

  // A withdrawal that has yet to do its work may take `row` back.
  const withdrawals = waiting.filter(({ value: { withdrawal } }) => withdrawal && !withdrawal.jobs);
  const requests = waiting.filter((other) => !other.value.withdrawal && isEarlier(other));
  return [...withdrawals, ...requests.sort((a, b) => a.value.event.at - b.value.event.at)];
}
