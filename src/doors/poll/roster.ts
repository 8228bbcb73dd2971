import * as v from "valibot";
import type { GitHubApi } from "../../forges/github/api.ts";
import { Id } from "../../forges/payload.ts";
import { messageOf, UsageError } from "../../system/errors.ts";
import type { Log } from "../../system/log.ts";

const REDISCOVER_EVERY = 10;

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

export interface RepoIds {
  id: string;
  nodeId: string;
}

export interface Listed {
  name: string;
  ids?: RepoIds;
}

export const installedRepos = (api: GitHubApi): Promise<Listed[]> =>
  api.list("/installation/repositories?per_page=100", Installed, { paced: true });

export const resolveName = async (api: GitHubApi, name: string): Promise<RepoIds> =>
  (await api.repository(name, { paced: true })).json(Repository).ids;

/** The repositories to poll: those configured, or else those of the App's installation. */
export class Roster {
  #api: GitHubApi;
  #log: Log;
  #discovers: boolean;
  #repos?: Listed[];
  #cyclesLeft = 0;

  constructor(api: GitHubApi, configured: string[] | undefined, log: Log) {
    this.#api = api;
    this.#log = log;
    this.#discovers = !configured;
    this.#repos = configured?.map((name) => ({ name }));
  }

  /** Called once a cycle. Throws only while there has never been a list. */
  async next(): Promise<Listed[]> {
    if (!this.#discovers || --this.#cyclesLeft > 0) return this.#repos!;
    let found: Listed[];
    try {
      found = await installedRepos(this.#api);
    } catch (error) {
      this.#log.warn("poll_discovery_failed", { reason: messageOf(error) });
      if (!this.#repos) throw error;
      return this.#repos;
    }
    if (!found.length && !this.#repos) {
      throw new UsageError(
        "the App installation grants no repositories -- install the GitHub App on the repos to poll, " +
          "or set POLL_REPOS=owner/name[,owner/name...] explicitly",
      );
    }
    if (found.length) this.#log.info("poll_repos_discovered", { repos: found.length });
    else this.#log.warn("poll_discovery_empty");
    this.#cyclesLeft = REDISCOVER_EVERY;
    return this.#repos = found;
  }
}
