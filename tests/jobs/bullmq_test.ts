// postern speaks BullMQ's protocol itself, so this holds it against both versions of the library.
import * as bull6 from "bullmq";
import * as bull5 from "bullmq-5";
import { cancel, retry } from "../../src/jobs/control.ts";
import { failuresNeedingAttention } from "../../src/jobs/read.ts";
import { equal, match, ok } from "../support/assert.ts";
import { test } from "../support/site.ts";
import { until } from "../support/wait.ts";
import { Yard } from "./support.ts";

const VERSIONS = Object.entries({ 5: bull5, 6: bull6 });
const follow = { follow: true };

for (const [paused, pauser] of VERSIONS) {
  for (const [resumed, resumer] of VERSIONS) {
    test(`no job is lost or moved when version ${paused} pauses and version ${resumed} resumes`, async () => {
      await using yard = await Yard.start("valkey");
      const [first, second] = [yard.bull(pauser.Queue), yard.bull(resumer.Queue)];
      const expected = [];
      // With an empty queue, and then with jobs waiting.
      for (const round of ["a", "b"]) {
        await first.pause();
        await yard.queue(`${round}1`);
        await first.pause();
        await yard.queue(`${round}2`);
        expected.push(`${round}1`, `${round}2`);
        const { waiting, paused } = await yard.store.queue.state();
        equal([waiting, paused], [expected.length, true]);
        await second.resume();
        equal((await yard.stage.jobs()).map(({ id }) => id), expected);
      }
    });
  }
}

test("jobs that the two versions drop between them are put back in order", async () => {
  await using yard = await Yard.start("valkey");
  const [five, six] = [yard.bull(bull5.Queue), yard.bull(bull6.Queue)];
  for (const id of ["a", "b"]) await yard.queue(id);
  await yard.tracker.catchUp();
  await six.pause();
  await five.add("github", { kind: "github" }, { jobId: "c" });
  await five.resume();
  equal((await yard.stage.jobs()).map(({ id }) => id), ["c"]);
  await yard.tracker.catchUp();
  equal((await yard.stage.jobs()).map(({ id }) => id), ["a", "b", "c"]);
});

for (const [version, { DelayedError, Queue, Worker }] of VERSIONS) {
  test(`a job is stored as BullMQ ${version} would store it`, async () => {
    await using yard = await Yard.start("valkey");
    const queue = yard.bull(Queue);
    await yard.queue("ours");
    const ours = await queue.getJob("ours");
    const kept = { age: 31 * 24 * 3600 };
    const options = {
      attempts: 2,
      backoff: { type: "exponential", delay: 60_000 },
      removeOnComplete: kept,
      removeOnFail: kept,
    };
    await queue.add("github", ours.data, { ...options, jobId: "theirs" });
    const stored = async (id) => {
      const { timestamp, opts, ...rest } = await yard.stage.valkey.client.hgetall(`bull:pi-jobs:${id}`);
      ok(Math.abs(timestamp - Date.now()) < 60_000);
      return { ...rest, opts: { ...JSON.parse(opts), jobId: JSON.parse(opts).jobId === id } };
    };
    equal(await stored("ours"), await stored("theirs"));
  });

  test(`a job's progress is followed when a BullMQ ${version} worker runs it`, async () => {
    await using yard = await Yard.start("valkey");
    let outcome = Promise.withResolvers();
    yard.bull(Worker, () => outcome.promise);
    const fail = () => {
      const failing = outcome;
      outcome = Promise.withResolvers();
      failing.reject(new Error("no budget"));
    };
    await yard.queue("a");
    await yard.reaches("a", "running", follow);
    equal(await cancel(yard.jobStore, "a"), undefined);
    fail();
    ok((await yard.reaches("a", "waiting", follow)).notBefore > Date.now());
    await (await yard.bull(Queue).getJob("a")).promote();
    await yard.reaches("a", "running", follow);
    fail();
    const failed = await yard.reaches("a", "failed", follow);
    equal([failed.attempts, failed.reason, failed.detail], [2, "worker-failed", "no budget"]);
    equal((await failuresNeedingAttention(yard.store, Date.now(), 9)).length, 1);

    outcome.resolve();
    ok(await retry(yard.jobStore, "a"));
    const done = await yard.reaches("a", "succeeded", follow);
    ok(done.attempts === 3 && done.queuedAt <= done.startedAt && done.startedAt <= done.endedAt);
    equal(await yard.story("a"), "queued running retrying running failed retried running succeeded");
    equal(await failuresNeedingAttention(yard.store, Date.now(), 9), []);
  });

  test(`a job that a BullMQ ${version} worker puts off has not failed`, async () => {
    await using yard = await Yard.start("valkey");
    await yard.queue("a");
    yard.bull(Worker, async (job, token) => {
      if (job.attemptsStarted === 2) throw new Error("no budget");
      await job.moveToDelayed(Date.now() + 600_000, token);
      throw new DelayedError();
    });
    const queue = yard.bull(Queue);
    const reasons = [];
    for (const starts of [1, 2, 3]) {
      if (starts > 1) await (await queue.getJob("a")).promote();
      await until(async () => (await queue.getDelayed())[0]?.attemptsStarted === starts);
      await yard.tracker.catchUp();
      const { reason, detail } = await yard.job("a");
      reasons.push([reason, detail]);
    }
    equal(reasons, [["put-off", undefined], ["worker-failed", "no budget"], ["put-off", undefined]]);
  });

  test(`postern-work is a worker in the eyes of BullMQ ${version}`, async () => {
    await using yard = await Yard.start("valkey");
    const queue = yard.bull(Queue);
    await queue.pause();
    await queue.add("github", { kind: "github", repo: "acme/web", target: { number: 5 } }, {
      jobId: "theirs",
    });
    await yard.queue("bad");
    yard.work(`until [ -e go ]; do sleep 0.05; done; [ $POSTERN_JOB_ID != bad ]`, [
      "--attempts",
      "1",
      "--concurrency",
      "2",
    ]);
    await until(async () => (await queue.getWorkers()).length === 1 && await yard.job("theirs"));
    equal(await queue.getActiveCount(), 0);
    await queue.resume();
    await until(async () => await queue.getActiveCount() === 2);

    // Its jobs are not taken for stalled.
    const other = yard.bull(Worker, () => {}, { stalledInterval: 20, autorun: false });
    for (let i = 0; i < 3; i++) {
      await yard.stage.valkey.client.del("bull:pi-jobs:stalled-check");
      await other.moveStalledJobsToWait();
    }
    equal(await queue.getActiveCount(), 2);
    yard.touch("go");
    await Promise.all([yard.reaches("theirs", "succeeded"), yard.reaches("bad", "failed")]);
    equal(await Promise.all(["theirs", "bad"].map((id) => queue.getJobState(id))), ["completed", "failed"]);
    match((await queue.getJob("bad")).failedReason, /exit code 1/);
  });
}

test("what happened while the queue's events were lost is found all the same", async () => {
  await using yard = await Yard.start("valkey");
  const queue = yard.bull(bull5.Queue);
  await yard.queue("done");
  await yard.tracker.catchUp();
  const worker = yard.bull(bull5.Worker, async () => {});
  await until(async () => await queue.getCompletedCount());
  await worker.close();
  await yard.queue("drained");
  await queue.drain();
  await queue.trimEvents(0);
  await yard.stage.valkey.client.xtrim("bull:pi-jobs:events", "MAXLEN", 1);
  await yard.tracker.catchUp();
  equal([await yard.story("done"), (await yard.job("drained")).reason], [
    "queued running succeeded",
    "outcome-unknown",
  ]);
});

test("a repeating job is left to the worker that it was made for", async () => {
  await using yard = await Yard.start("valkey");
  await yard.bull(bull5.Queue).upsertJobScheduler("nightly", { every: 3_600_000 }, {
    data: { kind: "local" },
  });
  await yard.queue("a");
  yard.work("echo $POSTERN_JOB_ID >> ran");
  await yard.reaches("a", "succeeded");
  await yard.tracker.catchUp();
  equal([await yard.lines("ran"), await yard.store.queue.size()], [["a"], 1]);
});
