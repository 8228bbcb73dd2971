// What a credential lacks for an agent's work. Each kind of credential shows that in its own way.
import * as v from "valibot";
import { listed } from "../../../system/text.ts";
import type { Lack, Purpose } from "../../setup.ts";
import type { GitHubApi, Options } from "../api.ts";
import { FOR_AGENT, FOR_CHECKS, siteOf } from "../setup/site.ts";
import { readInstallation, scopesIn } from "./credential.ts";
import type { RepositoryRow } from "./repository.ts";

type Repo = v.InferOutput<typeof RepositoryRow>;

const withoutWorkflows = (holder: string, grant: string): Lack => ({
  problem: `${holder} may not change .github/workflows, so GitHub refuses a push that does`,
  fix: `If the agent is to edit those, ${grant}`,
  isOptional: true,
});

export async function findLacks(api: GitHubApi, repo: Repo, purpose: Purpose): Promise<Lack[]> {
  if (api.credential.source === "app") {
    return await ofInstallation(api, api.credential.installationId, purpose);
  }
  const scopes = scopesIn((await api.send("/user")).headers);
  return scopes ? ofClassicToken(api, scopes, repo, purpose) : await ofFineGrainedToken(api, repo, purpose);
}

async function ofInstallation(api: GitHubApi, id: number, purpose: Purpose): Promise<Lack[]> {
  const { permissions, html_url } = await readInstallation(api, id);
  const [level, needed] = purpose === "agent" ? ["write", FOR_AGENT] : ["read", FOR_CHECKS];
  const missing = Object.entries(needed).filter(([key]) => ![level, "write"].includes(permissions[key]));
  const how = `in the App's settings, then accept it at ${html_url}`;
  if (missing.length) {
    const names = listed(missing.map(([, name]) => name));
    return [{ problem: `installation ${id} may not ${level} ${names}`, fix: `Add ${level} access ${how}` }];
  }
  if (purpose === "checks" || permissions.workflows) return [];
  return [withoutWorkflows(`installation ${id}`, `add write access to Workflows ${how}`)];
}

function ofClassicToken(api: GitHubApi, scopes: string[], repo: Repo, purpose: Purpose): Lack[] {
  const where = `at ${siteOf(api.url)}/settings/tokens`;
  const isEnough = scopes.includes("repo") ||
    (!repo.private && (purpose === "checks" || scopes.includes("public_repo")));
  if (!isEnough) return [{ problem: "the token lacks the scope repo", fix: `Add it ${where}` }];
  if (purpose === "checks" || scopes.includes("workflow")) return [];
  return [withoutWorkflows("the token", `add the scope workflow ${where}`)];
}

/** Such a token does not describe itself, so each permission is tried. */
async function ofFineGrainedToken(api: GitHubApi, repo: Repo, purpose: Purpose): Promise<Lack[]> {
  // GitHub checks the permission first, and then refuses an empty body. So these create nothing.
  const emptyWrite = { method: "POST", body: {} };
  const trials: [permission: string, path: string, options?: Options][] = purpose === "agent"
    ? [[FOR_AGENT.contents, "git/refs", emptyWrite], [FOR_AGENT.pull_requests, "pulls", emptyWrite]]
    : [
      [FOR_CHECKS.actions, "actions/runs?per_page=1"],
      [FOR_CHECKS.statuses, `commits/${encodeURIComponent(repo.default_branch)}/status?per_page=1`],
    ];
  const missing: string[] = [];
  for (const [permission, path, options] of trials) {
    const answer = await api.send(`/repositories/${repo.id}/${path}`, options);
    if (answer.status >= 500) throw answer.failure();
    if (answer.status === 403) missing.push(permission);
  }
  if (missing.length) {
    return [{
      problem: `the token may not ${purpose === "agent" ? "write" : "read"} ${listed(missing)}`,
      fix: `Grant that at ${siteOf(api.url)}/settings/personal-access-tokens`,
    }];
  }
  return purpose === "agent" ? [] : [{
    problem: "a fine-grained token sees Actions and commit statuses, but not the checks of other Apps",
    fix: "If you rely on those, use a classic token, or an App: postern setup github",
    isOptional: true,
  }];
}
