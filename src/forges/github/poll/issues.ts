import * as v from "valibot";
import { eachRow } from "../../odd-rows.ts";
import { Time } from "../../payload.ts";
import { listFeed } from "../../polling/cursor.ts";
import type { Feed } from "../../polling/source.ts";
import type { GitHubApi } from "../api.ts";
import { ids, Issue, User } from "../rows.ts";
import { noteName, polled, readGitHubList, sinceParameter } from "./feed.ts";
import type { GitHubRepoState } from "./state.ts";

const Rows = eachRow(
  v.object({ ...Issue.entries, user: User, created_at: Time, repository_url: v.optional(v.string()) }),
);

/** New issues. The list has pull requests too, which have a feed of their own. */
export function issuesFeed(api: GitHubApi): Feed<GitHubRepoState> {
  const list = listFeed<GitHubRepoState>("issues", async (repo, cursor) => {
    const query = `state=all&sort=created&direction=desc&per_page=100&${sinceParameter(cursor)}`;
    const { rows, fresh, ...result } = await readGitHubList(api, {
      path: `/repositories/${repo.id}/issues?${query}`,
      rows: Rows,
      id: (row) => row.number,
      time: (row) => row.created_at,
      size: (row) => row.body?.length ?? 0,
    }, cursor);
    noteName(repo.state, rows.at(-1)?.repository_url);

    const events = fresh.filter((row) => !row.pull_request).map(({ number, title, body, user, created_at }) =>
      polled(api, repo, {
        id: ids.issue(repo.id, number),
        kind: "opened",
        at: created_at,
        actor: user,
        item: { type: "issue", number, title, body },
      })
    );
    return { events, ...result };
  });
  // A new issue is the latest to have been updated.
  return { ...list, hintSuffices: true };
}
