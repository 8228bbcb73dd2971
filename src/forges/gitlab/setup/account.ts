import * as v from "valibot";
import type { Settings } from "../../../config/settings.ts";
import { UsageError } from "../../../system/errors.ts";
import { isDenied, unlessDenied } from "../../hooks.ts";
import type { Rest } from "../../rest.ts";
import type { Account, Repository } from "../../setup.ts";
import { checkRepository, type LackFinder, lackFinder } from "../diagnose.ts";
import { hooksOf } from "./hooks.ts";
import { setup } from "./mod.ts";

const Users = v.array(v.object({ username: v.string() }));
const Project = v.object({
  path_with_namespace: v.string(),
  namespace: v.nullish(v.object({ kind: v.string() })),
});
const Labels = v.array(v.pipe(v.object({ name: v.string() }), v.transform((label) => label.name)));

export function accountOf(api: Rest, settings: Settings): Account {
  const findLacks = lackFinder(api);
  return {
    hooks: hooksOf(api, settings),
    findLogin: async (login) =>
      (await api.json(`/users?username=${encodeURIComponent(login)}`, Users))[0]?.username,
    findRepository: (name) => findRepository(api, name, setup.siteOf(settings), findLacks),
    async someRepositories() {
      const rows = await api.json(
        "/projects?membership=true&simple=true&archived=false&per_page=20",
        v.array(Project),
      );
      return rows.map((row) => row.path_with_namespace);
    },
    async findTeam(group) {
      if (await unlessDenied(api.json(`/groups/${encodeURIComponent(group)}`, v.object({})))) return;
      const fix = "write its full path, and make the token's account a member of it";
      throw new UsageError({ problem: `postern cannot see the group ${group}`, fix });
    },
  };
}

async function findRepository(
  api: Rest,
  given: string,
  site: string,
  findLacks: LackFinder,
): Promise<Repository> {
  const path = `/projects/${encodeURIComponent(given)}`;
  const answer = await api.get(path);
  if (isDenied(answer)) {
    const fix = "check the name, and add the token's account to the project as a Reporter or above";
    throw new UsageError({ problem: `cannot be read (${answer.message || answer.status})`, fix });
  }
  const { path_with_namespace: name, namespace } = answer.json(Project);
  const groups = namespace?.kind === "user" ? [] : name.split("/").slice(0, -1);
  return {
    name,
    orgs: groups.map((_, depth) => groups.slice(0, depth + 1).join("/")).reverse(),
    check: ({ topics }) => checkRepository(api, name, topics),
    lacks: (purpose) => findLacks(name, purpose),
    labels: () => unlessDenied(api.list(`${path}/labels?per_page=100`, Labels)),
    labelsPage: `${site}/${name}/-/labels`,
  };
}
