import * as v from "valibot";
import { ids, IssueEvent } from "../rows.ts";
import { isTimelineKind } from "../../timeline.ts";
import { Id } from "../../payload.ts";
import { listFeed } from "../../polling/cursor.ts";
import type { Feed } from "../../polling/source.ts";
import type { GitHubApi } from "../api.ts";
import type { GitHubRepoState } from "./state.ts";
import { noteName, polled, readGitHubList } from "./feed.ts";

const Rows = v.array(v.object({
  ...IssueEvent.entries,
  issue: v.nullish(
    v.object({ number: Id, repository_url: v.optional(v.string()), pull_request: v.nullish(v.object({})) }),
  ),
}));

/** Labels, closes and reopens, on issues and pull requests alike. */
export const eventsFeed = (api: GitHubApi): Feed<GitHubRepoState> =>
  listFeed("events", async (repo, cursor) => {
    const { rows, fresh, ...result } = await readGitHubList(api, {
      path: `/repositories/${repo.id}/issues/events?per_page=100`,
      rows: Rows,
      id: (row) => row.id,
      time: (row) => row.created_at,
    }, cursor);
    noteName(repo.state, rows.at(-1)?.issue?.repository_url);

    const events = fresh.flatMap(({ id, node_id, event: kind, created_at, actor, label, issue }) =>
      !issue || !isTimelineKind(kind) ? [] : polled(api, repo, {
        id: ids.event(id),
        kind,
        at: created_at,
        actor,
        item: { type: issue.pull_request ? "pull_request" : "issue", number: issue.number },
        added: kind === "labeled" ? [label?.name ?? ""] : undefined,
        clues: { step: node_id },
      })
    );
    return { events, ...result };
  });
