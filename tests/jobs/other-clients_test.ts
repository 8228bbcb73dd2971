// Whatever another BullMQ client does to a job, postern's record follows.
import * as bull6 from "bullmq";
import * as bull5 from "bullmq-5";
import { cancel, retry, withdraw } from "../../src/jobs/control.ts";
import { jobRow } from "../../src/jobs/rows.ts";
import { equal, ok } from "../support/assert.ts";
import { test } from "../support/site.ts";
import { until } from "../support/wait.ts";
import { ManualWorker, Yard } from "./support.ts";

const RECORD_RUN = "echo $POSTERN_JOB_ID >> ran";

function testEachVersion(name, check) {
  for (const [version, bull] of Object.entries({ 5: bull5, 6: bull6 })) {
    test(`${name} (BullMQ ${version})`, async () => {
      await using yard = await Yard.start("valkey");
      const queue = yard.bull(bull.Queue);
      await queue.waitUntilReady();
      await check({ yard, queue, bull, worker: new ManualWorker(yard, bull) });
    });
  }
}

async function outcomeOf(yard, id) {
  await yard.tracker.catchUp();
  const { state, reason } = await yard.job(id);
  return [state, reason].filter(Boolean).join(" ");
}

testEachVersion("only postern retry brings back a cancelled job", async ({ yard, queue, worker }) => {
  const ids = ["dismissed", "withdrawn", "cancelled"];
  for (const id of ids) await yard.queue(id);
  await worker.failForGood(await worker.take());
  await yard.tracker.catchUp();
  await withdraw(yard.jobStore, "withdrawn", "closed");
  for (const id of ["dismissed", "cancelled"]) await cancel(yard.jobStore, id);

  // Nothing of postern runs meanwhile.
  for (let round = 0; round < 2; round++) {
    await queue.retryJobs();
    for (const id of ids) await (await queue.getJob(id)).retry().catch(() => {});
    equal(await worker.take(), undefined);
  }
  for (const id of ids) {
    ok(await retry(yard.jobStore, id));
    const job = await worker.take();
    equal([job.id, job.deferredFailure, job.opts.removeOnFail], [id, undefined, { age: 31 * 24 * 3600 }]);
  }
});

testEachVersion("a job that format 2 cancelled is put out of reach too", async ({ yard, queue, worker }) => {
  for (const id of ["retried", "resting"]) {
    await yard.queue(id);
    const cancelled = { ...await yard.job(id), state: "cancelled", reason: "by-operator" };
    const at = Date.now();
    await yard.store.commit({ put: [jobRow(cancelled, at)], move: { id, step: "withdraw", at } });
  }
  await (await queue.getJob("retried")).retry();
  await yard.tracker.catchUp();
  await queue.retryJobs();
  equal([await worker.take(), await outcomeOf(yard, "retried")], [undefined, "cancelled by-operator"]);
});

for (const end of ["fails", "is lost"]) {
  testEachVersion(`a job withdrawn under a worker that ${end} gets no other attempt`, async (parts) => {
    const { yard, queue, bull, worker } = parts;
    await yard.queue("a");
    const job = await worker.take();
    equal(await withdraw(yard.jobStore, "a", "closed"), false);

    if (end === "fails") await worker.fail(job).then(() => queue.promoteJobs());
    else await worker.lose(job).then(() => worker.checkForStalls());
    let runs = 0;
    const next = yard.bull(bull.Worker, () => Promise.resolve(runs++));
    await new Promise((resolve) => next.once("failed", resolve));
    await next.close();
    await queue.retryJobs();
    equal(await worker.take(), undefined);
    equal([runs, await outcomeOf(yard, "a"), await queue.getFailedCount()], [0, "cancelled closed", 0]);
    ok(await retry(yard.jobStore, "a"));
    equal((await worker.take()).deferredFailure, undefined);
  });
}

testEachVersion("postern-work takes over from a worker that died", async ({ yard, worker }) => {
  await yard.queue("a");
  await yard.queue("b");
  const job = await worker.take();
  equal(await outcomeOf(yard, "a"), "running");
  await worker.lose(job);
  yard.work(RECORD_RUN);
  equal(await yard.awaitLines("ran", 2), ["a", "b"]);
});

testEachVersion("a job that stalls twice fails, as in BullMQ", async ({ yard, queue, worker }) => {
  await yard.queue("a");
  await worker.lose(await worker.take());
  equal(await outcomeOf(yard, "a"), "waiting put-off");
  await worker.lose(await worker.take());
  equal([await outcomeOf(yard, "a"), await queue.getJobState("a")], ["failed worker-failed", "failed"]);
  equal((await yard.job("a")).detail, "job stalled more than allowable limit");
});

testEachVersion("a job that is promoted in its backoff runs", async ({ yard, queue }) => {
  await yard.queue("a");
  yard.work("[ $POSTERN_ATTEMPT = 2 ]", ["--backoff", "1h"]);
  await until(() => queue.getDelayedCount());
  await (await queue.getJob("a")).promote();
  await yard.reaches("a", "succeeded");
});

testEachVersion("jobs that came during a pause are counted and cleaned", async ({ yard, queue, bull }) => {
  await queue.pause();
  await yard.queue("a");
  equal(await queue.getWaitingCount(), 1);
  equal(await queue.clean(0, 0, bull === bull5 ? "paused" : "wait"), ["a"]);
  await queue.resume();
  equal([await outcomeOf(yard, "a"), await yard.store.queue.size()], ["cancelled removed", 0]);
});

testEachVersion("a job that is deleted unseen has its true outcome, and can be retried", async (parts) => {
  const { yard, queue, worker } = parts;
  const ids = ["done", "broken", "drained"];
  for (const id of ids) await yard.queue(id);
  await worker.succeed(await worker.take());
  await worker.failForGood(await worker.take());
  await Promise.all([queue.clean(0, 0, "completed"), queue.clean(0, 0, "failed"), queue.drain()]);
  const outcomes = [];
  for (const id of ids) outcomes.push(await outcomeOf(yard, id));
  equal(outcomes, ["succeeded", "failed worker-failed", "cancelled removed"]);

  ok(await retry(yard.jobStore, "broken"));
  const job = await worker.take();
  equal([job.id, job.name, job.data.repo], ["broken", "github", "acme/web"]);
  equal([await outcomeOf(yard, "broken"), (await yard.job("broken")).attempts], ["running", 2]);
});

testEachVersion("a deduplication key is freed when its job ends", async ({ yard, queue }) => {
  const add = (jobId, more) => queue.add("github", {}, { jobId, deduplication: { id: "key", ...more } });
  await add("cancelled");
  await yard.tracker.catchUp();
  await cancel(yard.jobStore, "cancelled");
  await add("first", { keepLastIfActive: true });
  yard.work(`${RECORD_RUN}; until [ -e go ]; do sleep 0.05; done`);
  await yard.awaitLines("ran", 1);
  await add("kept", { keepLastIfActive: true });
  yard.touch("go");
  await yard.reaches("kept", "succeeded");
  await add("last");
  equal(await yard.awaitLines("ran", 3), ["first", "kept", "last"]);
});

test("a worker runs another producer's job whatever its data", async () => {
  await using yard = await Yard.start("valkey");
  const queue = yard.bull(bull6.Queue);
  const odd = { toString: 1 };
  const all = [
    { repo: odd, kind: odd, flow: odd, target: { type: odd, number: odd, head: { sha: odd } } },
    { repo: "a\0b", flow: "x".repeat(200_000), trigger: { event: odd } },
    ...[null, "text", 7, [1], "not JSON"],
  ];
  for (const [i, data] of all.entries()) await queue.add("github", data, { jobId: `j${i}` });
  await yard.stage.valkey.client.hset(`bull:pi-jobs:j${all.length - 1}`, "data", "{");
  yard.work("true");
  for (const i of all.keys()) await yard.reaches(`j${i}`, "succeeded");
  equal((await yard.stage.run(["jobs"])).code, 0);
});
