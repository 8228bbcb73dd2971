import * as v from "valibot";
import { EDIT_WINDOW } from "../../edits.ts";
import { eachRow } from "../../odd-rows.ts";
import { Time } from "../../payload.ts";
import { countsFrom, type Cursor, listFeed, OVERLAP } from "../../polling/cursor.ts";
import type { Feed } from "../../polling/source.ts";
import type { GitHubApi } from "../api.ts";
import type { Anchor } from "../clues.ts";
import { Comment, commentPart, ids } from "../rows.ts";
import { ITEM_LINK, noteName, numberIn, polled, readGitHubList, sinceParameter } from "./feed.ts";
import type { GitHubRepoState } from "./state.ts";

const Row = v.object({
  ...Comment.entries,
  node_id: v.string(),
  updated_at: Time,
  html_url: v.optional(v.string(), ""),
  issue_url: v.pipe(v.string(), v.regex(ITEM_LINK)),
});
type Row = v.InferOutput<typeof Row>;
const Rows = eachRow(Row);

const isEdited = (row: Row): boolean => row.updated_at > row.created_at;

/** Comments on issues and in pull request conversations. One that is edited while recent comes again. */
export const commentsFeed = (api: GitHubApi): Feed<GitHubRepoState> =>
  listFeed("comments", async (repo, cursor) => {
    const query = `sort=updated&direction=desc&per_page=100&${sinceParameter(cursor)}`;
    const { rows, fresh, ...result } = await readGitHubList(api, {
      path: `/repositories/${repo.id}/issues/comments?${query}`,
      rows: Rows,
      id: (row) => isEdited(row) ? `${row.id} ${row.updated_at}` : row.id,
      time: (row) => row.updated_at,
      size: (row) => row.body.length,
    }, cursor);
    noteName(repo.state, rows.at(-1)?.issue_url);

    const seen = new Set(Object.keys(cursor.seen).map((id) => parseInt(id)));
    const events = fresh.flatMap((row) => {
      const isNew = row.created_at >= countsFrom(cursor) && !seen.has(row.id);
      if (!isNew && !mayHaveAskedSince(row, cursor)) return [];
      return polled(api, repo, {
        id: ids.comment(row.id),
        kind: "comment",
        presumed: isNew ? undefined : true,
        at: row.created_at,
        actor: row.user,
        item: {
          type: /\/pull\/\d+#/.test(row.html_url) ? "pull_request" : "issue",
          number: numberIn(row.issue_url),
        },
        comment: commentPart(row),
        anchor: { comment: row.id } satisfies Anchor,
        clues: { remark: row.node_id, editedAt: isEdited(row) ? row.updated_at : undefined },
      });
    });
    return { events, ...result };
  });

/** A row shows only its last edit, so one in time may hide behind a late one. Confirming it tells. */
const mayHaveAskedSince = ({ created_at }: Row, { floor, readAt }: Cursor): boolean =>
  created_at >= floor && created_at + EDIT_WINDOW >= readAt - OVERLAP;
