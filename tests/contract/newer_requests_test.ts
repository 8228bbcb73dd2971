// What an earlier job means for a later request: pushes replace, labels coalesce, and limits count.
import { readJob } from "../../src/jobs/read.ts";
import { SECOND } from "../../src/system/clock.ts";
import { heldFor } from "../github/helpers.ts";
import { equal } from "../support/assert.ts";
import { LABEL, PHRASE, story } from "./story.ts";

const PUSH = [{ type: "pull_request", action: ["opened", "synchronize"] }, "review"];
const reviewedHeads = async (rig) =>
  (await rig.jobs()).filter(({ flow }) => flow === "review").map(({ target }) => target.head.sha);

story("of three pushes and a comment, the last push and the comment wait", {
  rules: [PHRASE, PUSH],
}, async ({ rig, pull, see, seeAllAgain, queued }) => {
  await see(pull.push());
  const [first] = await rig.jobs();
  await see(pull.comment("@agent go"));
  await see(pull.push());
  await see(pull.push());
  await seeAllAgain();
  equal([await queued(), await reviewedHeads(rig)], [["reply pull", "review pull"], [pull.state.sha]]);
  const { state, reason } = await readJob(rig.store, first.id);
  equal([state, reason], ["cancelled", "newer-push"]);
});

story("a push replaces the replicas of the opening", {
  rules: [[...PUSH, { replicas: 2 }]],
}, async ({ rig, repo, see }) => {
  const opened = repo.openPull();
  await see(opened);
  await see(opened.item.push());
  equal(await reviewedHeads(rig), [opened.item.state.sha, opened.item.state.sha]);
});

story("pushes that are delivered out of order leave the newest head's job", {
  rules: [PUSH],
}, async ({ rig, pull, clock, see, seeAllAgain }) => {
  const [first, second, third] = [1, 2, 3].map(() => (clock.advance(5 * SECOND), pull.push()));
  for (const push of [third, first, second]) await see(push);
  await seeAllAgain();
  equal(await reviewedHeads(rig), [pull.state.sha]);
});

story("a stranger's push cancels nothing", {
  rules: [PUSH],
  before: (scene) => scene.shared = scene.repo.openPull({ fork: true }).item,
}, async ({ rig, shared, stranger, see }) => {
  await see(shared.push());
  const { sha } = shared.state;
  await see(shared.push({ by: stranger }));
  equal(await reviewedHeads(rig), [sha]);
});

story("labels that were taken back before any job started spend no daily limit", {
  rules: [[{ ...LABEL[0], maxPerDay: 5 }, "fix"]],
  before: (scene) => scene.five = [1, 2, 3, 4, 5].map(() => scene.repo.openIssue().item),
  jobs: ["fix own"],
}, async ({ five, own, see }) => {
  await see(...five.map((item) => item.label("agent")));
  await see(...five.map((item) => item.unlabel("agent")));
  await see(own.label("agent"));
});

story("cancelled jobs still count for the item's fuse", {
  env: { POSTERN_MAX_JOBS_PER_ITEM: "2" },
}, async ({ rig, own, see, queued }) => {
  for (const _ of [1, 2]) {
    await see(own.label("agent"));
    await see(own.unlabel("agent"));
  }
  await see(own.label("agent"));
  equal([await queued(), await heldFor(rig)], [[], ["item-fuse"]]);
});
