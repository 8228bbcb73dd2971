// Keeps the requests on one item in order when an earlier one has to wait for its next try.
import { type Event, itemKey } from "../gate/event.ts";
import type { Wait } from "../gate/reasons.ts";
import type { Change, Store } from "../store/store.ts";
import { MINUTE } from "../system/clock.ts";
import type { InboxRow } from "./entry.ts";
import type { Inbox } from "./inbox.ts";

/** How long a request waits for an earlier one, which may be a stranger's or may never get through. */
export const ORDER_PATIENCE = 2 * MINUTE;
/** Longer than the longest backoff. */
const LASTS = 15 * MINUTE;
const MOST_LISTED = 50;

/** The waits that later requests respect. The others are long, and mostly end without a job. */
export const keepsPlace = (wait?: Wait): boolean =>
  wait === "lookup_failed" || wait === "enqueue_failed" || wait === "behind_another";

/** The inbox keys of the item's entries that have had to wait, in the order in which they first did. */
export interface Order {
  keys: string[];
}

export const orderKey = (event: Event): string => `order:${itemKey(event)}`;

/** The change that lists `row` as waiting on its item. */
export async function listAsWaiting(store: Store, { key, value }: InboxRow, now: number): Promise<Change> {
  const list = orderKey(value.event);
  const row = await store.read<Order>(list);
  const before = row?.value.keys ?? [];
  const order: Order = { keys: before.includes(key) ? before : [...before, key].slice(-MOST_LISTED) };
  return { expect: [[list, row?.version]], put: [{ key: list, value: order, expires: now + LASTS }] };
}

/** The entries in `order` that go before `row`, oldest first. */
export async function ahead(inbox: Inbox, row: InboxRow, at: number, order?: Order): Promise<InboxRow[]> {
  const keys = order?.keys ?? [];
  const place = keys.includes(row.key) ? keys.indexOf(row.key) : keys.length;
  const rows = await Promise.all(keys.map((key, i) => i === place ? undefined : inbox.read(key)));
  return rows.flatMap((other, i) => {
    if (!other || other.value.held || !keepsPlace(other.value.wait?.reason)) return [];
    const earlier = other.value.event.at < at || (other.value.event.at === at && i < place);
    return earlier ? other : [];
  }).sort((a, b) => a.value.event.at - b.value.event.at);
}
