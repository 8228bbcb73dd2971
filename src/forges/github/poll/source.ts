import * as v from "valibot";
import { Id, Time } from "../../payload.ts";
import { standsFor } from "../../polling/settings.ts";
import type { Grant, Listed, Source } from "../../polling/source.ts";
import type { GitHubApi } from "../api.ts";
import { commentsFeed } from "./comments.ts";
import { eventsFeed } from "./events.ts";
import { Hints } from "./hint.ts";
import { issuesFeed } from "./issues.ts";
import { lineCommentsFeed } from "./line-comments.ts";
import { pullsFeed } from "./pulls.ts";
import { reviewsFeed } from "./reviews.ts";
import type { GitHubRepoState } from "./state.ts";
import { feedsFor } from "./topics.ts";

const Repository = v.pipe(
  v.object({ id: Id, node_id: v.string(), full_name: v.string(), created_at: v.fallback(Time, 0) }),
  v.transform(({ id, node_id, full_name, created_at }) => ({
    name: full_name,
    ids: { id: String(id), nodeId: node_id },
    createdAt: created_at,
  })),
);
const Installed = v.pipe(
  v.object({ repositories: v.array(Repository) }),
  v.transform((list) => list.repositories),
);

export const installedRepos = (api: GitHubApi): Promise<Listed[]> =>
  api.list("/installation/repositories?per_page=100", Installed, { paced: true });

export { feedsFor };

async function reposOf(api: GitHubApi, owner: string): Promise<Listed[]> {
  const list = (path: string): Promise<Listed[]> =>
    api.list(`${path}per_page=100`, v.array(Repository), { paced: true });
  const isOwned = ({ name }: Listed): boolean => standsFor(`${owner}/*`, name);
  if (api.credential.source === "app") return (await installedRepos(api)).filter(isOwned);

  const { type } = await api.json(`/users/${owner}`, v.object({ type: v.string() }), { paced: true });
  if (type === "Organization") return await list(`/orgs/${owner}/repos?`);
  // A user's own list leaves out what is private; the token's has those that it can reach.
  const lists = await Promise.all([list(`/users/${owner}/repos?`), list("/user/repos?visibility=private&")]);
  return lists.flat().filter(isOwned);
}

function grantOf(api: GitHubApi): Grant | undefined {
  if (api.credential.source !== "app") return undefined;
  return {
    id: String(api.credential.installationId),
    list: () => installedRepos(api),
    whenEmpty:
      "the App installation grants no repositories -- install the GitHub App on the repos to poll, " +
      "or set POLL_REPOS=owner/name[,owner/name...] explicitly",
  };
}

export function githubSource(api: GitHubApi): Source<GitHubRepoState> {
  const hints = new Hints(api);
  return {
    host: api.url.hostname,
    keyPrefix: api.url.hostname,
    feeds: [eventsFeed, commentsFeed, issuesFeed, pullsFeed, lineCommentsFeed, reviewsFeed].map((feed) =>
      feed(api)
    ),
    feedsFor,
    newState: (name) => ({ name, cursors: {}, failures: {}, pulls: {} }),
    resolve: async (name) => (await api.repository(name, { paced: true })).json(Repository).ids,
    reposOf: (owner) => reposOf(api, owner),
    grant: grantOf(api),
    hints: (repos, _since, log) => hints.read(repos.map(({ name }) => name), log),
    hintsPer: (interval, time) => hints.cost.reposPer(interval, time, api.limits.graphql.quotaLeft),
  };
}
