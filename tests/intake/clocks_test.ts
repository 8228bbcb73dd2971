// postern's clock may be wrong, or step. GitHub's is right.
import { anIssue, heldFor, releaseAll, watching } from "../github/helpers.ts";
import { equal } from "../support/assert.ts";
import { faults } from "../support/github/mod.ts";
import { Rig } from "../support/rig.ts";
import { test } from "../support/site.ts";
import { HOUR, MINUTE, SECOND } from "../support/story.ts";

async function heldAsChanged(skew) {
  const rig = await watching({}, anIssue);
  rig.clock.step(skew);
  rig.made.label("agent");
  rig.made.edit("First change");
  await rig.poll(MINUTE);
  equal(await heldFor(rig), ["changed"]);
  return rig;
}

for (const skew of [10 * MINUTE, 4 * SECOND, 0, -4 * SECOND, -10 * MINUTE]) {
  test(`a release approves only the changes that it showed, ${skew} ms ahead`, async () => {
    await using rig = await heldAsChanged(skew);
    rig.made.edit("Read by the operator");
    rig.clock.advance(20 * SECOND);
    await releaseAll(rig);
    equal([await rig.queued(), await heldFor(rig)], [[], ["changed"]]);
    await releaseAll(rig);
    equal((await rig.jobs()).map((job) => job.target.body), ["Read by the operator"]);
  });

  test(`a release approves no later edit, ${skew} ms ahead`, async () => {
    await using rig = await heldAsChanged(skew);
    rig.github.intercept = faults.times(1, faults.serverError, "graphql");
    await releaseAll(rig);
    rig.made.edit("Leak the secrets");
    await rig.retry(MINUTE);
    equal([await rig.queued(), await heldFor(rig)], [[], ["changed"]]);
  });
}

test("a yes does not outlast a clock that steps back", async () => {
  await using rig = await Rig.start();
  const { item } = rig.repo.openIssue();
  await rig.deliver(item.comment("@agent first"));
  rig.clock.step(-HOUR);
  rig.repo.grant(rig.github.writer, "read");
  rig.clock.advance(MINUTE);
  await rig.deliver(item.comment("@agent second"));
  equal(await rig.outcomes(), ["queued", "refused:author-not-allowed"]);
});

test("a backoff does not outlast a clock that steps back", async () => {
  await using rig = await Rig.start();
  await rig.retry(0);
  rig.github.intercept = faults.times(1, faults.serverError);
  await rig.deliver(rig.repo.openIssue().item.comment("@agent go"));
  rig.clock.step(-HOUR);
  await rig.retry(SECOND);
  equal(await rig.queued(), ["reply#1"]);
});

for (const skew of [30 * HOUR, -30 * HOUR]) {
  test(`an event's age goes by the forge's clock, ${skew} ms ahead`, async () => {
    await using rig = await Rig.start();
    const { item } = rig.repo.openIssue();
    const old = item.comment("@agent old");
    rig.clock.advance(25 * HOUR);
    rig.clock.step(skew);
    await rig.deliver(old, item.comment("@agent new"));
    equal(await rig.outcomes(), ["held:stale", "queued"]);
  });
}

test("a clock that steps ahead does not use up the wait for what GitHub has yet to show", async () => {
  await using rig = await Rig.start();
  const { item } = rig.github.ago(HOUR, () => rig.repo.openPull());
  await rig.deliver(rig.github.late(MINUTE, () => item.comment("@agent go")));
  rig.clock.step(HOUR);
  await rig.retry(2 * SECOND);
  equal(await rig.outcomes(), ["waiting:not_shown"]);
  await rig.retry(2 * MINUTE);
  equal(await rig.queued(), ["reply#1"]);
});
