// GitHub's side of feedback: where a reaction goes, and what a refused write does.
import { Unavailable } from "../../src/forges/forge.ts";
import { equal, ok, rejects } from "../support/assert.ts";
import { faults } from "../support/github/mod.ts";
import { rule, test } from "../support/site.ts";
import { MINUTE, testEachDoor } from "../support/story.ts";
import { anIssue, requestsOf, watching } from "./helpers.ts";

const OPTIONS = {
  triggers: [
    rule({ type: "label", any: ["agent"] }, "fix"),
    rule({ type: "comment", phrase: "@agent" }, "reply"),
  ],
};
const lastRequest = async (rig) => (await rig.history()).findLast(({ request }) => request).request;

async function askedOnAnIssue(options) {
  const rig = await watching({ ...OPTIONS, ...options }, anIssue);
  await rig.deliver(rig.made.label("agent"));
  return Object.assign(rig, {
    request: await lastRequest(rig),
    feedback: await rig.parts.connection.feedback(),
  });
}

const PLACES = {
  "a labelled issue": ({ issue }) => [issue.label("agent"), issue],
  "a new pull request": ({ repo }) => [repo.openPull({ body: "@agent go" }), repo.items.at(-1)],
  "a comment": ({ pull }) => [pull.comment("@agent go"), pull.comments[0]],
  "a review's summary": (
    { pull },
  ) => [pull.review({ body: "@agent go", comments: [{ body: "Odd" }] }), pull.reviews[0]],
  "the line comment that asks": ({ pull }) => [
    pull.review({ body: "Nearly", comments: [{ body: "Odd" }, { body: "@agent go" }] }),
    pull.reviews[0].comments[1],
  ],
};

for (const [place, ask] of Object.entries(PLACES)) {
  testEachDoor(`a reaction goes on ${place} once, and only its own is taken back`, OPTIONS, async (story) => {
    const { rig, github } = story;
    const [delivery, { reactions }] = ask(story);
    await story.see(delivery);
    const [feedback, request] = [await rig.parts.connection.feedback(), await lastRequest(rig)];
    reactions.add("eyes", github.stranger);
    for (const reaction of ["eyes", "eyes", "rocket"]) await feedback.react(request, reaction);
    equal(reactions.contents, ["eyes", "eyes", "rocket"]);
    for (const reaction of ["eyes", "eyes"]) await feedback.unreact(request, reaction);
    equal(reactions.all.map(({ by, content }) => [by.login, content]), [["stan", "eyes"], [
      "agent",
      "rocket",
    ]]);
  });
}

test("its comment is found by a marker, which nobody else's can borrow, and edited in place", async () => {
  await using rig = await askedOnAnIssue({ github: { maxPageSize: 1 } });
  const { feedback, request, made: issue } = rig;
  const since = rig.clock.now();
  issue.comment("<!-- mark -->", { by: rig.github.stranger });
  equal(await feedback.find(request, "<!-- mark -->", since), undefined);
  const id = await feedback.post(request, "Queued <!-- mark -->");
  await feedback.edit(request, id, "Done <!-- mark -->");
  equal(await feedback.find(request, "<!-- mark -->", since), id);
  equal(issue.comments.map(({ history }) => history.latest.body), ["<!-- mark -->", "Done <!-- mark -->"]);
});

test("a credential that may only read is refused for good", async () => {
  await using rig = await askedOnAnIssue({ github: { app: true } });
  const { feedback, request, github } = rig;
  const onReview = { ...request, anchor: { review: rig.repo.openPull().item.review().nodeId } };
  const refusal = { outlook: "never", status: 403 };
  await rejects(feedback.react(request, "eyes"), refusal);
  await rejects(feedback.react(onReview, "eyes"), refusal);
  await rejects(feedback.post(request, "Queued"), refusal);
  Object.assign(github.app.permissions, { issues: "write" });
  await feedback.react(request, "eyes");
  equal(rig.made.reactions.all[0].by, github.app.bot);
});

test("a limit that a write meets rests the writes, and no lookup", async () => {
  await using rig = await askedOnAnIssue();
  const react = () => rig.feedback.react(rig.request, "eyes");
  rig.github.intercept = faults.times(1, () => faults.rateLimited({ retryAfter: 600 }), "reactions");
  await rejects(react(), Unavailable);
  equal(await requestsOf(rig, () => rejects(react(), Unavailable)), []);
  await rig.deliver(rig.made.comment("@agent go", { by: rig.github.otherWriter }));
  equal(await rig.queued(), ["fix#1", "reply#1"]);
  rig.clock.advance(10 * MINUTE);
  await react();
  ok(rig.made.reactions.find("eyes", rig.github.agent));
});

test("the last of the quota is left to lookups", async () => {
  await using rig = await askedOnAnIssue();
  rig.github.spendQuota(4700);
  await rig.feedback.react(rig.request, "eyes");
  equal(await requestsOf(rig, () => rejects(rig.feedback.react(rig.request, "rocket"), Unavailable)), []);
});
