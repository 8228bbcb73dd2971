// Stores that commits 7ae44c6 (format 1) and 33c4adb (format 2) wrote open whole.
import { Buffer } from "node:buffer";
import { DatabaseSync } from "node:sqlite";
import { cancel } from "../../src/jobs/control.ts";
import { countJobs, jobsOn } from "../../src/jobs/read.ts";
import { Tracker } from "../../src/jobs/tracker.ts";
import { FORMAT, shelved } from "../../src/store/store.ts";
import { heldFor, releaseAll } from "../github/helpers.ts";
import { equal, ok } from "../support/assert.ts";
import { Rig } from "../support/rig.ts";
import { testEachStore } from "../support/site.ts";
import { story } from "./fixtures/format-1-story.ts";
import * as format2 from "./fixtures/format-2-story.ts";

async function putInPlace(rig, format) {
  const fixture = `${import.meta.dirname}/fixtures/format-${format}`;
  if (!rig.valkey) {
    Deno.removeSync(`${rig.dir}/.postern`, { recursive: true });
    Deno.mkdirSync(`${rig.dir}/.postern`);
    Deno.copyFileSync(`${fixture}.db`, `${rig.dir}/.postern/state.db`);
    return Deno.copyFileSync(`${fixture}.jsonl`, rig.queueFile);
  }
  await rig.valkey.client.flushall();
  for (const [key, dump] of Object.entries(JSON.parse(Deno.readTextFileSync(`${fixture}.json`)))) {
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
  await putInPlace(rig, 1);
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
  await rig.intake.scheduler.settle(await rig.intake.inbox.release(held));
  pull.push();
  await rig.poll(60_000);
  equal(await rig.queued(), [...after, "fix#4", "review#3"].sort());
  equal((await countJobs(rig.store)).waiting, after.length + 2);

  const [{ id }] = await jobsOn(rig.store, { repo: "acme/web", number: 1 });
  equal((await cancel(jobStore, id)).origin.actor, rig.github.writer.login);
  ok(!(await rig.queued()).includes("fix#1"));
});

/** Opens the format 2 store, and gives what waits in it time to settle. */
async function openFormat2(rig) {
  const told = await format2.story(rig);
  await putInPlace(rig, 2);
  equal(await formatOf(rig), 2);
  await rig.restart();
  equal(await formatOf(rig), FORMAT);
  equal(await rig.queued(), ["docs#2", "fix#10", "fix#3", "fix#9", "reply#4", "reply#4", "wrap#1"]);
  equal([await rig.store.count("waiting"), await rig.store.count("held")], [8, 4]);
  equal((await rig.outcomes()).filter((outcome) => outcome === "queued").length, 7);
  for (const wait of [30_000, 60_000, 120_000]) await rig.retry(wait);
  return told;
}

const SETTLED = [
  "docs#2",
  "fix#11",
  "fix#12",
  "fix#13",
  "fix#14",
  "fix#3",
  "fix#7",
  "reply#13",
  "reply#4",
  "reply#4",
  "wrap#1",
];
const HELD = ["changed", "changed", "item-fuse", "rules-changed"];

testEachStore(
  "format 2 opens whole: what waited is settled, and what was held can be released",
  async (store) => {
    await using rig = await Rig.start({ store, ...format2.OPTIONS });
    const { sent } = await openFormat2(rig);
    equal([await rig.queued(), await rig.store.count("waiting")], [SETTLED, 0]);
    for (const number of [9, 10]) {
      equal((await jobsOn(rig.store, { repo: "acme/web", number })).map(({ state }) => state), ["cancelled"]);
    }

    await rig.deliver(...sent);
    for (const wait of [60_000, 600_000]) await rig.poll(wait);
    equal([await rig.queued(), (await heldFor(rig)).sort()], [SETTLED, HELD]);

    await releaseAll(rig);
    await rig.retry(60_000);
    equal(await rig.queued(), [...SETTLED, "fix#5", "fix#6", "reply#4", "reply#8"].sort());
    equal([await rig.store.count("waiting"), await heldFor(rig)], [0, []]);
  },
);

testEachStore("a close or a removal withdraws what format 2 had queued or held", async (store) => {
  await using rig = await Rig.start({ store, ...format2.OPTIONS });
  const { items } = await openFormat2(rig);
  await rig.deliver(items.queued.close(), items.closedWhileHeld.close(), items.metered.unlabel("docs"));
  await rig.retry(60_000);
  equal(await rig.queued(), SETTLED.filter((job) => job !== "fix#3" && job !== "docs#2"));
  equal((await heldFor(rig)).sort(), HELD.slice(1));
});

testEachStore("what format 2 spent still counts against the limits", async (store) => {
  await using rig = await Rig.start({ store, ...format2.OPTIONS });
  const { items } = await openFormat2(rig);
  await rig.deliver(items.queued.label("docs"), items.fused.comment("@agent more"), items.once.reopen());
  rig.clock.advance(60_000);
  await rig.deliver(items.once.close({ by: rig.github.otherWriter }));
  await rig.retry(60_000);
  equal(await rig.queued(), SETTLED);
  equal((await heldFor(rig)).sort(), [...HELD, "daily-limit", "item-fuse"].sort());
});
