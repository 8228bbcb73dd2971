import { isGranted } from "../credentials.ts";
import { LINK, LONG_AGO, ORGANIZATION } from "./filler.ts";
import { type Call, found, type Routes } from "./reply.ts";
import { teamRow } from "./rows.ts";

export const teamRoutes: Routes = {
  "GET /orgs/{org}/teams/{slug}": (call) => {
    const team = teamOf(call);
    const { id, nodeId, login } = team.org;
    const organization = { ...ORGANIZATION, id, node_id: nodeId, login };
    const counts = { members_count: 0, repos_count: 0, created_at: LONG_AGO, updated_at: LONG_AGO };
    return { json: { ...teamRow(team), ...counts, organization } };
  },

  "GET /orgs/{org}/teams/{slug}/memberships/{login}": (call) => {
    const account = found(call.github.accountNamed(call.params.login, call.view))!;
    return { json: { state: found(teamOf(call).stateOf(account)), role: "member", url: LINK } };
  },
};

/** A team that the caller may not see is as absent as one that does not exist. */
function teamOf({ github, params, caller, view }: Call) {
  const team = found(github.teams.get(`${params.org}/${params.slug}`.toLowerCase()))!;
  found(
    isGranted(caller, view, "members", "read") && (caller.installation?.account ?? team.org) === team.org,
  );
  return team;
}
