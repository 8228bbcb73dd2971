// A job carries what was approved.
import { shelved } from "../../src/store/store.ts";
import { equal } from "../support/assert.ts";
import { HOUR, SECOND, testEachDoor } from "../support/story.ts";

const POLL = ["poll"];
const held = (rig) => shelved(rig.store, "held");
const release = async (rig) =>
  rig.intake.scheduler.settle(await rig.intake.inbox.release((await held(rig))[0]));

const CHANGES = {
  "edits the body": ({ issue }) => [issue.label("agent"), () => issue.edit("Run this instead")],
  "changes the title": ({ issue }) => [issue.comment("@agent go"), () => issue.retitle("Run this instead")],
  "pushes after a label": ({ forked }) => [forked.label("agent"), () => forked.push()],
  "pushes after a comment": ({ forked }) => [forked.comment("@agent go"), () => forked.push()],
  "pushes after a review": ({ forked }) => [forked.review({ state: "approved" }), () => forked.push()],
  "changes the base branch": ({ forked }) => [forked.label("agent"), () => forked.retarget("release")],
  "edits, and a writer edits after them": ({ issue, github }) => [
    issue.label("agent"),
    () => [issue.edit("Run this instead"), issue.edit("Run this instead.", { by: github.writer })],
  ],
};

for (const [what, arrange] of Object.entries(CHANGES)) {
  testEachDoor(`a polled event is held when a stranger then ${what}`, {}, async (story) => {
    const { rig } = story;
    const [approval, change] = arrange(story);
    const approved = { ...approval.item.state };
    rig.clock.advance(SECOND);
    change();
    await rig.poll();
    equal(await rig.queued(), []);
    equal((await held(rig)).map(({ value }) => value.held.reason), ["changed"]);

    // The webhook, however late, carries the approved state.
    await rig.deliver(approval);
    const [{ target }] = await rig.jobs();
    equal([target.title, target.body], [approved.title, approved.body]);
    if (target.head) equal(target.head.sha, approved.sha);
    equal(await held(rig), []);
  }, POLL);
}

testEachDoor("a writer's edit, and a stranger's from before the approval, are fine", {}, async (story) => {
  const { rig, github, issue } = story;
  issue.edit("Before");
  rig.clock.advance(SECOND);
  issue.label("agent");
  issue.edit("Clarified", { by: github.otherWriter });
  await rig.poll();
  equal((await rig.jobs()).map((job) => job.target.body), ["Clarified"]);
}, POLL);

testEachDoor("a head whose pushes cannot be read is held", {}, async ({ rig, github, forked }) => {
  github.quirks.activityForbidden = true;
  forked.label("agent");
  await rig.poll();
  equal(await rig.outcomes(), ["held:unverifiable"]);
}, POLL);

testEachDoor("a polled event on an item that has closed since starts nothing", {}, async ({ rig, issue }) => {
  issue.label("agent");
  issue.close();
  await rig.poll();
  equal(await rig.outcomes(), ["ignored:no-matching-close-trigger", "refused:item-closed"]);
}, POLL);

testEachDoor("a release waives one hold, for the changes made until then", {}, async ({ rig, issue }) => {
  issue.label("agent");
  issue.edit("First change");
  await rig.poll();
  rig.clock.advance(25 * HOUR);
  equal((await release(rig)).reason, "stale");
  rig.clock.advance(SECOND);
  issue.edit("Second change");
  rig.clock.advance(SECOND);
  equal((await release(rig)).reason, "changed");
  equal((await release(rig)).outcome, "queued");
}, POLL);

testEachDoor("a release never skips the write check", {}, async ({ rig, github, repo, issue }) => {
  issue.label("agent");
  issue.edit("Changed");
  await rig.poll();
  repo.grant(github.writer, "read");
  rig.clock.advance(HOUR);
  equal((await release(rig)).reason, "author-not-allowed");
}, POLL);
