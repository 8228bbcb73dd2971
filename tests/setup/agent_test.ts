// What init and doctor know of the access and the sandbox that postern-work --agent needs.
import { Settings } from "../../src/config/settings.ts";
import { examine } from "../../src/doctor/doctor.ts";
import { checkForges } from "../../src/doctor/forge.ts";
import { AGENT_CHECK_KEY } from "../../src/jobs/result.ts";
import { readPlan } from "../../src/service/plan.ts";
import { Forgejo } from "../forges/support/forgejo/mod.ts";
import { GitLab } from "../forges/support/gitlab/mod.ts";
import { equal, match } from "../support/assert.ts";
import { faults } from "../support/github/mod.ts";
import { Rig } from "../support/rig.ts";
import { rule, test } from "../support/site.ts";
import { Stage } from "../support/stage.ts";
import { Desk, findingsOn } from "./desk.ts";

const READS = { metadata: "read", contents: "read", issues: "read", pull_requests: "read" };
const PUSHES = { ...READS, contents: "write", pull_requests: "write" };

const said = (findings, about) =>
  findings.filter(({ subject }) => subject === about)
    .map(({ level, isNote, message }) => `${isNote ? "note" : level} ${message}`).join("\n");

const fineGrained = (permissions) => ({ github }) => github.credentials.restrict(github.token, permissions);
const installed = (permissions) => ({ github }) => github.app.permissions = permissions;
const classic = (scopes, isPrivate = true) => ({ github, repo }) => {
  repo.set({ private: isPrivate });
  const headers = { "x-oauth-scopes": scopes };
  github.intercept = ({ path }) =>
    path === "/user" ? Response.json({ id: 1, login: "agent" }, { headers }) : undefined;
};

const GITHUB = {
  "a fine-grained token that reads": [fineGrained(READS), /^fail .* write Contents and Pull requests$/],
  "a fine-grained token without Contents": [
    fineGrained({ ...PUSHES, contents: "read" }),
    /^fail .* may not write Contents$/,
  ],
  "a fine-grained token that writes": [fineGrained(PUSHES), /^ok the credential may push[^\n]*$/],
  "public_repo, on a private repository": [classic("public_repo"), /^fail .* lacks the scope repo$/],
  "public_repo, on a public one": [classic("public_repo, workflow", false), /^ok [^\n]*$/],
  "a classic token without workflow": [classic("repo"), /^ok .*\nnote .*add the scope workflow/],
  "an App that reads": [installed(READS), /^fail .* may not write Contents and Pull requests$/, true],
  "an App without Workflows": [installed(PUSHES), /^ok .*\nnote .*write access to Workflows/, true],
  "an App with Workflows": [installed({ ...PUSHES, workflows: "write" }), /^ok [^\n]*$/, true],
};

for (const [name, [grant, expected, app]] of Object.entries(GITHUB)) {
  test(`doctor tells what an agent can do with ${name}`, async () => {
    await using rig = await Rig.start({ github: { app } });
    grant(rig);
    const context = { plan: rig.plan, system: rig.system, settings: new Settings(rig.env), hasAgent: true };
    match(said(await Array.fromAsync(checkForges(context)), "agent"), expected);
    equal(rig.repo.items, []);
  });
}

const untilGreen = (kind) => [rule({ type: "label", any: ["agent"] }, "fix", { kind, untilGreen: 2 })];
const refused = (pattern) => ({ github }) =>
  github.intercept = ({ path }) => pattern.test(path) ? Response.json({}, { status: 403 }) : undefined;

const CHECKS = {
  "an App that may not": [
    installed({ ...PUSHES, actions: "read" }),
    /^fail .* read Commit statuses and Checks$/,
    true,
  ],
  "an App that may": [
    installed({ ...READS, actions: "write", statuses: "read", checks: "read" }),
    /^ok [^\n]*$/,
    true,
  ],
  "a classic token that may not": [classic("public_repo"), /^fail .* lacks the scope repo$/],
  "a classic token that may": [classic("repo"), /^ok [^\n]*$/],
  "a fine-grained token without Actions": [refused(/actions\/runs/), /^fail .* may not read Actions$/],
  "a fine-grained token without statuses": [
    refused(/commits\/main\/status/),
    /^fail .* read Commit statuses$/,
  ],
  "a fine-grained token that may": [() => {}, /^ok .*\nnote .*not the checks of other Apps/],
};

for (const [name, [grant, expected, app]] of Object.entries(CHECKS)) {
  test(`doctor tells whether run.untilGreen can read checks, with ${name}`, async () => {
    await using rig = await Rig.start({ github: { app } });
    grant(rig);
    equal(said(await findingsOn(rig), "checks"), "");
    rig.setTriggers(untilGreen("github"));
    await rig.restart();
    match(said(await findingsOn(rig), "checks"), expected);
  });
}

test("doctor names a GitLab project whose pipelines run.untilGreen cannot see", async () => {
  const gitlab = new GitLab({
    intercept: ({ path }) => path.endsWith("/pipelines") && Response.json({}, { status: 403 }),
  });
  gitlab.createRepo("web");
  using desk = new Desk();
  const system = { ...desk.system, fetch: gitlab.fetch };
  const env = {
    GITLAB_URL: gitlab.url,
    GITLAB_TOKEN: gitlab.token,
    GITLAB_POLL_REPOS: "acme/web",
    POSTERN_TRIGGERS: JSON.stringify({ triggers: untilGreen("gitlab") }),
  };
  const findings = await findingsOn({ plan: readPlan("run", new Settings(env), system), system, env });
  match(said(findings, "checks"), /^fail run.untilGreen .* pipelines of acme\/web$/);
});

const OTHERS = {
  "gitlab, all well": [GitLab, () => {}, /^ok [^\n]*$/],
  "gitlab, read_api": [GitLab, (forge) => forge.scopes = ["read_api"], /^fail .* lacks the scope api$/],
  "gitlab, a Reporter": [
    GitLab,
    (forge, repo) => repo.members.set(forge.agent, 20),
    /^fail .* may not push to acme\/web$/,
  ],
  "forgejo, all well": [Forgejo, () => {}, /^ok [^\n]*$/],
  "forgejo, read:repository": [
    Forgejo,
    (forge) => forge.scopes = ["read:repository", "read:user", "read:organization", "write:issue"],
    /^fail .* lacks the scope write:repository$/,
  ],
};

for (const [name, [Forge, spoil, expected]] of Object.entries(OTHERS)) {
  test(`init notes, and doctor finds, what an agent can do on ${name}`, async () => {
    const forge = new Forge();
    using desk = new Desk();
    desk.system.fetch = forge.fetch;
    spoil(forge, forge.createRepo("web"));
    const prefix = name.split(",")[0].toUpperCase();
    const credential = { [`${prefix}_URL`]: forge.url, [`${prefix}_TOKEN`]: forge.token };
    const { results } = await desk.init({ repos: ["acme/web"] }, credential);
    match(said(results, "agent").replace(/^note(.*?)\. .*/, "fail$1"), expected);
    equal(results.filter(({ level }) => level === "fail"), []);

    const settings = new Settings(desk.saved);
    const context = { plan: readPlan("run", settings, desk.system), settings, system: desk.system };
    match(said(await Array.fromAsync(checkForges({ ...context, hasAgent: true })), "agent"), expected);
  });
}

test("doctor tries a token's permissions once, however many repositories it has", async () => {
  await using rig = await Rig.start({ env: { POLL_REPOS: "acme/*" } });
  for (const name of ["api", "docs"]) rig.github.createRepo(name);
  let writes = 0;
  rig.github.intercept = ({ method, path }) => void (writes += method === "POST" && path !== "/graphql");
  await findingsOn(rig);
  equal(writes, 2);
});

test("doctor does not take an outage for access", async () => {
  await using rig = await Rig.start();
  rig.github.intercept = faults.times(9, faults.serverError, "/git/refs");
  match(said(await findingsOn(rig), "agent"), /^fail .* 502/);
});

test("doctor passes on a worker's check, and only then fails for access that an agent needs", async () => {
  await using rig = await Rig.start({ store: "valkey" });
  fineGrained(READS)(rig);
  const after = async (check) => {
    const value = { at: rig.clock.now(), host: "box", agent: "codex", ...check };
    if (check) await rig.store.commit({ put: [{ key: AGENT_CHECK_KEY, value }] });
    const settings = new Settings({ ...rig.env, PI_TRIGGERS_FILE: `${rig.dir}/triggers.json` });
    const findings = await Array.fromAsync(examine(settings, rig.system, { ignoresRunning: true }));
    return `${said(findings, "agent")}\n${said(findings, "sandbox")}`;
  };
  match(await after(), /^note .*Contents.*\nnote .*postern-work --agent claude --check$/);
  match(await after({ isSandboxed: true }), /^fail .*Contents.*\nok it works for codex, as tried on box/);
  match(await after({ isSandboxed: false }), /\nwarn it was turned off by --no-sandbox on box/);
  match(
    await after({ isSandboxed: true, problem: "no bwrap" }),
    /\nfail codex could not start .*: no bwrap$/,
  );
});

test("init says what a token needs, and ends with the agent's command", async () => {
  await using stage = await Stage.start({ env: { GITHUB_PAT: undefined } });
  const { stdout } = await stage.run(["init", "--yes"]);
  match(
    stdout.replace(/\s+/g, " "),
    /must write Contents and Pull requests.* postern-work --agent claude .*codex, pi or opencode\. $/,
  );
});
