// Each story is told to the webhook door alone, to the poll door alone, and to both in either order.
import { HOUR, MINUTE, SECOND } from "../../src/system/clock.ts";
import { equal } from "../support/assert.ts";
import { test } from "../support/site.ts";
import { GitLab } from "./support/gitlab.ts";

const WAYS = [["webhook"], ["poll"], ["webhook", "poll"], ["poll", "webhook"]];

/**
 * `tell` gets the forge, and `see(...deliveries)`, which lets postern learn of what has happened. Every way must
 * give the `expected` jobs, and the same ones.
 */
function story(name, { rules, expected, check }, tell) {
  test(`gitlab, through each door: ${name}`, async () => {
    let first;
    for (const doors of WAYS) {
      const gitlab = new GitLab();
      const triggers = rules?.map(([on, flow]) => gitlab.rule(on, flow));
      await using rig = await gitlab.startPolling({ triggers });
      await tell(gitlab, async (...acts) => {
        rig.clock.advance(5 * SECOND);
        for (const door of doors) {
          if (door === "poll") await rig.poll();
          else {for (const delivery of acts.flatMap((act) => act.deliveries ?? act)) {
              await gitlab.deliver(delivery);
            }}
        }
        if (!doors.includes("poll")) rig.clock.advance(SECOND);
      });
      if (doors.includes("poll")) await rig.poll(10 * MINUTE);
      equal(await rig.queued(), expected, `${doors}: ${await rig.outcomes()}`);
      const jobs = (await rig.jobs()).sort((a, b) => a.id.localeCompare(b.id));
      check?.(jobs, gitlab);
      for (const job of jobs) delete job.trigger.deliveryId;
      equal(jobs, first ??= jobs, `${doors}`);
    }
  });
}

const PHRASE = [{ type: "comment", phrase: "@agent" }, "reply"];
const LAND = [{ type: "pull_request", action: ["approved"] }, "land"];

story("labels, comments, and a merge request's life", {
  expected: ["audit#8", "fix#7", "land#7", "reply#7", "reply#7", "review#7", "review#9"],
}, async ({ issue, pull, repo }, see) => {
  await see(issue.label(["bug", "agent"]), issue.comment("@agent go"), pull.comment("@agent go"));
  await see(repo.openPull({ labels: ["audit"] }), repo.openPull());
  await see(pull.push());
  await see(pull.approve());
});

story("a label that does not move updated_at", { expected: ["fix#7"] }, async ({ issue }, see) => {
  await see(issue.comment("Thanks"));
  const before = issue.state.updatedAt;
  await see(issue.label("agent"));
  equal(issue.state.updatedAt, before);
});

story("a label at creation, on a task and on a confidential issue", {
  expected: ["fix#10", "fix#8", "fix#9"],
}, async ({ repo }, see) => {
  const task = repo.openIssue({ type: "Task" });
  const secret = repo.openIssue({ confidential: true });
  await see(repo.openIssue({ labels: ["agent"] }), task, secret);
  await see(task.item.label("agent"), secret.item.label("agent"));
});

story(
  "a label, taken back and added again within a minute",
  { expected: ["fix#7"] },
  async ({ issue }, see) => {
    await see(issue.comment("Thanks"));
    await see(issue.label("agent"), issue.unlabel("agent"));
    await see(issue.label("agent"));
  },
);

story("none is tested on the labels of that moment", { expected: [] }, async ({ issue }, see) => {
  await see(issue.label("wip"), issue.label("agent"), issue.unlabel("wip"));
});

story("a waiting job is withdrawn with its label or its item", {
  rules: [[{ type: "label", any: ["agent"] }, "fix"], PHRASE],
  expected: ["fix#9"],
}, async ({ issue, pull, repo }, see) => {
  const [closing, staying] = [repo.openIssue().item, repo.openIssue().item];
  await see();
  await see(issue.label("agent"), closing.label("agent"), staying.label(["agent", "bug"]));
  await see(pull.comment("@agent go"));
  await see(issue.unlabel("agent"), closing.close(), staying.unlabel("bug"), pull.merge());
});

story("on.in tells a review from a comment", {
  rules: [[{ type: "comment", phrase: "@agent", in: ["review"] }, "reply"]],
  expected: ["reply#7"],
}, async ({ pull }, see) => {
  await see(pull.comment("@agent go"));
  await see(pull.review({ comments: [{ path: "a.ts", line: 3, body: "Why?" }], body: "@agent go" }));
});

story("an approved rule hears only the approval that suffices", {
  rules: [LAND],
  expected: ["land#7"],
  check: ([{ trigger }], { model }) => equal(trigger.sender.id, model.otherWriter.id),
}, async ({ pull, repo, model }, see) => {
  repo.set({ approvalsRequired: 2 });
  await see(pull.review({ comments: [{ path: "a.ts", line: 3, body: "Why?" }], body: "Nearly" }));
  await see(pull.approve(), pull.approve({ by: model.otherWriter }));
});

const onLine = (body) => [{ path: "a.ts", line: 3, body }];
for (
  const [where, texts] of Object.entries({
    "its summary": { body: "@agent go", comments: onLine("Why?") },
    "its only comment": { body: "@agent go" },
    "a line, with no summary": { comments: onLine("@agent go") },
  })
) {
  story(`an approval that overtakes its review, with the phrase in ${where}, is one job`, {
    rules: [LAND, PHRASE],
    expected: ["reply#7"],
  }, async ({ pull }, see) => {
    await see(...pull.review({ state: "approved", ...texts }).deliveries.toReversed().map((one) => [one]));
  });
}

story("an approval whose review has no phrase is its own job, and the phrase can still be edited in", {
  rules: [LAND, PHRASE],
  expected: ["land#7", "reply#7"],
}, async ({ pull, rig }, see) => {
  const [typo, approval] = [pull.comment("@agnet go"), pull.approve()];
  await see(approval, typo);
  rig.clock.advance(MINUTE);
  await see(typo.comment.edit("@agent go"));
});

story("editing the phrase into one's own recent comment is asking, once", {
  expected: ["reply#7"],
}, async ({ issue, rig }, see) => {
  const [typo, old] = [issue.comment("@agnet go"), issue.comment("Later")];
  await see(typo, old);
  rig.clock.advance(20 * MINUTE);
  await see(typo.comment.edit("@agent go"));
  await see(typo.comment.edit("@agent go now"));
  rig.clock.advance(2 * HOUR);
  await see(old.comment.edit("@agent go"));
});

story("opening and assigning an issue", {
  rules: [
    [{ type: "issue", action: ["assigned"], assignees: ["agent"] }, "take"],
    [{ type: "issue", action: ["open"] }, "triage"],
  ],
  expected: ["take#7", "triage#9"],
}, async ({ issue, repo, agent, writer, stranger }, see) => {
  const others = repo.openIssue({ by: stranger });
  await see(repo.issues[0].assign(writer), issue.assign([writer, agent]));
  await see(repo.issues[1].assign(agent, { by: stranger }), others);

  await see(repo.openIssue());
});

story("drafts, readiness and review requests", {
  rules: [
    [{ type: "pull_request", action: ["review_requested"], reviewers: ["agent"] }, "asked"],
    [{ type: "pull_request", action: ["ready_for_review"] }, "ready"],
    [{ type: "pull_request", action: ["open", "update"], draft: false }, "review"],
  ],
  expected: ["asked#7", "ready#8"],
}, async ({ pull, repo, agent, writer }, see) => {
  const opened = repo.openPull({ draft: true });
  await see(opened, pull.requestReview([writer, agent]));
  await see(opened.item.push());
  await see(opened.item.markReady());
});

story("on.actors takes a group's own members", {
  rules: [[{ type: "comment", phrase: "@agent", actors: ["acme/apps"] }, "reply"]],
  expected: ["reply#7"],
}, async ({ issue, repo, model, reporter }, see) => {
  repo.owner.grant(model.writer, "guest");
  repo.owner.grant(reporter, "reporter");
  model.org.grant(model.otherWriter, "developer");
  await see(...[model.writer, model.otherWriter, reporter].map((by) => issue.comment("@agent go", { by })));
});

story("a moved or cloned issue brings no request with it", { expected: [] }, async ({ model, repo }, see) => {
  const { item } = model.createRepo("acme/other").openIssue({ body: "@agent go", labels: ["agent"] });
  item.comment("@agent go");
  await see(item.cloneTo(repo), item.moveTo(repo));
});

story(
  "a review stays one job when its notes are deleted or edited",
  { expected: ["reply#7"] },
  async ({ pull, model, rig }, see) => {
    model.maxPageSize = 2;
    const comments = [1, 2, 3].map((line) => ({ path: "a.ts", line, body: "@agent rename" }));
    const review = pull.review({ comments });
    const [first, , last] = review.deliveries.map(({ comment }) => comment);
    await see(review);
    first.delete();
    await see(pull.comment("Thanks"));
    rig.clock.advance(30 * MINUTE);
    await see(last.edit("@agent rename it"));
  },
);

const DOCS = [[{ type: "label", any: ["docs"] }, "write"]];

/** Each is done to an issue that has had "docs" for long. */
const IN_TWO_CASES = {
  "is added beside it": [["write#7"], (issue) => [issue.label("Docs")]],
  "takes its place in one save": [
    ["write#7"],
    (issue) => [issue.update({ add: ["Docs"], remove: ["docs"] })],
  ],
  "is added, and the first taken off": [["write#7"], (issue) => [issue.label("Docs"), issue.unlabel("docs")]],
  "is added, and both taken off": [[], (issue) => [issue.label("Docs"), issue.unlabel(["docs", "Docs"])]],
};
for (const [how, [expected, act]] of Object.entries(IN_TWO_CASES)) {
  story(`a label in another letter case ${how}`, { rules: DOCS, expected }, async (gitlab, see) => {
    await see(gitlab.issue.label("docs", { by: gitlab.reporter }));
    gitlab.rig.clock.advance(2 * MINUTE);
    await see(...act(gitlab.issue));
  });
}

story("a queued job stands while its label is left in another letter case", {
  rules: DOCS,
  expected: ["write#7"],
}, async ({ issue, reporter }, see) => {
  await see(issue.label("docs"));
  await see(issue.label("Docs", { by: reporter }));
  await see(issue.unlabel("Docs"));
});
