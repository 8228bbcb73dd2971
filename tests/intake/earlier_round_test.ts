// A webhook has no id, so it may be taken for a later act like it. It must not lend that act its own text or head.
import { startScene } from "../forges/support/forgejo/scene.ts";
import { GitLab } from "../forges/support/gitlab.ts";
import { heldFor, releaseAll } from "../github/helpers.ts";
import { equal } from "../support/assert.ts";
import { faults } from "../support/github/mod.ts";
import { test } from "../support/site.ts";
import { HOUR, MINUTE, SECOND } from "../support/story.ts";

test("forgejo: a label that is added twice in one second carries the text of the second time", async () => {
  await using scene = await startScene();
  const { rig, own, deliver } = scene;
  const first = own.label("agent");
  own.unlabel("agent");
  own.edit("As it should be");
  const second = own.label("agent");
  await deliver(first, second);
  equal((await rig.jobs()).map(({ target }) => target.body), ["As it should be"]);
});

for (const isChanged of [false, true]) {
  const when = isChanged ? ", also after a release" : "";
  test(`gitlab: a merge request that is reopened twice carries the head of the second time${when}`, async () => {
    const gitlab = new GitLab();
    const triggers = [gitlab.rule({ type: "pull_request", action: ["reopen"] }, "review")];
    await using rig = await gitlab.startPolling({ triggers });
    const { pull, model } = gitlab;
    pull.close();
    const first = pull.reopen();
    model.intercept = () => faults.serverError();
    await gitlab.deliver(first);
    model.intercept = undefined;
    pull.push({ sha: "2".repeat(40) });
    rig.clock.advance(30 * SECOND);
    pull.close();
    pull.reopen();
    rig.clock.advance(5 * SECOND);
    if (isChanged) pull.retitle("Another title", { by: model.stranger });
    for (let i = 0; i < 3; i++) await rig.retry(5 * MINUTE);
    equal(await heldFor(rig), isChanged ? ["changed"] : []);
    await releaseAll(rig);
    equal((await rig.jobs()).map(({ target, trigger }) => [target.head.sha, trigger.deliveryId]), [
      ["2".repeat(40), first.guid],
    ]);
  });
}

for (const [removed, held] of [["agent", []], ["bug", ["lookup-failed"]]]) {
  test(`forgejo: a label that is held before it was named, when “${removed}” is taken off`, async () => {
    await using scene = await startScene({ before: ({ issue }) => issue.label("bug") });
    const { rig, forgejo, issue, deliver } = scene;
    forgejo.intercept = () => faults.serverError();
    await deliver(issue.label("agent"));
    await rig.retry(25 * HOUR);
    forgejo.intercept = undefined;
    equal(await heldFor(rig), ["lookup-failed"]);
    await deliver(issue.unlabel(removed));
    equal([await heldFor(rig), await rig.queued()], [held, []]);
  });
}

test("forgejo: a held label that cannot be named does not delay the cancellation of a job", async () => {
  await using scene = await startScene();
  const { rig, forgejo, issue, deliver } = scene;
  await deliver(issue.label("agent"));
  forgejo.intercept = () => faults.serverError();
  await deliver(issue.label("bug"));
  await rig.retry(25 * HOUR);
  const isOld = (url) => rig.clock.now() - Date.parse(url.searchParams.get("since")) > HOUR;
  forgejo.intercept = ({ url }) => isOld(url) ? faults.serverError() : undefined;
  await deliver(issue.unlabel("agent"));
  equal([await heldFor(rig), await rig.queued()], [["lookup-failed"], []]);
});
