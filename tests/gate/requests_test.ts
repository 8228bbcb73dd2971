// Requests as people type them, and the flows that they name.
import { equal } from "../support/assert.ts";
import { rule, TRIGGERS } from "../support/site.ts";
import { MINUTE, testEachDoor } from "../support/story.ts";

const say = (phrase, flow, on, run) => rule({ type: "comment", phrase, ...on }, flow, run);
const byLabel = (flow, on, run) => rule({ type: "label", any: [flow], ...on }, flow, run);
const flows = async (rig) => (await rig.jobs()).map((job) => job.flow);

const TYPED = {
  "@Agent please look": "reply",
  "@agent: review": "review",
  "@agent review.": "review",
  "@agent Review": "review",
  "@agent\n\nreview comments are below": "reply",
  "Query<Q> is slow.\n\n@agent look": "reply",
  "hey  bot, look": "chat",
  "hey\u00a0bot": "chat",
  "It crashes when I run ./agent --help": undefined,
  "Ta.\n\nFrom: Wendy <w@example.com>\nSent: Monday 4 January\nTo: Sam\nSubject: Re: it\n\n@agent go":
    undefined,
};
testEachDoor(
  "a phrase counts as people type it, and never for a stranger",
  { triggers: [...TRIGGERS, say("hey bot", "chat"), say("/agent", "slash")] },
  async ({ rig, github, issue, see }) => {
    for (const body of Object.keys(TYPED)) {
      await see(issue.comment(body), issue.comment(body, { by: github.stranger }));
    }
    equal(await flows(rig), Object.values(TYPED).filter(Boolean));
  },
);

testEachDoor(
  "of several comment rules the longest phrase wins, and one comment is one job",
  { triggers: [say("/fix", "fix"), say("/review", "review"), say("/fix all", "sweep")] },
  async ({ rig, issue, see }) => {
    for (const body of ["/review it", "/fix it", "/fix all of it", "/review, then /fix"]) {
      await see(issue.comment(body));
    }
    equal(await flows(rig), ["review", "fix", "sweep", "fix"]);
  },
);

testEachDoor(
  "a phrase is heard in a new item's body and in a review",
  { triggers: [TRIGGERS[1]] },
  async (story) => {
    const { rig, github, repo, pull, see } = story;
    for (const by of [github.writer, github.stranger]) {
      await see(
        repo.openIssue({ body: "@agent go", by }),
        repo.openPull({ body: "@agent go", by, fork: true }),
      );
      await see(pull.review({ state: "approved", body: "@agent go", by }));
      const comments = [{ body: "Typo", path: "a.ts", line: 1 }, {
        body: "@agent here",
        path: "b.ts",
        line: 2,
      }];
      const review = pull.review({ state: "commented", body: "", comments, by });
      await see(...review.lineComments, review);
    }
    equal(await rig.queued(), ["reply#3", "reply#3", "reply#5", "reply#6"]);
    const { comments } = (await rig.jobs()).at(-1).trigger.review;
    equal(comments.map(({ path, line, body }) => [path, line, body]), [["a.ts", 1, "Typo"], [
      "b.ts",
      2,
      "@agent here",
    ]]);
  },
);

testEachDoor("on.in narrows where a phrase is heard", {
  triggers: [say("@agent", "reply", { in: ["comment"] })],
}, async (story) => {
  const { rig, repo, pull, see } = story;
  await see(
    repo.openIssue({ body: "@agent go" }),
    pull.review({ state: "approved", body: "@agent go" }),
    pull.comment("@agent go"),
  );
  equal(await rig.queued(), ["reply#3"]);
});

testEachDoor("one act is one job, however many rules hear it", {}, async ({ rig, repo, pull, see }) => {
  const labelled = repo.openIssue({ body: "@agent go", labels: ["agent"] });
  await see(labelled, ...labelled.labeled);
  await see(repo.openPull({ body: "@agent go" }), pull.review({ state: "approved", body: "@agent go" }));
  equal((await rig.jobs()).map((job) => job.target.number).sort(), [3, 5, 6]);
});

testEachDoor(
  "a named flow is refused where its own rule does not apply",
  {
    triggers: [
      TRIGGERS[1],
      byLabel("deploy", { repos: ["acme/other"] }),
      byLabel("release", { actors: ["somebody-else"] }),
      byLabel("tidy", { none: ["frozen"] }),
      rule({ type: "issue", action: ["closed"], number: 40, once: true }, "launch"),
    ],
  },
  async ({ rig, issue, see }) => {
    issue.label("frozen");
    for (const flow of ["deploy", "release", "tidy", "launch"]) await see(issue.comment(`@agent ${flow}`));
    equal(await rig.queued(), []);
    const reasons = (await rig.history()).filter(({ kind }) => kind === "comment").map(({ reason }) =>
      reason
    );
    equal(reasons, ["flow-not-allowed", "actor-not-listed", "flow-not-allowed", "flow-not-allowed"]);
  },
);

testEachDoor(
  "a named flow's job has the limits of both rules",
  {
    triggers: [
      say("@agent", "reply", {}, {
        maxCostUsd: "10",
        maxTurns: 5,
        excludeTools: ["write"],
        image: "own",
        models: ["a/b", "a/c"],
      }),
      byLabel("review", { maxPerDay: 1 }, {
        maxCostUsd: 2,
        maxTurns: 50,
        maxMinutes: 9,
        excludeTools: ["bash"],
        image: "other",
        models: ["a/c"],
      }),
    ],
  },
  async ({ rig, issue, see }) => {
    await see(issue.comment("@agent review"));
    await see(issue.comment("@agent review again"));
    const [{ id: _, kind: __, repo: ___, target: ____, trigger: _____, ...run }] = await rig.jobs();
    equal(run, {
      flow: "review",
      maxCostUsd: 2,
      maxTurns: 5,
      maxMinutes: 9,
      excludeTools: ["write", "bash"],
      image: "own",
      models: ["a/c"],
      dataVersion: 4,
    });
    equal(await rig.outcomes(), ["queued", "held:daily-limit"]);
  },
);

testEachDoor("the token's own account asks only where the phrase opens its text", {
  env: { POSTERN_SELF: "none" },
}, async (story) => {
  const { rig, github: { agent }, repo, issue, see } = story;
  await see(issue.comment("Reply with @agent to ask for changes", { by: agent }));
  await see(repo.openIssue({ body: "Follow-up. Write @agent to start.", by: agent }));
  await see(issue.comment("@agent go", { by: agent }), issue.comment("Please, @agent"));
  equal(await rig.outcomes(), ["refused:self-mention", "refused:self-mention", "queued", "queued"]);
});

testEachDoor("a misspelt phrase that its author corrects is one job", {}, async ({ rig, issue, see }) => {
  const posted = issue.comment("@agnet go");
  await see(posted);
  rig.clock.advance(MINUTE);
  await see(posted.comment.edit("@agent go"));
  await see(posted.comment.edit("@agent go, please"));
  equal(await rig.queued(), ["reply#1"]);
  equal((await rig.outcomes())[0], "ignored:phrase-misspelt");
});
