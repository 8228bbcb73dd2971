// The events that are still in the inbox. They outlive their history, so reports read them at the source.
import { describe, type Entry, type InboxRow } from "../intake/entry.ts";
import type { Decision } from "../history/decision.ts";
import { shelved, type Store } from "../store/store.ts";
import { printable } from "../system/text.ts";
import { type Filter, passes } from "./filter.ts";
import { shellWord, tell, type Told } from "./sentences.ts";

/** How an entry stands, as a line of history would put it. */
export function standing({ key: inbox, value: entry }: InboxRow): Decision {
  const { held, failure, accepted, received } = entry;
  const common = { inbox, detail: failure?.message };
  if (held) {
    return describe(entry, held.at, { ...common, outcome: "held", reason: held.reason, rule: held.rule });
  }
  const reason = failure && (accepted ? "enqueue_failed" : "lookup_failed");
  return describe(entry, received, { ...common, outcome: "waiting", reason });
}

/** Oldest first. */
export async function unsettled(
  store: Store,
  shelf: "held" | "waiting",
  filter: Filter,
): Promise<InboxRow[]> {
  return (await shelved<Entry>(store, shelf)).filter((row) => passes(standing(row), filter));
}

export const releaseCommand = (delivery: string): string => `postern release ${shellWord(delivery)}`;

export type HeldEvent = Told & { title: string; release: string };

/** The title is part of what a release approves. It is empty where polling has yet to read it. */
export const heldEvent = (row: InboxRow): HeldEvent => ({
  ...tell(standing(row)),
  title: printable(row.value.event.item.title),
  release: releaseCommand(row.value.event.delivery),
});
