// Valkey comes back empty or from a snapshot, while postern and its workers stay up.
import { Policies } from "../../src/intake/policies.ts";
import { readStatus } from "../../src/reports/status.ts";
import { FORMAT } from "../../src/store/store.ts";
import { Yard } from "../jobs/support.ts";
import { equal, ok } from "../support/assert.ts";
import { test } from "../support/site.ts";
import { until } from "../support/wait.ts";

const HELD = `echo "start $POSTERN_JOB_ID" >> ran; until [ -e go ]; do sleep 0.05; done
  echo "end $POSTERN_JOB_ID" >> ran`;

const snapshot = (yard) => yard.stage.valkey.client.save();
const problemCodes = async (yard) =>
  (await readStatus(yard.store, Date.now())).problems.map(({ code }) => code);

async function crash(yard) {
  await yard.stage.valkey.kill();
  await yard.stage.valkey.resume();
  await until(() => yard.store.read("any").then(() => true, () => false));
}

for (const from of ["nothing", "a snapshot"]) {
  test(`a running job keeps its item and its outcome when Valkey comes back from ${from}`, async () => {
    await using yard = await Yard.start("valkey");
    await yard.stage.serve();
    await yard.queue("a");
    if (from === "a snapshot") await snapshot(yard);
    await Promise.all([1, 2].map(() => yard.work(HELD, ["--concurrency", "2"]).logged("worker_started")));
    await yard.awaitLines("ran", 1);

    await crash(yard);
    await yard.queue("b");
    await yard.queue("elsewhere", { number: 2 });
    equal(await yard.awaitLines("ran", 2), ["start a", "start elsewhere"]);
    yard.touch("go");
    await yard.reaches("b", "succeeded");
    const onItem = (await yard.lines("ran")).filter((line) => !line.includes("elsewhere"));
    equal(onItem, ["start a", "end a", "start b", "end b"]);
    equal([(await yard.job("a")).state, await yard.store.count("workers")], ["succeeded", 2]);
    equal(await yard.stage.valkey.client.get("postern:format"), `${FORMAT}`);
    ok((await problemCodes(yard)).includes("store-went-back"));
  });
}

test("jobs that ended after the snapshot are not paid for again, and their item's order holds", async () => {
  await using yard = await Yard.start("valkey");
  for (const id of ["running", "waiting"]) await yard.queue(id);
  yard.work(HELD, ["--concurrency", "2"]);
  await yard.awaitLines("ran", 1);
  await snapshot(yard);
  yard.touch("go");
  for (const id of ["unsaved", "unsaved2", "unsaved3"]) await yard.queue(id);
  await yard.reaches("unsaved3", "succeeded");
  const before = await yard.lines("ran");

  await crash(yard);
  // Polling finds a lost request again. The new ones take places in the item's list that the worker has passed.
  for (const id of ["x", "y", "unsaved"]) await yard.queue(id);
  for (const id of ["running", "waiting", "unsaved", "y"]) await yard.reaches(id, "succeeded");
  equal(await yard.lines("ran"), [...before, "start x", "end x", "start y", "end y"]);
});

test("a restart that loses nothing is no loss", async () => {
  await using yard = await Yard.start("valkey");
  await yard.queue("a");
  await snapshot(yard);
  await crash(yard);
  await yard.queue("b");
  equal([yard.store.losses.latest, await yard.store.queue.admits()], [undefined, true]);
});

test("a policy that the store has lost is saved again", async () => {
  await using yard = await Yard.start("valkey");
  const policy = { rules: [] };
  await new Policies(yard.store, { policy }).save(policy);
  await yard.stage.valkey.client.flushall();
  await yard.store.commit({});
  await until(async () => (await yard.stage.valkey.client.hkeys("postern:rows"))[0]?.startsWith("policy:"));
});
