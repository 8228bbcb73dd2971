// Nothing new is swallowed, and nothing spends without bound.
import { equal } from "../support/assert.ts";
import { Rig } from "../support/rig.ts";
import { rule, testEachStore } from "../support/site.ts";
import { HOUR, MINUTE, testEachDoor } from "../support/story.ts";

const count = async (rig, outcome) => (await rig.outcomes()).filter((other) => other === outcome).length;
const times = (n, make) => Array.from({ length: n }, (_, i) => make(i));

testEachDoor(
  "each comment and review gets its job, and so does the newest head commit",
  {},
  async ({ rig, pull, see }) => {
    for (const _ of [1, 2]) {
      await see(pull.comment("@agent go"), pull.review({ state: "approved" }), pull.push());
    }
    equal(await rig.queued(), ["address#3", "address#3", "reply#3", "reply#3", "review#3"]);
  },
);

const REVIEWS = [
  rule({ type: "pull_request", action: ["review_submitted"], reviewState: ["commented"] }, "address"),
];
testEachDoor(
  "a review needs a listed state, and text if it only comments",
  { triggers: REVIEWS },
  async (story) => {
    const { rig, pull, see } = story;
    await see(pull.review({ state: "approved", body: "Good" }));
    await see(pull.review({ state: "commented", body: " " }));
    await see(pull.review({ state: "commented", body: "Why?" }));
    equal(await rig.outcomes(), ["ignored:review-state-not-matched", "ignored:no-review-body", "queued"]);
  },
);

testEachDoor("the item fuse holds the eleventh event of an hour", {}, async ({ rig, issue, other, see }) => {
  await see(...times(12, (i) => issue.comment(`@agent ${i}`)), other.comment("@agent go"));
  equal([await count(rig, "queued"), await count(rig, "held:item-fuse")], [11, 2]);
  rig.clock.advance(HOUR);
  await see(issue.comment("@agent later"));
  equal([await count(rig, "queued"), await rig.store.count("held")], [12, 2]);
});

testEachDoor("the fuse goes by the events' own times", {}, async ({ rig, issue, see }) => {
  await see(...times(15, (i) => (rig.clock.advance(7 * MINUTE), issue.comment(`@agent ${i}`))));
  equal(await count(rig, "queued"), 15);
});

testEachDoor(
  "the token's own account gets 30 jobs an hour",
  { env: { POSTERN_SELF: "none" } },
  async (story) => {
    const { rig, github, repo, issue, see } = story;
    const own = times(32, () => repo.openIssue().item.label("agent", { by: github.agent }));
    await see(...own, issue.label("agent"));
    equal([await count(rig, "queued"), await count(rig, "held:self-fuse")], [31, 2]);
  },
);

testEachDoor("an event older than a day is held", {}, async ({ rig, issue, other, see }) => {
  const old = issue.label("agent");
  rig.clock.advance(2 * HOUR);
  const recent = other.label("agent");
  rig.clock.advance(23 * HOUR);
  await see(old, recent);
  equal((await rig.outcomes()).sort(), ["held:stale", "queued"]);
});

testEachStore("a once rule fires once, across restarts and reordering, then gives way", async (store) => {
  const once = rule({ type: "issue", action: ["closed"], number: 1, once: true }, "celebrate");
  await using rig = await Rig.start({ store, triggers: [once] });
  const { item } = rig.repo.openIssue();
  await rig.deliver(item.close());
  equal((await rig.jobs())[0].trigger.matched, {
    index: 0,
    type: "issue",
    action: "closed",
    number: 1,
    once: true,
  });

  const closeAgain = async (triggers) => {
    rig.setTriggers(triggers);
    await rig.restart();
    rig.clock.advance(40 * 24 * HOUR);
    await rig.store.expire(rig.clock.now());
    await rig.deliver(item.reopen(), item.close());
  };
  await closeAgain([{ on: { type: "cron" } }, once]);
  equal((await rig.outcomes()).at(-1), "refused:once-spent");
  await closeAgain([once, rule({ type: "issue", action: ["closed"] }, "wrap")]);
  equal(await rig.queued(), ["celebrate#1", "wrap#1"]);
});
