// Who can end a request, and that it does not matter what postern hears first.
import { SECOND } from "../../src/system/clock.ts";
import { heldFor, releaseAll } from "../github/helpers.ts";
import { equal } from "../support/assert.ts";
import { LABEL, story } from "./story.ts";

/** Does each act ten seconds after the last, so that no two count as one. */
const spaced = (clock, ...acts) => acts.map((act) => (clock.advance(10 * SECOND), act()));

story("a stranger who closes and reopens their issue cancels no job", {
  jobs: ["fix issue", "reply issue"],
}, async ({ issue, stranger, see }) => {
  await see(issue.label("agent"), issue.comment("@agent look for anything malicious"));
  await see(issue.close({ by: stranger }));
  await see(issue.reopen({ by: stranger }));
});

story("a stranger's close stops no request that postern has yet to hear of", {
  jobs: ["fix issue", "reply issue", "reply forked"],
}, async ({ issue, forked, stranger, clock, see }) => {
  const asked = [issue.label("agent"), issue.comment("@agent go"), forked.comment("@agent go")];
  clock.advance(10 * SECOND);
  await see(issue.close({ by: stranger }), forked.close({ by: stranger }), ...asked);
});

story("the agent takes its label off and closes the item, and both replicas stay", {
  rules: [[...LABEL, { replicas: 2 }]],
  jobs: ["fix issue", "fix issue"],
}, async ({ issue, agent, see }) => {
  await see(issue.label("agent"));
  await see(issue.unlabel("agent", { by: agent }));
  await see(issue.close({ by: agent }));
});

story("a label that the agent took off before postern looked is still a job", {
  jobs: ["fix own"],
}, async ({ own, agent, clock, see }) => {
  await see(...spaced(clock, () => own.label("agent"), () => own.unlabel("agent", { by: agent })));
});

story("under POSTERN_SELF=none the token's account withdraws like any person", {
  env: { POSTERN_SELF: "none" },
  jobs: [],
}, async ({ issue, own, agent, see }) => {
  await see(issue.label("agent"), own.label("agent"));
  await see(issue.unlabel("agent", { by: agent }), own.close({ by: agent }));
});

story("a triager withdraws", { jobs: [] }, async ({ issue, own, triager, see }) => {
  await see(issue.label("agent"), own.label("agent"));
  await see(issue.unlabel("agent", { by: triager }), own.close({ by: triager }));
});

story("a writer's close counts after a stranger's close and reopening", { jobs: [] }, async (scene) => {
  const { issue, stranger: by, clock, see } = scene;
  await see(issue.label("agent"));
  await see(...spaced(clock, () => issue.close({ by }), () => issue.reopen({ by }), () => issue.close()));
});

story("a close that is heard first ends the requests before it", { jobs: [] }, async (scene) => {
  const { issue, own, pull, clock, see } = scene;
  const asked = [issue.label("agent"), own.comment("@agent go"), pull.comment("@agent go")];
  clock.advance(10 * SECOND);
  await see(issue.close(), own.close(), pull.close());
  await see(...asked);
});

story("a reopening revives no request, but one made after it is a job", {
  jobs: ["reply own"],
}, async ({ issue, own, clock, see }) => {
  const asked = [issue.label("agent"), issue.comment("@agent go"), own.comment("@agent first")];
  await see(
    ...spaced(clock, () => issue.close(), () => own.close(), () => issue.reopen(), () => own.reopen()),
  );
  await see(own.comment("@agent second"), ...asked);
});

story("a writer's close ends a held request, and a stranger's does not", {
  rules: [[{ ...LABEL[0], maxPerDay: 1 }, "fix"]],
  before: (scene) => scene.first = scene.repo.openIssue({ title: "first" }).item,
}, async ({ rig, first, issue, own, stranger, see, queued }) => {
  await see(first.label("agent"));
  await see(issue.label("agent"), own.label("agent"));
  equal(await heldFor(rig), ["daily-limit", "daily-limit"]);
  await see(issue.close({ by: stranger }), own.close());
  equal(await heldFor(rig), ["daily-limit"]);
  await releaseAll(rig);
  // GitLab's note of an edit may trail the close.
  await rig.retry(120_000);
  equal(await queued(), ["fix first", "fix issue"]);
});

story("a pull request that the agent merges before postern looks still gets its review job", {
  rules: [[{ type: "pull_request", action: ["opened"] }, "review"]],
  jobs: ["review new"],
}, async ({ repo, agent, clock, see }) => {
  const opened = repo.openPull({ title: "new" });
  clock.advance(10 * SECOND);
  await see(opened, opened.item.merge({ by: agent }));
});
