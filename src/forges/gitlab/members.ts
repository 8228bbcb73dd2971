import * as v from "valibot";
import type { Actor, Repo } from "../../gate/event.ts";
import { Id } from "../payload.ts";
import type { Rest } from "../rest.ts";

const GUEST = 10;
const DEVELOPER = 30;

const State = v.nullish(v.string(), "active");
const Member = v.object({ access_level: Id, state: State, membership_state: State });

/** `all` counts the roles that come from a parent group or an invited one. */
export const hasWrite = (api: Rest, repo: Pick<Repo, "id">, { id }: Pick<Actor, "id">): Promise<boolean> =>
  hasRole(api, `/projects/${repo.id}/members/all/${id}`, DEVELOPER);

/** Only a group's own members count, since everyone in its parent inherits a role in it. */
export const isInGroup = (api: Rest, group: string, { id }: Actor): Promise<boolean> =>
  hasRole(api, `/groups/${encodeURIComponent(group)}/members/${id}`, GUEST);

async function hasRole(api: Rest, path: string, least: number): Promise<boolean> {
  const answer = await api.get(path);
  // "404 Project Not Found" is about the token, and a 404 without a message is not GitLab's.
  if (answer.status === 404 && /^404 (Member )?Not found$/i.test(answer.message)) return false;
  const member = answer.json(Member);
  return member.access_level >= least && member.state === "active" && member.membership_state === "active";
}
