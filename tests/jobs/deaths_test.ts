// A worker on another machine cannot be seen to die. It can only fall silent.
import { changeJob } from "../../src/jobs/change.ts";
import { workerKey } from "../../src/jobs/consumers.ts";
import { cancel } from "../../src/jobs/control.ts";
import { readJobRow } from "../../src/jobs/read.ts";
import { beginning } from "../../src/jobs/worker/attempt.ts";
import { DeathWatch, runningJobs } from "../../src/jobs/worker/deaths.ts";
import { equal } from "../support/assert.ts";
import { testInYard } from "./support.ts";

const TIMEOUT_SECONDS = 20;

/** Starts the job `a` in the name of a worker elsewhere, and gives that worker's heartbeat. */
async function startElsewhere(yard) {
  const id = crypto.randomUUID();
  const record = { id, lockFile: `${yard.stage.dir}/not-here`, timeout: TIMEOUT_SECONDS * 1000, attempts: 2 };
  const place = { shelf: "workers", rank: 0 };
  // Its clock is far behind.
  const beat = () =>
    yard.store.commit({ put: [{ key: workerKey(id), value: { ...record, seenAt: 0 }, place }] });
  await Promise.all([beat(), yard.queue("a")]);
  const row = await readJobRow(yard.store, "a");
  await changeJob(yard.jobStore, row, beginning(row.value, id, "", Date.now()));
  return beat;
}

testInYard("a silent worker keeps its job until that would have timed out", async (yard) => {
  const beat = await startElsewhere(yard);
  const watch = new DeathWatch(yard.jobStore, { id: "self" });
  const stateAfter = async (seconds) => {
    for (let i = 0; i < seconds; i++) await watch.check(await runningJobs(yard.jobStore));
    return (await yard.job("a")).state;
  };
  equal(await stateAfter(30 + TIMEOUT_SECONDS), "running");
  await beat();
  equal(await stateAfter(30 + TIMEOUT_SECONDS), "running");
  equal([await stateAfter(2), (await yard.job("a")).reason], ["waiting", "worker-lost"]);
  equal(await yard.store.count("workers"), 0);
});

testInYard("a cancel does not wait for a silent worker", async (yard) => {
  await startElsewhere(yard);
  equal((await cancel(yard.jobStore, "a")).state, "cancelled");
  equal((await yard.store.queue.census()).running, []);
});
