// Who may write, and who is in a team. Both belong to an account, though GitHub is asked by login.
import * as v from "valibot";
import type { Actor, Event } from "../../gate/event.ts";
import { ForgeError } from "../forge.ts";
import { Id } from "../payload.ts";
import type { GitHubApi } from "./api.ts";
import { Account } from "./rows.ts";

/** GitHub documents four of these, and has answered with the roles in between. */
const MAY_WRITE = new Map([
  ["admin", true],
  ["maintain", true],
  ["write", true],
  ["triage", false],
  ["read", false],
  ["none", false],
]);

const Permission = v.object({ permission: v.string(), user: v.nullish(v.object({ id: Id })) });
const Membership = v.object({ state: v.string() });

type Occasion = Pick<Event, "door" | "repo">;

export async function hasWrite(api: GitHubApi, event: Occasion, actor: Actor): Promise<boolean> {
  const writes = await loginWrites(api, event, actor);
  if (writes !== undefined || actor.bot) return writes ?? false;
  // The login is not this account's any more: it has been renamed or deleted since the event.
  const account = await accountNow(api, event, actor);
  if (!account) return false;
  const renamedWrites = await loginWrites(api, event, account);
  if (renamedWrites !== undefined) return renamedWrites;
  throw new ForgeError("GitHub's answers disagree on the account's login", "missing");
}

/** `team` is `org/slug`. Its child teams count. */
export async function isInTeam(api: GitHubApi, event: Event, actor: Actor, team: string): Promise<boolean> {
  // A membership does not say whose it is, and the event's login may have passed to someone else.
  const account = actor.bot ? undefined : await accountNow(api, event, actor);
  if (!account) return false;
  const { login } = account;
  const paced = event.door === "poll";
  const path = `/orgs/${team.split("/").map(encodeURIComponent).join("/teams/")}`;
  const membership = await api.send(`${path}/memberships/${encodeURIComponent(login)}`, { paced, login });
  if (![403, 404].includes(membership.status)) return membership.json(Membership).state === "active";

  // A team that is misspelt, or hidden from the credential, answers as it does for someone who is not in it.
  const probe = await api.send(path, { paced });
  if (probe.status === 200 && membership.status === 404) return false;
  if (probe.status >= 500) throw probe.failure();
  const remedy = "check its name, and that the credential has Members: read, or read:org";
  throw new ForgeError(`GitHub does not show the team ${team}: ${remedy}`, "never", membership.status);
}

/** `undefined` when the login belongs to nobody, or to somebody else. */
async function loginWrites(
  api: GitHubApi,
  event: Occasion,
  { id, login }: Actor,
): Promise<boolean | undefined> {
  // By id, since another repository may have taken over the name.
  const path = `/repositories/${event.repo.id}/collaborators/${encodeURIComponent(login)}/permission`;
  const answer = await api.send(path, { paced: event.door === "poll", login });
  if (answer.status === 404 && /is not a user/.test(answer.message)) return undefined;
  const { permission, user } = answer.json(Permission);
  if (!user && permission === "none") return false;
  if (user?.id !== id) return undefined;
  const writes = MAY_WRITE.get(permission);
  if (writes !== undefined) return writes;
  throw new ForgeError(
    `GitHub gave an unknown permission, ${JSON.stringify(permission.slice(0, 40))}`,
    "never",
  );
}

/** `undefined` once it is deleted. */
async function accountNow(api: GitHubApi, { door }: Occasion, { id }: Actor): Promise<Account | undefined> {
  const answer = await api.send(`/user/${id}`, { paced: door === "poll" });
  return answer.status === 404 ? undefined : answer.json(Account);
}
