// Each way to ask is one job, through either door or both.
import { HOUR, MINUTE } from "../../../src/system/clock.ts";
import { equal } from "../../support/assert.ts";
import { rule, testEachWay } from "../support/forgejo/scene.ts";

testEachWay("jobs have pi-dispatch's shape", {}, async ({ rig, repo, issue, see, door }) => {
  const labeled = issue.label("agent");
  await see(labeled);
  const opened = repo.openPull({ title: "T", body: "B", branch: "topic" });
  await see(opened);
  const commented = opened.item.comment("@agent go");
  await see(commented);

  const job = (sent, id, flow, target, trigger) => ({
    id: `fj-${id}`,
    kind: "forgejo",
    repo: "acme/web",
    target,
    flow,
    trigger: { deliveryId: door === "poll" ? `poll-${id}` : sent.guid, sender: { id: 3 }, ...trigger },
  });
  const head = { ref: "topic", sha: opened.sha, repo: { full_name: "acme/web" } };
  const pull = {
    type: "pull_request",
    number: 5,
    title: "T",
    body: "B",
    head,
    base: { ref: "main" },
    draft: false,
  };
  equal(await rig.jobs(), [
    job(
      labeled,
      `e${labeled.eventId}`,
      "fix",
      { type: "issue", number: 1, title: "Title 1", body: "Body 1" },
      {
        event: "issues",
        action: "label_updated",
        matched: { index: 0, type: "label", label: "agent" },
      },
    ),
    job(opened, "r9-5-opened", "review", pull, {
      event: "pull_request",
      action: "opened",
      matched: { index: 3, type: "pull_request", action: "opened" },
    }),
    job(commented, `c${commented.commentId}`, "reply", pull, {
      event: "issue_comment",
      action: "created",
      matched: { index: 1, type: "comment", phrase: "@agent" },
      comment: { body: "@agent go" },
    }),
  ]);
});

testEachWay("each push, close and reopen is one job, also when replayed", {}, async (scene) => {
  const { rig, pull, forked, see } = scene;
  const sent = [];
  for (
    const act of [() => pull.push(), () => pull.close(), () => pull.reopen(), () => pull.merge()]
      .concat(() => forked.label("audit"))
  ) {
    await see(sent[sent.push(act()) - 1]);
  }
  rig.clock.advance(20 * MINUTE);
  await see(...sent.map((delivery) => ({ ...delivery, guid: crypto.randomUUID() })));
  const queued = (await rig.history()).filter(({ outcome }) => outcome === "queued");
  equal(queued.map(({ flow }) => flow), ["review", "tidy", "review", "tidy", "audit"]);
});

testEachWay("of two pushes between looks, the later has the job", {}, async ({ rig, pull, see }) => {
  const pushes = [pull.push(), pull.push({ force: true })];
  await see(...pushes);
  equal((await rig.jobs()).map((job) => job.target.head.sha), [pushes[1].sha]);
});

const ON_PUSH = { triggers: [rule({ type: "pull_request", action: ["synchronized"] }, "review")] };

testEachWay("neither opening nor a new base is a push", ON_PUSH, async ({ rig, repo, pull, see }) => {
  const opened = repo.openPull();
  await see(opened, pull.retarget("next"));
  equal(await rig.queued(), []);
  await see(opened.item.push());
  equal(await rig.queued(), ["review#5"]);
});

testEachWay("labels picked together are one job", {}, async ({ rig, repo, issue, own, see }) => {
  const opened = repo.openIssue({ labels: ["bug", "agent"], body: "@agent too" });
  await see(issue.label("bug"), issue.label("agent"), own.label("agent"), own.label("bug"));
  await see(opened, ...opened.labeled);
  equal((await rig.jobs()).map((job) => job.target.number).sort(), [1, 2, 5]);
});

testEachWay("a label that is taken back and added again asks again", {}, async ({ rig, issue, see }) => {
  await see(issue.label("agent"));
  await see(issue.label("bug"));
  await see(issue.unlabel("bug"));
  rig.clock.advance(11 * MINUTE);
  await see(issue.unlabel("agent"));
  await see(issue.label("agent"));
  equal((await rig.outcomes()).filter((outcome) => outcome === "queued").length, 2);
});

testEachWay("a review's summary and lines are one request", {}, async ({ rig, forgejo, pull, see }) => {
  const comments = [{ path: "a.ts", line: 3, body: "@agent rename" }, {
    path: "b.ts",
    line: 9,
    body: "and this",
  }];
  const submitted = pull.review({ state: "changes_requested", body: "@agent please", comments });
  await see(submitted);
  await see(pull.review({ comments }));
  await see(pull.review({ body: "@agent go", comments, by: forgejo.stranger }));
  await see(pull.review({ state: "approved", body: "Fine" }));
  const jobs = await rig.jobs();
  equal(jobs.map(({ id }) => id), ["fj-rv1", "fj-rv2"]);
  equal(jobs[0].trigger.review, {
    id: 1,
    state: "changes_requested",
    body: "@agent please",
    comments: comments.map((comment, i) => ({ id: submitted.review.lines[i].id, ...comment })),
  });
  equal(jobs[0].target.head.sha, pull.sha);
});

testEachWay("a pending review asks once it is submitted", {}, async ({ rig, pull, see }) => {
  const review = pull.draftReview({ body: "@agent go", comments: [{ body: "@agent" }], throughApi: true });
  await see();
  equal(await rig.queued(), []);
  await see(review.submit());
  equal(await rig.queued(), ["reply#3"]);
});

testEachWay("an answer in a review's thread is a comment", {}, async ({ rig, forgejo, pull, see }) => {
  const submitted = pull.review({ comments: [{ body: "Why?" }] });
  await see(submitted, submitted.review.reply("@agent go", { by: forgejo.stranger }));
  rig.clock.advance(HOUR);
  const answer = submitted.review.reply("@agent explain");
  await see(answer);
  equal((await rig.jobs()).map(({ id }) => id), [`fj-c${answer.commentId}`]);
});

testEachWay("editing the phrase into one's own recent comment asks once", {}, async (scene) => {
  const { rig, forgejo, issue, own, see } = scene;
  const [typo, old, theirs] = [
    issue.comment("@agnet go"),
    own.comment("Hm"),
    own.comment("Hi", { by: forgejo.stranger }),
  ];
  await see(typo, old, theirs);
  rig.clock.advance(20 * MINUTE);
  await see();
  await see(typo.comment.edit("@agent go"), theirs.comment.edit("@agent go"));
  await see(typo.comment.edit("@agent go on"));
  rig.clock.advance(HOUR);
  await see(old.comment.edit("@agent go"));
  equal((await rig.jobs()).map(({ id, trigger }) => [id, trigger.comment.body]), [[
    `fj-c${typo.commentId}`,
    "@agent go",
  ]]);
});

const INVITATIONS = {
  triggers: [
    rule({ type: "issue", action: ["assigned"], assignees: ["agent"] }, "take"),
    rule({ type: "pull_request", action: ["review_requested"], reviewers: ["agent", "acme/bots"] }, "look"),
    rule({ type: "pull_request", action: ["opened", "ready_for_review"], draft: false }, "review"),
  ],
};

testEachWay("assigning asks in the assigner's name", INVITATIONS, async (scene) => {
  const { rig, forgejo: { agent, otherWriter, stranger }, repo, issue, own, see } = scene;
  await see(own.assign(agent, { by: stranger }));
  await see(issue.assign(agent), issue.assign(otherWriter));
  rig.clock.advance(20 * MINUTE);
  await see(own.assign(otherWriter));
  const opened = repo.openIssue({ assignees: [agent] });
  await see(...opened.assigned, opened);
  equal(await rig.queued(), ["take#1", "take#5"]);
});

testEachWay("a review can be asked of an account or a team", INVITATIONS, async (scene) => {
  const { rig, forgejo, pull, forked, see } = scene;
  const { agent, otherWriter, admin, stranger } = forgejo;
  const bots = forgejo.org.createTeam("bots", { pulls: "read" }, { members: [otherWriter, admin] });
  await see(forked.requestReview(agent, { by: stranger }));
  await see(pull.requestReview(otherWriter));
  await see(pull.requestReview(agent));
  const ofTeam = forked.requestReview(bots);
  await see(ofTeam, ...ofTeam.more);
  equal(await rig.queued(), ["look#3", "look#4"]);
});

testEachWay("a draft is reviewed once it is ready", INVITATIONS, async ({ rig, forgejo, repo, see }) => {
  const drafts = [
    repo.openPull({ draft: true }),
    repo.openPull({ draft: true, by: forgejo.stranger, fork: true }),
  ];
  await see(...drafts);
  await see(drafts[0].item.retitle("[wip] Better"));
  equal(await rig.queued(), []);
  await see(...drafts.map(({ item }) => item.markReady()));
  await see(drafts[0].item.retitle("Best"));
  equal((await rig.jobs()).map(({ target }) => [target.number, target.draft]), [[5, false]]);
});
