import * as v from "valibot";
import { eachRow } from "../../odd-rows.ts";
import { Id, Time } from "../../payload.ts";
import { listFeed } from "../../polling/cursor.ts";
import type { Feed } from "../../polling/source.ts";
import type { GitHubApi } from "../api.ts";
import { ITEM_LINK, numberIn, readGitHubList, sinceParameter } from "./feed.ts";
import type { GitHubRepoState } from "./state.ts";

const Rows = eachRow(
  v.object({ id: Id, updated_at: Time, pull_request_url: v.pipe(v.string(), v.regex(ITEM_LINK)) }),
);

/**
 * A comment on a line need not move its pull request's `updated_at`. This gives no events: each such comment is
 * part of a review, so it only tells the reviews feed where to look.
 */
export function lineCommentsFeed(api: GitHubApi): Feed<GitHubRepoState> {
  const list = listFeed<GitHubRepoState>("lineComments", async ({ id, state }, cursor) => {
    // By update, since a comment is created when it is drafted.
    const query = `sort=updated&direction=desc&per_page=50&${sinceParameter(cursor)}`;
    const { fresh, cursor: next, notModified, skipped, error } = await readGitHubList(api, {
      path: `/repositories/${id}/pulls/comments?${query}`,
      rows: Rows,
      id: (row) => `${row.id} ${row.updated_at}`,
      time: (row) => row.updated_at,
    }, cursor);
    for (const row of fresh) {
      const pull = state.pulls[numberIn(row.pull_request_url)];
      if (pull) pull.commentedAt = Math.max(pull.commentedAt ?? 0, row.updated_at);
    }
    return { events: [], cursor: next, notModified, skipped, error };
  });
  // Among many repositories, the slow sweep of the reviews themselves is cheaper.
  return { ...list, hintSuffices: true };
}
