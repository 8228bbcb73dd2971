// Health follows from what is owed: jobs that are due, and failures that nobody has dealt with.
import { changeJob } from "../../src/jobs/change.ts";
import { cancel } from "../../src/jobs/control.ts";
import { readJobRow } from "../../src/jobs/read.ts";
import { readStatus } from "../../src/reports/status.ts";
import { shelved } from "../../src/store/store.ts";
import { DAY, HOUR, MINUTE, SECOND } from "../../src/system/clock.ts";
import { endJob } from "../feedback/scene.ts";
import { equal, match } from "../support/assert.ts";
import { faults } from "../support/github/mod.ts";
import { Rig } from "../support/rig.ts";
import { test, testEachStore } from "../support/site.ts";
import {
  beat,
  failAttempt,
  holdOne,
  jobStoreOf,
  ONE_JOB,
  queue,
  settleIn,
  startJob,
  workerReports,
} from "./scenes.ts";

async function started(store) {
  const rig = await Rig.start({ store });
  await settleIn(rig);
  return rig;
}

/** The problems once `wait` has passed. A `worker` has just reported. */
async function problemsAfter(rig, wait, { worker } = {}) {
  await rig.poll(wait);
  await beat(rig);
  if (worker) await workerReports(rig);
  return (await readStatus(rig.store, rig.clock.now())).problems;
}
const codesAfter = async (...args) => (await problemsAfter(...args)).map(({ code }) => code);
const WORKER = { worker: true };

testEachStore("jobs for which no worker was ever started need attention within a minute", async (store) => {
  await using rig = await started(store);
  for (const _ of [1, 2, 3]) await queue(rig, rig.repo.openIssue().item.label("agent"));
  const [problem, ...others] = await problemsAfter(rig, 40 * SECOND);
  equal([problem.code, others], ["queue-unattended", []]);
  match(`${problem.text} ${problem.advice}`, /^3 jobs are in the queue.*postern-work/);
});

test("a clock that is set back does not hide a job that nothing takes", async () => {
  await using rig = await started();
  await queue(rig, rig.repo.openIssue().item.label("agent"));
  rig.clock.step(-3 * HOUR);
  const [problem] = await problemsAfter(rig, 40 * SECOND);
  match(problem.text, /^1 job is in the queue, the oldest from before the clock was set back, and nothing/);
});

test("a clock that is set back does not hide an event that is not tried", async () => {
  await using rig = await Rig.start({ env: ONE_JOB });
  await settleIn(rig);
  await holdOne(rig);
  const [held] = await shelved(rig.store, "held");
  await rig.intake.inbox.release(held, MINUTE);
  rig.clock.step(-3 * HOUR);
  await beat(rig);
  const { problems } = await readStatus(rig.store, rig.clock.now());
  match(
    problems.map(({ text }) => text).join(),
    /1 event is still undecided, the oldest from before the clock/,
  );
});

testEachStore("a worker that stops before a retry needs attention within a minute", async (store) => {
  await using rig = await started(store);
  const { item } = rig.repo.openIssue();
  await failAttempt(rig, await queue(rig, item.comment("@agent one")), 10 * MINUTE);
  // This one is not due either, as it is behind the first.
  await queue(rig, item.comment("@agent two"));
  equal(await codesAfter(rig, 5 * MINUTE, WORKER), []);
  equal(await codesAfter(rig, 40 * SECOND), ["queue-unattended"]);
  equal(await codesAfter(rig, 0, WORKER), []);
  match((await problemsAfter(rig, 5 * MINUTE, WORKER))[0].advice, /connected but starts none/);
});

testEachStore("a lone job between attempts is missed when its worker goes", async (store) => {
  await using rig = await started(store);
  await failAttempt(rig, await queue(rig, rig.repo.openIssue().item.label("agent")), 10 * MINUTE);
  match((await problemsAfter(rig, 40 * SECOND))[0].text, /^1 job is in the queue, and no worker/);
});

testEachStore("jobs may wait for a busy worker, until its job has run for far too long", async (store) => {
  await using rig = await started(store);
  const ask = () => queue(rig, rig.repo.openIssue().item.label("agent"));
  await startJob(rig, await ask());
  await ask();
  equal(await codesAfter(rig, HOUR, WORKER), []);
  equal(await codesAfter(rig, 3 * HOUR, WORKER), ["job-overdue"]);
});

test("a consumer that only takes jobs has 15 minutes for each", async () => {
  await using rig = await started();
  const ask = () => queue(rig, rig.repo.openIssue().item.label("agent"));
  const [first] = [await ask(), await ask()];
  const taken = { to: { state: "taken", endedAt: rig.clock.now() }, outcomes: ["taken"] };
  await changeJob(jobStoreOf(rig), await readJobRow(rig.store, first), taken);
  equal([await codesAfter(rig, 14 * MINUTE), await codesAfter(rig, MINUTE)], [[], ["queue-unattended"]]);
});

const FAILED = { state: "failed", reason: "exit-code" };

for (
  const [dealtWith, act] of Object.entries({
    retried: endJob,
    dismissed: (rig, id) => cancel(jobStoreOf(rig), id),
  })
) {
  testEachStore(
    `a failure outlasts another comment's success and a week, until it is ${dealtWith}`,
    async (store) => {
      await using rig = await started(store);
      const { item } = rig.repo.openIssue();
      const failed = await queue(rig, item.comment("@agent fix the typo"));
      await endJob(rig, failed, FAILED);
      rig.clock.advance(MINUTE);
      await endJob(rig, await queue(rig, item.comment("@agent add a test")));
      const [{ code, advice }] = await problemsAfter(rig, 8 * DAY);
      equal(code, "jobs-failed");
      match(advice, new RegExp(`postern retry ${failed} .* postern cancel ${failed} `));
      await act(rig, failed);
      equal(await codesAfter(rig, 0), []);
    },
  );
}

test("a label that is added again stands in for its failed job, and a comment does not", async () => {
  await using rig = await started();
  const { item } = rig.repo.openIssue();
  await endJob(rig, await queue(rig, item.label("agent")), FAILED);
  rig.clock.advance(HOUR);
  await endJob(rig, await queue(rig, item.comment("@agent why?")));
  equal(await codesAfter(rig, 0), ["jobs-failed"]);
  await rig.deliver(item.unlabel("agent"));
  rig.clock.advance(MINUTE);
  await endJob(rig, await queue(rig, item.label("agent")));
  equal(await codesAfter(rig, 0), []);
});

test("a store that takes no writes is named, and a postern that died is not mistaken for it", async () => {
  await using rig = await started("valkey");
  await beat(rig);
  rig.clock.advance(MINUTE);
  const verdict = async () => {
    const { health, problems: [{ text, advice }] } = await readStatus(rig.store, rig.clock.now());
    return `${health}: ${text} ${advice}`;
  };
  await rig.valkey.client.config("SET", "maxmemory", 1);
  match(await verdict(), /^attention: The store cannot be written.*all the memory.* Raise its maxmemory/);
  await rig.valkey.client.config("SET", "maxmemory", 0);
  match(await verdict(), /^stopped: postern is not running/);
});

testEachStore("an answer that one item never takes is overdue, though others are answered", async (store) => {
  await using rig = await started(store);
  const answerFor = async (seconds) => {
    for (let left = seconds; left > 0; left -= 10) {
      await rig.service.feedback.startDueCalls();
      await rig.service.feedback.idle();
      rig.clock.advance(10 * SECOND);
    }
  };
  const ask = async () => endJob(rig, await queue(rig, rig.repo.openIssue().item.label("agent")));
  rig.github.intercept = ({ url }) => /issues\/1\/reactions/.test(url) ? faults.serverError() : undefined;
  await ask();
  await answerFor(12 * 60);
  await ask();
  await answerFor(60);
  equal(await codesAfter(rig, 0), ["answer-overdue"]);
  rig.github.intercept = undefined;
  await answerFor(15 * 60);
  equal(await codesAfter(rig, 0), []);
});
