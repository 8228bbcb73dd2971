import * as v from "valibot";
import { Comment, commentPart, ids } from "../rows.ts";
import { DAY, isoSecond } from "../../../system/clock.ts";
import { readList } from "../../../doors/poll/cursor.ts";
import { type Feed, noteName, polled } from "./feed.ts";

const Rows = v.array(v.object({
  ...Comment.entries,
  node_id: v.string(),
  html_url: v.optional(v.string(), ""),
  issue_url: v.pipe(v.string(), v.regex(/\/\d+$/)),
}));

/** Comments on issues and in pull request conversations. By creation, so an edit never brings one back. */
export const readComments: Feed = async (source) => {
  const { state } = source;
  const { since } = state.cursors.comments!;
  // Each query has its own ETag, so `since` moves only by whole days.
  const query = `sort=created&direction=desc&per_page=100&since=${isoSecond(since - since % DAY)}`;
  const { rows, fresh, cursor, ...result } = await readList(source.api, {
    path: `/repositories/${source.id}/issues/comments?${query}`,
    rows: Rows,
    id: (row) => row.id,
    time: (row) => row.created_at,
  }, state.cursors.comments!);
  state.cursors.comments = cursor;
  noteName(state, rows.at(-1)?.issue_url);

  const events = fresh.map((row) =>
    polled(source, {
      id: ids.comment(row.id),
      kind: "comment",
      at: row.created_at,
      actor: row.user,
      item: {
        type: /\/pull\/\d+#/.test(row.html_url) ? "pull_request" : "issue",
        number: Number(row.issue_url.split("/").at(-1)),
      },
      comment: commentPart(row),
      clues: { remark: row.node_id },
    })
  );
  return { events, ...result };
};
