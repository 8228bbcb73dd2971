// What each feed finds, by polling alone.
import { equal } from "../support/assert.ts";
import { faults } from "../support/github/mod.ts";
import { rule, test } from "../support/site.ts";
import { anIssue, aPull, HOUR, MINUTE, watching } from "./helpers.ts";

const PHRASE = { triggers: [rule({ type: "comment", phrase: "@agent" }, "reply")] };
const aWritersPull = ({ repo }) => repo.openPull().item;

/** The events that one cycle hands to the intake. */
async function found(rig) {
  const admitAll = rig.intake.admitAll.bind(rig.intake);
  const events = [];
  rig.intake.admitAll = (some) => (events.push(...some), admitAll(some));
  await rig.poll(MINUTE);
  delete rig.intake.admitAll;
  return events;
}

test("a label taken back and a close are found for withdrawal, and steps that no rule wants are not", async () => {
  await using rig = await watching({ triggers: [rule({ type: "label", any: ["agent"] }, "fix")] }, anIssue);
  rig.made.label("agent");
  rig.made.unlabel("agent");
  rig.made.assign(rig.github.stranger);
  rig.made.close();
  equal((await found(rig)).map(({ kind, added, removed }) => [kind, added, removed]), [
    ["labeled", ["agent"], undefined],
    ["unlabeled", undefined, ["agent"]],
    ["closed", undefined, undefined],
  ]);
});

test("a phrase in the body of a new issue or pull request is a job, unless a stranger wrote it", async () => {
  await using rig = await watching(PHRASE);
  rig.repo.openIssue({ body: "@agent go" });
  rig.repo.openPull({ body: "@agent go" });
  rig.repo.openIssue({ body: "@agent go", by: rig.github.stranger });
  rig.repo.openIssue({ body: "Nothing to ask" });
  await rig.poll(MINUTE);
  await rig.poll(MINUTE);
  equal(await rig.queued(), ["reply#1", "reply#2"]);
});

test("among many repositories a new issue is found in a cycle, though its list takes no turn in the sweep", async () => {
  const names = Array.from({ length: 12 }, (_, i) => `acme/r${i}`);
  const options = { ...PHRASE, env: { POLL_REPOS: names.join() } };
  await using rig = await watching(options, ({ github }) => names.map((name) => github.createRepo(name)));
  await rig.poll(3 * HOUR);
  rig.made[11].openIssue({ body: "@agent go" });
  await rig.poll(MINUTE);
  equal(await rig.queued(), ["reply#1"]);
});

test("a phrase on a line is found in a cycle even if it leaves updated_at alone, and its review is one job", async () => {
  await using rig = await watching(
    { ...PHRASE, github: { quirks: { reviewsKeepUpdatedAt: true } } },
    aWritersPull,
  );
  await rig.poll(10 * MINUTE);
  rig.made.review({
    comments: [{ body: "@agent this", path: "a.ts", line: 1 }, {
      body: "@agent that",
      path: "b.ts",
      line: 2,
    }],
  });
  await rig.poll(MINUTE);
  equal(await rig.queued(), ["reply#1"]);
});

for (const seen of [true, false]) {
  test(`a phrase edited into a recent comment is one job, ${seen ? "after" : "before"} a cycle saw it`, async () => {
    await using rig = await watching(PHRASE, anIssue);
    const { comment } = rig.made.comment("@agnet go");
    seen ? await rig.poll(20 * MINUTE) : rig.clock.advance(20 * MINUTE);
    comment.edit("@agent go");
    await rig.poll(MINUTE);
    comment.edit("@agent go on");
    await rig.poll(MINUTE);
    equal((await rig.jobs()).map(({ id }) => id), [`gh-poll-c${comment.id}`]);
  });
}

test("a phrase edited in after the hour is nothing, and one edited in time survives an outage", async () => {
  await using rig = await watching(PHRASE, (rig) => [anIssue(rig), anIssue(rig)]);
  const [late, timely] = rig.made.map((issue) => issue.comment("@agnet go").comment);
  await rig.poll(MINUTE);
  timely.edit("@agent go");
  rig.clock.advance(2 * HOUR);
  timely.edit("@agent go, please");
  late.edit("@agent go");
  await rig.poll(MINUTE);
  equal(await rig.queued(), ["reply#2"]);
});

test("an assignment is its assigner's, not the assignee's", async () => {
  await using rig = await watching(
    { triggers: [rule({ type: "issue", action: ["assigned"] }, "fix")] },
    (rig) => [anIssue(rig), anIssue(rig)],
  );
  const { admin, stranger } = rig.github;
  rig.made[0].assign(admin, { by: stranger });
  rig.made[1].assign(stranger, { by: admin });
  await rig.poll(MINUTE);
  equal(await rig.queued(), ["fix#2"]);
});

test("a review request and leaving draft are found, and a rule for drafts tells them apart", async () => {
  const triggers = [
    rule({ type: "pull_request", action: ["ready_for_review"] }, "ready"),
    rule({ type: "pull_request", action: ["review_requested"], draft: false }, "review"),
  ];
  await using rig = await watching(
    { triggers },
    ({ repo }) => [1, 2].map(() => repo.openPull({ draft: true }).item),
  );
  rig.made[0].markReady();
  rig.clock.advance(MINUTE);
  for (const pull of rig.made) pull.requestReview(rig.github.agent);
  await rig.poll(MINUTE);
  equal(await rig.queued(), ["ready#1", "review#1"]);
});

test("an event carries the head that was seen before it, and no head that was first seen after", async () => {
  await using rig = await watching(PHRASE, aPull);
  rig.made.comment("@agent go");
  const later = aPull(rig);
  later.comment("Hello");
  const comments = (await found(rig)).filter(({ kind }) => kind === "comment");
  equal(comments.map(({ clues }) => clues.earlierHead), [rig.made.state.sha, undefined]);
});

test("a pull request that asks, and that the agent closes, is found though the open ones were read past it", async () => {
  await using rig = await watching(PHRASE);
  rig.clock.advance(MINUTE);
  rig.repo.openPull({ body: "@agent go" }).item.close({ by: rig.github.agent });
  rig.clock.advance(HOUR);
  rig.repo.openPull();
  rig.github.intercept = ({ url }) =>
    url.pathname.endsWith("/issues/events") ? faults.serverError() : undefined;
  await rig.poll(MINUTE);
  rig.github.intercept = undefined;
  await rig.poll(HOUR);
  equal(await rig.queued(), ["reply#1"]);
});
