// `run.untilGreen` inside one process. The test stands in for the agent, and the rest is postern's own.
import { watchOn } from "../../src/agent/follow-up.ts";
import { readMessages } from "../../src/feedback/messages.ts";
import { wantedTopics } from "../../src/gate/rule.ts";
import { shelvedEntries } from "../../src/intake/inbox.ts";
import { decideAndChange } from "../../src/jobs/control.ts";
import { jobsIn, readJob } from "../../src/jobs/read.ts";
import { beginning, ending } from "../../src/jobs/worker/attempt.ts";
import { readStatus } from "../../src/reports/status.ts";
import { why } from "../../src/reports/why.ts";
import { HOUR, MINUTE, SECOND } from "../../src/system/clock.ts";
import { Ci } from "../agent/ci.ts";
import { startRig } from "../contract/face.ts";
import { FORGE_NAMES } from "../contract/forges.ts";
import { equal, match, ok } from "../support/assert.ts";
import { STORES, test } from "../support/site.ts";

const failing = (name, more) => ({ name, state: "failed", log: `${name} went wrong`, ...more });
const passing = (name) => ({ name, state: "passed" });
const ALWAYS_FAILS = () => [failing("unit")];

async function startScene(name, { on, rounds = 2, ...options }) {
  const rules = [[{ type: "label", any: ["agent"], ...on }, "fix", { untilGreen: rounds }]];
  const rig = await startRig(name, { rules, ...options });
  const { face, face: { server }, clock } = rig;
  const ci = new Ci(name, server);
  rig.system.fetch = (url, init) =>
    url.startsWith(ci.storageUrl) ? fetch(url, init) : server.fetch(url, init);
  await rig.restart();
  const repo = server.ago(HOUR, () => server.createRepo("acme/web"));
  await rig.service.identify(new AbortController().signal);

  const scene = {
    rig,
    ci,
    server,
    async deliver(act) {
      for (const delivery of face.deliveriesOf(act)) await rig.send(face.request(delivery));
      await scene.pass(10 * SECOND);
    },
    /** A label on a new issue, whose job opens a pull request. */
    async begin() {
      scene.issue = server.ago(MINUTE, () => repo.openIssue().item);
      await scene.deliver(scene.issue.label("agent"));
      scene.pull = repo.openPull({ by: server.agent, branch: `agent/issue-${scene.issue.number}` }).item;
      scene.first = await scene.work(() => "base");
    },
    /** Runs the job that waits. `push` changes the pull request, and gives the commit that it started from. */
    async work(push = scene.pushAs(server.agent)) {
      const { store, intake: { journal } } = rig;
      const [waiting] = await jobsIn(store, "waiting", 1);
      if (!waiting) return undefined;
      const message = await store.queue.message(waiting.id);
      const change = (decide) => decideAndChange({ store, journal, clock }, waiting.id, decide);
      const job = await change((job) => beginning(job, "worker", "", clock.now()));
      const start = await push();
      const { number, branch: head, state: { sha: commit } } = scene.pull;
      const [attempt, host] = [{ store, clock, job, message }, { reference: () => "#1" }];
      const pull = { number, url: "http://127.0.0.1:1/pull", head, base: "main" };
      const put = await watchOn({ task: message.data, progress: { saved: {} }, attempt, host }, pull, {
        commit,
        start,
      });
      await store.commit({ put });
      await change((job) => ending(job, { result: { delivered: "commits" } }, {}, clock.now()));
      return { ...job, data: message.data };
    },
    pushAs: (by) => () => {
      const before = scene.pull.state.sha;
      scene.pull.push({ by });
      return before;
    },
    async pass(time, step = 30 * SECOND) {
      for (let left = time; left > 0; left -= step) await rig.retry(Math.min(left, step));
    },
    lines: async () => (await rig.history()).filter(({ number }) => number === scene.issue.number),
    followUps: async () =>
      (await scene.lines()).filter(({ outcome }) => outcome === "queued").map(({ jobs }) => jobs[0]).slice(1),
    lastReason: async () => (await scene.lines()).at(-1).reason,
    /** What postern has written on the issue about checks. */
    async told() {
      for (let calls = 0; calls < 20; calls++) {
        await rig.service.feedback.startDueCalls();
        await rig.service.feedback.idle();
        clock.advance(2 * SECOND);
      }
      return (scene.issue.comments ?? scene.issue.notes).map(({ history, body }) =>
        history?.latest.body ?? body
      )
        .filter((text) => /Commit [\da-f]{40}/.test(text));
    },
    async [Symbol.asyncDispose]() {
      await rig[Symbol.asyncDispose]();
      await ci[Symbol.asyncDispose]();
    },
  };
  return scene;
}

function testOn(names, title, options, body) {
  for (const name of [names].flat()) {
    test(`${name}: ${title}`, async () => {
      await using scene = await startScene(name, options);
      await scene.begin();
      await body(scene);
    });
  }
}

testOn(FORGE_NAMES, "a check that always fails costs exactly N follow-ups", { rounds: 3 }, async (scene) => {
  scene.ci.checksOn = () => [failing("unit @wendy ![a](http://127.0.0.1:1/a) `"), passing("lint")];
  do await scene.pass(2 * MINUTE); while (await scene.work());
  await scene.pass(HOUR, 5 * MINUTE);
  equal(await scene.followUps(), [1, 2, 3].map((round) => `${scene.first.id}-followup-${round}`));
  equal([await scene.lastReason(), await scene.rig.store.count("waiting")], ["checks-still-failing", 0]);
  const [told, ...more] = await scene.told();
  match(told, /still fail[^]*\n- `(CI \/ )?unit @wendy !\[a\]\(\S+\) '`\n/);
  equal([more, told.includes("lint")], [[], false]);
});

testOn(FORGE_NAMES, "several failures are one job, once every check has ended", {}, async (scene) => {
  const log = `${"An early line\n".repeat(300_000)}\x1b[31mexpected 2\x1b[0m\x07\r\ngot\x1b]0;title\x07 3`;
  const early = [failing("unit", { log }), failing("deploy", { from: "status" })];
  scene.ci.checksOn = () => [...early, { name: "slow", state: "running" }];
  await scene.pass(HOUR);
  equal(await scene.followUps(), []);
  ok(scene.ci.asked.length < 200, `${scene.ci.asked.length} requests in an hour`);

  scene.ci.checksOn = () => [...early, failing("slow", { log: undefined })];
  await scene.pass(3 * MINUTE);
  const pushed = scene.pull.state.sha;
  const { data: { target, failingChecks, flow }, origin } = await scene.work();
  equal([target.type, target.number, target.head.sha, flow], [
    "pull_request",
    scene.pull.number,
    pushed,
    "fix",
  ]);
  equal([origin.type, origin.number], ["pull_request", scene.pull.number]);
  equal([origin.request, origin.doneAt], [scene.first.origin.request, scene.first.origin.doneAt]);
  const logs = Object.fromEntries(failingChecks.map(({ name, log }) => [name.replace("CI / ", ""), log]));
  equal([Object.keys(logs).sort(), logs.deploy], [["deploy", "slow", "unit"], "deploy went wrong"]);
  equal([logs.unit.length, logs.unit.slice(-21)], [4000, "line\nexpected 2\ngot 3"]);
  ok(!/expected 2|went wrong|unit/.test(JSON.stringify([await scene.rig.history(), scene.rig.logs])));
  ok(!JSON.stringify(scene.ci.downloads).includes(scene.server.token));

  scene.ci.checksOn = () => [passing("unit"), { name: "docs", state: "skipped" }];
  await scene.pass(2 * MINUTE);
  equal([await scene.lastReason(), (await scene.followUps()).length], ["checks-passed", 1]);
  match(
    (await scene.told()).join(),
    new RegExp(`^> ✅ \\*\\*The checks pass[^,]*${scene.pull.state.sha}[^,]*$`),
  );
});

testOn(FORGE_NAMES, "checks that say nothing of the commit start nothing", {}, async (scene) => {
  const cases = [
    [[passing("lint"), { name: "unit", state: "cancelled" }], "checks-stopped", 1],
    [[{ name: "unit", state: "unapproved" }], "checks-stopped", 1],
    [[{ name: "unit", state: "skipped" }], "no-checks", 0],
    [[], "no-checks", 0],
  ];
  for (const [checks, reason, comments] of cases) {
    scene.ci.checksOn = () => checks;
    await scene.pass(13 * MINUTE);
    equal([await scene.lastReason(), await scene.followUps(), (await scene.told()).length], [
      reason,
      [],
      comments,
    ]);
    await scene.begin();
  }
});

testOn(FORGE_NAMES, "somebody else's push ends it, and so does a close", {}, async (scene) => {
  scene.ci.checksOn = ALWAYS_FAILS;
  scene.pull.push({ by: scene.server.writer });
  await scene.pass(2 * MINUTE);
  equal([await scene.lastReason(), await scene.followUps()], ["pushed-since", []]);
  await scene.begin();
  scene.pull.close();
  await scene.pass(2 * MINUTE);
  equal([await scene.lastReason(), await scene.followUps(), await scene.told()], ["pull-closed", [], []]);
});

testOn(FORGE_NAMES, "a close withdraws a follow-up that waits", {}, async (scene) => {
  scene.ci.checksOn = ALWAYS_FAILS;
  await scene.pass(2 * MINUTE);
  await scene.deliver(scene.pull.close());
  const { state, reason } = await readJob(scene.rig.store, (await scene.followUps())[0]);
  equal([state, reason], ["cancelled", "closed"]);
});

testOn(
  FORGE_NAMES,
  "polling and the hook ask for closed pull requests, whatever the rule is on",
  {},
  (scene) => {
    const { rules } = scene.rig.plan.rulebook.policy;
    ok(wantedTopics(rules, rules[0].dialect.name).has("pull_request.closed"));
  },
);

testOn("github", "a request that was taken back while its job ran gets no follow-up", {}, async (scene) => {
  await scene.pass(15 * MINUTE);
  scene.ci.checksOn = ALWAYS_FAILS;
  await scene.deliver(scene.issue.unlabel("agent"));
  await scene.deliver(scene.issue.label("agent"));
  await scene.work(() => scene.deliver(scene.issue.close()).then(scene.pushAs(scene.server.agent)));
  await scene.pass(2 * MINUTE);
  equal([await scene.lastReason(), await jobsIn(scene.rig.store, "waiting", 1)], ["request-withdrawn", []]);
});

testOn("github", "a check that appears after the first has passed still counts", {}, async (scene) => {
  scene.ci.checksOn = () => [passing("lint")];
  await scene.pass(20 * SECOND);
  scene.ci.checksOn = () => [passing("lint"), failing("unit")];
  await scene.pass(2 * MINUTE);
  equal((await scene.followUps()).length, 1);
});

testOn("github", "a round that changes nothing ends it", {}, async (scene) => {
  scene.ci.checksOn = ALWAYS_FAILS;
  await scene.pass(2 * MINUTE);
  await scene.work(() => scene.pull.state.sha);
  await scene.pass(2 * MINUTE);
  equal([await scene.lastReason(), (await scene.followUps()).length], ["checks-unmended", 1]);
  match((await scene.told())[0], /changed nothing[^]*unit/);
});

testOn(
  "github",
  "other Apps' checks count, and a fine-grained token does without them",
  {},
  async (scene) => {
    const log =
      "2027-01-04T09:00:00.1Z got 3\n2027-01-04T09:00:00.2Z ##[error]Exit 1\n2027-01-04T09:00:01.0Z Cleaning up";
    scene.ci.checksOn = () => [failing("unit", { log }), failing("scan", { from: "app" })];
    const unit = { name: "CI / unit", log: "got 3\n##[error]Exit 1" };
    await scene.pass(2 * MINUTE);
    equal((await scene.work()).data.failingChecks, [unit, { name: "scan", log: "scan went wrong" }]);
    scene.ci.refusesCheckRuns = true;
    await scene.pass(2 * MINUTE);
    equal((await scene.work()).data.failingChecks, [unit]);
    equal(scene.ci.downloads.map(({ authorization }) => authorization), [undefined, undefined]);
  },
);

testOn(
  "gitlab",
  "a merged result's pipeline and its child count, but not a job that may fail",
  {},
  async (scene) => {
    const { sha } = scene.pull.state;
    const head_pipeline = { id: 7, sha: "merged", ref: "refs/merge-requests/1/merge", status: "failed" };
    const job = (name, more) => ({ id: 70, name, status: "failed", ...more });
    const answers = {
      "merge_requests/1": { state: "opened", sha, head_pipeline },
      "commits/merged": { parent_ids: ["main", "an earlier head"] },
      "pipelines/7/jobs": [job("optional", { allow_failure: true })],
      "pipelines/7/bridges": [job("trigger", { downstream_pipeline: { id: 8 } })],
      "pipelines/8/jobs": [job("unit")],
      "jobs/70/trace": "got 3",
    };
    scene.server.intercept = (request) => {
      const [, answer] = Object.entries(answers).find(([end]) => request.path.endsWith(end)) ?? [];
      return typeof answer === "string"
        ? new Response(answer)
        : answer
        ? Response.json(answer)
        : scene.ci.answer(request);
    };
    await scene.pass(2 * MINUTE);
    equal(await scene.followUps(), []);
    answers["commits/merged"].parent_ids[1] = sha;
    await scene.pass(3 * MINUTE);
    equal((await scene.work()).data.failingChecks, [{ name: "unit", log: "got 3" }]);
  },
);

testOn("forgejo", "a failure on a later page counts", {}, async (scene) => {
  scene.ci.checksOn = () => [...Array.from({ length: 60 }, (_, i) => passing(`job ${i}`)), failing("last")];
  await scene.pass(2 * MINUTE);
  equal((await scene.work()).data.failingChecks, [{ name: "last", log: "last went wrong" }]);
});

testOn("forgejo", "a status that cannot be read keeps the rest from passing for green", {}, async (scene) => {
  const rows = [{ id: 2, context: "lint", status: "success" }, { id: 1, context: "unit", status: 7 }];
  scene.server.intercept = ({ url }) => url.pathname.endsWith("/statuses") ? Response.json(rows) : undefined;
  await scene.pass(15 * MINUTE, MINUTE);
  equal([await scene.told(), await scene.rig.store.count("waiting")], [[], 1]);
});

testOn(FORGE_NAMES, "an outage is waited out, and missing access is told", {}, async (scene) => {
  const refuse = (status) => (request) => scene.ci.answer(request) && Response.json({}, { status });
  scene.server.intercept = refuse(502);
  await scene.pass(HOUR, 2 * MINUTE);
  equal(await scene.rig.store.count("waiting"), 1);
  scene.server.intercept = refuse(403);
  await scene.pass(3 * MINUTE);
  equal(await scene.lastReason(), "checks-unreadable");
  match((await scene.told())[0], /could not be read/);
});

testOn("github", "a watch is never overdue, is explained, and ends after six hours", {}, async (scene) => {
  const { store, clock } = scene.rig;
  scene.ci.checksOn = () => [{ name: "slow", state: "running" }];
  await scene.pass(5 * HOUR, 2 * MINUTE);
  equal((await readStatus(store, clock.now())).problems.filter(({ code }) => code === "events-waiting"), []);
  const { events } = await why(store, { repos: ["acme/web"], number: scene.issue.number }, clock.now());
  match(events.at(-1).steps.at(-1).means, /waiting for its checks to end/);
  await scene.pass(HOUR + 10 * MINUTE, 2 * MINUTE);
  equal([await scene.lastReason(), await store.count("waiting")], ["checks-too-slow", 0]);
  equal((await readMessages(store, [scene.first.id])).at(-1).answer, "- `CI`");
});

const LIMITS = [
  ["item-fuse", { env: { POSTERN_MAX_JOBS_PER_ITEM: "1" } }],
  ["daily-limit", { on: { maxPerDay: 2 } }],
];
for (const [hold, options] of LIMITS) {
  testOn("github", `a follow-up past the ${hold} is held, until a release or a close`, {
    rounds: 5,
    ...options,
  }, async (scene) => {
    const { store, intake } = scene.rig;
    const held = () => shelvedEntries(store, "held", 10);
    scene.ci.checksOn = ALWAYS_FAILS;
    do await scene.pass(2 * MINUTE); while (await scene.work());
    equal([(await scene.followUps()).length, await scene.lastReason()], [1, hold]);
    await scene.told();
    ok(scene.rig.face.reactionsOn(scene.issue).includes("confused"));

    await intake.inbox.release((await held())[0]);
    do await scene.pass(2 * MINUTE); while (await scene.work());
    equal([(await scene.followUps()).length, await scene.lastReason()], [2, hold]);

    await scene.deliver(scene.pull.close());
    await scene.told();
    equal([await held(), await scene.lastReason()], [[], "item-closed"]);
    equal(scene.rig.face.reactionsOn(scene.issue).includes("confused"), false);
  });
}

for (const store of STORES) {
  testOn(
    "github",
    `several instances and a restart make one follow-up (${store})`,
    { store },
    async (scene) => {
      const { rig } = scene;
      scene.ci.checksOn = ALWAYS_FAILS;
      await rig.restart();
      await using twin = await rig.join();
      for (let looks = 0; looks < 4; looks++) {
        rig.clock.advance(30 * SECOND);
        const rows = await shelvedEntries(rig.store, "waiting", 10);
        await Promise.all(
          rows.flatMap((row) => [rig, twin].map(({ intake }) => intake.scheduler.settle(row))),
        );
      }
      equal([
        (await scene.followUps()).length,
        (await rig.jobs()).filter(({ failingChecks }) => failingChecks).length,
      ], [1, 1]);
    },
  );

  test(`no failed commit loses or doubles a round (${store})`, async () => {
    await using scene = await startScene("github", { store });
    scene.ci.checksOn = ALWAYS_FAILS;
    const commit = scene.rig.store.commit.bind(scene.rig.store);
    let [countdown, applies] = [-1, false];
    scene.rig.store.commit = async (change) => {
      const isOfWatch = change.expect?.some(([key]) => /^inbox:.*-followup-/.test(key));
      if (!isOfWatch || countdown-- !== 0) return await commit(change);
      if (applies) await commit(change);
      throw new Error("the store is away");
    };
    for (applies of [false, true]) {
      let nth = 0;
      for (let isReached = true; isReached; nth++) {
        countdown = nth;
        await scene.begin();
        do await scene.pass(3 * MINUTE); while (await scene.work());
        const ends = (await scene.lines()).filter(({ reason }) => reason === "checks-still-failing");
        const rounds = [1, 2].map((round) => `${scene.first.id}-followup-${round}`);
        equal([nth, applies, await scene.followUps(), ends.length], [nth, applies, rounds, 1]);
        equal(await scene.rig.store.count("waiting"), 0);
        isReached = countdown < 0;
      }
      ok(nth > 6);
    }
  });
}
