import * as v from "valibot";
import type { Settings } from "../../../config/settings.ts";
import { UsageError } from "../../../system/errors.ts";
import { ForgeError } from "../../forge.ts";
import { unlessDenied } from "../../hooks.ts";
import type { Rest } from "../../rest.ts";
import type { Account, Lack, Repository } from "../../setup.ts";
import { checkRepository, scopeLacks } from "../diagnose.ts";
import { findRepo, repoPath } from "../repos.ts";
import { Labels } from "../rows.ts";
import { findTeam, seesMembers, TEAM_ADVICE } from "../teams.ts";
import { hooksOf } from "./hooks.ts";
import { setup } from "./mod.ts";

const Repo = v.object({
  full_name: v.string(),
  has_pull_requests: v.optional(v.boolean(), true),
  permissions: v.nullish(v.object({ push: v.boolean() }), { push: true }),
});

export function accountOf(api: Rest, settings: Settings): Account {
  let ofToken: Promise<Lack[]> | undefined;
  return {
    hooks: hooksOf(api, settings),
    async findLogin(login) {
      const answer = await api.get(`/users/${encodeURIComponent(login)}`);
      // A token without read:user cannot tell.
      if (answer.status === 403) return login;
      return answer.status === 404 ? undefined : answer.json(v.object({ login: v.string() })).login;
    },
    findRepository: (name) =>
      findRepository(api, name, () => ofToken ??= scopeLacks(api), setup.siteOf(settings)),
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
  };
}

async function findRepository(
  api: Rest,
  given: string,
  tokenLacks: () => Promise<Lack[]>,
  site?: string,
): Promise<Repository> {
  const answer = await findRepo(api, given);
  if (answer.status > 300 && answer.status <= 404) {
    const fix = "check its name and FORGEJO_TOKEN, which needs the scope read:repository and access to it";
    throw new UsageError({ problem: `cannot be read (${answer.status} ${answer.message})`, fix });
  }
  const row = answer.json(Repo);
  const name = row.full_name;
  const [owner] = name.split("/");
  const labelsAt = (path: string): Promise<string[] | undefined> =>
    unlessDenied(api.list(`${path}/labels?limit=50`, Labels));
  return {
    name,
    orgs: [owner],
    check: ({ topics }) => checkRepository(api, name, topics),
    // Whoever can read a repository can read its commits' statuses.
    lacks: async (purpose) => purpose === "checks" ? [] : [...await tokenLacks(), ...repositoryLacks(row)],
    // An organisation's labels serve all its repositories.
    labels: async () => (await labelsAt(repoPath(name)))?.concat(await labelsAt(`/orgs/${owner}`) ?? []),
    labelsPage: `${site}/${name}/labels`,
  };
}

function* repositoryLacks(
  { full_name: name, permissions, has_pull_requests }: v.InferOutput<typeof Repo>,
): Generator<Lack> {
  if (!permissions.push) {
    yield { problem: `the token's account may not push to ${name}`, fix: "Give it write access there." };
  }
  if (!has_pull_requests) {
    yield { problem: `${name} has pull requests turned off`, fix: "Turn them on in its settings." };
  }
}
