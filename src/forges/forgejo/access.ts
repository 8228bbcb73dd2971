// Who may write a repository's code. Forgejo has no one route that says so.
import * as v from "valibot";
import type { Actor } from "../../gate/event.ts";
import { ForgeError } from "../forge.ts";
import type { Answer } from "../http.ts";
import { sortedRows } from "../odd-rows.ts";
import { Id } from "../payload.ts";
import type { Rest } from "../rest.ts";
import { inRepo, type RepoRef } from "./repos.ts";
import { Account } from "./rows.ts";
import { isAdminLevel, isInAny, teamsOf, unreadable, writesCode } from "./teams.ts";

const Permission = v.object({ permission: v.string(), user: v.nullish(v.object({ id: Id })) });

export const ADMIN_ADVICE =
  "its account must be an administrator of the repository, and the token must not be " +
  "limited to some repositories";

export const askPermission = (api: Rest, repo: RepoRef, login: string): Promise<Answer> =>
  inRepo(api, repo, `/collaborators/${encodeURIComponent(login)}/permission`, { login });

export const isForAdminsOnly = ({ status, message }: Answer): boolean =>
  status === 403 && /only admins/i.test(message);

/**
 * `actor` among those who can be assigned: everyone who writes any unit, and some who only read. A `null` is an
 * account that is gone, but any other odd row may be theirs.
 */
async function findAssignee(api: Rest, repo: RepoRef, actor: Actor): Promise<Actor | undefined> {
  const { rows, odd } = (await inRepo(api, repo, "/assignees")).json(sortedRows(Account));
  const found = rows.find(({ id }) => id === actor.id);
  if (!found && odd.some(({ isNull }) => !isNull)) throw unreadable("account that can be assigned");
  return found;
}

export async function hasWrite(api: Rest, repo: RepoRef, actor: Actor): Promise<boolean> {
  const answer = await askPermission(api, repo, actor.login);
  const level = levelIn(answer, actor);
  if (level) return await writesAt(api, repo, actor, level);

  const listed = await findAssignee(api, repo, actor);
  if (!listed) return false;
  if (isForAdminsOnly(answer)) {
    throw new ForgeError(`the token cannot ask who has write access: ${ADMIN_ADVICE}`, "never");
  }
  // They have taken another login since the event.
  if (listed.login !== actor.login) return await hasWrite(api, repo, listed);
  throw new ForgeError("Forgejo lists an account that it then cannot find", "missing");
}

/** `undefined` if the answer is not about `actor`. */
function levelIn(answer: Answer, actor: Actor): string | undefined {
  // Any other 404 means that the token cannot see the repository.
  const isGone = answer.status === 404 && /user does not exist/.test(answer.message);
  if (isGone || isForAdminsOnly(answer)) return undefined;
  const { permission, user } = answer.json(Permission);
  return !user || user.id === actor.id ? permission : undefined;
}

/** For a team's member, `level` sums up all its units: it may be `write` without code, or `read` with it. */
async function writesAt(api: Rest, repo: RepoRef, actor: Actor, level: string): Promise<boolean> {
  if (isAdminLevel(level)) return true;
  if (!["write", "read", "none"].includes(level)) {
    throw new ForgeError("Forgejo gave a permission that postern does not know", "never");
  }
  const { rows: teams, odd } = await teamsOf(api, repo);
  if (level === "write") {
    const mayMislead = odd.length > 0 ||
      teams.some((team) => team.permission === "write" && !writesCode(team));
    if (!mayMislead || await isCollaborator(api, repo, actor)) return true;
  }
  const coding = teams.filter((team) => writesCode(team) && !isAdminLevel(team.permission));
  if (!coding.length && !odd.length) return false;
  // This settles a stranger in one request, even where the token cannot see into the teams.
  if (!await findAssignee(api, repo, actor)) return false;
  if (await isInAny(api, coding, actor)) return true;
  if (odd.length) throw unreadable("team of the repository");
  return false;
}

async function isCollaborator(api: Rest, repo: RepoRef, { login }: Actor): Promise<boolean> {
  const answer = await inRepo(api, repo, `/collaborators/${encodeURIComponent(login)}`, { login });
  if (answer.status !== 204 && answer.status !== 404) throw answer.failure();
  return answer.status === 204;
}
