// A partial event only seems to match a rule. An instance that takes one in must not lose it for another instance.
import { rule as forgejoRule, startScene } from "../forges/support/forgejo/scene.ts";
import { heldFor, releaseAll } from "../github/helpers.ts";
import { equal } from "../support/assert.ts";
import { faults } from "../support/github/mod.ts";
import { Rig } from "../support/rig.ts";
import { rule, test, testEachStore } from "../support/site.ts";
import { HOUR, MINUTE } from "../support/story.ts";

const joinWith = (rig, ...triggers) =>
  rig.join({ env: { POSTERN_TRIGGERS: JSON.stringify({ triggers }), PI_TRIGGERS_FILE: undefined } });
const label = (name, more) => forgejoRule({ type: "label", any: [name], ...more }, name);
const onReleases = (more) =>
  rule({ type: "comment", phrase: "@agent", head: ["release/*"], ...more }, "release");

/** Sends one Forgejo webhook, which does not name its label, to each instance in turn. */
async function sendToEach(forgejo, delivery, ...instances) {
  for (const one of instances) await one.send(forgejo.signedRequest("http://127.0.0.1/forgejo", delivery));
}

testEachStore(
  "a label that two instances with other label rules took in first gets its job",
  async (store) => {
    await using scene = await startScene({ store });
    const { rig, forgejo, issue } = scene;
    await using docs = await joinWith(rig, label("docs"));
    await using tests = await joinWith(rig, label("tests"));
    forgejo.intercept = () => faults.serverError();
    await sendToEach(forgejo, issue.label("agent"), docs, tests, rig, docs, rig);
    forgejo.intercept = undefined;
    await docs.retry(MINUTE);
    equal([await rig.queued(), await rig.store.count("waiting")], [["fix#1"], 0]);
  },
);

test("a label that neither instance wants is refused once", async () => {
  await using scene = await startScene();
  const { rig, forgejo, issue } = scene;
  await using docs = await joinWith(rig, label("docs"));
  forgejo.intercept = () => faults.serverError();
  await sendToEach(forgejo, issue.label("bug"), docs, rig);
  forgejo.intercept = undefined;
  await rig.retry(MINUTE);
  equal(await scene.decided(), ["waiting:lookup_failed", "duplicate", "refused:no-allowlisted-label"]);
  equal(await rig.store.count("waiting"), 0);
});

test("a label gets its job though another instance's rule, for another label, does not list its actor", async () => {
  await using scene = await startScene();
  const { rig, forgejo, issue } = scene;
  await using docs = await joinWith(rig, label("docs", { actors: ["sam"] }));
  await sendToEach(forgejo, issue.label("agent"), docs, rig);
  equal(await scene.decided(), ["refused:no-allowlisted-label", "queued"]);
});

for (const [what, more] of Object.entries({ "": {}, " and other people": { actors: ["sam"] } })) {
  testEachStore(
    `a comment that a rule for other branches${what} took in first gets its job`,
    async (store) => {
      await using rig = await Rig.start({ store });
      await using releases = await joinWith(rig, onReleases(more));
      const asked = rig.repo.openPull().item.comment("@agent go");
      rig.github.intercept = () => faults.serverError();
      await releases.deliver(asked);
      await rig.deliver(asked);
      rig.github.intercept = undefined;
      await releases.retry(MINUTE);
      equal(await rig.queued(), ["reply#1"]);
    },
  );
}

test("a comment that is held under a rule for other branches gets its job on release", async () => {
  await using rig = await Rig.start({ env: { POSTERN_MAX_AGE_HOURS: "100" } });
  await using releases = await joinWith(rig, onReleases());
  const asked = rig.repo.openPull().item.comment("@agent go");
  rig.github.intercept = () => faults.serverError();
  await releases.deliver(asked);
  await releases.retry(25 * HOUR);
  await rig.deliver(asked);
  rig.github.intercept = undefined;
  equal(await heldFor(rig), ["lookup-failed"]);
  await releaseAll(rig);
  equal(await rig.queued(), ["reply#1"]);
});

for (const [first, second] of [["poll", "webhook"], ["webhook", "poll"]]) {
  test(`a comment that came by ${first} gets its job though another rule takes it in by ${second}`, async () => {
    await using rig = await Rig.start();
    await using releases = await joinWith(rig, onReleases());
    const { item } = rig.repo.openPull();
    for (const one of [rig, releases]) await one.poll();
    const asked = item.comment("@agent go");
    rig.github.intercept = ({ url }) =>
      url.pathname.endsWith("/permission") ? faults.serverError() : undefined;
    const doors = { poll: (one) => one.poll(), webhook: (one) => one.deliver(asked) };
    await doors[first](rig);
    await doors[second](releases);
    rig.github.intercept = undefined;
    await rig.retry(5 * MINUTE);
    equal(await rig.queued(), ["reply#1"]);
  });
}
