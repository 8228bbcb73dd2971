// Users, teams, repositories, who may do what, and webhooks.
import { json, linked, noContent, notFound, refuse } from "./reply.ts";
import { repoRow, teamRow, userRow } from "./rows.ts";
import { atLeast } from "./world.ts";

/** Choosing one of these events chooses its parts too, unless `_only` follows its name. */
const PARTS = {
  issues: ["assign", "label", "milestone", "comment"].map((part) => `issue_${part}`),
  pull_request: ["assign", "label", "milestone", "comment", "review", "review_request", "sync"]
    .map((part) => `pull_request_${part}`),
};

const noSuchUser = (status, login) => refuse(status, `user does not exist [uid: 0, name: ${login}]`);
const isAdmin = ({ world, repo }) => !world.limitedToken && atLeast(repo.flatLevelOf(world.agent), "admin");
const isMember = (org, account) => org.teams.some((team) => team.members.has(account));

const ofAccount = (handle) => (request) => {
  const account = request.world.accountNamed(request.params.login);
  return account ? handle(request, account) : notFound();
};

/** Only a team's members and its organisation's owners see who is in it. */
const ofTeam = (handle) => (request) => {
  const { teams, agent } = request.world;
  const team = teams[request.params.id - 1];
  if (team && (team.members.has(agent) || team.org.owners.members.has(agent))) return handle(request, team);
  return team && isMember(team.org, agent) ? refuse(403, "Must be a team member") : notFound();
};

export function addHook(world, owner, { type = "gitea", active = false, events = [], config }) {
  const all = [...new Set(events.flatMap((event) => [event.replace(/_only$/, ""), ...PARTS[event] ?? []]))];
  const hook = { id: world.nextId("hooks"), type, active, events: all, config };
  owner.hooks.push(hook);
  return hook;
}

function hookRoutes(path, ownerOf) {
  const hookRow = ({ config: { secret: _, ...config }, ...hook }) => ({ ...hook, config });
  const guarded = (handle) => (request) => {
    const owner = ownerOf(request);
    return owner ? handle(request, owner) : refuse(403, "user should be an owner or an administrator");
  };
  return {
    [`GET ${path}/hooks`]: guarded((request, owner) => linked(request, owner.hooks, hookRow)),
    [`POST ${path}/hooks`]: guarded(({ world, body }, owner) =>
      json(hookRow(addHook(world, owner, body)), 201)
    ),
    [`DELETE ${path}/hooks/{id}`]: guarded(({ params }, owner) => {
      owner.hooks = owner.hooks.filter(({ id }) => id !== Number(params.id));
      return noContent();
    }),
  };
}

export const accountRoutes = {
  "GET /version": () => json({ version: "1.25.5" }),
  "GET /user": ({ world }) => json(userRow(world.agent)),
  "GET /user/repos"(request) {
    const { world } = request;
    const own = world.visibleRepos().filter((repo) => repo.canWrite(world.agent));
    return linked(request, own, repoRow);
  },
  "GET /users/{login}": ofAccount((_, account) => json(userRow(account))),
  "GET /users/{login}/repos": ofAccount((request, owner) =>
    linked(request, request.world.visibleRepos(owner), repoRow)
  ),
  "GET /orgs/{login}": ofAccount((_, org) => org.owners ? json(userRow(org)) : notFound()),
  "GET /orgs/{login}/teams": ofAccount((request, org) =>
    isMember(org, request.world.agent)
      ? linked(request, org.teams, teamRow)
      : refuse(403, "Must be an organization member")
  ),
  "GET /teams/{id}/members": ofTeam((request, team) => linked(request, [...team.members], userRow)),
  "GET /teams/{id}/members/{login}": ofTeam(({ world, params }, team) => {
    const account = world.accountNamed(params.login);
    return team.members.has(account) ? json(userRow(account)) : notFound();
  }),

  "GET /repositories/{id}"({ world, params }) {
    const repo = world.repos.get(Number(params.id));
    return world.canSee(repo) ? json(repoRow(repo)) : notFound();
  },
  "GET /repos/{repo}": ({ repo }) => json(repoRow(repo)),
  "GET /repos/{repo}/labels": () => json([]),
  "GET /repos/{repo}/assignees": ({ repo }) => json(repo.assignees.map(userRow)),
  "GET /repos/{repo}/teams": ({ repo }) =>
    repo.owner.owners ? json(repo.teams.map(teamRow)) : refuse(405, "repo is not owned by an organization"),
  "GET /repos/{repo}/collaborators/{login}"({ world, repo, params: { login } }) {
    const account = world.accountNamed(login);
    if (!account) return noSuchUser(422, login);
    return repo.collaborators.has(account) ? noContent() : notFound();
  },
  "GET /repos/{repo}/collaborators/{login}/permission"(request) {
    const { world, repo, params: { login } } = request;
    const account = world.accountNamed(login);
    if (account !== world.agent && !isAdmin(request)) {
      return refuse(403, "Only admins can query all permissions, repo admins can query all repo permissions");
    }
    if (!account) return noSuchUser(404, login);
    const permission = repo.flatLevelOf(account);
    return json({ permission, role_name: permission, user: userRow(account) });
  },

  ...hookRoutes("/repos/{repo}", (request) => isAdmin(request) && request.repo),
  ...hookRoutes("/orgs/{login}", ({ world, params }) => {
    const org = world.accountNamed(params.login);
    return org?.owners?.members.has(world.agent) && org;
  }),
};
