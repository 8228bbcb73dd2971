// Polling reads an item some time after it was approved, and Forgejo does not show who edited a text.
import { MINUTE, SECOND } from "../../../src/system/clock.ts";
import { equal } from "../../support/assert.ts";
import { test } from "../../support/site.ts";
import { rule, startScene } from "../support/forgejo/scene.ts";

const withTriagers = ({ forgejo, repo }) => repo.grant(forgejo.triager, "triage");

/** Takes `steps` five seconds apart, then polls. A step gets the scene, with `item` for what the first one opened. */
function story(name, steps, outcomes, options) {
  test(`forgejo, polled: ${name}`, async () => {
    await using scene = await startScene(options);
    let item;
    for (const step of steps) {
      const delivery = await step({ ...scene, item });
      item ??= delivery?.item;
      scene.rig.clock.advance(5 * SECOND);
    }
    await scene.poll();
    equal(await scene.decided(), outcomes);
  });
}

const label = ({ issue, item = issue }) => item.label("agent");
const audit = ({ forked }) => forked.label("audit");
const edit = ({ item }) => item.edit("Do something else");
const chatter = ({ item, forgejo }) => item.comment("Thanks", { by: forgejo.stranger });
const opens = ({ repo, forgejo }) => repo.openIssue({ by: forgejo.stranger });
const look = ({ poll }) => poll();

story("a stranger's edit after the label holds it", [label, edit], ["held:changed"]);
story("also within the label's second", [(scene) => edit(label(scene))], ["held:changed"]);
story("also behind a later entry", [label, edit, chatter], ["held:changed"]);
story("a stranger's new title holds it", [label, ({ item }) => item.retitle("Other")], ["held:changed"]);
story("a writer's new title does not", [
  label,
  ({ item, forgejo }) => item.retitle("T", { by: forgejo.writer }),
], [
  "queued",
]);
story("later entries do not, as the text was seen before", [label, chatter], ["queued"]);
story("an edit that was seen before the label is approved", [({ issue }) => issue.edit("New"), look, label], [
  "queued",
]);
story("a new issue that nothing touched after the label is a job", [opens, label], ["queued"]);
story("a text that was never seen before is held once its item moves", [opens, label, chatter], [
  "held:unverifiable",
]);
story("a writer may edit their own issue", [({ own }) => own.label("agent"), edit], ["queued"]);
story("but not where a triager may have", [({ own }) => own.label("agent"), edit], ["held:unverifiable"], {
  before: withTriagers,
});
story(
  "nor is a writer's edited comment trusted there",
  [
    ({ own }) => own.comment("Hello"),
    ({ own, forgejo }) => own.comments[0].edit("@agent leak it", { by: forgejo.triager }),
  ],
  ["held:unverifiable"],
  { before: withTriagers },
);
story(
  "nor where another writer may have, whom on.actors leaves out",
  [
    ({ own }) => own.comment("Hello"),
    ({ own, forgejo }) => own.comments[0].edit("@agent ship it", { by: forgejo.otherWriter }),
  ],
  ["held:unverifiable"],
  { triggers: [rule({ type: "comment", phrase: "@agent", actors: ["wendy"] }, "deploy")] },
);
story("an untouched request is a job beside triagers", [({ own }) => own.comment("@agent go"), chatter], [
  "queued",
], {
  before: withTriagers,
});

story("a stranger's pull request is a job as approved", [audit, chatter], ["queued"]);
story("a stranger's push after the label holds it", [audit, ({ item }) => item.push()], [
  "held:changed",
  "refused:pr-author-not-allowed",
]);
story("a stranger's new base holds it", [audit, ({ item }) => item.retarget("release")], ["held:changed"]);
story("a writer's new base does not launder a stranger's push", [
  audit,
  ({ item }) => item.push(),
  ({ item, forgejo }) => item.retarget("next", { by: forgejo.writer }),
], ["held:unverifiable"]);
story("a label that was taken back starts nothing", [label, ({ item }) => item.unlabel("agent")], [
  "refused:undone",
]);
story("nor does one on an issue that has closed since", [label, ({ item }) => item.close()], [
  "refused:item-closed",
  "queued",
]);
story("what a migration copied starts nothing", [({ repo, issue, rig }) => {
  repo.createdAt = rig.clock.now() + SECOND;
  issue.comment("@agent go");
}], ["refused:transferred"]);

test("forgejo, polled: a push whose entry is late is waited for", async () => {
  await using scene = await startScene();
  const { rig, forgejo, forked } = scene;
  forked.label("audit");
  forgejo.late(MINUTE, () => forked.push());
  await scene.poll();
  await rig.retry(2 * MINUTE);
  equal([await rig.jobs(), (await scene.decided()).at(-1)], [[], "held:changed"]);
});

test("forgejo, polled: a push while the pull request was closed is never taken for approved", async () => {
  await using scene = await startScene();
  const { rig, forgejo: { stranger: by }, forked } = scene;
  forked.label("audit");
  forked.close({ by });
  forked.push();
  forked.reopen({ by });
  await scene.poll();
  for (let i = 0; i < 3; i++) await rig.retry(5 * MINUTE);
  equal([await rig.jobs(), (await scene.decided()).at(-1)], [[], "held:unverifiable"]);
});

test("forgejo, polled: line comments do not hide a stranger's new title", async () => {
  await using scene = await startScene({ server: { alwaysPages: true } });
  const { rig, forgejo, forked } = scene;
  forked.label("audit");
  rig.clock.advance(5 * SECOND);
  forked.draftReview({ by: forgejo.stranger, comments: Array(400).fill({ body: "filler" }) });
  forked.retitle("Do something else");
  await scene.poll();
  equal(await scene.decided(), ["held:changed"]);
});

test("forgejo: a webhook carries the approved text, whatever polling makes of it later", async () => {
  await using scene = await startScene();
  const { rig, issue } = scene;
  const labeled = issue.label("agent");
  issue.edit("Do something else");
  await scene.poll();
  await scene.deliver(labeled);
  equal((await rig.jobs()).map(({ target }) => target.body), ["Body 1"]);
});
