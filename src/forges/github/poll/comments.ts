import * as v from "valibot";
import { Comment, commentPart, ids } from "../rows.ts";
import { DAY, isoSecond } from "../../../system/clock.ts";
import { listFeed } from "../../polling/cursor.ts";
import type { Feed } from "../../polling/source.ts";
import type { GitHubApi } from "../api.ts";
import type { GitHubRepoState } from "./state.ts";
import { noteName, polled, readGitHubList } from "./feed.ts";

const Rows = v.array(v.object({
  ...Comment.entries,
  node_id: v.string(),
  html_url: v.optional(v.string(), ""),
  issue_url: v.pipe(v.string(), v.regex(/\/\d+$/)),
}));

/** Comments on issues and in pull request conversations. By creation, so an edit never brings one back. */
export const commentsFeed = (api: GitHubApi): Feed<GitHubRepoState> =>
  listFeed("comments", async (repo, cursor) => {
    const { since } = cursor;
    // Each query has its own ETag, so `since` moves only by whole days.
    const query = `sort=created&direction=desc&per_page=100&since=${isoSecond(since - since % DAY)}`;
    const { rows, fresh, ...result } = await readGitHubList(api, {
      path: `/repositories/${repo.id}/issues/comments?${query}`,
      rows: Rows,
      id: (row) => row.id,
      time: (row) => row.created_at,
    }, cursor);
    noteName(repo.state, rows.at(-1)?.issue_url);

    const events = fresh.map((row) =>
      polled(api, repo, {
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
  });
