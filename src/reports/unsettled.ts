// The events that are still in the inbox. They outlive their history, so reports read them at the source.
import type { Decision } from "../history/decision.ts";
import { describe, type Entry, type InboxRow } from "../intake/entry.ts";
import type { Store } from "../store/store.ts";
import { printable } from "../system/text.ts";
import type { Background } from "./background.ts";
import { type Filter, passes } from "./filter.ts";
import { shellWord, tell, type Told } from "./sentences.ts";

/** An entry may be 65 kB, so only this many are read before those that do not pass are let go. */
const READ_AT_ONCE = 250;

/** How an entry stands, as a line of history would put it. */
export function standing({ key: inbox, value: entry }: InboxRow): Decision {
  const { held, wait, failure, received } = entry;
  const common = { inbox, detail: failure?.message };
  if (held) {
    return describe(entry, held.at, { ...common, outcome: "held", reason: held.reason, rule: held.rule });
  }
  return describe(entry, received, { ...common, outcome: "waiting", reason: wait?.reason });
}

/** The requests under `keys` that are still there and pass `filter`, in that order. */
export async function unsettled(store: Store, keys: string[], filter: Filter): Promise<InboxRow[]> {
  const passing: InboxRow[] = [];
  for (let start = 0; start < keys.length; start += READ_AT_ONCE) {
    const rows = await Promise.all(
      keys.slice(start, start + READ_AT_ONCE).map(async (key) => {
        const row = await store.read<Entry>(key);
        return row && !row.value.withdrawal ? [{ ...row, key }] : [];
      }),
    );
    passing.push(...rows.flat().filter((row) => passes(standing(row), filter)));
  }
  return passing;
}

export const releaseCommand = (delivery: string): string => `postern release ${shellWord(delivery)}`;

export type HeldEvent = Told & { title: string; release: string };

/** The title is part of what a release approves. It is empty where polling has yet to read it. */
export const heldEvent = (row: InboxRow, background: Background): HeldEvent => ({
  ...tell(standing(row), background),
  title: printable(row.value.event.item.title),
  release: releaseCommand(row.value.event.delivery),
});
