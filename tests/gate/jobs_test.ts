// The jobs that pi-dispatch's workers expect.
import { equal } from "../support/assert.ts";
import { Rig } from "../support/rig.ts";
import { rule, test, testEachStore, TRIGGERS } from "../support/site.ts";

testEachStore(
  "a label's job has the rule's settings at its top level, and one job per replica",
  async (store) => {
    const run = {
      replicas: 2,
      image: "agent:1",
      maxCostUsd: "2.50",
      model: null,
      secrets: { KEY: "op://v/k" },
    };
    const cron = { on: { type: "cron", id: "nightly", pattern: "0 3 * * *" }, run: { kind: "local" } };
    await using rig = await Rig.start({
      store,
      triggers: [cron, rule({ type: "label", any: ["agent"] }, "fix", run)],
    });
    const delivery = rig.repo.openIssue({ title: "T", body: null }).item.label("agent");
    await rig.deliver(delivery);
    equal(
      await rig.jobs(),
      [1, 2].map((replica) => ({
        id: `gh-poll-e${delivery.eventId}-r${replica}`,
        kind: "github",
        repo: "acme/web",
        target: { type: "issue", number: 1, title: "T", body: null },
        flow: "fix",
        image: "agent:1",
        maxCostUsd: "2.50",
        secrets: { KEY: "op://v/k" },
        replica,
        replicas: 2,
        trigger: {
          event: "issues",
          action: "labeled",
          deliveryId: delivery.guid,
          sender: { id: rig.github.writer.id },
          matched: { index: 1, type: "label", label: "agent" },
        },
      })),
    );
  },
);

test("jobs on a pull request have its head and base, also for a comment", async () => {
  await using rig = await Rig.start();
  const opened = rig.repo.openPull({ title: "T", body: "B", branch: "topic" });
  const review = opened.item.review({ state: "approved", body: "ok" });
  const comment = opened.item.comment("@agent go");
  await rig.deliver(opened, review, comment);

  const jobs = await rig.jobs();
  const text = { type: "pull_request", number: 1, title: "T", body: "B", draft: false };
  const full = { ...text, head: { ref: "topic", sha: opened.sha, repo: "acme/web" }, base: { ref: "main" } };
  equal(jobs.map((job) => job.target), [full, full, full]);
  equal(jobs.map((job) => job.id), [
    `gh-poll-pr${rig.repo.id}-1-opened`,
    `gh-poll-rv${review.reviewId}`,
    `gh-poll-c${comment.commentId}`,
  ]);
  const { author_association } = comment.payload.comment;
  equal(jobs.map(({ trigger: { deliveryId: _, sender: __, ...rest } }) => rest), [
    {
      event: "pull_request",
      action: "opened",
      matched: { index: 3, type: "pull_request", action: "opened" },
    },
    {
      event: "pull_request_review",
      action: "submitted",
      matched: { index: 4, type: "pull_request", action: "review_submitted" },
      review: { id: review.reviewId, body: "ok", state: "approved", author_association },
    },
    {
      event: "issue_comment",
      action: "created",
      matched: { index: 1, type: "comment", phrase: "@agent" },
      comment: { body: "@agent go", author_association },
    },
  ]);
});

test("the word after the phrase picks another rule's flow, but never replaces a command", async () => {
  const command = {
    on: { type: "comment", phrase: "@agent" },
    run: { kind: "github", command: "triage now" },
  };
  await using rig = await Rig.start();
  const { item } = rig.repo.openIssue();
  await rig.deliver(item.comment("@agent audit this"), item.comment("@agent deploy"), item.comment("@agent"));
  rig.setTriggers([TRIGGERS[0], command]);
  await rig.restart();
  await rig.deliver(item.comment("@agent fix"));
  equal((await rig.jobs()).map(({ flow, command }) => [flow, command]), [
    ["audit", undefined],
    ["reply", undefined],
    ["reply", undefined],
    [undefined, "triage now"],
  ]);
});
