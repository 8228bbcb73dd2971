import { equal, match, ok, rejects } from "../support/assert.ts";
import { rule, test, testEachStore } from "../support/site.ts";
import { Stage } from "../support/stage.ts";
import { Desk, problems } from "./desk.ts";

const URL = "https://127.0.0.1:1";
const HOOK_URL = `${URL}/api/webhook/github`;
const WITH_PHRASE = [
  "issue_comment",
  "issues",
  "pull_request",
  "pull_request_review",
  "pull_request_review_comment",
];
const WEB = { repos: ["acme/web"], self: "none", reviews: false };

const onReview = (state, more) =>
  rule({
    type: "pull_request",
    action: ["review_submitted"],
    reviewState: [state],
    head: ["agent/*", "agent-*"],
    ...more,
    maxPerDay: 25,
  }, "fix");

test("init asks, and asks again after a wrong answer", async () => {
  using desk = new Desk();
  const token = desk.github.tokenFor(desk.github.writer);
  const answers = [
    "wrong",
    token,
    "acme/wbe",
    "acme/web",
    "4",
    "2",
    "nobody",
    "@agent",
    "",
    "-",
    "nonsense",
    "",
  ];
  const { results, questions } = await desk.init({}, {}, answers);

  const { GITHUB_PAT, GITHUB_API_URL, POLL_REPOS, POSTERN_SELF, WEBHOOK_SECRET } = desk.saved;
  equal([GITHUB_PAT, GITHUB_API_URL, POLL_REPOS, POSTERN_SELF, WEBHOOK_SECRET], [
    token,
    desk.github.url,
    "acme/web",
    "agent",
    undefined,
  ]);
  equal(desk.triggers, [
    rule({ type: "label", any: ["agent"], maxPerDay: 25 }, "fix"),
    onReview("changes_requested"),
    onReview("commented", { actors: ["wendy"] }),
  ]);
  equal(questions.map(({ secret }) => !!secret), answers.map((_, i) => i < 2));
  equal(problems(results), []);
  ok(!JSON.stringify([results, questions]).includes(token));

  const before = [desk.read(".env"), desk.read("triggers.json")];
  await desk.init({}, {}, []);
  equal([desk.read(".env"), desk.read("triggers.json")], before);
});

for (const [answer, self] of [["", "none"], ["3", undefined]]) {
  test(`init turns the answer "${answer}" about a person's token into POSTERN_SELF=${self}`, async () => {
    using desk = new Desk();
    await desk.init({ repos: ["acme/web"], labels: ["agent"] }, { GH_TOKEN: desk.github.token }, [
      answer,
      "",
    ]);
    equal(desk.saved.POSTERN_SELF, self);
  });
}

testEachStore("after init --yes, the token's own labels start jobs, as under --label", async (store) => {
  await using stage = await Stage.start({ store, env: { GITHUB_PAT: undefined, POLL_REPOS: undefined } });
  const { github, repo } = stage;
  Deno.removeSync(`${stage.dir}/triggers.json`);
  const init = await stage.run(["init", "--repo", "acme/web", "--yes"], {
    env: { GH_TOKEN: github.tokenFor(github.admin) },
  });
  match(init.stdout, /ada can start jobs too/);
  await stage.serve();
  await stage.deliver(repo.openIssue().item.label("agent", { by: github.admin }));
  await stage.awaitJobs(1);
});

test("after init --yes, a review of the agent's pull request needs no phrase", async () => {
  await using stage = await Stage.start({ env: { GITHUB_PAT: undefined, POLL_REPOS: undefined } });
  const { github, github: { admin, writer }, repo } = stage;
  Deno.removeSync(`${stage.dir}/triggers.json`);
  const init = await stage.run(["init", "--repo", "acme/web", "--yes"], {
    env: { GH_TOKEN: github.tokenFor(admin) },
  });
  match(init.stdout.replace(/\s+/g, " "), /ada cannot request changes .* "Comment" review/);
  await stage.serve();
  const review = async (branch, by, state) => {
    const { item } = repo.openPull({ by: admin, branch });
    await stage.deliver(item.review({ by, state, body: "Rename this." }));
    return item.number;
  };
  await review("feature", writer, "changes_requested");
  await review("agent/issue-1", writer, "commented");
  const asking = [
    await review("agent/issue-2", writer, "changes_requested"),
    await review("agent-issue-3", admin, "commented"),
  ];
  equal((await stage.awaitJobs(2)).map(({ target }) => target.number).sort(), asking);
});

test("init --reviews adds that rule to older ones, once", async () => {
  using desk = new Desk();
  await desk.init({ ...WEB, self: "agent", labels: ["agent"] }, { GITHUB_PAT: desk.github.token });
  await desk.init({});
  equal(desk.triggers.length, 1);
  for (const _ of [1, 2]) await desk.init({ reviews: true });
  equal(desk.triggers.slice(1), [onReview("changes_requested")]);
});

test("init --yes leaves the guard on for another forge's agent", async () => {
  using desk = new Desk();
  const theirs = rule({ type: "label", any: ["agent"] }, "fix", { kind: "gitlab" });
  desk.write("triggers.json", JSON.stringify({ triggers: [theirs] }));
  const { results } = await desk.init({ repos: ["acme/web"] }, { GH_TOKEN: desk.adminToken });
  match(problems(results).join(), /ada's own labels and comments start nothing/);
  equal([desk.saved.GITHUB_PAT, desk.saved.POSTERN_SELF], [desk.adminToken, undefined]);
});

test("Enter at a prompt that needs an answer asks again", async () => {
  using desk = new Desk();
  const [token, repos, login, rules, url] = [
    ["", desk.adminToken],
    ["", "acme/web"],
    ["2", "", "agent"],
    ["-", "-", "", ""],
    ["", "postern.example", URL],
  ];
  const { questions } = await desk.init({ webhook: true }, {}, [token, repos, login, rules, url].flat());
  equal([desk.repo.hooks[0].config.url, desk.triggers.length], [HOOK_URL, 4]);
  match(questions.at(-2).help[0], /type an address/);
});

test("init adds a second phrase, and the limit that it is given", async () => {
  using desk = new Desk();
  await desk.init({ ...WEB, phrase: "/fix" });
  await desk.init({ phrase: "/review", flow: "review", maxPerDay: 3 });
  await desk.init({ phrase: "/Review" });
  equal(desk.triggers, [
    rule({ type: "comment", phrase: "/fix", maxPerDay: 25 }, "fix"),
    rule({ type: "comment", phrase: "/review", maxPerDay: 3 }, "review"),
  ]);
  await rejects(desk.init({ phrase: "/fix", maxPerDay: 9 }), /has a rule for that already/);
});

test("init watches all of an owner's repositories, under one hook", async () => {
  using desk = new Desk();
  desk.github.createRepo("api", { labels: ["agent"] });
  const { results } = await desk.init({ ...WEB, repos: ["acme/*"], url: URL }, {
    GITHUB_PAT: desk.adminToken,
  });
  equal([desk.saved.POLL_REPOS, desk.github.org.hooks.length, desk.repo.hooks], ["acme/*", 1, []]);
  ok(["acme/web", "acme/api"].every((name) => results.some(({ subject }) => subject === name)));
});

test("init says what an organisation's hooks take, and what an OAuth token cannot see of them", async () => {
  using desk = new Desk();
  const denied = await desk.init({ ...WEB, url: URL, org: "acme" }, { GITHUB_PAT: desk.github.token });
  match(denied.results.at(-1).fix, /admin:org_hook/);

  const GITHUB_ADMIN_TOKEN = desk.github.credentials.forUser(desk.github.admin, "gho_theirs");
  const { results } = await desk.init({ org: "acme" }, { GITHUB_ADMIN_TOKEN });
  match(problems(results).join(), /^warn webhook: acme may have another hook .* OAuth token/);
});

test("init keeps the user's own value, and says what it leaves out", async () => {
  using desk = new Desk();
  desk.write(".env", "POLL_REPOS=acme/api\n");
  const { results } = await desk.init(WEB, { GITHUB_PAT: desk.github.token });
  equal(desk.saved.POLL_REPOS, "acme/api");
  match(problems(results).join(), /POLL_REPOS stays as you set it, without acme\/web/);
});

test("init does not pass over a flow that it cannot apply", async () => {
  using desk = new Desk();
  await desk.init({ ...WEB, labels: ["agent"] });
  await desk.init({ labels: ["agent"], flow: "fix" });
  await rejects(desk.init({ labels: ["Agent"], flow: "review" }), /has a rule for that already/);
});

test("init warns when the environment overrides the file", async () => {
  using desk = new Desk();
  desk.write(".env", "GITHUB_API_URL=http://127.0.0.1:1\n");
  const { results } = await desk.init(WEB, { GITHUB_PAT: "", GH_TOKEN: desk.github.token });
  equal(problems(results).map((text) => /another (\w+)/.exec(text)[1]), ["GITHUB_PAT", "GITHUB_API_URL"]);
});

const REFUSED = {
  "no repository": [{}, /--repo OWNER\/NAME/],
  "an unknown repository": [{ repos: ["acme/wbe"] }, /acme\/wbe cannot be read/],
  "a path for a repository": [{ repos: ["../user"] }, /owner\/name/],
  "an owner that has nothing": [{ repos: ["stan/*"] }, /no repository that is stan\/\*/],
  "an unknown forge": [{ ...WEB, forge: "azure" }, /--forge: expected one of github, gitlab, forgejo/],
  "an unknown login": [{ ...WEB, self: "nobody" }, /no account/],
  "a webhook without an address": [{ ...WEB, webhook: true }, /needs --url/],
  "a password in the address": [{ ...WEB, url: "https://a:b@127.0.0.1" }, /without a password/],
  "an address that is not for webhooks": [{ ...WEB, url: `${URL}/healthz` }, /not for GitHub/],
};

for (const [name, [choices, message]] of Object.entries(REFUSED)) {
  test(`init writes nothing, given ${name}`, async () => {
    using desk = new Desk();
    await rejects(desk.init(choices, { GITHUB_PAT: desk.github.token }), message);
    equal(desk.files, []);
  });
}

test("init --webhook makes one hook, with just the events needed, and keeps it in step", async () => {
  using desk = new Desk();
  const other = desk.github.addHook(desk.repo, { url: `${URL}/ci`, secret: "theirs" });
  const { results } = await desk.init({ ...WEB, labels: ["agent"], webhook: true, url: URL }, {
    GITHUB_PAT: desk.adminToken,
  });
  const secret = desk.saved.WEBHOOK_SECRET;
  const hooks = () =>
    desk.repo.hooks.slice(1).map(({ active, events, config }) => ({ active, events, ...config }));
  const made = {
    active: true,
    events: ["issues"],
    url: HOOK_URL,
    secret,
    content_type: "json",
    insecure_ssl: "0",
  };
  match(secret, /^[\da-f]{64}$/);
  equal(hooks(), [made]);
  ok(!JSON.stringify(results).includes(secret));

  desk.repo.hooks[1].active = false;
  await desk.init({ phrase: "/go", webhook: true });
  equal(hooks(), [{ ...made, events: WITH_PHRASE }]);

  await desk.init({ url: `${URL}/moved/` });
  equal([...hooks().map(({ url }) => url), desk.saved.POSTERN_WEBHOOK_URL], [`${URL}/moved`, `${URL}/moved`]);
  equal([other.config.secret, desk.saved.WEBHOOK_SECRET], ["theirs", secret]);
});

test("init --org makes one hook for the organisation, and finds it again", async () => {
  using desk = new Desk();
  await desk.init({ ...WEB, labels: ["agent"], url: URL, org: "acme" }, { GITHUB_PAT: desk.adminToken });
  await desk.init({ phrase: "/go", webhook: true });
  equal([desk.github.org.hooks.map(({ events }) => events), desk.repo.hooks], [
    [WITH_PHRASE],
    [],
  ]);
});

test("init --webhook borrows an administrator's token, and does not save it", async () => {
  using desk = new Desk();
  const { results } = await desk.init({ ...WEB, url: URL }, { GITHUB_PAT: desk.github.token });
  equal(problems(results), ["fail webhook: the token may not manage acme/web's hooks"]);

  await desk.init({ webhook: true }, {}, [desk.adminToken]);
  await desk.init({ url: `${URL}/new` }, { GITHUB_ADMIN_TOKEN: desk.adminToken });
  equal(desk.repo.hooks.map(({ config }) => [config.url, config.secret]), [[
    `${URL}/new`,
    desk.saved.WEBHOOK_SECRET,
  ]]);
  ok(!desk.read(".env").includes(desk.adminToken));
});

test("init --webhook passes on why GitHub refuses an address", async () => {
  using desk = new Desk();
  const refusal = { message: "Validation Failed", errors: [{ message: "url is not reachable" }] };
  desk.github.intercept = ({ method }) =>
    method === "POST" ? Response.json(refusal, { status: 422 }) : undefined;
  const { results } = await desk.init({ ...WEB, url: URL }, { GITHUB_PAT: desk.adminToken });
  match(problems(results).join(), /^fail webhook: .*url is not reachable$/);
});

test("init --webhook points an App's own hook", async () => {
  using desk = new Desk({ app: true });
  const { app } = desk.github;
  desk.write("key.pem", app.privateKey);
  await desk.init({ url: URL }, {
    GITHUB_APP_ID: String(app.id),
    GITHUB_APP_INSTALLATION_ID: String(app.installation.id),
    GITHUB_APP_PRIVATE_KEY_PATH: `${desk.dir}/key.pem`,
  });
  equal([app.hook.config.url, app.hook.config.secret], [HOOK_URL, desk.saved.WEBHOOK_SECRET]);
  equal([desk.saved.GITHUB_APP_ID, desk.saved.POLL_REPOS], [String(app.id), undefined]);
});

testEachStore("an empty folder gets to its first job with init and run", async (store) => {
  await using stage = await Stage.start({
    store,
    env: { GITHUB_PAT: undefined, POLL_REPOS: undefined, WEBHOOK_SECRET: undefined },
  });
  const { github, repo } = stage;
  Deno.removeSync(`${stage.dir}/triggers.json`);
  const token = github.tokenFor(github.admin);
  const flags = [
    "--repo",
    "acme/web",
    "--self",
    "none",
    "--webhook",
    "--url",
    `http://127.0.0.1:${stage.port}`,
  ];
  const init = await stage.run(["init", ...flags], { env: { GH_TOKEN: token } });
  equal(init.code, 0, init.output);
  for (const secret of [token, repo.hooks[0].config.secret]) ok(!init.output.includes(secret));

  await stage.serve(["run"], { env: { VALKEY_URL: undefined } });
  const [attempt] = await github.deliver(repo.openIssue().item.label("agent", { by: github.admin }));
  equal([attempt.status, (await stage.awaitJobs(1))[0].flow], [202, "fix"]);
});

test("init --yes takes a token that is still to come for one's own too", async () => {
  using desk = new Desk();
  await desk.init({ repos: ["acme/web"] });
  equal(desk.saved.POSTERN_SELF, "none");
});
