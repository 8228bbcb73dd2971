// Where two parties meet at one job: workers, consumers, operators and the remains of a crash.
import * as bull5 from "bullmq-5";
import { changeJob } from "../../src/jobs/change.ts";
import { workerKey } from "../../src/jobs/consumers.ts";
import { cancel, cancellation } from "../../src/jobs/control.ts";
import { readJobRow } from "../../src/jobs/read.ts";
import { jobRow, joining } from "../../src/jobs/rows.ts";
import { adopt } from "../../src/jobs/reconcile.ts";
import { beginning, ending } from "../../src/jobs/worker/attempt.ts";
import { holdWorkerLock } from "../../src/jobs/worker/deaths.ts";
import { ItemOrder } from "../../src/jobs/worker/item-order.ts";
import { equal, ok } from "../support/assert.ts";
import { test } from "../support/site.ts";
import { until } from "../support/wait.ts";
import { testInYard, Yard } from "./support.ts";

const change = async (yard, id, decide) => {
  const row = await readJobRow(yard.store, id);
  ok(await changeJob(yard.jobStore, row, decide(row.value)));
};
const start = (yard, id) => change(yard, id, (job) => beginning(job, "w", "", Date.now()));
const failOnce = (yard, id) =>
  change(
    yard,
    id,
    (job) => ending(job, { failure: { reason: "exit-code" } }, { attempts: 2, backoff: 0 }, Date.now()),
  );

testInYard(
  "a job found in the queue after a crash, and the next, do not wait for each other",
  async (yard) => {
    const message = {
      id: "a",
      data: { kind: "github", repo: "acme/web", target: { type: "issue", number: 1 } },
    };
    const now = Date.now();
    const found = adopt(message, now);
    await yard.store.commit({ enqueue: [message], put: [jobRow(found, now)], append: joining(found, now) });
    await yard.queue("b");
    // postern's second try at the request that the crash interrupted.
    await yard.queue("a");
    await start(yard, "a");
    await failOnce(yard, "a");
    const order = new ItemOrder(yard.store);
    equal([await order.isTurnOf(await yard.job("a")), await order.isTurnOf(await yard.job("b"))], [
      true,
      false,
    ]);
  },
);

test("a cancel leaves a job running while its silent worker is seen to live", async () => {
  await using yard = await Yard.start("embedded");
  const value = { id: "w", seenAt: 0, lockFile: `${yard.stage.dir}/w` };
  using _ = holdWorkerLock(value.lockFile);
  await yard.store.commit({ put: [{ key: workerKey("w"), value, place: { shelf: "workers", rank: 0 } }] });
  await yard.queue("a");
  await start(yard, "a");
  const { state, cancelling } = await cancel(yard.jobStore, "a");
  equal([state, cancelling], ["running", true]);
});

test("a program whose job is no longer its worker's gets no time to end", async () => {
  await using yard = await Yard.start("embedded");
  await yard.queue("a");
  await yard.queue("b", { number: 2 });
  yard.work(`[ $POSTERN_JOB_ID = b ] && exit; trap 'echo >> asked' TERM; echo >> ran; sleep 300 & wait`);
  await yard.awaitLines("ran", 1);
  await change(
    yard,
    "a",
    () => ({ to: cancellation("by-operator", Date.now()), outcomes: [], step: "fail" }),
  );
  await yard.reaches("b", "succeeded");
  equal(await yard.lines("asked"), []);
});

test("take --follow gets the jobs that a worker sets aside later", async () => {
  await using yard = await Yard.start("embedded");
  await yard.queue("a");
  await start(yard, "a");
  await yard.queue("first", { number: 2 });
  const take = yard.stage.spawn(["take", "--follow"]);
  await yard.reaches("first", "taken");
  await failOnce(yard, "a");
  await yard.reaches("a", "taken");
  await take.stop();
});

test("a job that BullMQ has delayed is not due before its time", async () => {
  await using yard = await Yard.start("valkey");
  const job = await yard.bull(bull5.Queue).add("github", { kind: "github" }, { jobId: "a", delay: 600_000 });
  await yard.tracker.catchUp();
  equal((await yard.job("a")).notBefore, job.timestamp + 600_000);
  await job.changeDelay(900_000);
  await yard.tracker.catchUp();
  ok((await yard.job("a")).notBefore >= job.timestamp + 900_000);
  equal(await yard.story("a"), "");
});

test("the parent of a BullMQ flow is left to wait for its children", async () => {
  await using yard = await Yard.start("valkey");
  const flows = new bull5.FlowProducer({ connection: { host: "127.0.0.1", port: yard.stage.valkey.port } });
  const node = (jobId) => ({ name: "github", queueName: "pi-jobs", data: {}, opts: { jobId } });
  await flows.add({ ...node("parent"), children: [node("child")] }).finally(() => flows.close());
  await yard.tracker.catchUp();
  await yard.store.queue.restore(["parent"]);
  equal([(await yard.store.queue.census()).waiting, await yard.job("parent")], [["child"], undefined]);
});

test("at the queue's own limit a worker waits, and asks the server little", async () => {
  await using yard = await Yard.start("valkey");
  await yard.bull(bull5.Queue).setGlobalConcurrency(1);
  const ids = Array.from({ length: 10 }, (_, i) => `j${i}`);
  await Promise.all(ids.map((id, i) => yard.queue(id, { number: 1 + i })));
  yard.work("echo $POSTERN_JOB_ID >> ran; sleep 0.01", ["--concurrency", "2"]);
  await until(async () => await yard.store.count("jobs-succeeded") === ids.length);
  equal((await yard.lines("ran")).sort(), ids.toSorted());
  ok(!(await yard.stage.valkey.client.info("commandstats")).includes("client|list"));
});
