// The REST API under /api/v4. A handler gets the request and what its path names.
import { codeRoutes } from "./code-routes.ts";
import * as rows from "./rows.ts";

const json = (body, status = 200, headers = {}) => Response.json(body, { status, headers });
const notFound = (what) => json({ message: what ? `404 ${what} Not Found` : "404 Not found" }, 404);
const forbidden = () => json({ message: "403 Forbidden" }, 403);

function page({ url, world }, list, toRow) {
  const size = Math.min(Number(url.searchParams.get("per_page") ?? 20), world.maxPageSize);
  const number = Number(url.searchParams.get("page") ?? 1);
  const last = Math.max(1, Math.ceil(list.length / size));
  const link = (rel, to) => {
    const target = new URL(url);
    target.searchParams.set("page", to);
    return `<${target}>; rel="${rel}"`;
  };
  const links = [...number < last ? [link("next", number + 1)] : [], link("first", 1), link("last", last)];
  const headers = { link: links.join(", "), "x-total-pages": last, "x-total": list.length };
  return json(list.slice((number - 1) * size, number * size).map(toRow), 200, headers);
}

const shown = ({ at }, list) => list.filter((row) => row.showsAt <= at);
const stateOf = ({ at }, item) => item.deleted ? undefined : item.states.findLast((state) => state.at <= at);
const sees = ({ world }, repo) => !repo.deleted && repo.levelOf(world.agent) > 0;
const seesItem = (request, item) =>
  stateOf(request, item) && (!item.confidential || item.repo.levelOf(request.world.agent) >= 20);
const isOn = (repo, type) => type === "issues" ? repo.hasIssues : repo.hasPulls;
const itemsOf = (repo, type) => type === "issues" ? repo.issues : repo.pulls;

/** Newest first, by the column that `order_by` names. */
function ordered({ url }, list, times) {
  const key = url.searchParams.get("order_by") === "updated_at" ? "updatedAt" : "createdAt";
  const sorted = list.toSorted((a, b) => times(b)[key] - times(a)[key] || b.id - a.id);
  return url.searchParams.get("sort") === "asc" ? sorted.reverse() : sorted;
}

function listItems(request, repos) {
  const after = Date.parse(request.url.searchParams.get("updated_after") ?? "1970");
  const branch = request.url.searchParams.get("source_branch");
  const items = repos.flatMap((repo) => itemsOf(repo, request.type))
    .filter((item) => seesItem(request, item) && stateOf(request, item).updatedAt >= after)
    .filter((item) => !branch || (item.branch === branch && item.state.open));
  const sorted = ordered(request, items, (item) => ({ ...item, ...stateOf(request, item) }));
  return page(request, sorted, (item) => rows.itemRow(item, stateOf(request, item)));
}

const reposUnder = (request, { login }) =>
  [...request.world.repos.values()]
    .filter((repo) => repo.fullName.startsWith(`${login}/`) && !repo.archived && sees(request, repo));

const memberRow = (account, level, awaiting) => (
  { ...rows.userRow(account), access_level: level, membership_state: awaiting ? "awaiting" : "active" }
);

/** Each line that opens with a slash, outside fenced code, is a quick action, which GitLab runs and takes out. */
function runQuickActions({ world, body }) {
  return body.body.replace(/^```[^]+?\n```$|^(\/\w+.*)$/gm, (code, command) => {
    if (command) world.quickActions.push(command);
    return command ? "" : code;
  });
}

const hookRoutes = (path, ownerOf) => {
  const guarded = (handle) => (request) =>
    (request.repo?.levelOf(request.world.agent) ?? 50) < 40
      ? forbidden()
      : handle(request, ownerOf(request).hooks);
  return {
    [`GET ${path}/hooks`]: guarded((request, hooks) => page(request, hooks, rows.hookRow)),
    [`POST ${path}/hooks`]: guarded(({ world, body }, hooks) => {
      hooks.push({ id: world.nextId(), push_events: true, ...body });
      return json(rows.hookRow(hooks.at(-1)), 201);
    }),
    [`PUT ${path}/hooks/{id}`]: guarded(({ id, body }, hooks) => {
      const hook = hooks.find((hook) => hook.id === id);
      return hook ? json(rows.hookRow(Object.assign(hook, body))) : notFound();
    }),
  };
};

const awardRoutes = (path) => ({
  [`GET ${path}/award_emoji`]: (request) =>
    page(request, (request.note ?? request.item).awards, rows.awardRow),
  [`POST ${path}/award_emoji`]: ({ world, item, note, body: { name } }) => {
    const { awards } = note ?? item;
    if (awards.some((award) => award.name === name && award.user === world.agent)) {
      return notFound("Award Emoji Name has already been taken");
    }
    awards.push({ id: world.nextId(), name, user: world.agent });
    return json(rows.awardRow(awards.at(-1)), 201);
  },
  [`DELETE ${path}/award_emoji/{id}`]: ({ world, item, note, id }) => {
    const { awards } = note ?? item;
    const place = awards.findIndex((award) => award.id === id);
    if (place < 0) return notFound();
    if (awards[place].user !== world.agent) return json({ message: "401 Unauthorized" }, 401);
    awards.splice(place, 1);
    return new Response(null, { status: 204 });
  },
});

const ITEM = "/projects/{project}/{type}/{iid}";

const ROUTES = {
  "GET /user": ({ world }) => json(rows.userRow(world.agent)),
  "GET /users": ({ world, url }) => {
    const account = world.accountNamed(url.searchParams.get("username"));
    return json(account?.type === "User" ? [rows.userRow(account)] : []);
  },
  "GET /users/{login}/projects": (request) => {
    const user = request.world.accountNamed(request.login);
    return user?.type === "User"
      ? page(request, reposUnder(request, user), rows.projectRow)
      : notFound("User");
  },
  "GET /personal_access_tokens/self": ({ world }) =>
    json({ scopes: world.scopes, expires_at: world.tokenExpiry }),

  "GET /groups/{group}": ({ group }) => json({ id: group.id, full_path: group.login }),
  "GET /groups/{group}/projects": (request) => {
    const deep = request.url.searchParams.get("include_subgroups") === "true";
    const repos = reposUnder(request, request.group).filter(({ owner }) => deep || owner === request.group);
    return page(request, repos, rows.projectRow);
  },
  "GET /groups/{group}/{type}": (request) =>
    listItems(request, reposUnder(request, request.group).filter((repo) => isOn(repo, request.type))),
  "GET /groups/{group}/members/{id}": ({ world, group, id }) => {
    const account = world.accounts[id - 1];
    return group.members.get(account) ? json(memberRow(account, group.members.get(account))) : notFound();
  },
  ...hookRoutes("/groups/{group}", ({ group }) => group),

  "GET /projects": (request) =>
    page(request, [...request.world.repos.values()].filter((repo) => sees(request, repo)), rows.projectRow),
  "GET /projects/{project}": ({ world, repo }) =>
    json({
      ...rows.projectRow(repo),
      permissions: { project_access: { access_level: repo.levelOf(world.agent) } },
    }),
  "GET /projects/{project}/labels": (request) => page(request, request.repo.labels, (name) => ({ name })),
  "GET /projects/{project}/members/all": (request) =>
    page(request, [...request.repo.members], ([account, level]) => memberRow(account, level)),
  "GET /projects/{project}/members/all/{id}": ({ world, repo, id }) => {
    const account = world.accounts[id - 1];
    const level = account && repo.levelOf(account);
    return level ? json(memberRow(account, level, repo.awaiting.has(account))) : notFound();
  },
  ...hookRoutes("/projects/{project}", ({ repo }) => repo),

  "GET /projects/{project}/{type}": (request) =>
    isOn(request.repo, request.type) ? listItems(request, [request.repo]) : forbidden(),
  [`GET ${ITEM}`]: (request) => json(rows.itemRow(request.item, stateOf(request, request.item))),
  [`GET ${ITEM}/resource_label_events`]: (request) =>
    page(request, shown(request, request.item.labelEvents), rows.labelEventRow),
  [`GET ${ITEM}/resource_state_events`]: (request) =>
    page(request, shown(request, request.item.stateEvents), rows.stateEventRow),
  [`GET ${ITEM}/versions`]: (request) =>
    page(request, shown(request, request.item.versions).reverse(), rows.versionRow),
  [`GET ${ITEM}/approvals`]: ({ repo, item }) =>
    json({
      approvals_required: repo.approvalsRequired,
      approvals_left: Math.max(0, repo.approvalsRequired - item.approvers.size),
      approved_by: [...item.approvers].map((account) => ({ user: rows.userRow(account) })),
    }),
  [`GET ${ITEM}/notes`]: (request) =>
    page(request, ordered(request, shown(request, request.item.notes), (note) => note), rows.noteRow),
  [`POST ${ITEM}/notes`]: (request) => {
    const { world, item } = request;
    const sent = item.comment(runQuickActions(request), { by: world.agent });
    world.caused.push(sent);
    return json(rows.noteRow(sent.comment), 201);
  },
  [`POST ${ITEM}/discussions/{discussion}/notes`]: (request) => {
    const { world, item, discussion } = request;
    const replyTo = item.notes.find(({ id, replyTo }) => !replyTo && id === parseInt(discussion, 16));
    if (!replyTo) return notFound("Discussion");
    const sent = item.comment(runQuickActions(request), {
      by: world.agent,
      replyTo,
      position: replyTo.position,
    });
    world.caused.push(sent);
    return json(rows.noteRow(sent.comment), 201);
  },
  [`PUT ${ITEM}/notes/{note}`]: (request) => {
    request.world.caused.push(request.note.edit(runQuickActions(request), { by: request.world.agent }));
    return json(rows.noteRow(request.note));
  },
  ...codeRoutes({ page, shown }),
  ...awardRoutes(ITEM),
  ...awardRoutes(`${ITEM}/notes/{note}`),
};

const PATTERNS = { type: "issues|merge_requests", id: "\\d+", iid: "\\d+", note: "\\d+" };

const TABLE = Object.entries(ROUTES).map(([endpoint, handle]) => {
  const source = endpoint.replace(/\{(\w+)\}/g, (_, name) => `(?<${name}>${PATTERNS[name] ?? "[^/]+"})`);
  return { endpoint, handle, pattern: new RegExp(`^${source}$`) };
});

/** The endpoint's name, and the function that answers as of the request's `at`. */
export function route(method, path) {
  const line = `${method} ${path}`;
  const found = TABLE.find(({ pattern }) => pattern.test(line));
  if (!found) return { endpoint: line, answer: () => json({ error: "404 Not Found" }, 404) };
  const params = { ...found.pattern.exec(line).groups };
  return {
    endpoint: found.endpoint.replace("{type}", params.type),
    answer: (request) => lookUp({ ...request, ...params, id: Number(params.id) }, found.handle),
  };
}

function lookUp(request, handle) {
  const { world, project, group, iid, note } = request;
  if (group) {
    request.group = world.accountNamed(decodeURIComponent(group));
    if (request.group?.type !== "Organization") return notFound("Group");
  }
  if (project) {
    request.repo = world.findRepo(decodeURIComponent(project));
    if (!request.repo || !sees(request, request.repo)) return notFound("Project");
  }
  if (iid) {
    request.item = itemsOf(request.repo, request.type)[iid - 1];
    if (!request.item || !seesItem(request, request.item)) return notFound();
  }
  if (note) {
    request.note = request.item.notes.find(({ id }) => id === Number(note));
    if (!request.note) return notFound();
  }
  return handle(request);
}
