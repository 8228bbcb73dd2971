// A request can be taken back while its job waits, and made again.
import { MINUTE, SECOND } from "../../src/system/clock.ts";
import { equal } from "../support/assert.ts";
import { LABEL, PHRASE, story } from "./story.ts";

story("taking the label back withdraws its job, and no other", {
  jobs: ["reply issue", "fix own"],
}, async ({ issue, own, pull, see }) => {
  await see(issue.label("agent"), issue.comment("@agent go"), own.label("agent"), pull.label("agent"));
  await see(own.label("bug"));
  await see(issue.unlabel("agent"), own.unlabel("bug"), pull.unlabel("agent"));
});

story("a close or a merge withdraws, and a reopening brings nothing back", { jobs: [] }, async (scene) => {
  const { issue, own, pull, see, queued } = scene;
  await see(issue.label("agent"), own.comment("@agent go"), pull.comment("@agent go"));
  equal(await queued(), ["fix issue", "reply own", "reply pull"]);
  scene.clock.advance(5 * MINUTE);
  await see(issue.close(), own.close(), pull.merge());
  await see(issue.reopen());
});

story("asking again is a new job, which the old removal does not withdraw", {
  jobs: ["fix issue"],
}, async ({ rig, issue, see }) => {
  await see(issue.label("agent"));
  const [withdrawn] = await rig.jobs();
  const removal = issue.unlabel("agent");
  await see(removal);
  await see(issue.label("agent"), removal);
  equal((await rig.jobs()).map(({ id }) => id === withdrawn.id), [false]);
});

story("a label that comes and goes between two looks leaves no job", { jobs: [] }, async (scene) => {
  const added = scene.issue.label("agent");
  scene.clock.advance(3 * SECOND);
  await scene.see(added, scene.issue.unlabel("agent"));
});

story("a label that is taken back and added again between two looks leaves one job", {}, async (scene) => {
  const { issue, clock, see, queued } = scene;
  await see(issue.label("agent"));
  const removal = issue.unlabel("agent");
  clock.advance(3 * SECOND);
  await see(issue.label("agent"), removal);
  await scene.seeAllAgain();
  equal(await queued(), ["fix issue"]);
});

story("webhooks that come in the wrong order withdraw all the same", { jobs: [] }, async (scene) => {
  const { issue, own, clock, see } = scene;
  const asked = [issue.label("agent"), own.label("agent")];
  clock.advance(3 * SECOND);
  await see(issue.unlabel("agent"), own.close(), ...asked);
});

story("close with comment is a request, and so is the close itself", {
  rules: [LABEL, PHRASE, [{ type: "issue", action: ["closed"] }, "wrap"]],
  jobs: ["reply issue", "wrap issue", "reply pull"],
}, async ({ issue, pull, clock, see }) => {
  await see(issue.label("agent"));
  clock.advance(5 * MINUTE);
  await see(issue.comment("@agent sum up"), issue.close(), pull.comment("@agent sum up"), pull.close());
});
