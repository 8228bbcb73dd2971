import * as v from "valibot";
import type { Actor } from "../../gate/event.ts";
import { sameName } from "../../system/text.ts";
import { ForgeError } from "../forge.ts";
import { isDenied, unlessDenied } from "../hooks.ts";
import { eachRow, type SortedRows, sortedRows } from "../odd-rows.ts";
import { Id } from "../payload.ts";
import type { Rest } from "../rest.ts";
import { inRepo, PAGE_SIZE, type RepoRef } from "./repos.ts";
import { Account } from "./rows.ts";

const Team = v.object({
  id: Id,
  name: v.string(),
  permission: v.string(),
  units_map: v.nullish(v.record(v.string(), v.string()), {}),
});
export type Team = v.InferOutput<typeof Team>;

const NOT_AN_ORGANISATION = 405;

export const TEAM_ADVICE =
  "give the token read:organization, and make its account an owner of the organisation or a member of the team";

export const isAdminLevel = (level: string): boolean => level === "admin" || level === "owner";

const writes = ({ permission, units_map }: Team, unit: string): boolean =>
  isAdminLevel(permission) || units_map[unit] === "write" || isAdminLevel(units_map[unit]);

export const writesCode = (team: Team): boolean => writes(team, "repo.code");

/** Its members can change anybody's text, and no code. */
export const triages = (team: Team): boolean =>
  !writesCode(team) && (writes(team, "repo.issues") || writes(team, "repo.pulls"));

export async function teamsOf(api: Rest, repo: RepoRef): Promise<SortedRows<Team>> {
  const answer = await inRepo(api, repo, "/teams");
  return answer.status === NOT_AN_ORGANISATION ? { rows: [], odd: [] } : answer.json(sortedRows(Team));
}

/** Only a team's members and its organisation's owners may. */
export async function seesMembers(api: Rest, team: Team): Promise<boolean> {
  const answer = await api.get(`/teams/${team.id}/members?limit=1`);
  if (isDenied(answer)) return false;
  answer.json(eachRow(Account));
  return true;
}

/** Throws if `actor` is in none of those that the token can see into, and there are others. */
export async function isInAny(api: Rest, teams: Team[], { id, login }: Actor): Promise<boolean> {
  for (const team of teams) {
    const answer = await api.get(`/teams/${team.id}/members/${encodeURIComponent(login)}`, { login });
    if (!isDenied(answer) && answer.json(Account).id === id) return true;
  }
  // To a token from outside the organisation, every member is a 404 too.
  for (const team of teams) {
    if (!await seesMembers(api, team)) throw unseen(team.name);
  }
  return false;
}

/** `fullName` is `org/team`. */
export async function findTeam(api: Rest, fullName: string): Promise<Team> {
  const [org, name] = fullName.split("/");
  const path = `/orgs/${encodeURIComponent(org)}/teams?limit=${PAGE_SIZE}`;
  const teams = await unlessDenied(api.list(path, eachRow(Team)));
  if (!teams) throw unseen(fullName);
  const team = teams.find((team) => sameName(team.name, name));
  if (!team) throw new ForgeError(`there is no team ${fullName}`, "never");
  return team;
}

export const unreadable = (what: string): ForgeError =>
  new ForgeError(`Forgejo does not show every ${what}`, "never");

const unseen = (team: string): ForgeError =>
  new ForgeError(`the token cannot see who is in the team ${team}: ${TEAM_ADVICE}`, "never");
