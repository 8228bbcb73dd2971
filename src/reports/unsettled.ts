// The events that are still in the inbox. They outlive their history, so reports read them at the source.
import type { Decision } from "../history/decision.ts";
import { describe, type InboxRow, isRequest } from "../intake/entry.ts";
import { readEntry } from "../intake/inbox.ts";
import type { Store } from "../store/store.ts";
import { printable } from "../system/text.ts";
import type { RunningConfig } from "./running-config.ts";
import { type Filter, passes } from "./filter.ts";
import { type ExplainedLine, tell } from "./sentences.ts";
import { shellWord } from "./shell.ts";

/** An entry may be 65 kB, so only this many are read before those that do not pass are let go. */
const READ_AT_ONCE = 250;

/** How an entry stands, as a line of history would put it. */
export function currentLine({ key: inbox, value: entry }: InboxRow): Decision {
  if (entry.state === "held") {
    const { at, ...cause } = entry.held;
    return describe(entry, at, { outcome: "held", inbox, ...cause });
  }
  const { reason, detail } = entry.wait ?? {};
  return describe(entry, entry.received, { outcome: "waiting", inbox, reason, detail });
}

/** The requests under `keys` that are still there and pass `filter`, in that order. */
export async function unsettled(store: Store, keys: string[], filter: Filter): Promise<InboxRow[]> {
  const passing: InboxRow[] = [];
  for (let start = 0; start < keys.length; start += READ_AT_ONCE) {
    const rows = await Promise.all(
      keys.slice(start, start + READ_AT_ONCE).map(async (key) => {
        const row = await readEntry(store, key);
        return row && isRequest(row.value) ? [row] : [];
      }),
    );
    passing.push(...rows.flat().filter((row) => passes(currentLine(row), filter)));
  }
  return passing;
}

export const releaseCommand = (delivery: string): string => `postern release ${shellWord(delivery)}`;

export type HeldEvent = ExplainedLine & { title: string; release: string };

/** The title is part of what a release approves. It is empty where polling has yet to read it. */
export const heldEvent = (row: InboxRow, config: RunningConfig): HeldEvent => ({
  ...tell(currentLine(row), config),
  title: printable(row.value.event.item.title),
  release: releaseCommand(row.value.event.delivery),
});
