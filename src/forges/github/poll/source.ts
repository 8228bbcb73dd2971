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
  v.object({
    id: Id,
    node_id: v.string(),
    full_name: v.string(),
    created_at: v.fallback(Time, 0),
    archived: v.optional(v.boolean()),
  }),
  v.transform(({ id, node_id, full_name, created_at, archived }) => ({
    name: full_name,
    ids: { id: String(id), nodeId: node_id },
    createdAt: created_at,
    archived,
  })),
);
type Repository = v.InferOutput<typeof Repository>;
const Installed = v.pipe(
  v.object({ repositories: v.array(Repository) }),
  v.transform((list) => list.repositories),
);

const installedRepos = (api: GitHubApi): Promise<Repository[]> =>
  api.list("/installation/repositories?per_page=100", Installed, { paced: true });

/** Nobody can ask for anything in an archived one. */
async function reposOf(api: GitHubApi, owner: string): Promise<Listed[]> {
  const repos = api.credential.source === "app" ? await installedRepos(api) : await visibleRepos(api, owner);
  return repos.filter(({ name, archived }) => standsFor(`${owner}/*`, name) && !archived);
}

/** At least those of `owner` that a personal token can see. */
async function visibleRepos(api: GitHubApi, owner: string): Promise<Repository[]> {
  const list = (path: string): Promise<Repository[]> => api.list(path, v.array(Repository), { paced: true });
  const { type } = await api.json(`/users/${owner}`, v.object({ type: v.string() }), { paced: true });
  if (type === "Organization") return await list(`/orgs/${owner}/repos?per_page=100`);
  // A user's list leaves out what is private, and the token's own has what it can reach of that.
  const paths = [`/users/${owner}/repos?per_page=100`, "/user/repos?visibility=private&per_page=100"];
  return (await Promise.all(paths.map(list))).flat();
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
