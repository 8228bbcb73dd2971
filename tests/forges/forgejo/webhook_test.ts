import { endingKey } from "../../../src/intake/entry.ts";
import { HOUR, MINUTE } from "../../../src/system/clock.ts";
import { equal, ok } from "../../support/assert.ts";
import { test } from "../../support/site.ts";
import { startScene } from "../support/forgejo/scene.ts";

const start = (options) =>
  startScene({ ...options, env: { FORGEJO_POLL_REPOS: undefined, ...options?.env } });

/** One request that changes labels, such as `"+agent -bug"`. */
function relabel(item, changes, by) {
  const labels = (sign) => changes.split(" ").filter((word) => word[0] === sign).map((word) => word.slice(1));
  return item.relabel({ add: labels("+"), remove: labels("-"), by });
}

test("forgejo: a bad signature is a 401", async () => {
  await using scene = await start();
  const { rig, forgejo, issue } = scene;
  async function send(signature) {
    const request = forgejo.signedRequest("http://127.0.0.1/forgejo", issue.comment("@agent go"));
    if (signature) request.headers.set("x-hub-signature-256", signature);
    else request.headers.delete("x-hub-signature-256");
    const response = await rig.send(request);
    return `${response.status} ${(await response.json()).error}`;
  }
  equal(await send(undefined), "401 missing signature");
  // What a webhook without a secret sends.
  equal(await send("sha256="), "401 invalid signature");
  equal(await send(`sha256=${"0".repeat(64)}`), "401 invalid signature");
  equal(await rig.history(), []);
});

test("forgejo: the close of an item that was then deleted is not waited on as an outage", async () => {
  await using scene = await start();
  const close = scene.issue.close();
  scene.issue.delete();
  await scene.deliver(close);
  equal(await scene.rig.store.count("waiting"), 1);
  for (let minutes = 0; minutes < 15; minutes++) await scene.rig.retry(MINUTE);
  equal(await scene.rig.store.count("waiting"), 0);
});

test("forgejo: a secret that was saved with a line break works", async () => {
  await using scene = await start({ env: { FORGEJO_WEBHOOK_SECRET: "forgejo-secret\r\n" } });
  await scene.deliver(scene.issue.comment("@agent go"));
  equal(await scene.rig.queued(), ["reply#1"]);
});

for (
  const [story, changes, outcomes] of [
    ["another label's removal", ["+agent +bug", "-bug"], ["queued", "refused:no-label-change"]],
    ["another label's addition", ["+agent", "+bug"], ["queued", "refused:no-allowlisted-label"]],
    ["a request that changes nothing", ["+agent", ""], ["queued", "refused:no-label-change"]],
    ["lifting an excluded label", ["+wip +agent", "-wip"], [
      "refused:no-allowlisted-label",
      "refused:no-label-change",
    ]],
    ["the label's return", ["+agent", "-agent", "+agent"], ["queued", "refused:no-label-change", "queued"]],
  ]
) {
  test(`forgejo: label_updated on ${story}`, async () => {
    await using scene = await start();
    const { rig, issue } = scene;
    for (const change of changes) {
      const delivery = relabel(issue, change);
      if (!change) delivery.payload.issue.updated_at = new Date(rig.clock.now()).toISOString();
      await scene.deliver(delivery);
      rig.clock.advance(11 * MINUTE);
    }
    equal((await rig.outcomes()).filter((outcome) => /^(queued|refused)/.test(outcome)), outcomes);
  });
}

test("forgejo: the timeline decides, not the payload's list of labels", async () => {
  for (const [before, queued] of [[[], ["fix#1"]], [["wip"], []]]) {
    await using scene = await start({ before: ({ issue }) => issue.relabel({ add: ["bug", ...before] }) });
    await scene.deliver(relabel(scene.issue, "+agent -bug"));
    equal(await scene.rig.queued(), queued);
  }
});

test("forgejo: a late delivery is judged by the labels of its time, unless its own is gone", async () => {
  for (const alwaysPages of [false, true]) {
    for (const [later, outcome] of [["+wip", "queued"], ["-agent", "refused:undone"]]) {
      await using scene = await start({ server: { alwaysPages } });
      const { rig, issue } = scene;
      const late = issue.label("agent");
      rig.clock.advance(MINUTE);
      for (let i = 0; i < 120; i++) issue.comment("chatter");
      relabel(issue, later);
      await scene.deliver(late);
      equal(await rig.outcomes(), [outcome]);
    }
  }
});

test("forgejo: a writer's change does not adopt a label that somebody else added", async () => {
  await using scene = await start();
  const { rig, forgejo, issue } = scene;
  await scene.deliver(issue.label("agent", { by: forgejo.stranger }));
  await scene.deliver(issue.label("bug"));
  equal(await rig.outcomes(), ["refused:author-not-allowed", "refused:no-allowlisted-label"]);
});

test("forgejo: a label on an issue with 5,000 entries takes a few requests", async () => {
  const before = ({ issue }) => Array.from({ length: 5000 }, () => issue.comment("chatter"));
  await using scene = await start({ before, server: { alwaysPages: true } });
  await scene.deliver(scene.issue.label("agent"));
  equal(await scene.rig.queued(), ["fix#1"]);
  ok(scene.forgejo.traffic.total <= 10, `${scene.forgejo.traffic.total} requests`);
});

test("forgejo: a repository that moved after the event is found by its id", async () => {
  await using scene = await start();
  const delivery = scene.issue.label("agent");
  scene.repo.rename("site");
  await scene.deliver(delivery);
  equal(await scene.rig.queued(), ["fix#1"]);
});

test("forgejo: a close that a store of format 1 has ended is no second job", async () => {
  await using scene = await start();
  const { rig, issue } = scene;
  const closed = issue.close();
  const id = `r9-1-closed-${closed.at / 1000}`;
  const key = endingKey({ forge: "forgejo", repo: { host: "127.0.0.1", id: "9" }, id });
  await rig.store.commit({ put: [{ key, value: { door: "webhook", jobs: [`fj-${id}`] } }] });
  await scene.deliver(closed);
  equal(await rig.outcomes(), ["duplicate"]);
});

test("forgejo: a comment's delivery without its pull request still gives the head", async () => {
  await using scene = await start();
  const { rig, forked } = scene;
  const [first, second] = [forked.comment("@agent go"), forked.comment("@agent again")];
  for (const { payload } of [first, second]) delete payload.pull_request;
  await scene.deliver(first);
  const approved = forked.sha;
  forked.push();
  await scene.deliver(second);
  equal((await rig.jobs()).map(({ target }) => target.head.sha), [approved]);
  equal(await scene.decided(), ["queued", "held:changed"]);
});

test("forgejo: an edit asks only if it adds the phrase, and a near miss has its reason", async () => {
  await using scene = await start();
  const { rig, forgejo, own } = scene;
  const [asked, plain] = [own.comment("@agent go").comment, own.comment("Hello").comment];
  await scene.deliver(asked.edit("@agent go on"), plain.edit("@agent go", { by: forgejo.otherWriter }));
  rig.clock.advance(2 * HOUR);
  plain.edit("Hello");
  await scene.deliver(plain.edit("@agent go"));
  equal(await rig.outcomes(), [
    "ignored:unhandled-event",
    "ignored:edited-by-other",
    "ignored:edited-too-late",
  ]);
});

test("forgejo: a push is timed by the forge's clock", async () => {
  await using scene = await start();
  const { rig, issue, pull } = scene;
  rig.clock.step(-30 * HOUR);
  await scene.deliver(issue.comment("@agent go"));
  await scene.deliver(pull.push());
  equal(await rig.queued(), ["reply#1", "review#3"]);
});
