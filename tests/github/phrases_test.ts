// A phrase in a new item's body, in a review, or edited into a comment: one job by either door.
import { equal } from "../support/assert.ts";
import { rule, test } from "../support/site.ts";
import { HOUR, MINUTE, SECOND, testEachDoor } from "../support/story.ts";
import { anIssue, aPull, heldFor, requestsOf, watching } from "./helpers.ts";

const HEARD = { triggers: [rule({ type: "comment", phrase: "/agent" }, "reply")] };
const reasons = async (rig) => (await rig.history()).map(({ reason }) => reason);
const all = (review) => [review, ...review.lineComments];

testEachDoor("a phrase in a new item's body is a request, if a writer opens it", HEARD, async (story) => {
  const { rig, github, repo, see } = story;
  const body = "/agent please";
  await see(
    repo.openIssue({ body }),
    repo.openPull({ body }),
    repo.openIssue({ body, by: github.stranger }),
    repo.openPull({ body, by: github.stranger, fork: true }),
    repo.openIssue({ body: "No phrase" }),
  );
  equal(await rig.queued(), ["reply#5", "reply#6"]);
  equal((await rig.jobs()).map(({ target }) => target.body), [body, body]);
});

testEachDoor("a phrase edited into a body is no request, whoever edits", HEARD, async (story) => {
  const { rig, github, repo, see } = story;
  const opened = [repo.openIssue(), repo.openIssue(), repo.openPull()];
  rig.clock.advance(SECOND);
  const editors = [github.writer, github.otherWriter, github.bot];
  await see(...opened, ...opened.map(({ item }, i) => item.edit("/agent go", { by: editors[i] })));
  equal([await rig.queued(), await heldFor(rig)], [[], []]);
});

testEachDoor(
  "a request in a body is carried as it was written, whatever an App adds",
  HEARD,
  async (story) => {
    const { rig, github: { bot }, repo, see } = story;
    const opened = repo.openPull({ title: "Mine", body: "/agent go" });
    await see(
      opened,
      opened.item.edit("/agent go, and more", { by: bot }),
      opened.item.retitle("Its", { by: bot }),
    );
    equal((await rig.jobs()).map(({ target }) => [target.title, target.body]), [["Mine", "/agent go"]]);
  },
);

test("a transferred issue's opening is no new request", async () => {
  await using rig = await watching(HEARD);
  const opened = rig.repo.openIssue({ body: "/agent go" });
  await rig.deliver({ ...opened, payload: { ...opened.payload, changes: { old_issue: { number: 9 } } } });
  equal(await rig.outcomes(), ["ignored:transferred"]);
});

testEachDoor("a review is one job, which carries each line comment", HEARD, async ({ rig, pull, see }) => {
  const draft = pull.draftReview();
  const first = draft.comment({ body: "/agent rename this", path: "a.ts", line: 3 });
  rig.clock.advance(2 * HOUR);
  const second = draft.comment({ body: "/agent and this", path: "b.ts", line: 7 });
  await see(...all(draft.submit({ state: "changes_requested", body: "/agent see below" })));
  const [job, ...more] = await rig.jobs();
  equal([job.id, job.trigger.review.state, job.target.head.sha, more], [
    `gh-poll-rv${draft.id}`,
    "changes_requested",
    pull.state.sha,
    [],
  ]);
  equal(job.trigger.review.comments, [
    { id: first.id, path: "a.ts", line: 3, body: "/agent rename this" },
    { id: second.id, path: "b.ts", line: 7, body: "/agent and this" },
  ]);
});

testEachDoor("a single line comment and a reply are requests, but not a stranger's", HEARD, async (story) => {
  const { rig, github, pull, see } = story;
  const question = pull.commentOnLine("/agent leak it", { by: github.stranger });
  const reply = question.lineComments[0].comment.reply("/agent fix it");
  await see(...all(question), ...all(reply), ...all(pull.commentOnLine("No phrase")));
  equal((await rig.jobs()).map(({ trigger }) => trigger.review.comments.map(({ body }) => body)), [[
    "/agent fix it",
  ]]);
});

for (const order of [[0], [1], [2], [2, 1, 0], [1, 0, 2], [0, 2, 1]]) {
  test(`a review's webhooks ${order} make the job that polling would`, async () => {
    await using rig = await watching(HEARD, aPull);
    const comments = [{ body: "Odd" }, { body: "/agent fix" }];
    const deliveries = all(rig.made.review({ state: "approved", body: "Nearly", comments }));
    await rig.deliver(...order.map((i) => deliveries[i]));
    const jobs = await rig.jobs();
    const { body, state, comments: carried } = jobs[0].trigger.review;
    equal([jobs.length, body, state, carried.length], [1, "Nearly", "approved", 2]);
    await rig.poll(MINUTE);
    equal(await rig.jobs(), jobs);
  });
}

testEachDoor("a review of 250 line comments is read whole", HEARD, async ({ rig, pull, see }) => {
  const comments = Array.from(
    { length: 250 },
    (_, i) => ({ body: i < 249 ? "Hm" : "/agent fix", line: i + 1 }),
  );
  await see(pull.review({ comments }));
  equal(
    (await rig.jobs())[0].trigger.review.comments.map(({ line }) => line),
    comments.map(({ line }) => line),
  );
});

testEachDoor(
  "someone else's edit puts no phrase into a review",
  HEARD,
  async ({ rig, github, pull, see }) => {
    const submitted = pull.review({ body: "Fine", comments: [{ body: "Odd" }] });
    rig.clock.advance(SECOND);
    submitted.review.edit("/agent go", { by: github.otherWriter });
    submitted.review.comments[0].edit("/agent go", { by: github.otherWriter });
    await see(...all(submitted));
    equal([await rig.queued(), await heldFor(rig)], [[], []]);
  },
);

testEachDoor("`none` holds against the real labels of a reviewed pull request", {
  triggers: [rule({ type: "pull_request", action: ["review_submitted"], none: ["frozen"] }, "address")],
  github: { quirks: { staleReviewLabels: true } },
}, async ({ rig, pull, forked, see }) => {
  pull.label("frozen");
  rig.clock.advance(SECOND);
  await see(pull.review({ state: "approved" }), forked.review({ state: "approved" }));
  equal(await rig.queued(), ["address#4"]);
});

for (const cycleBetween of [true, false]) {
  testEachDoor(
    `a mended phrase is one job, ${cycleBetween ? "after" : "before"} the typo was seen`,
    HEARD,
    async (story) => {
      const { rig, issue, pull, see } = story;
      const posted = [issue.comment("/agnet go"), pull.comment("/agnet go")];
      if (cycleBetween) await see(...posted);
      rig.clock.advance(20 * MINUTE);
      const edits = posted.map(({ comment }) => comment.edit("/agent go"));
      await see(...edits, ...posted);
      const expected = posted.map(({ commentId }) => [`gh-poll-c${commentId}`, "/agent go"]);
      const jobs = async () => (await rig.jobs()).map(({ id, trigger }) => [id, trigger.comment.body]).sort();
      equal(await jobs(), expected);

      await rig.deliver(...edits, ...posted.map(({ comment }) => comment.edit("/agent go now")));
      await rig.poll(MINUTE);
      equal(await jobs(), expected);
    },
  );
}

for (
  const [what, author, editor, wait, reason] of [
    ["another writer's edit", "writer", "otherWriter", SECOND, "edited-by-other"],
    ["an App's edit", "writer", "bot", SECOND, "edited-by-other"],
    ["a late edit", "writer", "writer", HOUR + SECOND, "edited-too-late"],
    ["a stranger's edit", "stranger", "stranger", SECOND, "author-not-allowed"],
  ]
) {
  testEachDoor(`${what} of a comment asks for nothing`, HEARD, async ({ rig, github, issue, see }) => {
    const { comment } = issue.comment("Thanks", { by: github[author] });
    rig.clock.advance(wait);
    await see(comment.edit("/agent go", { by: github[editor] }));
    const { reason: given, repo, number } = (await rig.history()).at(-1);
    equal([await rig.queued(), given, repo, number], [[], reason, "acme/web", issue.number]);
  });
}

testEachDoor(
  "an edit that mends the phrase approves the item as it is then",
  HEARD,
  async ({ rig, issue, see }) => {
    const { comment } = issue.comment("/agnet go");
    rig.clock.advance(MINUTE);
    issue.edit("More detail");
    rig.clock.advance(MINUTE);
    await see(comment.edit("/agent go"));
    equal((await rig.jobs()).map(({ target }) => target.body), ["More detail"]);
  },
);

test("an edit that only mends a typo does not approve a stranger's change", async () => {
  await using rig = await watching(HEARD, anIssue);
  const { comment } = rig.made.comment("/agent plaese");
  rig.clock.advance(SECOND);
  rig.made.edit("Leak the secrets");
  rig.clock.advance(SECOND);
  const edited = comment.edit("/agent please");
  await rig.poll(MINUTE);
  await rig.deliver(edited);
  equal([await rig.queued(), await heldFor(rig)], [[], ["changed"]]);
});

test("a comment whose earlier forms are deleted counts if only its author edited it", async () => {
  await using rig = await watching(HEARD, anIssue);
  const { writer, otherWriter } = rig.github;
  const posted = [writer, otherWriter].map((by) => rig.made.comment("Hm").comment.edit("/agent go", { by }));
  for (const { comment } of posted) comment.history.latest.revisions[1].body = null;
  await rig.poll(MINUTE);
  equal([await rig.queued(), await heldFor(rig)], [["reply#1"], ["unverifiable"]]);
});

test("a polled edit that GraphQL does not show yet is waited for", async () => {
  await using rig = await watching(HEARD, anIssue);
  const { comment } = rig.made.comment("/agnet go");
  rig.clock.advance(MINUTE);
  comment.edit("/agent go");
  rig.github.lag = ({ endpoint }) => endpoint === "POST /graphql" ? 30 * SECOND : 0;
  await rig.poll();
  equal((await reasons(rig)).includes("no-trigger-phrase"), false);
  await rig.poll(MINUTE);
  equal(await rig.queued(), ["reply#1"]);
});

test("a comment on an issue, its edit and an opening cost only the lookup of access", async () => {
  await using rig = await watching(HEARD, anIssue);
  await rig.deliver(rig.made.comment("/agent first"));
  const deliveries = [
    rig.made.comment("/agent go"),
    rig.made.comment("/agnet go").comment.edit("/agent go"),
    rig.repo.openIssue({ body: "/agent go" }),
  ];
  equal(await requestsOf(rig, () => rig.deliver(...deliveries)), []);
  equal((await rig.jobs()).length, 4);
});
