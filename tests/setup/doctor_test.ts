import { Worker } from "bullmq";
import { Redis } from "ioredis";
import { readStorage } from "../../src/config/storage.ts";
import { Settings } from "../../src/config/settings.ts";
import { forecast } from "../../src/forges/github/poll/forecast.ts";
import { valkeyShortage } from "../../src/doctor/disk.ts";
import { checkStore } from "../../src/doctor/store.ts";
import { exitCode } from "../../src/forges/doctor/finding.ts";
import { HOUR, MINUTE, systemClock } from "../../src/system/clock.ts";
import { equal, match, ok } from "../support/assert.ts";
import { faults, signed } from "../support/github/mod.ts";
import { freePort } from "../support/ports.ts";
import { Rig } from "../support/rig.ts";
import { rule, SECRET, test, testEachStore } from "../support/site.ts";
import { Stage } from "../support/stage.ts";
import { until } from "../support/wait.ts";
import { findingsOn, problems } from "./desk.ts";

const HOOK_URL = "http://127.0.0.1:1/api/webhook/github";
const denied = (endpoint) => ({ github }) =>
  github.intercept = faults.times(9, () => Response.json({}, { status: 403 }), endpoint);

const comment = (on) => rule({ type: "comment", phrase: "/go", ...on }, "fix");

/** Sends a comment to the hooks, which answer `status`. */
function answered({ github, repo }, status) {
  github.send = () => new Response(null, { status });
  return github.deliver(repo.openIssue().item.comment("hello"));
}

function addInstallation({ github, env }) {
  const installation = github.app.install(github.createRepo("beta/api", { labels: ["agent"] }).owner);
  env.GITHUB_APP_INSTALLATION_ID += `,${installation.id}`;
  return installation;
}

/** Examines a sound set-up after `spoil` has changed something. */
async function diagnose(spoil, options) {
  await using rig = await Rig.start(options);
  const { github, repo } = rig;
  repo.addLabel("Agent");
  rig.hook = github.addHook(repo, { url: HOOK_URL, secret: SECRET });
  Object.assign(github.app.hook.config, { url: HOOK_URL, secret: SECRET });
  rig.admin = github.tokenFor(github.admin);
  await spoil(rig);
  await rig.restart();
  const results = await findingsOn(rig, { GITHUB_ADMIN_TOKEN: rig.admin });
  ok(results.every(({ level, fix }) => level === "ok" || fix));
  return problems(results);
}

const AS_TOKEN = {
  "nothing wrong": [() => {}],
  "a missing repository": [
    ({ env }) => env.POLL_REPOS += ",acme/gone",
    /^fail acme\/gone: cannot be read \(404/,
  ],
  "a renamed repository": [({ repo }) => repo.rename("site"), /^warn acme\/web: is now called acme\/site/],
  "an archived repository": [({ repo }) => repo.set({ archived: true }), /is archived/],
  "issues turned off": [({ repo }) => repo.set({ hasIssues: false }), /has issues turned off/],
  "a token without push access": [
    ({ repo, github }) => repo.grant(github.agent, "read"),
    /^fail .* cannot look up who/,
  ],
  "a token without Issues": [denied("issues/events"), /^fail .* cannot read its issues/],
  "a token without Pull requests": [denied("/pulls"), /^fail .* cannot read its pull requests/],
  "a token without Contents": [denied("/activity"), /^warn .* will be held/],
  "an outage": [
    ({ github }) => github.intercept = faults.times(1, faults.serverError, "/labels"),
    /^fail acme\/web: .* 502/,
  ],
  "a token about to expire": [({ github }) => {
    const headers = { "github-authentication-token-expiration": "2020-01-02 03:04:05 UTC" };
    github.intercept = ({ path }) =>
      path === "/user" ? Response.json({ id: 1, login: "agent" }, { headers }) : undefined;
  }, /expires on 2020-01-02/],
  "a missing label": [
    (rig) => rig.setTriggers([rule({ type: "label", any: ["agent", "fxi"] }, "fix")]),
    /has no label "fxi"$/,
  ],
  "a rule for a repository that is not polled": [(rig) => {
    rig.github.addHook(rig.github.createRepo("api"), { url: HOOK_URL, secret: SECRET });
    rig.setTriggers([rule({ type: "comment", phrase: "/go", repos: ["acme/web", "acme/api"] }, "fix")]);
  }, /name acme\/api, which postern does not poll/],
  "an unknown login": [({ env }) => env.POSTERN_SELF = "agent,agnet", /^fail self: POSTERN_SELF names agnet/],
  "the owner's own token": [(rig) => {
    rig.repo.transfer(rig.github.agent);
    rig.env.POLL_REPOS = "agent/web";
    rig.env.WEBHOOK_SECRET = undefined;
  }, /owner's labels and comments start nothing/],
  "a spent quota": [({ github }) => github.spendQuota(4700), /^warn quota: only/],
  "no hook": [({ repo }) => repo.hooks.pop(), /^warn webhook: none for acme\/web/],
  "an organisation's hook that an OAuth token cannot see": [(rig) => {
    const { github, repo } = rig;
    github.addHook(github.org, { url: repo.hooks.pop().config.url, secret: SECRET });
    rig.admin = github.credentials.forUser(github.admin, "gho_theirs");
  }, /^warn webhook: not checked for acme\/web: any hook is acme's, and an OAuth token/],
  "an organisation's hooks that only its owners can see": [(rig) => {
    rig.repo.hooks.pop();
    rig.repo.grant(rig.github.writer, "admin");
    rig.admin = rig.github.tokenFor(rig.github.writer);
  }, /^warn webhook: not checked for acme\/web: any hook is acme's/],
  "a repository of an owner that is polled whole": [({ github, env }) => {
    env.POLL_REPOS = "acme/*";
    github.addHook(github.createRepo("api"), { url: HOOK_URL, secret: SECRET });
  }, /^warn acme\/api: has no label "agent"/],
  "nothing wrong with a wildcard": [(rig) => rig.setTriggers([comment({ repos: ["acme/w*"] })])],
  "a wildcard that covers nothing": [
    (rig) => rig.setTriggers([comment({ repos: ["acme/*", "amce/*"] })]),
    /name amce\/\*, which postern does not poll/,
  ],
  "a team that it cannot see": [(rig) => {
    rig.github.createTeam("core", { members: [rig.github.writer, rig.github.agent] });
    rig.setTriggers([comment({ actors: ["wendy", "acme/core", "acme/croe"] })]);
  }, /^fail teams: postern cannot see the team acme\/croe$/],
  "no administrator": [(rig) => rig.admin = undefined, /^warn webhook: not checked/],
  "a hook that is off": [({ hook }) => hook.active = false, /^fail webhook: .* switched off/],
  "a hook without a secret": [({ hook }) => hook.config.secret = undefined, /has no secret/],
  "an organisation's hook that lacks events": [({ github, repo }) => {
    github.addHook(github.org, {
      url: repo.hooks.pop().config.url,
      secret: SECRET,
      events: ["issues", "pull_request"],
    });
  }, /^fail webhook: acme's hook does not send issue_comment and pull_request_review/],
  "a hook that is failing": [
    (rig) => answered(rig, 401),
    /^fail webhook: .* 1 of 1 recent delivery failed.*401/,
  ],
  "a hook that has recovered": [
    (rig) => answered(rig, 502).then(() => answered(rig, 202)),
    /^warn webhook: .* has worked since/,
  ],
  "nothing wrong after a redelivery": [async (rig) => {
    const [{ delivery }] = await answered(rig, 502);
    await rig.hook.attempt(delivery, () => new Response(), true);
  }],
};

const AS_APP = {
  "nothing wrong": [() => {}],
  "a missing permission": [({ github }) => delete github.app.permissions.contents, /may not read Contents/],
  "a missing event": [({ github }) => github.app.hook.events.splice(3), /does not send pull_request_review$/],
  "no hook": [({ github }) => delete github.app.hook.config.url, /the App has none/],
  "feedback that it may not give": [
    ({ env }) => env.POSTERN_FEEDBACK = "comments",
    /^warn feedback: .* would need write access to Issues and Pull requests/,
  ],
  "nothing wrong with feedback that it may give": [({ github, env }) => {
    env.POSTERN_FEEDBACK = "comments";
    Object.assign(github.app.permissions, { issues: "write", pull_requests: "write" });
  }],
  "an installation that is not listed": [
    ({ github }) => github.app.install(github.stranger),
    /^warn github: the App is also installed on stan \(7002\)/,
  ],
  "a second installation's own faults": [(rig) => {
    addInstallation(rig).permissions = { metadata: "read", issues: "read", pull_requests: "read" };
    rig.setTriggers([rule({ type: "label", any: ["agent"] }, "fix")]);
  }, /^warn github 7002: the installation may not read Contents/],
  "a suspended installation beside a sound one": [
    (rig) => addInstallation(rig).suspended = true,
    /^fail github 7002/,
  ],
  "a repository that no installation has": [(rig) => {
    addInstallation(rig);
    rig.env.POLL_REPOS = "acme/web,beta/*,gamma/docs";
  }, /^fail gamma\/docs: no working credential has it/],
  "no repository": [({ github }) => github.app.installation.repos = new Set(), /installed on no repository/],
  "a repository that it is not on": [({ github, env }) => {
    github.app.installation.repos = new Set();
    env.POLL_REPOS = "acme/web";
  }, /^fail acme\/web: postern cannot look up/],
};

for (const [app, cases] of [[false, AS_TOKEN], [true, AS_APP]]) {
  for (const [name, [spoil, expected]] of Object.entries(cases)) {
    test(`doctor finds ${name}${app ? ", as an App" : ""}`, async () => {
      const found = await diagnose(spoil, { github: { app } });
      equal(found.length, expected ? 1 : 0, found.join("\n"));
      if (expected) match(found[0], expected);
    });
  }
}

for (const repos of [3, 40]) {
  test(`forecast() is close to what the poller spends on ${repos} repositories`, async () => {
    await using rig = await Rig.start({ github: { app: true }, env: { POLL_INTERVAL_SECONDS: "120" } });
    const { traffic } = rig.github;
    for (let i = 1; i < repos; i++) rig.github.createRepo(`r${i}`);
    const pollFor = async (ms) => {
      for (let waited = 0; waited < ms; waited += 2 * MINUTE) await rig.poll(2 * MINUTE - 1000);
      return { requests: traffic.notModified + traffic.charged.core, charged: traffic.charged.core };
    };
    const [before, after] = [await pollFor(HOUR / 2), await pollFor(HOUR)];
    const estimate = forecast({
      repos,
      interval: 2 * MINUTE,
      topics: rig.plan.rulebook.topics("github"),
      asApp: true,
    });
    for (const key of ["requests", "charged"]) {
      const spent = after[key] - before[key];
      ok(
        Math.abs(spent - estimate[key]) <= 5 + spent / 5,
        `${key}: ${spent} spent, ${estimate[key]} estimated`,
      );
    }
  });
}

test("doctor names a repository that owner/* leaves out", async () => {
  const readOnly = ({ github }) => github.createRepo("docs").grant(github.agent, "read");
  const found = await diagnose(readOnly, { env: { POLL_REPOS: "acme/*" } });
  match(found.join("\n"), /^warn acme\/docs: is not polled: the token's account can only read it[^\n]*$/);
});

test("doctor states how long a polled request waits", async () => {
  await using rig = await Rig.start();
  const stated = async (polled) => {
    const examination = { settings: new Settings(rig.env), polled, pollInterval: MINUTE };
    const findings = await Array.fromAsync(rig.plan.connections[0].diagnose(examination));
    return findings.find(({ subject }) => subject === "polling").message;
  };
  equal(await stated(3), "finds a request within 60 s");
  match(
    await stated(10_000),
    /within 60 s where something happened in the last hour, and elsewhere \d+ minutes/,
  );
});

testEachStore("doctor notices that nothing takes the jobs", async (store) => {
  await using rig = await Rig.start({ store, valkey: ["--appendonly", "yes"] });
  await rig.deliver(rig.repo.openIssue().item.comment("@agent go"));
  const storage = rig.valkey
    ? rig.plan.storage
    : { kind: "embedded", database: `${rig.dir}/.postern/state.db`, queueFile: rig.queueFile };
  const clock = { ...systemClock, now: () => rig.clock.now() + HOUR };
  const levels = async () =>
    (await Array.fromAsync(checkStore(storage, { ...rig.system, clock }))).map(({ level, subject }) =>
      `${level} ${subject}`
    );
  equal(await levels(), ["ok store", "warn queue", "warn running"]);

  const worker = rig.valkey &&
    new Worker("pi-jobs", () => {}, { connection: { host: "127.0.0.1", port: rig.valkey.port } });
  if (!worker) Deno.removeSync(rig.queueFile);
  await until(async () => (await levels()).includes("ok queue")).finally(() => worker?.close(true));
});

test("doctor tells an absent Valkey from a wrong setting", async () => {
  const storage = readStorage(new Settings({ VALKEY_URL: `redis://:hunter2@127.0.0.1:${freePort()}` }));
  const results = await Array.fromAsync(
    checkStore(storage, { clock: { sleep: () => systemClock.sleep(20) } }),
  );
  match(problems(results).join(), /^fail store: cannot reach Valkey at redis:\/\/127/);
  equal(exitCode(results), 1);
});

testEachStore("postern doctor --json reports on everything, and changes nothing", async (store) => {
  await using stage = await Stage.start({ store });
  const { code, stdout } = await stage.run(["doctor", "--json"]);
  const report = JSON.parse(stdout);
  equal([code, report.ok], [0, true]);
  ok(
    ["rules", "github", "acme/web", "webhook", "quota", "store", "running"].every((name) =>
      report.findings.some(({ subject }) => subject === name)
    ),
  );
  equal(/append-only/.test(stdout), store === "valkey");
  equal([...Deno.readDirSync(stage.dir)].map(({ name }) => name), ["triggers.json"]);
  ok(!stdout.includes(stage.github.token) && !stdout.includes(SECRET));
});

test("postern doctor exits 2 for a rejected token and for bad settings", async () => {
  await using stage = await Stage.start();
  const [rejected, unset] = await Promise.all([
    stage.run(["doctor"], { env: { GITHUB_PAT: "revoked" } }),
    stage.run(["doctor"], { env: { PI_TRIGGERS_FILE: "none.json", RECEIVER_PORT: "http" } }),
  ]);
  equal([rejected.code, unset.code], [2, 2]);
  match(rejected.stdout, /✗ github +GitHub rejected the credential[^]*✓ store/);
  match(unset.stdout, /none.json does not exist\n +→ Run postern init[^]*RECEIVER_PORT[^]*2 problems/);
});

testEachStore("plain doctor checks what is running", async (store) => {
  await using stage = await Stage.start({ store, env: { POLL_REPOS: undefined, WEBHOOK_SECRET: undefined } });
  Deno.removeSync(`${stage.dir}/triggers.json`);
  const postern = await stage.serve(["run", "--repo", "acme/web", "--label", "bug"]);
  const { code, stdout } = await stage.run(["doctor"]);
  equal(code, 0, stdout);
  match(stdout, /as it is running: postern run --repo acme\/web --label bug[^]*has no label "bug"/);
  match(
    (await stage.run(["doctor", "--repo", "acme/web", "--label", "other"])).stdout,
    /has no label "other"/,
  );
  await postern.stop();
  equal((await stage.run(["doctor"])).code, 2);
});

test("doctor goes by the --interval of what is running, or by its own", async () => {
  await using stage = await Stage.start();
  await stage.serve(["run", "--interval", "30"]);
  match((await stage.run(["doctor"])).stdout, /as it is running: postern run --interval 30[^]*within 30 s/);
  match((await stage.run(["doctor", "--interval", "45"])).stdout, /within 45 s/);
});

for (const hasRun of [true, false]) {
  test(`doctor names a full disk ${hasRun ? "under a store" : "before the first start"}`, async () => {
    await using stage = await Stage.start();
    if (hasRun) await stage.run(["poll", "--once"]);
    // The folder's files move to a small disk of their own, which only this command sees.
    const fill =
      `mkdir disk && mount -t tmpfs -o size=4m tmpfs disk && cp -a triggers.json $(ls -d .postern) disk
      cd disk && cat /dev/zero > filler; "$@"`;
    stage.command = ["unshare", "--map-root-user", "--mount", "sh", "-c", fill, "sh", ...stage.command];
    const { code, stdout, output } = await stage.run(["doctor"]);
    equal(code, 2, output);
    match(stdout.replace(/\s+/g, " "), /✗ disk the disk that holds \S+ is full.* Free some space/);
    ok(!stdout.includes("✓ store"));
  });
}

test("doctor names a Valkey that has no room", async () => {
  await using rig = await Rig.start({ store: "valkey" });
  const redis = new Redis({ host: "127.0.0.1", port: rig.valkey.port });
  await redis.config("SET", "maxmemory", "1").finally(() => redis.disconnect());
  const found = problems(await Array.fromAsync(checkStore(rig.plan.storage, rig.system)));
  match(found[0], /^fail store: Valkey at .* has used all the memory/);
  match(valkeyShortage("Valkey", "aof_last_write_status:err\r\n").message, /cannot write to its disk/);
});

test("doctor has every problem that status has", async () => {
  await using stage = await Stage.start();
  await stage.serve();
  const forged = {
    method: "POST",
    body: "{}",
    headers: signed(stage.github.ping(stage.repo), { secret: "no" }).headers,
  };
  for (let i = 0; i < 25; i++) await (await fetch(`http://127.0.0.1:${stage.port}/`, forged)).text();
  const { problems } = await until(async () => {
    const status = JSON.parse((await stage.run(["status", "--json"])).stdout);
    return status.health === "attention" && status;
  });
  const { findings } = JSON.parse((await stage.run(["doctor", "--json"])).stdout);
  equal(findings.filter(({ headline }) => headline).length, problems.length);
  match((await stage.run(["doctor"])).stdout, /\nNeeds attention, \d warnings?\.\n$/);
});

test("doctor names a damaged state.db", async () => {
  await using stage = await Stage.start();
  const postern = await stage.serve();
  for (let i = 0; i < 20; i++) await stage.deliver(stage.repo.openIssue().item.comment("@agent go"));
  await stage.awaitJobs(20);
  await postern.stop();
  const path = `${stage.dir}/.postern/state.db`;
  const bytes = Deno.readFileSync(path);
  Deno.writeFileSync(path, bytes.fill(0, bytes.length / 2, bytes.length / 2 + 8192));
  const { code, stdout } = await stage.run(["doctor"]);
  equal(code, 2);
  match(stdout, /✗ store +.*state\.db is damaged/);
});

test("under serve, doctor says that nothing is polled, and still examines the repositories", async () => {
  await using stage = await Stage.start();
  await stage.serve();
  const { stdout } = await stage.run(["doctor"]);
  match(
    stdout,
    /as it is running: postern serve[^]*nothing on GitHub is polled[^]*acme\/web +postern can read it/,
  );
});

test("doctor reads from a classic token's scopes whether it can give feedback", async () => {
  await using rig = await Rig.start();
  const found = async (scopes, POSTERN_FEEDBACK) => {
    const headers = { "x-oauth-scopes": scopes };
    rig.github.intercept = ({ path }) =>
      path === "/user" ? Response.json({ id: 1, login: "agent" }, { headers }) : undefined;
    const findings = await findingsOn(rig, { POSTERN_FEEDBACK });
    const { level, message } = findings.find(({ subject }) => subject === "feedback");
    return `${level} ${message}`;
  };
  equal(await found("read:org, repo"), "ok the token may react and comment");
  match(await found("repo:status"), /^ok .*no feedback.*the scope repo$/);
  match(await found("", "comments"), /^warn .*no feedback.*the scope repo$/);
});

/** What doctor says under `subject` of a rig's running postern. */
async function saidOfRunning(rig, subject) {
  await rig.service.heartbeat.beat();
  const storage = { kind: "embedded", database: `${rig.dir}/.postern/state.db`, queueFile: rig.queueFile };
  const findings = await Array.fromAsync(checkStore(storage, rig.system));
  return findings.filter((finding) => finding.subject === subject).map(({ level, message }) =>
    `${level} ${message}`
  ).join("\n");
}

test("doctor states the delay of the polling that is running", async () => {
  await using rig = await Rig.start();
  await rig.poll();
  const [key] = await rig.store.keys("watches");
  const value = { ...(await rig.store.read(key)).value, delay: { active: MINUTE, dormant: 15 * MINUTE } };
  const place = { shelf: "watches", rank: value.at };
  await rig.store.commit({ put: [{ key, value, expires: value.at + HOUR, place }] });
  match(await saidOfRunning(rig, "running"), /^ok postern run .*dormant repository waits up to 15 min/);
});

test("doctor names a running single cycle by its command", async () => {
  await using rig = await Rig.start();
  rig.plan.mode = "once";
  match(await saidOfRunning(rig, "running"), /^ok postern poll --once \(/);
});

for (const [mode, level] of [["reactions", "ok"], ["comments", "warn"]]) {
  test(`doctor says that the forge is refusing the ${mode} of a running postern`, async () => {
    await using rig = await Rig.start({ env: { POSTERN_FEEDBACK: mode } });
    equal(await saidOfRunning(rig, "feedback"), "");
    rig.github.credentials.restrict(rig.github.token, { issues: "read", pull_requests: "read" });
    await rig.deliver(rig.repo.openIssue().item.comment("@agent go"));
    await rig.service.feedback.startDueCalls();
    await rig.service.feedback.idle();
    match(
      await saidOfRunning(rig, "feedback"),
      new RegExp(`^${level} github refused the latest answer.*403`),
    );
  });
}
