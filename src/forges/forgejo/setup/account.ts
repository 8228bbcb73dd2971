import * as v from "valibot";
import type { Settings } from "../../../config/settings.ts";
import { UsageError } from "../../../system/errors.ts";
import { ForgeError } from "../../forge.ts";
import { unlessDenied } from "../../hooks.ts";
import type { Rest } from "../../rest.ts";
import type { Account, Repository } from "../../setup.ts";
import { checkRepository } from "../diagnose.ts";
import { findRepo, repoPath } from "../repos.ts";
import { Labels } from "../rows.ts";
import { findTeam, seesMembers, TEAM_ADVICE } from "../teams.ts";
import { hooksOf } from "./hooks.ts";
import { setup } from "./mod.ts";

const Repo = v.object({ full_name: v.string() });

export const accountOf = (api: Rest, settings: Settings): Account => ({
  hooks: hooksOf(api, settings),
  async findLogin(login) {
    const answer = await api.get(`/users/${encodeURIComponent(login)}`);
    // A token without read:user cannot tell.
    if (answer.status === 403) return login;
    return answer.status === 404 ? undefined : answer.json(v.object({ login: v.string() })).login;
  },
  findRepository: (name) => findRepository(api, name, setup.siteOf(settings)),
  async someRepositories() {
    const rows = await unlessDenied(api.json("/user/repos?limit=20", v.array(Repo)));
    return rows?.map((row) => row.full_name) ?? [];
  },
  async findTeam(name) {
    const team = await findTeam(api, name).catch((error) => {
      if (!(error instanceof ForgeError && error.outlook === "never")) throw error;
    });
    if (team && await seesMembers(api, team)) return;
    throw new UsageError({
      problem: `postern cannot see the team ${name}`,
      fix: `check its name, ${TEAM_ADVICE}`,
    });
  },
});

async function findRepository(api: Rest, given: string, site?: string): Promise<Repository> {
  const answer = await findRepo(api, given);
  if (answer.status > 300 && answer.status <= 404) {
    const fix = "check its name and FORGEJO_TOKEN, which needs the scope read:repository and access to it";
    throw new UsageError({ problem: `cannot be read (${answer.status} ${answer.message})`, fix });
  }
  const { full_name: name } = answer.json(Repo);
  const [owner] = name.split("/");
  const labelsAt = (path: string): Promise<string[] | undefined> =>
    unlessDenied(api.list(`${path}/labels?limit=50`, Labels));
  return {
    name,
    orgs: [owner],
    check: ({ topics }) => checkRepository(api, name, topics),
    // An organisation's labels serve all its repositories.
    labels: async () => (await labelsAt(repoPath(name)))?.concat(await labelsAt(`/orgs/${owner}`) ?? []),
    labelsPage: `${site}/${name}/labels`,
  };
}
