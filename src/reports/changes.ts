// What an operator must know before releasing a `changed` hold.
import type { Entry } from "../intake/entry.ts";
import { printable } from "../system/text.ts";

const PARTS = {
  text: "the title or the description",
  remark: "the comment",
  head: "the head commit",
  base: "the base branch",
};

export interface ToldChanges {
  /** Who changed what. */
  edits: { deed: string; at: number }[];
  /** What the changed parts said when it was held, by their names. These are a stranger's texts. */
  parts: Record<string, string>;
}

/** A text past `longest` characters is cut, and says so. */
export function tellChanges(entry: Entry, longest: number = Infinity): ToldChanges | undefined {
  if (entry.state !== "held" || !entry.changed) return undefined;
  const { edits, title, body, remark, head, base } = entry.changed;
  const parts = Object.entries({
    "Title": title,
    "Title before": title && entry.event.item.title !== title && entry.event.item.title,
    "Description": body,
    "Comment": remark,
    "Head commit": head,
    "Base branch": base,
  });
  const shown = (text: string): string =>
    text.slice(0, longest).toWellFormed().split(/\r?\n/).map(printable).join("\n") +
    (text.length > longest ? "\n… postern release --dry-run shows the rest." : "");
  return {
    edits: edits.map(({ by, of, at }) => (
      { deed: printable(`${by?.login ?? "A deleted account"} changed ${of ? PARTS[of] : "the item"}`), at }
    )),
    parts: Object.fromEntries(
      parts.flatMap(([name, text]) => text ? [[name, shown(text)]] : []),
    ),
  };
}
