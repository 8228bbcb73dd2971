import * as v from "valibot";
import { eachRow } from "../../odd-rows.ts";
import type { Listed, RepoIds, Source } from "../../polling/source.ts";
import { PACED, type Rest } from "../../rest.ts";
import { findRepo, PAGE_SIZE } from "../repos.ts";
import { Repository } from "../rows.ts";
import { FEED, itemsFeed } from "./feed.ts";
import { readHints } from "./hints.ts";
import { emptyMemory, type ForgejoRepoState } from "./state.ts";

const Owned = v.object({
  ...Repository.entries,
  archived: v.boolean(),
  has_issues: v.boolean(),
  has_pull_requests: v.boolean(),
});

export function forgejoSource(api: Rest, host: string): Source<ForgejoRepoState> {
  const feed = itemsFeed(api, host);
  /** By id, as of each one's last read. */
  const names = new Map<string | undefined, string>();
  return {
    host,
    feeds: [{
      ...feed,
      read: (repo, topics) => feed.read(repo, topics).finally(() => names.set(repo.id, repo.state.name)),
    }],
    feedsFor: (topics) => new Set(topics.size ? [FEED] : []),
    newState: (name) => ({ name, cursors: {}, failures: {}, ...emptyMemory() }),
    resolve: (name) => resolve(api, name),
    reposOf: (owner) => reposOf(api, owner),
    hints: (repos, since) => readHints(api, repos, since, ({ name, ids }) => names.get(ids?.id) ?? name),
  };
}

async function resolve(api: Rest, name: string): Promise<RepoIds> {
  return { id: String((await findRepo(api, name, PACED)).json(Repository).id) };
}

/** This route serves organisations too, and needs no scope of theirs. */
async function reposOf(api: Rest, owner: string): Promise<Listed[]> {
  const path = `/users/${encodeURIComponent(owner)}/repos?limit=${PAGE_SIZE}`;
  return (await api.list(path, eachRow(Owned), PACED))
    .filter(({ archived, has_issues, has_pull_requests }) => !archived && (has_issues || has_pull_requests))
    .map(({ id, full_name, created_at }) => ({
      name: full_name,
      ids: { id: String(id) },
      createdAt: created_at,
    }));
}
