// A request is refused only for what its requester did.
import { heldFor } from "../github/helpers.ts";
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

async function resume(rig) {
  await rig.intake.resumeUnsuited();
  await rig.intake.settler.idle();
}

testEachStore("an instance with another scope leaves events to the one that took them in", async (store) => {
  await using rig = await Rig.start({ store, flags: { repos: ["acme/web"] } });
  await using other = await rig.join({ flags: { repos: ["acme/api"] } });
  await rig.service.heartbeat.beat();
  await deliverInOutage(rig, ...Array.from({ length: 100 }, () => rig.repo.openIssue().item.label("agent")));
  await other.intake.settler.sweep("all");
  await other.retry(SECOND);
  equal([await rig.queued(), await heldFor(rig)], [[], []]);
  await rig.retry(0);
  equal((await rig.jobs()).length, 100);
});

const CHANGES = {
  "the phrase": { triggers: [rule({ type: "comment", phrase: "/other" }, "reply")] },
  "on.repos": { triggers: [rule({ type: "comment", phrase: "@agent", repos: ["acme/api"] }, "reply")] },
  "on.actors": { triggers: [rule({ type: "comment", phrase: "@agent", actors: ["sam"] }, "reply")] },
  "who the agent is": { env: { POSTERN_SELF: "wendy" } },
  "the forge's host": { env: { GITHUB_API_URL: "http://localhost:1" } },
};
for (const [what, { triggers = TRIGGERS, env }] of Object.entries(CHANGES)) {
  test(`a waiting request is held while ${what} is changed, and goes on afterwards`, async () => {
    await using rig = await Rig.start();
    await deliverInOutage(rig, rig.repo.openIssue().item.comment("@agent go"));
    const before = rig.env;
    rig.env = { ...before, ...env };
    rig.setTriggers(triggers);
    await rig.restart();
    await rig.retry(MINUTE);
    await resume(rig);
    equal(await heldFor(rig), ["rules-changed"]);

    rig.env = before;
    rig.setTriggers(TRIGGERS);
    await rig.restart();
    await resume(rig);
    equal([await rig.queued(), await heldFor(rig)], [["reply#1"], []]);
  });
}

test("other rules still refuse a stranger, and accept what they match", async () => {
  await using rig = await Rig.start();
  const { item } = rig.repo.openIssue();
  await deliverInOutage(rig, item.comment("@agent go", { by: rig.github.stranger }), item.label("agent"));
  rig.setTriggers([TRIGGERS[0]]);
  await rig.restart();
  await rig.retry(MINUTE);
  equal((await rig.outcomes()).slice(2), ["refused:author-not-allowed", "queued"]);
});

const ONLY_SAM = [
  rule({ type: "label", any: ["agent"], actors: ["sam"] }, "fix"),
  rule({ type: "comment", phrase: "@agent", actors: ["sam"] }, "reply"),
];
const joinNarrow = (rig) =>
  rig.join({
    env: { POSTERN_TRIGGERS: JSON.stringify({ triggers: ONLY_SAM }), PI_TRIGGERS_FILE: undefined },
  });

test("what one postern's rules refuse is still a job under the rules of another that sees it", async () => {
  await using rig = await Rig.start();
  await using narrow = await joinNarrow(rig);
  const { item } = rig.repo.openIssue();
  await narrow.poll();
  const asked = [item.label("agent"), item.comment("@agent go")];
  await narrow.poll();
  await narrow.deliver(asked[1]);
  await rig.deliver(...asked);
  await narrow.deliver(asked[1]);
  equal(await rig.queued(), ["fix#1", "reply#1"]);
  equal((await rig.outcomes()).filter((outcome) => outcome.startsWith("refused")).length, 2);
});

test("a request that two posterns took in is refused only if it suits neither", async () => {
  await using rig = await Rig.start();
  await using narrow = await joinNarrow(rig);
  await Promise.all([rig.service.heartbeat.beat(), narrow.service.heartbeat.beat()]);
  const { item } = rig.repo.openIssue();
  const asked = [item.comment("@agent go"), item.comment("@agent me too", { by: rig.github.agent })];
  await deliverInOutage(narrow, ...asked);
  await rig.deliver(...asked);
  await narrow.retry(2 * SECOND);
  await rig.retry(SECOND);
  equal([await rig.queued(), await heldFor(rig), await rig.store.count("waiting")], [["reply#1"], [], 0]);
});

test("an instance that passes an event on does not make the one at work on it ask again", async () => {
  await using rig = await Rig.start({ flags: { repos: ["acme/web"] } });
  rig.github.createRepo("api");
  await using other = await rig.join({ flags: { repos: ["acme/api"] } });
  const { item } = rig.repo.openIssue();
  await rig.poll();
  item.label("agent");
  await rig.service.heartbeat.beat();
  let queries = 0;
  rig.github.intercept = async ({ endpoint }) => {
    if (!endpoint.endsWith("graphql") || ++queries > 3) return;
    await other.intake.settler.sweep("all");
    await other.intake.settler.idle();
  };
  await rig.poll();
  equal([await rig.queued(), queries], [["fix#1"], 1]);
});
