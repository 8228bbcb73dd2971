import * as v from "valibot";
import { eachRow } from "../../odd-rows.ts";
import { Id, Time } from "../../payload.ts";
import { standsFor } from "../../polling/settings.ts";
import type { Grant, Listed, Source } from "../../polling/source.ts";
import type { GitHubApi } from "../api.ts";
import type { Credential } from "../settings.ts";
import { commentsFeed } from "./comments.ts";
import { eventsFeed } from "./events.ts";
import { Hints } from "./hint.ts";
import { issuesFeed } from "./issues.ts";
import { lineCommentsFeed } from "./line-comments.ts";
import { pullsFeed } from "./pulls.ts";
import { reviewsFeed } from "./reviews.ts";
import type { GitHubRepoState } from "./state.ts";
import { feedsFor } from "./topics.ts";

const READ_ONLY = "the token's account can only read it, and so cannot ask who has write access";

const Repository = v.pipe(
  v.object({
    id: Id,
    node_id: v.string(),
    full_name: v.string(),
    created_at: v.fallback(Time, 0),
    archived: v.optional(v.boolean()),
    permissions: v.nullish(v.object({ push: v.optional(v.boolean()) })),
  }),
  v.transform(({ id, node_id, full_name, created_at, archived, permissions }) => ({
    name: full_name,
    ids: { id: String(id), nodeId: node_id },
    createdAt: created_at,
    archived,
    isReadOnly: permissions?.push === false,
  })),
);
type Repository = v.InferOutput<typeof Repository>;
const Installed = v.pipe(
  v.object({ repositories: eachRow(Repository) }),
  v.transform((list) => list.repositories),
);

const installedRepos = (api: GitHubApi): Promise<Repository[]> =>
  api.list("/installation/repositories?per_page=100", Installed, { paced: true });

/** A workflow's token is an installation's too, and GitHub gives all of those one prefix. */
const isInstallation = (credential: Credential): boolean =>
  credential.source === "app" || credential.token.startsWith("ghs_");

/** Nobody can ask for anything in an archived one. */
async function reposOf(api: GitHubApi, owner: string): Promise<Listed[]> {
  const repos = isInstallation(api.credential) ? await installedRepos(api) : await visibleRepos(api, owner);
  return repos.filter(({ name, archived }) => standsFor(`${owner}/*`, name) && !archived);
}

/** At least those of `owner` that a personal token can see. */
async function visibleRepos(api: GitHubApi, owner: string): Promise<(Repository & Listed)[]> {
  const list = async (path: string): Promise<(Repository & Listed)[]> =>
    (await api.list(path, eachRow(Repository), { paced: true }))
      .map((repo) => ({ ...repo, leftOut: repo.isReadOnly ? READ_ONLY : undefined }));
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
