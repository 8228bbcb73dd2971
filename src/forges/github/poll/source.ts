import * as v from "valibot";
import type { Topic } from "../../../gate/rule.ts";
import { Id } from "../../payload.ts";
import type { Listed, Source } from "../../polling/source.ts";
import type { GitHubApi } from "../api.ts";
import { commentsFeed } from "./comments.ts";
import { eventsFeed } from "./events.ts";
import { readHints } from "./hint.ts";
import { pullsFeed } from "./pulls.ts";
import { reviewsFeed } from "./reviews.ts";
import type { GitHubRepoState } from "./state.ts";

const Repository = v.pipe(
  v.object({ id: Id, node_id: v.string(), full_name: v.string() }),
  v.transform(({ id, node_id, full_name }) => ({
    name: full_name,
    ids: { id: String(id), nodeId: node_id },
  })),
);
const Installed = v.pipe(
  v.object({ repositories: v.array(Repository) }),
  v.transform((list) => list.repositories),
);

export const installedRepos = (api: GitHubApi): Promise<Listed[]> =>
  api.list("/installation/repositories?per_page=100", Installed, { paced: true });

export function feedsFor(topics: Set<Topic>): Set<string> {
  return new Set(
    topics.values().flatMap((topic) => {
      if (topic.endsWith(".comment")) return ["comments"];
      if (topic.endsWith(".review")) return ["pulls", "reviews"];
      return /\.(opened|pushed)$/.test(topic) ? ["pulls"] : ["events"];
    }),
  );
}

export const githubSource = (api: GitHubApi): Source<GitHubRepoState> => ({
  host: api.url.hostname,
  scope: api.credential.source === "app" ? String(api.credential.installationId) : "",
  feeds: [eventsFeed(api), commentsFeed(api), pullsFeed(api), reviewsFeed(api)],
  feedsFor,
  newState: (name) => ({ name, cursors: {}, failures: {}, pulls: {} }),
  discover: () => installedRepos(api),
  noneDiscovered:
    "the App installation grants no repositories -- install the GitHub App on the repos to poll, " +
    "or set POLL_REPOS=owner/name[,owner/name...] explicitly",
  resolve: async (name) => (await api.repository(name, { paced: true })).json(Repository).ids,
  hints: (names, log) => readHints(api, names, log),
});
