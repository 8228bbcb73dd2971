import { createAppAuth } from "@octokit/auth-app";
import { Ajv } from "ajv";
import { deno } from "../../../scripts/release/project.ts";
import { equal, match, ok, rejects } from "../assert.ts";
import { faults, GitHub, recordedPayloads, signed } from "./mod.ts";
import { restEndpoints } from "./router.ts";

// Outside the lock file: the package unpacks to 400 MB, and any `deno task` fetches all that is locked.
const OPENAPI = "npm:@octokit/openapi@24.0.0/generated/api.github.com.json";
const printIt = `import it from "${OPENAPI}" with { type: "json" }; console.log(JSON.stringify(it))`;
const description = JSON.parse(await deno(["eval", "--quiet", "--no-config", printIt]));

const START = Date.parse("2026-05-01T12:00:00.400Z");

function setUp(options = {}) {
  const clock = { now: START };
  const github = new GitHub({ now: () => clock.now, random: () => 0.5, ...options });
  const repo = github.createRepo("acme/widgets");
  const ask = (path, { token = github.token, method = "GET", body, headers, signal } = {}) =>
    github.fetch(new URL(path.replace(/^\//, `${github.url}/`)), {
      method,
      signal,
      body: body && JSON.stringify(body),
      headers: { "user-agent": "test", ...token && { authorization: `Bearer ${token}` }, ...headers },
    });
  return {
    clock,
    github,
    repo,
    base: `/repositories/${repo.id}`,
    ask,
    get: async (path, options?) => await (await ask(path, options)).json(),
    status: async (path, options?) => (await ask(path, options)).status,
    graphql: async (query) =>
      await (await ask(github.graphqlUrl, { method: "POST", body: { query } })).json(),
  };
}

async function jwtFor({ id, privateKey }) {
  return (await createAppAuth({ appId: id, privateKey })({ type: "app" })).token;
}

/** Rewrites OpenAPI's `nullable`, which ajv takes only beside a `type`, as JSON Schema. */
function jsonSchema(node) {
  if (Array.isArray(node)) return node.map(jsonSchema);
  if (typeof node !== "object" || node === null) return node;
  const { nullable, discriminator: _, ...rest } = node;
  const schema = Object.fromEntries(Object.entries(rest).map(([key, value]) => [key, jsonSchema(value)]));
  return nullable === true ? { anyOf: [{ type: "null" }, schema] } : schema;
}

function openApiValidator() {
  const ajv = new Ajv({ strict: false, validateFormats: false, validateSchema: false, inlineRefs: false });
  const schemas = jsonSchema(description.components.schemas);
  // The description asks for an account that is a user and an enterprise at once.
  schemas.installation.properties.account = { $ref: "#/components/schemas/simple-user" };
  ajv.addSchema({ components: { schemas } }, "api");
  const shape = (path) => path.replace("/repos/{repo}", "/repos/{}/{}").replace(/\{\w+\}/g, "{}");
  const paths = new Map(Object.entries(description.paths).map(([path, item]) => [shape(path), item]));
  return (endpoint, status, text, refusal?) => {
    const [method, path] = endpoint.split(" ");
    let response = paths.get(shape(path))[method.toLowerCase()].responses[status];
    ok((refusal ? status === refusal : status < 300) && response, `${endpoint} answered ${status}: ${text}`);
    if (response.$ref) response = description.components.responses[response.$ref.split("/").pop()];
    if (!response.content) return equal(text, "");
    const schema = JSON.stringify(jsonSchema(response.content["application/json"].schema));
    const validate = ajv.compile(JSON.parse(schema.replaceAll('"#/', '"api#/')));
    ok(text !== "[]", `${endpoint} has no rows to check`);
    ok(validate(JSON.parse(text)), `${endpoint}: ${ajv.errorsText(validate.errors)}`);
  };
}

async function registerApp(github, manifest) {
  const body = new URLSearchParams({ manifest: JSON.stringify(manifest) });
  const url = `${github.webUrl}/organizations/acme/settings/apps/new?state=s`;
  return await github.fetch(url, { method: "POST", body });
}

Deno.test("every REST endpoint answers as GitHub's OpenAPI description says", async () => {
  const { github, repo, base, ask } = setUp({ app: true, send: () => new Response() });
  const validate = openApiValidator();
  const unchecked = new Set(restEndpoints);
  async function check(path, options?, refusal?) {
    const response = await ask(path, options);
    const text = await response.text();
    const { endpoint } = github.traffic.log.at(-1);
    validate(endpoint, response.status, text, refusal);
    unchecked.delete(endpoint);
    return text && JSON.parse(text);
  }

  const { item: issue } = repo.openIssue({ by: github.stranger, labels: ["bug"] });
  issue.retitle("New title");
  issue.unlabel("bug");
  const { commentId } = issue.comment("Hello");
  const { item: pull } = repo.openPull({ fork: true, labels: ["bug"] });
  pull.push({ force: true });
  pull.draftReview();
  pull.review({ state: "approved" }).review.dismiss();
  const [{ commentId: lineId }] = pull.commentOnLine("Why?").lineComments;
  issue.assign(github.writer, { by: github.stranger });
  pull.requestReview(github.writer);
  pull.requestReview(github.createTeam("core", { members: [github.writer] }));
  pull.merge();
  for (const path of ["/orgs/acme", "/users/acme", "/user"]) await check(`${path}/repos`);
  for (const path of ["", "/memberships/wendy"]) await check(`/orgs/acme/teams/core${path}`);
  for (const path of ["issues/1", `issues/comments/${commentId}`, `pulls/comments/${lineId}`]) {
    const { id } = await check(`${base}/${path}/reactions`, { method: "POST", body: { content: "eyes" } });
    await check(`${base}/${path}/reactions`);
    await check(`${base}/${path}/reactions/${id}`, { method: "DELETE" });
  }
  const { item: reviewed } = repo.openPull();
  const [{ commentId: askedId }] = reviewed.commentOnLine("And this?").lineComments;
  const replies = `${base}/pulls/${reviewed.number}/comments/${askedId}/replies`;
  await check(replies, { method: "POST", body: { body: "Queued" } });
  await check(`${base}/pulls`, { method: "POST", body: { title: "Fix", head: "fix", base: "main" } });
  await check(`${base}/git/refs`, { method: "POST", body: {} }, 422);
  const posted = await check(`${base}/issues/1/comments`, { method: "POST", body: { body: "Queued" } });
  await check(`${base}/issues/comments/${posted.id}`, { method: "PATCH", body: { body: "Done" } });
  for (
    const path of [
      "issues",
      "issues/1/comments",
      "pulls/comments",
      `pulls/comments/${lineId}`,
      "pulls/2/comments",
    ]
  ) {
    await check(`${base}/${path}`);
  }
  for (const path of ["", "/labels", "/activity", "/collaborators/wendy/permission"]) {
    await check(base + path);
  }
  for (const path of ["events", "comments", `comments/${commentId}`, "1", "2", "1/events"]) {
    await check(`${base}/issues/${path}`);
  }
  for (const path of ["?state=all", "/2", "/2/reviews", `/2/reviews/${pull.reviews[1].id}`]) {
    await check(`/repos/acme/widgets/pulls${path}`);
  }
  for (const path of ["/user", `/user/${github.bot.id}`, "/users/postern%5Bbot%5D", "/rate_limit"]) {
    await check(path);
  }

  const config = { url: "https://hooks.example/in", secret: "s" };
  async function checkHook(path, token, hook) {
    await check(`${path}/config`, { token, method: "PATCH", body: config });
    await check(`${path}/config`, { token });
    await github.deliver(issue.comment("Again"));
    await check(`${path}/deliveries`, { token });
    await check(`${path}/deliveries/${hook.attempts[0].id}/attempts`, { token, method: "POST" });
  }
  for (const [path, owner] of [[`${base}/hooks`, repo], ["/orgs/acme/hooks", github.org]]) {
    const token = github.tokenFor(github.admin);
    const { id } = await check(path, { token, method: "POST", body: { name: "web", config } });
    await check(`${path}/${id}`, { token, method: "PATCH", body: { events: ["*"] } });
    await checkHook(`${path}/${id}`, token, owner.hooks[0]);
    await check(path, { token });
    await check(`${path}/${id}`, { token });
    await check(`${path}/${id}`, { token, method: "DELETE" });
  }

  const jwt = await jwtFor(github.app);
  const installation = `/app/installations/${github.app.installation.id}`;
  for (const path of ["/app", "/app/installations", installation, `${base}/installation`]) {
    await check(path, { token: jwt });
  }
  await checkHook("/app/hook", jwt, github.app.hook);
  const { token } = await check(`${installation}/access_tokens`, { token: jwt, method: "POST" });
  await check("/installation/repositories", { token });
  await check("/installation/token", { token, method: "DELETE" });
  const { code } = await (await registerApp(github, { url: "https://app.example" })).json();
  await check(`/app-manifests/${code}/conversions`, { token: null, method: "POST" });

  equal([...unchecked], []);
});

Deno.test("a 304 is free, and lasts until the answer or the token changes", async () => {
  const { github, repo, base, ask, status } = setUp();
  const { item } = repo.openIssue({ labels: ["bug"] });
  const path = `${base}/issues/events`;
  const etagged = async () => ({ headers: { "if-none-match": (await ask(path)).headers.get("etag") } });

  const first = await etagged();
  repo.openPull();
  equal(await status(path, first), 304);
  equal(github.traffic.charged.core, 1);
  equal(await status(path, { ...first, token: github.tokenFor(github.agent) }), 200);
  item.edit("The event embeds the current issue");
  equal(await status(path, first), 200);
  const second = await etagged();
  github.writer.rename("gwen");
  equal(await status(path, second), 200);
});

Deno.test("rows shift between pages", async () => {
  const { github, repo, ask, get } = setUp();
  const ids = ["a", "b", "c"].map((name) => repo.openIssue().item.label(name).eventId);
  github.betweenPages = () => repo.items[0].label("d");
  const first = await ask("/repos/acme/widgets/issues/events?per_page=2");
  const next = first.headers.get("link").match(/<([^>]+)>; rel="next"/)[1];
  match(next, /\/repositories\/\d+\/issues\/events\?per_page=2&page=2$/);
  equal((await first.json()).map(({ id }) => id), [ids[2], ids[1]]);
  equal((await get(next)).map(({ id }) => id), [ids[1], ids[0]]);
});

Deno.test("comments are filtered by update time, inclusively", async () => {
  const { github, repo, base, get } = setUp();
  const { item } = github.ago(9000, () => repo.openIssue());
  const { comment } = github.ago(8000, () => item.comment("old"));
  github.ago(7000, () => item.comment("too old"));
  github.ago(1000, () => item.comment("recent"));
  item.comment("gone").comment.delete();
  comment.edit("edited");
  const bodies = async (query) => (await get(`${base}/issues/comments?${query}`)).map(({ body }) => body);
  equal(await bodies("since=2026-05-01T11:59:59Z"), ["edited", "recent"]);
  equal(await bodies("sort=updated&direction=desc"), ["edited", "recent", "too old"]);
});

Deno.test("a lagging answer shows the world as it was", async () => {
  const { github, repo, clock, base, get, status } = setUp({ lag: () => 3000 });
  const { item, sha } = repo.openPull({ title: "Before" });
  equal(await status(`${base}/pulls/1`), 404);
  clock.now += 3000;
  item.retitle("After");
  item.push();
  repo.grant(github.writer, "read");
  const [pull] = await get(`${base}/pulls`);
  equal([pull.title, pull.head.sha], ["Before", sha]);
  equal((await get(`${base}/collaborators/wendy/permission`)).permission, "write");
  clock.now += 3000;
  equal((await get(`${base}/pulls`))[0].title, "After");
});

Deno.test("a late event appears behind a newer one", async () => {
  const { github, repo, clock, base, get } = setUp();
  const { item } = repo.openIssue();
  const late = github.late(5000, () => item.label("a"));
  const prompt = item.label("b");
  const ids = async () => (await get(`${base}/issues/events`)).map(({ id }) => id);
  equal(await ids(), [prompt.eventId]);
  clock.now += 5000;
  equal(await ids(), [prompt.eventId, late.eventId]);
});

Deno.test("quirks hold updated_at still and stamp the close event late", async () => {
  const quirks = { labelsKeepUpdatedAt: true, pushesKeepUpdatedAt: true, reviewsKeepUpdatedAt: true };
  const { repo, clock, base, get } = setUp({ quirks: { ...quirks, lateCloseEvent: true } });
  const { item } = repo.openPull();
  clock.now += 10_000;
  item.label("a");
  item.push();
  item.review();
  equal((await get(`${base}/pulls/1`)).updated_at, "2026-05-01T12:00:00Z");
  item.close();
  const [closed] = await get(`${base}/issues/events`);
  equal([closed.issue.closed_at, closed.created_at], ["2026-05-01T12:00:09Z", "2026-05-01T12:00:10Z"]);
});

Deno.test("the hourly quota runs out and comes back, apart from GraphQL's", async () => {
  const { github, clock, ask, status, graphql } = setUp({ limits: { core: 1, graphql: 1 } });
  equal(await status("/user"), 200);
  const { status: refused, headers } = await ask("/user");
  equal([refused, headers.get("x-ratelimit-remaining")], [403, "0"]);
  equal(await graphql("{ viewer { login } }"), { data: { viewer: { login: "agent" } } });
  equal((await graphql("{ viewer { login } }")).errors[0].type, "RATE_LIMITED");
  clock.now = Number(headers.get("x-ratelimit-reset")) * 1000;
  equal(await status("/user"), 200);
  equal(github.traffic.limited, { primary: 2, secondary: 0 });
});

Deno.test("secondary limits count concurrent requests and points per endpoint", async () => {
  const { github, clock, base, ask, status } = setUp();
  await Promise.all(Array.from({ length: 101 }, () => ask("/user")));
  equal(github.traffic.limited.secondary, 1);
  for (let i = 0; i < 800; i++) equal(await status("/user"), 200);
  equal((await ask("/user")).headers.get("retry-after"), "60");
  equal(await status(base), 200);
  clock.now += 60_000;
  equal(await status("/user"), 200);
});

Deno.test("a repository that moved, lost a feature or went away says so", async () => {
  const { github, repo, base, ask, status } = setUp();
  repo.rename("gadgets");
  const moved = await ask("/repos/acme/widgets/pulls?state=all");
  equal([moved.status, moved.headers.get("location")], [301, `${github.url}${base}/pulls?state=all`]);
  repo.set({ hasIssues: false, hasPulls: false });
  equal([await status(`${base}/issues/events`), await status(`${base}/pulls`)], [410, 404]);
  repo.set({ blocked: true });
  equal(await status(base), 451);
  repo.delete();
  equal(await status(base), 404);
  equal(await status("/user", { token: "wrong" }), 401);
  equal(await status("/user", { headers: { "user-agent": "" } }), 403);
});

Deno.test("permissions are reported as GitHub reports them", async () => {
  const { github, base, get } = setUp();
  github.otherWriter.delete();
  const expected = {
    ada: "admin",
    wendy: "write",
    trish: "read",
    stan: "read",
    "dependabot[bot]": "none",
    Copilot: "Copilot is not a user",
    walter: "walter is not a user",
  };
  for (const [login, answer] of Object.entries(expected)) {
    const { permission, message } = await get(`${base}/collaborators/${login}/permission`);
    equal(permission ?? message, answer);
  }
});

Deno.test("GraphQL shows edits, the timeline and what is missing", async () => {
  const { github, repo, graphql } = setUp();
  const { item, sha } = repo.openPull({ by: github.bot, fork: true });
  const { nodeId } = item.label("go");
  item.edit("Changed", { by: github.stranger });
  const { comment } = item.comment("Hello");
  repo.rename("gadgets");
  const { data, errors } = await graphql(`{
    repository(owner: "acme", name: "widgets") {
      nameWithOwner
      pullRequests(first: 1, orderBy: { field: UPDATED_AT, direction: DESC }) { nodes { headRefOid } }
      issueOrPullRequest(number: 1) { ... on PullRequest {
        userContentEdits(first: 9) { nodes { editor { __typename login } } }
        timelineItems(last: 9, itemTypes: [LABELED_EVENT]) { nodes { ... on LabeledEvent { id } } }
      } }
    }
    nodes(ids: ["${comment.nodeId}", "nothing"]) { ... on IssueComment { body lastEditedAt } }
  }`);
  const editors = [{ __typename: "User", login: "stan" }, { __typename: "Bot", login: "dependabot" }];
  equal(data.repository, {
    nameWithOwner: "acme/gadgets",
    pullRequests: { nodes: [{ headRefOid: sha }] },
    issueOrPullRequest: {
      userContentEdits: { nodes: editors.map((editor) => ({ editor })) },
      timelineItems: { nodes: [{ id: nodeId }] },
    },
  });
  equal(data.nodes, [{ body: "Hello", lastEditedAt: null }, null]);
  equal(errors.map(({ type, path }) => [type, path]), [["NOT_FOUND", ["nodes", 1]]]);
  match((await graphql("{ viewer { nonsense } }")).errors[0].message, /nonsense/);
});

Deno.test("a manifest makes an App whose installation tokens last an hour", async () => {
  const { github, clock, base, get, status } = setUp();
  const manifest = { name: "My Gate", url: "https://app.example", redirect_url: "https://app.example/back" };
  equal((await registerApp(github, { ...manifest, hook_attributes: { active: false } })).status, 422);
  const { searchParams } = new URL((await registerApp(github, manifest)).headers.get("location"));
  equal(searchParams.get("state"), "s");
  const app = await get(`/app-manifests/${searchParams.get("code")}/conversions`, {
    token: null,
    method: "POST",
  });
  match(app.pem, /BEGIN RSA PRIVATE KEY/);
  await github.fetch(`${app.html_url}/installations/new`);

  const jwt = await jwtFor({ id: app.id, privateKey: app.pem });
  const [{ access_tokens_url }] = await get("/app/installations", { token: jwt });
  equal(await status("/app", { token: `${jwt.slice(0, -8)}AAAAAAAA` }), 401);
  const { token } = await get(access_tokens_url, { token: jwt, method: "POST" });
  equal([await status("/users/my-gate[bot]", { token }), await status("/user", { token })], [200, 403]);
  clock.now += 3600_000;
  equal(await status(base, { token }), 401);
});

Deno.test("a lost delivery is listed under an id above 2^53, and can be sent again", async () => {
  const received = [];
  const { github, repo, base, ask, status } = setUp({
    send: (request) => new Response(received.push(request)),
  });
  repo.grant(github.agent, "admin");
  const url = "https://hooks.example/in";
  const hook = github.addHook(repo, { url, secret: "s" });
  equal(await status(`${base}/hooks`, { method: "POST", body: { config: { url } } }), 422);
  const opened = repo.openIssue();
  await github.deliver(opened, { lost: true });
  const path = `${base}/hooks/${hook.id}/deliveries`;
  const [, id] = (await (await ask(path)).text()).match(/"id":(\d+)/);
  ok(BigInt(id) > 2n ** 53n);
  equal(await status(`${path}/${id}/attempts`, { method: "POST" }), 202);
  equal(received.map(({ headers }) => headers.get("x-github-delivery")), [opened.guid]);
});

Deno.test("a payload is a snapshot, and the same on every run", () => {
  const [first, second] = [setUp({ app: true }), setUp({ app: true })].map(({ github, repo }) => {
    const labeled = repo.openPull({ title: "Before" }).item.label("go");
    labeled.item.retitle("After");
    github.writer.delete();
    return labeled;
  });
  const { pull_request, sender, installation } = first.payload;
  equal([pull_request.title, sender.login, installation.id], ["Before", "wendy", 7001]);
  equal(signed(first, { secret: "s" }), signed(second, { secret: "s" }));
});

Deno.test("recorded payloads add bulk and change no fact", async () => {
  const recorded = await recordedPayloads();
  const [small, full] = [setUp(), setUp({ recorded })].map(({ repo }) =>
    repo.openIssue().item.comment("Hello")
  );
  ok(signed(full).body.length > 1.5 * signed(small).body.length);
  const { comment, issue, installation } = JSON.parse(signed(full).body);
  equal([comment.id, issue.pull_request, installation], [small.commentId, undefined, undefined]);
});

Deno.test("intercept() fails or hangs requests", async () => {
  const { github, ask, status } = setUp({ intercept: faults.times(1, faults.serverError, "/user") });
  equal([await status("/user"), await status("/user")], [502, 200]);
  github.intercept = faults.hang;
  await rejects(ask("/user", { signal: AbortSignal.timeout(1) }), { name: "TimeoutError" });
});

Deno.test("listen() serves as an Enterprise Server, and close() ends hanging requests", async () => {
  await using github = setUp().github.listen({ ghes: true });
  const headers = { authorization: `token ${github.token}` };
  match(github.url, /^http:\/\/127\.0\.0\.1:\d+\/api\/v3$/);
  const user = await fetch(`${github.url}/user`, { headers });
  equal([(await user.json()).login, user.headers.get("date")], ["agent", "Fri, 01 May 2026 12:00:00 GMT"]);
  const body = JSON.stringify({ query: "{ viewer { login } }" });
  const viewer = await fetch(github.graphqlUrl, { method: "POST", headers, body });
  equal((await viewer.json()).data.viewer.login, "agent");

  github.intercept = () => {
    queueMicrotask(() => github.close());
    return faults.hang();
  };
  const hung = await fetch(`${github.url}/user`, { headers });
  await hung.body.cancel();
  equal(hung.status, 502);
});
