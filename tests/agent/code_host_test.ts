// Each forge's code host, against its simulator with real git behind it.
import { Rulebook } from "../../src/config/rulebook.ts";
import { Settings } from "../../src/config/settings.ts";
import { forgejo } from "../../src/forges/forgejo/mod.ts";
import { github } from "../../src/forges/github/mod.ts";
import { gitlab } from "../../src/forges/gitlab/mod.ts";
import { readTask, writePrompt } from "../../src/agent/prompt/mod.ts";
import { systemClock } from "../../src/system/clock.ts";
import { silentLog } from "../../src/system/log.ts";
import { FORGE_NAMES } from "../contract/forges.ts";
import { doesNotMatch, equal, match, ok, rejects } from "../support/assert.ts";
import { test } from "../support/site.ts";
import { AGENT_PERMISSIONS, Forge } from "./forge.ts";
import { GIT_ENV } from "./git-server.ts";

const KINDS = { github, gitlab, forgejo };
const MINUTE = 60_000;

/** `rewrite` may change each of the API's answers. */
function hostOf(forge, { repo = { name: "acme/web", id: String(forge.repo.id) }, rewrite } = {}) {
  const kind = KINDS[forge.name];
  const settings = new Settings(forge.stage.env);
  const rulebook = new Rulebook(settings, [kind.dialect], { labels: ["any"] }, forge.name);
  async function rewriting(url, init) {
    const response = await fetch(url, init);
    return Response.json(rewrite(await response.json(), url), response);
  }
  const system = { clock: systemClock, log: silentLog, fetch: rewrite ? rewriting : fetch };
  return kind.configure({ settings, rulebook, system, doors: {} }).connections[0].codeHost(repo);
}

/** Runs a script in a new clone. It must not block, as this process is also the server. */
async function inClone(forge, url, { username, password }, script) {
  const remote = Object.assign(new URL(url), { username, password }).href;
  const args = [
    "-ec",
    `git clone -q "$0" .; git config user.name A; git config user.email a@b.c; ${script}`,
    remote,
  ];
  const cwd = Deno.makeTempDirSync({ dir: forge.stage.dir });
  const done = await new Deno.Command("sh", { args, cwd, env: { ...GIT_ENV, GIT_TERMINAL_PROMPT: "0" } })
    .output();
  return done.success;
}

const pushTo = (branch) =>
  `git checkout -q ${branch} || git checkout -qb ${branch}; echo x >> a; git add a; git commit -qm A; git push -q origin HEAD`;
const testEach = (title, run) => FORGE_NAMES.forEach((name) => test(`${title} (${name})`, () => run(name)));
const bodies = (remarks) => remarks.map(({ body }) => body);

testEach("a branch is pushed and becomes one pull request, which follows later pushes", async (name) => {
  const rules = [[{ type: "pull_request", action: ["opened", "synchronize"] }, "review"]];
  await using forge = await Forge.start(name, { rules });
  await forge.serve();
  await using host = await hostOf(forge);
  const repository = await host.repository();
  equal(repository, { name: "acme/web", cloneUrl: `${forge.url}/acme/web.git`, defaultBranch: "main" });
  const credential = await host.gitCredential("write");
  ok(host.secrets().includes(credential.password));
  match((await host.committer()).email, /agent@(users\.)?noreply\.127\.0\.0\.1$/);

  const wanted = { head: "fix/a+b", base: "main", title: "Fix", body: "Done\r\n/merge\n\r/close\n// code" };
  await rejects(() => host.openPullRequest(wanted), /answered (400|404|422)/);
  ok(await inClone(forge, repository.cloneUrl, credential, pushTo("fix/a+b")));
  const opened = await host.openPullRequest(wanted);
  equal(await host.openPullRequest(wanted), opened);
  equal([forge.pulls.length, forge.server.quickActions ?? []], [1, []]);
  match(forge.pulls[0].state.body, /\n\/\/ code$/);

  ok(await inClone(forge, repository.cloneUrl, credential, pushTo("fix/a+b")));
  const sha = forge.repo.git.tip("fix/a+b");
  const fetchRef = forge.refOf(forge.pulls[0]);
  const head = { ref: "fix/a+b", sha, isFork: false };
  equal(await host.pullRequest(opened.number), {
    ...opened,
    state: "open",
    head,
    base: { ref: "main" },
    fetchRef,
  });
  equal(forge.git.git("acme/web", "rev-parse", fetchRef), sha);
  await forge.deliver();
  equal(forge.sent.map(({ delivery, status }) => [delivery.by.login, status < 300]), [["agent", true], [
    "agent",
    true,
  ]]);
});

testEach("a fork's pull request and a merged one can be fetched by their ref", async (name) => {
  await using forge = await Forge.start(name);
  await using host = await hostOf(forge, { repo: { name: "acme/web" } });
  const [fork, merged] = [forge.openPull({ fork: true }).item, forge.openPull({ branch: "gone" }).item];
  forge.merge(merged);
  equal(forge.branches(), ["main"]);
  const pulls = await Promise.all([fork, merged].map(({ number }) => host.pullRequest(number)));
  equal(pulls.map(({ state, head }) => [state, head.isFork, head.ref]), [["open", true, "topic-1"], [
    "merged",
    false,
    "gone",
  ]]);
  for (const { fetchRef, head } of pulls) {
    const script = `git fetch -q origin ${fetchRef}; git cat-file -e ${head.sha}`;
    ok(await inClone(forge, (await host.repository()).cloneUrl, await host.gitCredential("read"), script));
  }
  equal(host.reference({ type: "pull_request", number: 7 }), name === "gitlab" ? "!7" : "#7");
});

testEach("a renamed repository is found by its id, though another has taken its name", async (name) => {
  await using forge = await Forge.start(name);
  forge.repo.openIssue().item.comment("Ours");
  forge.repo.rename("site");
  forge.server.createRepo("acme/web").openIssue().item.comment("Theirs");
  await using host = await hostOf(forge);
  equal((await host.repository()).cloneUrl, `${forge.url}/acme/site.git`);
  equal(bodies((await host.discussion({ type: "issue", number: 1 })).remarks), ["Ours"]);
  const { writer, stranger } = forge.server;
  equal(await Promise.all([writer, stranger].map(({ id, login }) => host.hasWrite({ id, login }))), [
    true,
    false,
  ]);
});

testEach("no answer of the API sends git to another host", async (name) => {
  await using forge = await Forge.start(name);
  const cloneUrlIf = async (fields) =>
    (await (await hostOf(forge, { rewrite: (row) => ({ ...row, ...fields }) })).repository()).cloneUrl;
  const elsewhere = "http://elsewhere.invalid/x.git";
  equal(await cloneUrlIf({ clone_url: elsewhere, http_url_to_repo: elsewhere }), `${forge.url}/acme/web.git`);
  const named = (path) => ({ full_name: path, path_with_namespace: path });
  equal(await cloneUrlIf(named("@x.invalid/a?b#")), `${forge.url}/%40x.invalid/a%3Fb%23.git`);
  await rejects(() => cloneUrlIf(named("../x")), /not a path/);
});

testEach("a long discussion keeps its newest comments, in few requests", async (name) => {
  await using forge = await Forge.start(name);
  const { item } = forge.repo.openIssue();
  for (let i = 1; i <= 750; i++) item.comment(`Comment ${i}`);
  const { remarks, isCut } = await (await hostOf(forge)).discussion({ type: "issue", number: 1 });
  equal(bodies(remarks.slice(-100)), Array.from({ length: 100 }, (_, i) => `Comment ${651 + i}`));
  ok(isCut && remarks.length <= 200);
  equal(forge.server.traffic.log.length, { github: 1, gitlab: 5, forgejo: 2 }[name]);
});

testEach("threads have their place, hunk and state, and a null row blocks nothing", async (name) => {
  await using forge = await Forge.start(name, { files: { "a.txt": "one\ntwo\n" } });
  const { item: pull } = forge.openPull({ commits: [{ "a.txt": "one\n2\nthree\n" }] });
  forge.openThread(pull, { path: "a.txt", line: 2, side: "old", body: "Why?" }).reply("Because");
  forge.openThread(pull, { path: "a.txt", line: 3, body: "Typo" }).resolve();
  pull.comment("Hello");
  pull.review({ body: "Summary" });
  pull.draftReview?.({ body: "Pending" });
  const withNulls = (value) => {
    if (Array.isArray(value)) return [null, ...value.map(withNulls)];
    if (!value || typeof value !== "object") return value;
    return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, withNulls(inner)]));
  };
  const { remarks, threads } = await (await hostOf(forge, { rewrite: withNulls }))
    .discussion({ type: "pull_request", number: pull.number });
  equal(bodies(remarks), ["Hello", "Summary"]);
  equal(
    threads.map((
      { path, line, side, isResolved, remarks },
    ) => [path, line, side, isResolved, bodies(remarks)]),
    [
      ["a.txt", 2, "old", false, ["Why?", "Because"]],
      ["a.txt", 3, "new", true, ["Typo"]],
    ],
  );
  match(threads[0].hunk, /^@@ -1,2 \+1,3 @@\n one\n-two/);
});

testEach(
  "a reply in a resolved thread gets the comment that it answers, and no later stranger's",
  async (name) => {
    const rules = [[{ type: "comment", phrase: "@agent" }, "reply"]];
    await using forge = await Forge.start(name, { rules, files: { "a.txt": "one\ntwo\n" } });
    const { server } = forge;
    const by = server.stranger;
    const { item: pull } = server.ago(3 * MINUTE, () => forge.openPull({ commits: [{ "a.txt": "one\n" }] }));
    const [thread, edited, draft] = server.ago(2 * MINUTE, () => [
      forge.openThread(pull, { path: "a.txt", line: 2, side: "old", body: "This line is needed", by }),
      pull.comment("Harmless", { by }).comment,
      pull.draftReview?.({ by, body: "Sneaked in" }),
      pull.comment("A stack trace", { by }),
    ]);
    thread.resolve();
    await forge.serve();
    const approvedAt = Date.now();
    await forge.deliver(thread.reply("@agent fix this"));
    const [job] = await forge.stage.awaitJobs(1);
    thread.reply("Sneaked in", { by });
    edited.edit("Sneaked in");
    draft?.submit();
    pull.comment("Keep the order", { by: server.otherWriter });

    await using host = await hostOf(forge);
    const discussion = await host.discussion(job.target);
    const hasWrite = (actor) => host.hasWrite(actor);
    const prompt = await writePrompt({
      task: readTask(job),
      approvedAt,
      discussion,
      hasWrite,
      reference: "#1",
      notes: [],
    });
    match(prompt, /path="a.txt" line="2" side="old" resolved="yes">\n@@.*\n one\n-two\n/);
    match(prompt, /author="stan" writer="no">\nThis line is needed\n/);
    match(prompt, /author="stan" writer="no">\nA stack trace\n/);
    match(prompt, /author="walter" writer="yes" when="after the request">\nKeep the order\n/);
    equal(prompt.match(/@agent fix this/g).length, 1);
    doesNotMatch(prompt, /Sneaked in/);
  },
);

test("GitLab's internal notes and GitHub's minimized comments are left out", async () => {
  for (const name of ["gitlab", "github"]) {
    await using forge = await Forge.start(name);
    const { item } = forge.repo.openIssue();
    Object.assign(item.comment("Not for everyone").comment, { internal: true, minimized: true });
    item.comment("Public");
    equal(bodies((await (await hostOf(forge)).discussion({ type: "issue", number: 1 })).remarks), ["Public"]);
  }
});

test("an App's token for git reaches one repository's code, and ends with the job", async () => {
  await using forge = await Forge.start("github", { app: true });
  forge.createRepo("acme/other");
  const host = await hostOf(forge);
  const { cloneUrl } = await host.repository();
  const [read, write] = [await host.gitCredential("read"), await host.gitCredential("write")];
  const permissionsOf = ({ password }) =>
    forge.server.credentials.identify(password, "token").installation.permissions;
  equal([read, write].map(permissionsOf), [{ contents: "read" }, { contents: "write" }]);
  ok(await inClone(forge, cloneUrl, read, "true"));
  ok(!await inClone(forge, cloneUrl, read, pushTo("a")));
  ok(await inClone(forge, cloneUrl, write, pushTo("a")));
  ok(!await inClone(forge, `${forge.url}/acme/other.git`, write, "true"));

  forge.server.app.permissions.workflows = "write";
  const wider = await host.gitCredential("write");
  equal(permissionsOf(wider), { contents: "write", workflows: "write" });
  equal((await host.committer()).name, "postern[bot]");

  await host[Symbol.asyncDispose]();
  for (const credential of [read, write, wider]) {
    ok(host.secrets().includes(credential.password));
    ok(!await inClone(forge, cloneUrl, credential, "true"));
  }
});

test("a permission that the App lacks is named", async () => {
  const app = { ...AGENT_PERMISSIONS, contents: "read", pull_requests: "read" };
  await using forge = await Forge.start("github", { app });
  await using host = await hostOf(forge);
  await rejects(() => host.gitCredential("write"), /lacks the permission Contents: write/);
  await rejects(
    () => host.openPullRequest({ head: "a", base: "main", title: "A", body: "" }),
    /Pull requests: write/,
  );
  delete app.contents;
  await rejects(() => host.gitCredential("read"), /lacks the permission Contents: read/);
});
