import { LRUCache } from "lru-cache";
import * as v from "valibot";
import type { Event } from "../../gate/event.ts";
import { MINUTE } from "../../system/clock.ts";
import { ForgeError } from "../forge.ts";
import { Id } from "../payload.ts";
import type { GitHubApi } from "./api.ts";

const Installation = v.object({ id: Id });

/** Finds which of several installations has a repository. Only the App's own hook says so in its payloads. */
export class Installations {
  #apis: GitHubApi[];
  #byRepo = new LRUCache<string, GitHubApi>({ max: 10_000, ttl: 10 * MINUTE });

  constructor(apis: GitHubApi[]) {
    this.#apis = apis;
  }

  /** `own` is the API of the connection that was asked. */
  async apiFor(own: GitHubApi, { connection, repo }: Pick<Event, "connection" | "repo">): Promise<GitHubApi> {
    if (connection !== undefined || this.#apis.length === 1) return own;
    const known = this.#byRepo.get(repo.id);
    if (known) return known;
    const asker = this.#apis.find(({ limits }) => !limits.paused) ?? own;
    const { id } = await asker.json(`/repositories/${repo.id}/installation`, Installation, { asApp: true });
    const api = this.#apis.find((api) => api.connection === String(id));
    if (!api) throw new ForgeError(`its installation, ${id}, is not in GITHUB_APP_INSTALLATION_ID`, "never");
    this.#byRepo.set(repo.id, api);
    return api;
  }
}
