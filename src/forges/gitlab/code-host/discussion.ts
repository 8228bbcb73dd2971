import * as v from "valibot";
import type { ItemType } from "../../../gate/event.ts";
import type { Discussion, Remark, ReviewThread } from "../../code-host.ts";
import { discussionOf } from "../../code-host-parts.ts";
import { readableRows } from "../../odd-rows.ts";
import type { Rest } from "../../rest.ts";
import { itemPath, Note } from "../rows.ts";
import { Position, readHunks } from "./hunks.ts";

/** Besides the first, which says how many there are. The list has the oldest first. */
const MOST_PAGES = 4;

const ThreadNote = v.object({
  ...Note.entries,
  position: v.fallback(v.nullish(Position), undefined),
  resolved: v.nullish(v.boolean()),
  internal: v.nullish(v.boolean()),
  /** The older name of `internal`. */
  confidential: v.nullish(v.boolean()),
});
type ThreadNote = v.InferOutput<typeof ThreadNote>;

const Threads = readableRows(v.object({ notes: readableRows(ThreadNote) }));

/** `project` is an id, or an encoded path. */
export async function readDiscussion(
  api: Rest,
  project: string,
  item: { type: ItemType; number: number },
): Promise<Discussion> {
  const path = `${itemPath(project, item)}/discussions?per_page=100`;
  const first = await api.get(path);
  const oldest = first.json(Threads);
  // GitLab does not count past 10,000 rows.
  const pages = Number(first.headers.get("x-total-pages")) || 1;
  const later = Array.from({ length: Math.min(pages - 1, MOST_PAGES) }, (_, i) => pages - i).reverse();
  const newest = await Promise.all(later.map((page) => api.json(`${path}&page=${page}`, Threads)));
  const isCut = !!first.next && later[0] !== 2;

  // The agent's answer is public, so it must not know what members said in private.
  const groups = [...oldest, ...newest.flat()]
    .map(({ notes }) => notes.filter((note) => !note.system && !note.internal && !note.confidential));
  const onDiff = groups.flatMap((notes) => notes[0]?.position ? { notes, position: notes[0].position } : [])
    .sort((a, b) => b.notes[b.notes.length - 1].created_at - a.notes[a.notes.length - 1].created_at);
  const hunks = await readHunks(api, `/projects/${project}`, onDiff.map(({ position }) => position));
  const threads = onDiff.map(({ notes, position }): ReviewThread => ({
    path: position.new_path,
    line: position.new_line ?? position.old_line ?? null,
    side: position.old_line && !position.new_line ? "old" : "new",
    hunk: hunks.get(position),
    isResolved: notes.every(({ resolved }) => resolved),
    remarks: notes.map(remarkOf),
  }));
  return discussionOf(groups.filter(([note]) => !note?.position).flat().map(remarkOf), threads, isCut);
}

function remarkOf({ id, body, created_at: at, updated_at, imported, ...note }: ThreadNote): Remark {
  // An imported note may stand under the name of whoever imported it.
  const author = imported ? null : note.author;
  // GitLab names no editor. Besides its author, only a Maintainer can edit a note, and they have write access.
  return {
    id: String(id),
    author,
    body,
    at,
    ...updated_at > at && { edited: { at: updated_at, by: author } },
  };
}
