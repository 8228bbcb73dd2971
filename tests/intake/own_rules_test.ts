// A request is decided under the rules that took it in, and any instance can withdraw it.
import { heldFor, releaseAll } from "../github/helpers.ts";
import { equal } from "../support/assert.ts";
import { faults } from "../support/github/mod.ts";
import { Rig } from "../support/rig.ts";
import { rule, test, testEachStore, TRIGGERS } from "../support/site.ts";
import { MINUTE, SECOND } from "../support/story.ts";

/** Delivers while GitHub is away, so that the events wait. */
async function deliverInOutage(rig, ...deliveries) {
  rig.github.intercept = () => faults.serverError();
  await rig.deliver(...deliveries);
  rig.github.intercept = undefined;
}

const joinWith = (rig, triggers) =>
  rig.join({ env: { POSTERN_TRIGGERS: JSON.stringify({ triggers }), PI_TRIGGERS_FILE: undefined } });
const phrase = (more, flow = "reply") => rule({ type: "comment", phrase: "@agent", ...more }, flow);

testEachStore("an instance with another scope queues what the first took in", async (store) => {
  await using rig = await Rig.start({ store, flags: { repos: ["acme/web"] } });
  await using other = await rig.join({ flags: { repos: ["acme/api"] } });
  await rig.service.heartbeat.beat();
  await deliverInOutage(rig, rig.repo.openIssue().item.label("agent"));
  await other.retry(MINUTE);
  equal([await rig.queued(), await heldFor(rig)], [["fix#1"], []]);
  equal(await rig.outcomes(), ["waiting:lookup_failed", "queued"]);
});

const CHANGES = {
  "the phrase is changed": { triggers: [phrase({ phrase: "/other" })] },
  "the flow is changed": { triggers: [phrase({}, "other")] },
  "on.repos is changed": { triggers: [phrase({ repos: ["acme/api"] })] },
  "on.actors is changed": { triggers: [phrase({ actors: ["sam"] })] },
  "its rule is deleted": { triggers: [TRIGGERS[0]] },
  "the agent's login is changed": { env: { POSTERN_SELF: "wendy" } },
};
for (const [change, { triggers = TRIGGERS, env }] of Object.entries(CHANGES)) {
  const edit = async (rig) => {
    rig.env = { ...rig.env, ...env };
    rig.setTriggers(triggers);
    await rig.restart();
  };

  test(`a waiting request gets its job though ${change}`, async () => {
    await using rig = await Rig.start();
    await deliverInOutage(rig, rig.repo.openIssue().item.comment("@agent go"));
    await edit(rig);
    await rig.retry(MINUTE);
    equal([await rig.queued(), await heldFor(rig)], [["reply#1"], []]);
  });

  test(`a held request gets its job on release though ${change}`, async () => {
    await using rig = await Rig.start({ env: { POSTERN_MAX_JOBS_PER_ITEM: "1" } });
    const { item } = rig.repo.openIssue();
    await rig.deliver(item.comment("@agent one"), item.comment("@agent two"));
    await edit(rig);
    equal(await heldFor(rig), ["item-fuse"]);
    await releaseAll(rig);
    equal([await rig.queued(), await heldFor(rig)], [["reply#1", "reply#1"], []]);
  });
}

test("a waiting request outlasts an instance that does not know its forge's host", async () => {
  await using rig = await Rig.start();
  await using other = await rig.join({ env: { GITHUB_API_URL: "http://localhost:1" } });
  await deliverInOutage(rig, rig.repo.openIssue().item.comment("@agent go"));
  await other.retry(MINUTE);
  await rig.retry(5 * MINUTE);
  equal([await rig.queued(), await heldFor(rig)], [["reply#1"], []]);
});

test("a stranger is refused under the old rules too", async () => {
  await using rig = await Rig.start();
  const { item } = rig.repo.openIssue();
  await deliverInOutage(rig, item.comment("@agent go", { by: rig.github.stranger }), item.label("agent"));
  rig.setTriggers([TRIGGERS[0]]);
  await rig.restart();
  await rig.retry(MINUTE);
  equal((await rig.outcomes()).slice(2), ["refused:author-not-allowed", "queued"]);
});

testEachStore("of two instances that take a request in, the first one's rules decide", async (store) => {
  await using rig = await Rig.start({ store });
  await using other = await joinWith(rig, [phrase({}, "other")]);
  const asked = rig.repo.openIssue().item.comment("@agent go");
  await deliverInOutage(other, asked);
  await rig.deliver(asked);
  await rig.retry(MINUTE);
  equal(await rig.queued(), ["other#1"]);
});

testEachStore("a refusal is final for an instance whose rules would accept", async (store) => {
  await using rig = await Rig.start({ store });
  await using narrow = await joinWith(rig, [phrase({ actors: ["sam"] })]);
  const asked = rig.repo.openIssue().item.comment("@agent go");
  await narrow.deliver(asked);
  await rig.deliver(asked);
  await rig.retry(MINUTE);
  equal(await rig.queued(), []);
  equal((await rig.outcomes()).filter((outcome) => outcome.startsWith("refused")).length, 1);
});

const OTHERS = {
  "no label rule": (rig) => joinWith(rig, [phrase()]),
  "another label rule": (rig) => joinWith(rig, [rule({ type: "label", any: ["docs"] }, "docs")]),
  "another scope": (rig) => rig.join({ flags: { repos: ["acme/api"] } }),
};
for (const [what, join] of Object.entries(OTHERS)) {
  testEachStore(`an instance with ${what} withdraws, before or after the request is heard`, async (store) => {
    await using rig = await Rig.start({ store });
    await using other = await join(rig);
    const [closed, unlabeled, late] = [1, 2, 3].map(() => rig.repo.openIssue().item);
    await rig.deliver(closed.label("agent"), unlabeled.label("agent"));
    const delayed = late.comment("@agent go");
    rig.clock.advance(10 * SECOND);
    await other.deliver(closed.close(), unlabeled.unlabel("agent"), late.close());
    await rig.deliver(delayed);
    await rig.retry(MINUTE);
    equal([await rig.queued(), await rig.store.count("waiting")], [[], 0]);
  });
}
