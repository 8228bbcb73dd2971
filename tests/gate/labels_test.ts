import { labelsAfter } from "../../src/gate/timeline.ts";
import { equal } from "../support/assert.ts";
import { rule, test } from "../support/site.ts";
import { MINUTE, SECOND, testEachDoor } from "../support/story.ts";

const SELECTIVE = { triggers: [rule({ type: "label", all: ["agent", "ready"], none: ["wip"] }, "fix")] };

testEachDoor("a label matches in any letter case, and the job has the rule's spelling", {}, async (story) => {
  await story.see(story.issue.label("AGENT"));
  const [{ trigger }] = await story.rig.jobs();
  equal(trigger.matched, { index: 0, type: "label", label: "agent" });
});

testEachDoor("a writer's label at an issue's creation fires once", {}, async ({ rig, repo, see }) => {
  const opened = repo.openIssue({ labels: ["agent", "docs"] });
  await see(opened, ...opened.labeled);
  equal(await rig.queued(), ["fix#5"]);
});

testEachDoor("other labels and a reopen approve nothing", {}, async ({ rig, issue, see }) => {
  await see(issue.label("agent"));
  rig.clock.advance(20 * MINUTE);
  await see(issue.label("docs"), issue.close(), issue.reopen());
  equal((await rig.outcomes()).filter((outcome) => outcome === "queued").length, 1);
});

testEachDoor("a label that was taken back approves nothing", {}, async ({ rig, issue, see }) => {
  await see(issue.label("agent"), issue.unlabel("agent"));
  await rig.retry(6 * MINUTE);
  equal(await rig.queued(), []);
  equal((await rig.outcomes()).at(-1), "refused:undone");
});

testEachDoor("the predicate is tested on the labels as they were then", SELECTIVE, async (story) => {
  const { rig, github, issue, other, see } = story;
  const later = (act) => (rig.clock.advance(2 * SECOND), act());
  await see(
    // A triager completes the set, which must not count as the writer's approval.
    issue.label("agent"),
    later(() => issue.label("ready", { by: github.triager })),
    // The set is complete only while it is blocked.
    later(() => other.label("wip")),
    later(() => other.label("agent")),
    later(() => other.label("ready")),
    later(() => other.unlabel("wip")),
  );
  equal(await rig.queued(), []);
  await see(later(() => other.unlabel("ready")), later(() => other.label("ready")));
  equal(await rig.queued(), ["fix#2"]);
});

const SEVERAL = { triggers: [rule({ type: "label", any: ["agent", "bot", "robot"] }, "fix")] };

testEachDoor(
  "labels for one rule and item coalesce for ten minutes",
  SEVERAL,
  async ({ rig, issue, see }) => {
    await see(issue.label("agent"));
    rig.clock.advance(9 * MINUTE);
    await see(issue.label("bot"));
    equal(await rig.queued(), ["fix#1"]);
    equal((await rig.outcomes()).at(-1), "coalesced");
    rig.clock.advance(MINUTE);
    await see(issue.label("robot"));
    equal(await rig.queued(), ["fix#1", "fix#1"]);
  },
);

test("an event keeps its label when today's labels lack it and no step says why", () => {
  const event = { at: 0, actor: { id: 1 }, added: ["Docs"] };
  equal(labelsAfter(event, [], ["bug"]), ["bug", "Docs"]);
  equal(labelsAfter(event, [], ["docs"]), ["docs"]);
});
