// Whichever commit fails, before or after it is applied, a story ends the same.
import { readJob } from "../../src/jobs/read.ts";
import { heldFor } from "../github/helpers.ts";
import { equal } from "../support/assert.ts";
import { faults } from "../support/github/mod.ts";
import { Rig } from "../support/rig.ts";
import { rule, testEachStore } from "../support/site.ts";
import { MINUTE, SECOND } from "../support/story.ts";

const triggers = [
  rule({ type: "label", any: ["a", "b"] }, "fix"),
  rule({ type: "comment", phrase: "@agent" }, "reply"),
];

/** Fails the commit that is `countdown` from now. Notes alone decide nothing, and do not count. */
function breakable(store) {
  const commit = store.commit.bind(store);
  const fault = { countdown: -1, applies: false };
  store.commit = async (change) => {
    if (!change.expect?.length || fault.countdown-- !== 0) return await commit(change);
    if (fault.applies) await commit(change);
    throw new Error("the store is away");
  };
  return fault;
}

/** Tells the story on a new item, and gives what became of its jobs. */
async function story(rig) {
  const { item } = rig.repo.openIssue();
  const deliver = async (delivery) => {
    while (await rig.deliver(delivery) === 503);
    rig.clock.advance(10 * SECOND);
  };
  await deliver(item.label("a"));
  await deliver(item.label("b"));
  await deliver(item.unlabel("a"));
  await deliver(item.comment("@agent first"));
  await deliver(item.comment("@agent over the fuse"));
  await deliver(item.comment("@agent go", { by: rig.github.stranger }));
  await rig.retry(MINUTE);
  rig.github.intercept = faults.times(1, faults.serverError, "events");
  await deliver(item.close());
  for (let i = 0; i < 6; i++) await rig.retry(MINUTE);

  const lines = (await rig.history()).filter(({ number }) => number === item.number);
  const queued = lines.filter(({ outcome }) => outcome === "queued");
  const records = await Promise.all(queued.map(({ jobs }) => readJob(rig.store, jobs[0])));
  return [records.map(({ state }) => state), await heldFor(rig), await rig.store.count("waiting")];
}

testEachStore("no failed commit loses, doubles or strands a request", async (store) => {
  await using rig = await Rig.start({ store, triggers, env: { POSTERN_MAX_JOBS_PER_ITEM: "2" } });
  const fault = breakable(rig.store);
  for (const applies of [false, true]) {
    for (let nth = 0, isReached = true; isReached; nth++) {
      Object.assign(fault, { countdown: nth, applies });
      equal([nth, applies, ...await story(rig)], [nth, applies, ["cancelled", "cancelled"], [], 0]);
      isReached = fault.countdown < 0;
    }
  }
});
