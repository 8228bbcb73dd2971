// From a label through failed checks and a review to green, with real processes, real git and the real sandbox.
import { QUIET } from "../../src/cli/quiet.ts";
import { readMessages } from "../../src/feedback/messages.ts";
import { shelvedEntries } from "../../src/intake/inbox.ts";
import { openStore } from "../../src/store/open.ts";
import { FORGE_NAMES } from "../contract/forges.ts";
import { equal, match, ok } from "../support/assert.ts";
import { nextSecond } from "../support/stage.ts";
import { until } from "../support/wait.ts";
import { Ci } from "./ci.ts";
import { LABEL, PHRASE, testOn } from "./scene.ts";

const RUN = { untilGreen: 2 };
/** As `postern init` writes it. GitLab reports no request for changes, so there the review has the phrase. */
const REVIEW = [
  {
    type: "pull_request",
    action: ["review_submitted"],
    reviewState: ["changes_requested"],
    head: ["agent/*", "agent-*"],
  },
  "fix",
];
const rulesOn = (name) => [LABEL, name === "gitlab" ? PHRASE : REVIEW].map((rule) => [...rule, RUN]);

/** Each commit keeps the prompt that it was made for. */
const AGENT = 'n=$(git rev-list --count HEAD); cat > "prompt-$n.txt"; echo "Answer number $n"';
const commitsOn = (scene, revision) =>
  Number(scene.git.git("acme/web", "rev-list", "--count", `main..${revision}`));

/** Checks, and a way to wait for something while each look at them comes at once. */
async function withChecks(scene) {
  const { dir, queueFile } = scene.stage;
  const store = await openStore({ kind: "embedded", database: `${dir}/.postern/state.db`, queueFile }, QUIET);
  const ci = new Ci(scene.name, scene.server);
  const hurried = new Set();
  async function hurry() {
    const [watch] = await shelvedEntries(store, "waiting", 1);
    if (watch?.value.state !== "watching" || hurried.has(watch.version)) return;
    hurried.add(watch.version);
    await store.claim(Number.MAX_SAFE_INTEGER, 0, 1);
  }
  return {
    ci,
    store,
    soon: (condition, what = String(condition)) => until(async () => (await hurry(), condition()), what),
    async [Symbol.asyncDispose]() {
      await Promise.all([store.close(), ci[Symbol.asyncDispose]()]);
    },
  };
}

for (const name of FORGE_NAMES) {
  for (const door of ["webhook", "polling"]) {
    const title = `a label, a failed check, a mend, a review, another commit, green (by ${door})`;
    testOn(name, title, { rules: rulesOn(name) }, async (scene) => {
      await using checks = await withChecks(scene);
      checks.ci.checksOn = (sha) => [
        {
          name: "unit",
          state: commitsOn(scene, sha) > 1 ? "passed" : "failed",
          log: "\x1b[31mExpected Bore da",
        },
      ];
      const issue = scene.issue({ body: "Say hello in Welsh." });
      let { postern } = scene;
      /** A postern that starts has its first cycle at once. */
      async function pollAgain() {
        await postern.stop();
        postern = await scene.stage.serve(["poll"]);
      }
      const hear = door === "webhook" ? (...acts) => scene.deliver(...acts) : pollAgain;
      if (door === "polling") await postern.stop().then(() => scene.stage.arm());
      const toldGreen = (item, sha) =>
        scene.answersOn(item).some((text) => text.includes("The checks pass") && text.includes(sha));
      const worker = scene.agent(AGENT);

      await hear(issue.label("agent"));
      const first = await scene.ended(worker);
      const [pull] = scene.pulls;
      await checks.soon(
        () => commitsOn(scene, pull.branch) === 2,
        () => postern.output + worker.output,
      );
      match(
        scene.file(pull.branch, "prompt-2.txt"),
        /Say hello in Welsh[^]*Failing checks[^]*unit[^]*\nExpected Bore da/,
      );
      await checks.soon(() => toldGreen(issue, pull.state.sha));

      const thread = scene.openThread(pull, { path: "prompt-1.txt", line: 1, body: "This line is rude." });
      await nextSecond();
      const body = `${name === "gitlab" ? "/agent " : ""}Be more polite.`;
      await hear(thread, pull.review({ state: "changes_requested", body }));
      await scene.ended(worker, 3);
      const prompt = scene.file(pull.branch, "prompt-3.txt");
      for (
        const told of [
          "hello in Welsh",
          "Answer number 1",
          "Answer number 2",
          "This line is rude",
          "Be more polite",
        ]
      ) {
        ok(prompt.includes(told), `${told} in ${prompt}`);
      }
      ok(!prompt.includes("Failing checks"));
      await checks.soon(() => toldGreen(pull, pull.state.sha));

      const jobs = await scene.jobs();
      equal([jobs.map(({ state }) => state), scene.pulls.length], [Array(3).fill("succeeded"), 1]);
      equal([jobs[1].id, commitsOn(scene, pull.branch)], [`${first.id}-followup-1`, 3]);
    });
  }
}

testOn(["github", "forgejo"], "a request for changes that has only line comments asks for those changes", {
  rules: [LABEL, REVIEW],
}, async (scene) => {
  await scene.deliver(scene.issue().label("agent"));
  const worker = scene.agent(AGENT);
  await scene.ended(worker);
  const [pull] = scene.pulls;
  const comments = [{ path: "prompt-1.txt", line: 1, body: "This line is rude." }];
  await scene.deliver(pull.review({ state: "changes_requested", comments }));
  equal((await scene.ended(worker, 2)).result.delivered, "commits");
  const prompt = scene.file(pull.branch, "prompt-2.txt");
  match(prompt, /This line is rude/);
  match(prompt.split("## The request").at(-1), /review (that )?requests changes/);
});

testOn("github", "no round is lost or doubled when postern and its worker are killed at each step", {
  rules: rulesOn("github"),
}, async (scene) => {
  await using checks = await withChecks(scene);
  const { ci } = checks;
  ci.checksOn = () => [{ name: "unit", state: "failed", log: "It always fails" }];
  const startWorker = () => scene.agent(AGENT, ["--attempts", "5"]);
  const running = { postern: scene.postern, worker: startWorker() };
  const restart = { postern: () => scene.stage.spawn(["serve"]), worker: startWorker };
  const afterCommit = (count, path) => (request) =>
    scene.pulls[0] && commitsOn(scene, scene.pulls[0].branch) === count && path.test(request.path);
  const kills = [
    [
      "worker",
      "opening the pull request",
      ({ method, path }) => method === "POST" && path.endsWith("/pulls"),
    ],
    ["postern", "looking at the checks", afterCommit(1, /actions\/runs$/)],
    ["postern", "fetching the log", afterCommit(1, /logs$/)],
    ["worker", "preparing the follow-up", ({ path }) => path === "/graphql"],
    ["worker", "pushing the follow-up", ({ isPush }) => isPush],
    ["postern", "looking at the follow-up's checks", afterCommit(2, /check-runs$/)],
    ["postern", "confirming the last failure", afterCommit(3, /jobs$/)],
  ];
  async function kill(victim) {
    // The worker's output stays open until its cleanup process has cleared up.
    running[victim].child.kill("SIGKILL");
    await running[victim].child.status;
    running[victim] = restart[victim]();
  }
  async function killIfDue(request) {
    const [, , isNow] = kills[0] ?? [];
    if (isNow?.(request)) await kill(kills.shift()[0]);
  }
  scene.server.intercept = (request) => killIfDue(request).then(() => ci.answer(request));
  const { onPush } = scene.git;
  scene.git.onPush = (...push) => (onPush(...push), killIfDue({ isPush: true, path: "" }));

  const issue = scene.issue();
  await scene.deliver(issue.label("agent"));
  await checks.soon(
    () => !kills.length,
    () => `${kills[0][1]}:\n${running.postern.output}${running.worker.output}`,
  );
  // A kill in the middle of a call to the forge holds the comments back for a minute, so this reads what is owed.
  const aboutChecks = async () =>
    (await readMessages(checks.store, (await scene.jobs()).map(({ id }) => id)))
      .filter(({ id }) => id.startsWith("checks:")).map(({ says }) => says[0]);
  await checks.soon(async () => (await aboutChecks()).length);
  equal(await aboutChecks(), ["😕 **The checks still fail**, and no follow-up is left."]);
  const jobs = (await scene.jobs()).map(({ id, state }) =>
    `${id.replace(/.*?(followup-\d|$)/, "$1")} ${state}`
  );
  equal(jobs.sort(), [" succeeded", "followup-1 succeeded", "followup-2 succeeded"]);
  equal([scene.pulls.length, commitsOn(scene, scene.pulls[0].branch)], [1, 3]);
  match(scene.file(scene.pulls[0].branch, "prompt-3.txt"), /Answer number 1[^]*Answer number 2/);
});

testOn("github", "a follow-up runs only on the commit that failed, and opens no other pull request", {
  rules: rulesOn("github"),
}, async (scene) => {
  await using checks = await withChecks(scene);
  checks.ci.checksOn = () => [{ name: "unit", state: "failed" }];
  async function followUpAfter(act, script) {
    const opener = scene.agent(AGENT);
    const issue = scene.issue();
    await scene.deliver(issue.label("agent"));
    await scene.ended(opener);
    await opener.stop();
    await checks.soon(async () => (await scene.jobs()).some(({ state }) => state === "waiting"));
    act(scene.pulls.at(-1));
    const worker = scene.agent(script);
    const { state, reason } = await scene.ended(worker);
    await worker.stop();
    return { issue, ending: [state, reason] };
  }
  const pushed = await followUpAfter(
    (pull) => scene.push(pull, { "own.txt": "Mine" }, { by: scene.server.writer }),
    AGENT,
  );
  equal(pushed.ending, ["cancelled", "newer-push"]);
  // postern does not hear of this close.
  equal((await followUpAfter((pull) => pull.close(), AGENT)).ending, ["cancelled", "closed"]);

  const { issue } = await followUpAfter(() => {}, "echo I found nothing to mend");
  await checks.soon(() => scene.answersOn(issue).some((text) => text.includes("changed nothing")));
  equal([scene.pulls.length, (await scene.jobs()).length], [3, 6]);
});
