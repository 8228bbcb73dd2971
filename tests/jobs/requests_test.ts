// What a job that has started means for its request, and for later ones. The workers are real.
import { Worker } from "bullmq";
import { cancel } from "../../src/jobs/control.ts";
import { jobsOn } from "../../src/jobs/read.ts";
import { equal } from "../support/assert.ts";
import { rule, test, testEachStore } from "../support/site.ts";
import { nextSecond } from "../support/stage.ts";
import { until } from "../support/wait.ts";
import { testInYard, Yard } from "./support.ts";

const FAIL_ON_GO = "echo started >> attempts; until [ -e go ]; do sleep 0.02; done; exit 1";

const jobsOf = ({ store }, { number }) => jobsOn(store, { repo: "acme/web", number });

/** Labels a new issue, and gives it with its job's id. */
async function ask(yard, options) {
  const { item } = yard.stage.repo.openIssue(options);
  await yard.stage.deliver(item.label("agent"));
  const { id } = await until(async () => (await jobsOf(yard, item))[0], "the label's job");
  return { item, id };
}

/** Waits until postern has dealt with the delivery. */
async function tell(yard, delivery) {
  await yard.stage.deliver(delivery);
  await until(async () => !await yard.store.count("waiting"), "an empty inbox");
}

const ENDINGS = {
  "closes": (item) => item.close(),
  "loses its label": (item) => item.unlabel("agent"),
};
for (const [what, end] of Object.entries(ENDINGS)) {
  testInYard(`a job whose item ${what} during attempt 1 gets no attempt 2`, async (yard, stage) => {
    await stage.serve();
    const { item, id } = await ask(yard);
    yard.work(FAIL_ON_GO, ["--backoff", "0"]);
    await yard.awaitLines("attempts", 1);
    await nextSecond();
    await tell(yard, end(item));
    equal((await yard.job(id)).state, "running");
    yard.touch("go");
    await until(async () => (await yard.job(id)).endedAt, "the job's end");
    equal([(await yard.job(id)).state, await yard.lines("attempts")], ["cancelled", ["started"]]);
  });
}

testInYard(
  "a job whose item closes, and whose worker is then lost, gets no attempt 2",
  async (yard, stage) => {
    await stage.serve();
    const { item, id } = await ask(yard);
    const worker = yard.work(FAIL_ON_GO, ["--backoff", "0"]);
    await yard.awaitLines("attempts", 1);
    await nextSecond();
    await tell(yard, item.close());
    await worker.stop("SIGKILL");
    yard.work("echo again >> attempts", ["--backoff", "0"]);
    await until(async () => (await yard.job(id)).endedAt, "the job's end");
    equal([(await yard.job(id)).state, await yard.lines("attempts")], ["cancelled", ["started"]]);
  },
);

testInYard("an attempt may still succeed after its item has closed", async (yard, stage) => {
  await stage.serve();
  const { item, id } = await ask(yard);
  yard.work("until [ -e go ]; do sleep 0.02; done");
  await yard.reaches(id, "running");
  await nextSecond();
  await tell(yard, item.close());
  yard.touch("go");
  await yard.reaches(id, "succeeded");
});

test("a job whose item closes during a BullMQ worker's attempt 1 gets no attempt 2", async () => {
  await using yard = await Yard.start("valkey");
  await yard.stage.serve();
  const { item, id } = await ask(yard);
  const attempt = Promise.withResolvers();
  yard.bull(Worker, () => attempt.promise);
  await yard.reaches(id, "running");
  await nextSecond();
  await tell(yard, item.close());
  attempt.reject(new Error("no budget"));
  equal((await yard.reaches(id, "cancelled")).attempts, 1);
  equal(await yard.stage.valkey.client.zcard("bull:pi-jobs:delayed"), 0);
});

testInYard("a label that is added again after its job succeeded is a new job", async (yard, stage) => {
  await stage.serve();
  const { item, id } = await ask(yard);
  yard.work("true");
  await yard.reaches(id, "succeeded");
  await nextSecond();
  await tell(yard, item.edit("Clearer words"));
  await tell(yard, item.unlabel("agent"));
  await nextSecond();
  await tell(yard, item.label("agent"));
  equal((await jobsOf(yard, item)).length, 2);
});

testEachStore(
  "two labels added in one go are one job, though it ends before the second is heard",
  async (store) => {
    await using yard = await Yard.start(store, {
      triggers: [rule({ type: "label", any: ["a", "b"] }, "fix")],
    });
    await yard.stage.serve();
    const { item } = yard.stage.repo.openIssue();
    await nextSecond();
    const [first, second] = [item.label("a"), item.label("b")];
    await tell(yard, first);
    const [{ id }] = await jobsOf(yard, item);
    yard.work("true");
    await yard.reaches(id, "succeeded");
    await tell(yard, second);
    equal((await jobsOf(yard, item)).length, 1);
  },
);

testEachStore("an operator's cancel frees the daily limit only if the job had not started", async (store) => {
  const triggers = [rule({ type: "label", any: ["agent"], maxPerDay: 1 }, "fix")];
  await using yard = await Yard.start(store, { triggers });
  await yard.stage.serve();
  await cancel(yard.jobStore, (await ask(yard)).id);

  const { id } = await ask(yard);
  yard.work("exit 1", ["--backoff", "1h"]);
  await until(async () => (await yard.story(id)).endsWith("retrying"), "a failed attempt");
  equal((await cancel(yard.jobStore, id)).state, "cancelled");
  const { item } = yard.stage.repo.openIssue();
  await tell(yard, item.label("agent"));
  equal([await jobsOf(yard, item), await yard.store.count("held")], [[], 1]);
});
