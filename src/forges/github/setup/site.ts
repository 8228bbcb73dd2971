// What set-up and the doctor both need to know about GitHub.
import * as v from "valibot";
import type { Settings } from "../../../config/settings.ts";
import { GitHubApi } from "../api.ts";
import { readEndpoints } from "../settings.ts";
import { Id } from "../../payload.ts";
import type { System } from "../../../system/system.ts";

/** What postern reads, by the names in the API and on GitHub's settings pages. */
export const PERMISSIONS = {
  metadata: "Metadata",
  contents: "Contents",
  issues: "Issues",
  pull_requests: "Pull requests",
};

/** The web site that belongs to an API: github.com, a ghe.com subdomain or an Enterprise Server. */
export const siteOf = (api: URL): string =>
  api.pathname === "/" ? api.origin.replace("://api.", "://") : api.href.replace(/\/api\/v3$/, "");

/** GitHub says 404 for what a credential may not see. */
export const isDenied = ({ status }: { status?: number }): boolean => status === 403 || status === 404;

const Repository = v.object({
  id: Id,
  full_name: v.string(),
  archived: v.optional(v.boolean(), false),
  has_issues: v.optional(v.boolean(), true),
  has_pull_requests: v.optional(v.boolean(), true),
  owner: v.object({ login: v.string(), type: v.string() }),
});
export type Repository = v.InferOutput<typeof Repository>;

/** The repository that has this name or had it last, or else GitHub's refusal. */
export async function findRepository(api: GitHubApi, name: string): Promise<Repository | string> {
  const answer = await api.repository(name);
  return isDenied(answer) || answer.status === 451
    ? `${answer.status} ${answer.message}`
    : answer.json(Repository);
}

export const tokenApi = (settings: Settings, token: string, system: System): GitHubApi =>
  new GitHubApi(readEndpoints(settings), { source: "pat", token }, system);

/** Hooks take an administrator, which the token that postern runs on need not be. */
export function adminApi(settings: Settings, system: System): GitHubApi | undefined {
  const token = settings.token("GITHUB_ADMIN_TOKEN");
  return token ? tokenApi(settings, token, system) : undefined;
}
