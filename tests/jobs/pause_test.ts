import * as bull6 from "bullmq";
import * as bull5 from "bullmq-5";
import { equal } from "../support/assert.ts";
import { test } from "../support/site.ts";
import { ManualWorker, testInYard, Yard } from "./support.ts";

testInYard("during a pause a running job goes on, and no other starts", async (yard) => {
  const { queue } = yard.store;
  await yard.queue("a");
  const worker = yard.work("echo $POSTERN_JOB_ID >> ran; until [ -e go ]; do sleep 0.05; done");
  await yard.reaches("a", "running");
  await queue.pause();
  await yard.queue("b");
  yard.touch("go");
  await yard.reaches("a", "succeeded");
  await worker.stop();
  await yard.work("echo $POSTERN_JOB_ID >> ran").logged("worker_started");
  const { paused, waiting } = await queue.state();
  equal([paused, waiting, await yard.lines("ran")], [true, 1, ["a"]]);

  await queue.resume();
  await yard.reaches("b", "succeeded");
  equal((await queue.state()).paused, false);
});

test("take hands over nothing during a pause", async () => {
  await using yard = await Yard.start("embedded");
  await yard.store.queue.pause();
  await yard.queue("a");
  equal((await yard.stage.run(["take"])).lines, []);
  await yard.store.queue.resume();
  equal((await yard.stage.run(["take"])).lines.map(({ id }) => id), ["a"]);
});

for (const [version, bull] of Object.entries({ 5: bull5, 6: bull6 })) {
  for (const resumer of ["postern", "BullMQ"]) {
    test(`BullMQ ${version} obeys postern's pause, and loses no job when ${resumer} resumes`, async () => {
      await using yard = await Yard.start("valkey");
      const [queue, worker] = [yard.bull(bull.Queue), new ManualWorker(yard, bull)];
      await queue.waitUntilReady();
      await yard.queue("a");
      await yard.store.queue.pause();
      await queue.add("github", {}, { jobId: "b" });
      await yard.queue("c");
      equal([await queue.isPaused(), await queue.getWaitingCount(), await worker.take()], [
        true,
        3,
        undefined,
      ]);
      await (resumer === "postern" ? yard.store.queue : queue).resume();
      for (const id of ["a", "b", "c"]) equal((await worker.take()).id, id);
    });
  }
}
