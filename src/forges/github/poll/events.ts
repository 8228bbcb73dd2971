import * as v from "valibot";
import { KINDS } from "../../../gate/kinds.ts";
import { eachRow } from "../../odd-rows.ts";
import { Id } from "../../payload.ts";
import { listFeed } from "../../polling/cursor.ts";
import type { Feed } from "../../polling/source.ts";
import type { GitHubApi } from "../api.ts";
import { IssueEvent, stepOf, User } from "../rows.ts";
import { noteName, polled, readGitHubList } from "./feed.ts";
import { readClosedPull } from "./pulls.ts";
import { watchClosedPull } from "./reviews.ts";
import type { GitHubRepoState } from "./state.ts";
import { isWanted } from "./topics.ts";

const Rows = eachRow(v.object({
  ...IssueEvent.entries,
  issue: v.nullish(
    v.object({
      number: Id,
      user: User,
      repository_url: v.optional(v.string()),
      pull_request: v.nullish(v.object({})),
    }),
  ),
}));

/** The steps of every item's timeline: labels, closes, assignments and the like. */
export const eventsFeed = (api: GitHubApi): Feed<GitHubRepoState> =>
  listFeed("events", async (repo, cursor, topics) => {
    const { rows, fresh, ...result } = await readGitHubList(api, {
      path: `/repositories/${repo.id}/issues/events?per_page=100`,
      rows: Rows,
      id: (row) => row.id,
      time: (row) => row.created_at,
    }, cursor);
    noteName(repo.state, rows.at(-1)?.issue?.repository_url);

    const events = fresh.flatMap(({ issue, ...row }) => {
      const step = stepOf(row, repo.state.name);
      if (!step || !issue) return [];
      const type = issue.pull_request ? "pull_request" : "issue";
      const author = KINDS[step.kind].withdraws ? issue.user : undefined;
      return polled(api, repo, { ...step, item: { type, number: issue.number, author } });
    });

    // Only open pull requests are listed. Yet what came before a close may still count, depending on who closed it.
    const wantsHeads = topics.has("pull_request.opened") || topics.has("pull_request.pushed");
    for (const { issue, event, created_at } of fresh) {
      if (event !== "closed" || !issue?.pull_request) continue;
      watchClosedPull(repo.state, issue.number, created_at);
      if (wantsHeads) events.push(...await readClosedPull(api, repo, issue.number, created_at));
    }
    return { events: events.filter((event) => isWanted(event, topics)), ...result };
  });
