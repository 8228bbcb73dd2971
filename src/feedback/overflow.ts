// The entries that an outbox has no room for, as a stack of pages in the store.
import type { Change, Store } from "../store/store.ts";
import { DAY } from "../system/clock.ts";
import type { Outbox, OutboxEntry } from "./outbox.ts";

/** Longer than any entry is worth answering. */
const KEPT = 8 * DAY;

/**
 * Moves entries out of `outbox` when it is too full, and back when it has nothing better to do. The change must
 * be committed with the outbox's own row, `key`.
 */
export async function balanceOverflow(
  store: Store,
  key: string,
  outbox: Outbox,
  now: number,
): Promise<Required<Pick<Change, "put" | "remove">>> {
  const pageKey = (): string => `${key}:overflow:${outbox.pages}`;
  if (outbox.wantsPage(now)) {
    const top = pageKey();
    outbox.takeBackPage((await store.read<OutboxEntry[]>(top))?.value ?? [], now);
    return { put: [], remove: [top] };
  }
  const put = [];
  while (outbox.isOverfull) {
    const value = outbox.giveUpPage();
    put.push({ key: pageKey(), value, expires: now + KEPT });
  }
  return { put, remove: [] };
}
