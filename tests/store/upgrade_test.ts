// A store that commit 7ae44c6 wrote opens whole.
import { Buffer } from "node:buffer";
import { DatabaseSync } from "node:sqlite";
import { cancel } from "../../src/jobs/control.ts";
import { countJobs, jobsOn } from "../../src/jobs/read.ts";
import { Tracker } from "../../src/jobs/tracker.ts";
import { FORMAT, shelved } from "../../src/store/store.ts";
import { equal, ok } from "../support/assert.ts";
import { Rig } from "../support/rig.ts";
import { testEachStore } from "../support/site.ts";
import { story } from "./fixtures/format-1-story.ts";

const FIXTURE = `${import.meta.dirname}/fixtures/format-1`;

async function putInPlace(rig) {
  if (!rig.valkey) {
    Deno.removeSync(`${rig.dir}/.postern`, { recursive: true });
    Deno.mkdirSync(`${rig.dir}/.postern`);
    Deno.copyFileSync(`${FIXTURE}.db`, `${rig.dir}/.postern/state.db`);
    return Deno.copyFileSync(`${FIXTURE}.jsonl`, rig.queueFile);
  }
  await rig.valkey.client.flushall();
  for (const [key, dump] of Object.entries(JSON.parse(Deno.readTextFileSync(`${FIXTURE}.json`)))) {
    await rig.valkey.client.restore(key, 0, Buffer.from(dump, "base64"));
  }
}

async function formatOf(rig) {
  if (rig.valkey) return Number(await rig.valkey.client.get("postern:format"));
  using database = new DatabaseSync(`${rig.dir}/.postern/state.db`);
  return database.prepare("PRAGMA user_version").get().user_version;
}

testEachStore("format 1 opens whole, and neither door doubles a job afterwards", async (store) => {
  await using rig = await Rig.start({ store });
  const { labeled, pull } = await story(rig);
  await putInPlace(rig);
  equal(await formatOf(rig), 1);
  await rig.restart();
  equal(await formatOf(rig), FORMAT);

  const before = ["address#3", "fix#1", "reply#2", "reply#5", "review#3"];
  equal(await rig.queued(), before);
  equal([await rig.store.count("waiting"), await rig.store.count("held")], [3, 1]);
  const history = await rig.outcomes();
  equal(history.filter((outcome) => outcome === "queued").length, 4);
  ok(history.includes("held:changed") && history.includes("waiting:lookup_failed"));

  const jobStore = { store: rig.store, journal: rig.intake.journal, clock: rig.clock };
  await new Tracker(jobStore).catchUp();
  equal((await countJobs(rig.store)).waiting, before.length);

  // Asked while no postern ran, so only the old cursor can find it.
  rig.repo.openIssue().item.comment("@agent go");
  for (const wait of [10_000, 60_000, 600_000]) await rig.poll(wait);
  await rig.deliver(labeled);
  const after = [...before, "reply#6", "reply#7", "reply#8"].sort();
  equal([await rig.queued(), await rig.store.count("waiting")], [after, 0]);

  const [held, ...moreHeld] = await shelved(rig.store, "held");
  equal(moreHeld, []);
  await rig.intake.settler.settle(await rig.intake.inbox.release(held));
  pull.push();
  await rig.poll(60_000);
  equal(await rig.queued(), [...after, "fix#4", "review#3"].sort());
  equal((await countJobs(rig.store)).waiting, after.length + 2);

  const [{ id }] = await jobsOn(rig.store, { repo: "acme/web", number: 1 });
  equal((await cancel(jobStore, id)).origin.actor, rig.github.writer.login);
  ok(!(await rig.queued()).includes("fix#1"));
});
