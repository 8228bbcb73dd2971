import * as v from "valibot";
import type { Settings } from "../../../config/settings.ts";
import { UsageError } from "../../../system/errors.ts";
import { isDenied, unlessDenied } from "../../hooks.ts";
import type { Account, Lack, Repository } from "../../setup.ts";
import type { GitHubApi } from "../api.ts";
import { findLacks } from "../doctor/access.ts";
import { checkRepository, RepositoryRow } from "../doctor/repository.ts";
import { hooksOf } from "./hooks.ts";
import { FOR_TEAMS, siteOf } from "./site.ts";

const User = v.object({ login: v.string() });
const Labels = v.array(v.pipe(v.object({ name: v.string() }), v.transform((label) => label.name)));

/** A credential has the same permissions on all its repositories, so they are found out once. */
type KnownLacks = Map<string, Promise<Lack[]>>;

export function accountOf(api: GitHubApi, settings: Settings): Account {
  const known: KnownLacks = new Map();
  return {
    hooks: hooksOf(api, settings),
    async findLogin(login) {
      const answer = await api.send(`/users/${encodeURIComponent(login)}`);
      return answer.status === 404 ? undefined : answer.json(User).login;
    },
    findRepository: (name) => findRepository(api, name, known),
    findTeam: (team) => findTeam(api, team),
  };
}

async function findRepository(api: GitHubApi, name: string, known: KnownLacks): Promise<Repository> {
  const answer = await api.repository(name);
  if (isDenied(answer) || answer.status === 451) {
    const access = api.credential.source === "app"
      ? "the App is installed on it"
      : "the token has access to it";
    const problem = `cannot be read (${answer.status} ${answer.message})`;
    throw new UsageError({ problem, fix: `check the name, and that ${access}` });
  }
  const row = answer.json(RepositoryRow);
  return {
    name: row.full_name,
    orgs: row.owner.type === "Organization" ? [row.owner.login] : [],
    check: (use) => checkRepository(api, row, use),
    // An archived repository refuses every write, which says nothing about the credential.
    lacks: async (purpose) =>
      row.archived
        ? []
        : await known.getOrInsertComputed(`${purpose} ${row.private}`, () => findLacks(api, row, purpose)),
    labels: () => unlessDenied(api.list(`/repositories/${row.id}/labels?per_page=100`, Labels)),
    labelsPage: `${siteOf(api.url)}/${row.full_name}/labels`,
  };
}

/** GitHub gives the same 404 for somebody outside a team as for a team that the credential cannot see. */
async function findTeam(api: GitHubApi, team: string): Promise<void> {
  const [org, slug] = team.split("/").map(encodeURIComponent);
  if (await unlessDenied(api.json(`/orgs/${org}/teams/${slug}`, v.object({})))) return;
  const grant = api.credential.source === "app"
    ? `the App read access to the organisation's ${FOR_TEAMS.members}`
    : `the token the scope read:org, or read access to the organisation's ${FOR_TEAMS.members}`;
  const fix = `write it as in the team's web address, and give ${grant}`;
  throw new UsageError({ problem: `postern cannot see the team ${team}`, fix });
}
