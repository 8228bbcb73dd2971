import * as v from "valibot";
import type { Rulebook } from "../../config/rulebook.ts";
import { type Examination, fail, type Finding, ok, warn } from "../doctor/finding.ts";
import { checkHooks, namedRepos, SAMPLE } from "../doctor/hooks.ts";
import type { Rest } from "../rest.ts";
import { ADMIN_ADVICE, askPermission, isForAdminsOnly } from "./access.ts";
import { findRepo, inRepo, repoPath } from "./repos.ts";
import { Account, Repository } from "./rows.ts";
import { isAdminLevel, seesMembers, TEAM_ADVICE, teamsOf, writesCode } from "./teams.ts";
import { hookEvents } from "./webhook.ts";

const SUBJECT = "forgejo";
/** Nobody can have this name, and the server checks scopes and roles before it looks for one. */
const NOBODY = "-";

/** Checks the token itself. */
export async function* diagnose(
  api: Rest,
  botId: number,
  _examination: Examination,
): AsyncGenerator<Finding> {
  if (botId) {
    const answer = await api.get("/user");
    // FORGEJO_BOT_ID spares the sign-in, so this is the token's first use. A missing scope is a 403.
    if (answer.status === 401) {
      return yield fail(SUBJECT, "the token is rejected", "Put a working token in FORGEJO_TOKEN.");
    }
    const own = answer.status === 200 && answer.json(Account);
    if (own && own.id !== botId) {
      const message = `FORGEJO_BOT_ID is ${botId}, but the token is that of ${own.login}, user ${own.id}`;
      const fix =
        "It should be the id of the account that the agent works under, whose events start nothing.";
      yield warn(SUBJECT, message, fix);
    }
  }
  const { status } = await api.send(`/repos/${NOBODY}/${NOBODY}/issues/0/reactions`, { method: "DELETE" });
  if (status === 403) {
    yield ok(SUBJECT, "people who ask get no feedback, which would need the scope write:issue");
  }
}

/** Tries what postern will ask of a repository. */
export async function* checkRepository(api: Rest, name: string): AsyncGenerator<Finding> {
  const { id, full_name } = (await findRepo(api, name)).json(Repository);
  const repo = { id: String(id), name: full_name };
  if (isForAdminsOnly(await askPermission(api, repo, NOBODY))) {
    yield fail(name, "the token cannot ask who has write access", `For that, ${ADMIN_ADVICE}.`);
  }
  if ((await inRepo(api, repo, "/labels?limit=1")).status === 403) {
    const fix = "Make a token that has the scope read:issue too, and put it in FORGEJO_TOKEN.";
    yield fail(name, "the token cannot read what is done to issues", fix);
  }
  for (const team of await teamsOf(api, repo)) {
    if (!writesCode(team) || isAdminLevel(team.permission) || await seesMembers(api, team)) continue;
    const message =
      `the token cannot see who is in the team ${team.name}, so its members' requests may be held`;
    yield warn(name, message, `To let them through, ${TEAM_ADVICE}.`);
  }
}

const Hooks = v.array(v.object({
  active: v.boolean(),
  events: v.nullish(v.array(v.string()), []),
  config: v.object({ url: v.string() }),
}));

/** The repositories that the rules name, or some of the account's, and their webhooks. */
export async function* checkRepositories(api: Rest, rulebook: Rulebook): AsyncGenerator<Finding> {
  let names = namedRepos(rulebook.policy, "forgejo");
  if (!names) {
    const answer = await api.get(`/user/repos?limit=${SAMPLE}`);
    if (answer.status === 401) return;
    names = answer.status === 403 ? [] : answer.json(v.array(Repository)).map((repo) => repo.full_name);
  }
  if (!names.length) {
    const fix =
      "Make its account an administrator of each one, and name them in --repo or the rules' on.repos.";
    yield warn(SUBJECT, "the token lists no repository, so none was examined", fix);
  }
  for (const name of names) {
    yield* checkRepository(api, name);
    const answer = await api.get(`${repoPath(name)}/hooks?limit=50`);
    if (answer.status === 403) continue;
    const hooks = answer.json(Hooks).map((hook) => ({ ...hook, ...hook.config }));
    yield checkHooks(
      name,
      "/forgejo",
      hooks,
      rulebook.topics("forgejo"),
      (topic) => [...hookEvents(new Set([topic]))],
    );
  }
}
