import type { Topic } from "../../gate/rule.ts";
import { type Examination, fail, feedbackNeeds, type Finding, warn } from "../doctor/finding.ts";
import type { Rest } from "../rest.ts";
import type { Lack } from "../setup.ts";
import { ADMIN_ADVICE, askPermission, isForAdminsOnly } from "./access.ts";
import { findRepo, inRepo } from "./repos.ts";
import { Account, Repository } from "./rows.ts";
import { isAdminLevel, seesMembers, TEAM_ADVICE, teamsOf, writesCode } from "./teams.ts";

const SUBJECT = "forgejo";
/** Nobody can have this name, and the server checks scopes and roles before it looks for one. */
const NOBODY = "-";

/** Checks the token itself. */
export async function* diagnose(
  api: Rest,
  botId: number,
  examination: Examination,
): AsyncGenerator<Finding> {
  if (botId) {
    const answer = await api.get("/user");
    const own = answer.status === 200 && answer.json(Account);
    if (own && own.id !== botId) {
      const message = `FORGEJO_BOT_ID is ${botId}, but the token is that of ${own.login}, user ${own.id}`;
      const fix =
        "It should be the id of the account that the agent works under, whose events start nothing.";
      yield warn(SUBJECT, message, fix);
    }
  }
  const { status } = await api.send(`/repos/${NOBODY}/${NOBODY}/issues/0/reactions`, { method: "DELETE" });
  if (status === 403) yield feedbackNeeds(examination, "feedback", "the scope write:issue");
}

/** Tries what postern will ask of a repository. */
export async function* checkRepository(api: Rest, name: string, topics: Set<Topic>): AsyncGenerator<Finding> {
  const { id, full_name } = (await findRepo(api, name)).json(Repository);
  const repo = { id: String(id), name: full_name };
  if (isForAdminsOnly(await askPermission(api, repo, NOBODY))) {
    yield fail(name, "the token cannot ask who has write access", `For that, ${ADMIN_ADVICE}.`);
  }
  if (topics.size && (await inRepo(api, repo, "/labels?limit=1")).status === 403) {
    const fix = "Make a token that has the scope read:issue too, and put it in FORGEJO_TOKEN.";
    yield fail(name, "the token cannot read what is done to issues", fix);
  }
  for (const team of (await teamsOf(api, repo)).rows) {
    if (!writesCode(team) || isAdminLevel(team.permission) || await seesMembers(api, team)) continue;
    const message =
      `the token cannot see who is in the team ${team.name}, so its members' requests may be held`;
    yield warn(name, message, `To let them through, ${TEAM_ADVICE}.`);
  }
}

/** What the token lacks to push and open pull requests in any repository. */
export async function scopeLacks(api: Rest): Promise<Lack[]> {
  const { status } = await api.send(`/repos/${NOBODY}/${NOBODY}/hooks/0`, { method: "DELETE" });
  if (status !== 403) return [];
  return [{
    problem: "the token lacks the scope write:repository",
    fix: "Put one that has it in FORGEJO_TOKEN.",
  }];
}
