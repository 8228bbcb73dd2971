// Every kind of request: one job from a writer, and none from anybody else.
import { HOUR, MINUTE, SECOND } from "../../src/system/clock.ts";
import { equal } from "../support/assert.ts";
import { LABEL, PHRASE, PULL_LABEL, story } from "./story.ts";

const onIssue = (action, more) => ({ type: "issue", action: [action], ...more });
const onPull = (action, more) => ({ type: "pull_request", action: [action], ...more });
const LINE = { path: "a.ts", line: 3, body: "@agent rename" };

/**
 * Each gets an issue, a pull request and a draft, all a writer's, and someone to act. `first` is what a writer
 * does before that, and asks for nothing.
 */
const KINDS = {
  "a label": { on: LABEL[0], act: ({ issue, by }) => issue.label("agent", { by }) },
  "a label at an issue's creation": {
    on: LABEL[0],
    act: ({ repo, by, title }) => repo.openIssue({ by, title, labels: ["agent"] }),
  },
  "a label on a pull request": { on: PULL_LABEL[0], act: ({ pull, by }) => pull.label("agent", { by }) },
  "a comment": { on: PHRASE[0], act: ({ issue, by }) => issue.comment("@agent go", { by }) },
  "a comment on a pull request": { on: PHRASE[0], act: ({ pull, by }) => pull.comment("@Agent go", { by }) },
  "a phrase that is edited in": {
    on: PHRASE[0],
    // Forgejo shows no editor, so polling holds an edit that a triager could have made.
    triage: false,
    first: ({ issue, by }) => issue.comment("@agnet go", { by }),
    act: ({ issue }) => issue.comments[0].edit("@agent go"),
  },
  "an issue's body": {
    on: PHRASE[0],
    act: ({ repo, by, title }) => repo.openIssue({ by, title, body: "@agent go" }),
  },
  "a pull request's body": {
    on: PHRASE[0],
    act: ({ repo, by, title }) => repo.openPull({ by, title, body: "@agent go" }),
  },
  "a review's summary": { on: PHRASE[0], act: ({ pull, by }) => pull.review({ by, body: "@agent go" }) },
  "a line comment": { on: PHRASE[0], act: ({ pull, by }) => pull.review({ by, comments: [LINE] }) },
  "an approval": {
    on: onPull("review_submitted"),
    act: ({ pull, by }) => pull.review({ by, state: "approved" }),
  },
  "a new issue": { on: onIssue("opened"), act: ({ repo, by, title }) => repo.openIssue({ by, title }) },
  "an assignment": {
    on: onIssue("assigned", { assignees: ["walter"] }),
    act: ({ issue, by, otherWriter }) => issue.assign(otherWriter, { by }),
  },
  "an issue's close": { on: onIssue("closed"), act: ({ issue, by }) => issue.close({ by }) },
  "a new pull request": { on: onPull("opened"), act: ({ repo, by, title }) => repo.openPull({ by, title }) },
  "a push": { on: onPull("synchronize"), act: ({ pull, by }) => pull.push({ by }) },
  "a reopening": {
    on: onPull("reopened"),
    first: ({ pull }) => pull.close(),
    act: ({ pull, by }) => pull.reopen({ by }),
  },
  "the end of a draft": { on: onPull("ready_for_review"), act: ({ draft, by }) => draft.markReady({ by }) },
  "a review request": {
    on: onPull("review_requested", { reviewers: ["walter"] }),
    act: ({ pull, by, otherWriter }) => pull.requestReview(otherWriter, { by }),
  },
  "a pull request's close": { on: onPull("closed"), act: ({ pull, by }) => pull.close({ by }) },
};

for (const [name, { on, first, act, triage = true }] of Object.entries(KINDS)) {
  story(`${name} is one job, if it is a writer's`, {
    rules: [[on, "work"]],
    before(scene) {
      const { repo, writer, stranger, triager, agent } = scene;
      if (triage) repo.grant(triager, "triage");
      scene.desks = [stranger, triager, agent, writer].map((by) => {
        const title = by.login;
        const [issue, pull] = [repo.openIssue({ title }).item, repo.openPull({ title }).item];
        return { ...scene, by, title, issue, pull, draft: repo.openPull({ title, draft: true }).item };
      });
    },
    jobs: ["work wendy"],
    check([{ kind, repo, target, trigger }], { face, writer, asked: { item } }) {
      equal([kind, repo, target.number, trigger.sender.id], [face.name, "acme/web", item.number, writer.id]);
      equal(
        [target.type, target.head?.sha],
        item.isPull ? ["pull_request", item.state.sha] : ["issue", undefined],
      );
    },
  }, async (scene) => {
    if (first) await scene.see(...scene.desks.map(first));
    const acts = scene.desks.map(act);
    scene.asked = acts.at(-1);
    await scene.see(...acts);
    equal(await scene.queued(), ["work wendy"]);
  });
}

story("each comment is a job of its own, and so are a label and the newest push beside them", {
  rules: [LABEL, PHRASE, [onPull("synchronize"), "review"]],
  jobs: ["fix issue", "reply issue", "reply issue", "review pull"],
}, async ({ issue, pull, see }) => {
  await see(issue.comment("@agent go"), issue.comment("@agent go"), issue.label("agent"), pull.push());
  await see(pull.push());
});

story("a review is one job, with its summary and each line", {
  rules: [PHRASE],
  jobs: ["reply pull"],
  check([{ trigger: { review } }]) {
    equal(review.body, "@agent see to these");
    equal(review.comments.map(({ path, line, body }) => `${path}:${line} ${body}`), [
      "a.ts:3 @agent rename",
      "b.ts:9 Why?",
    ]);
  },
}, async ({ pull, see }) => {
  const comments = [LINE, { path: "b.ts", line: 9, body: "Why?" }];
  await see(pull.review({ body: "@agent see to these", comments }));
});

story("a review that two rules hear is one job", {
  rules: [PHRASE, [onPull("review_submitted"), "address"]],
  jobs: ["reply pull"],
}, async ({ pull, see }) => {
  await see(pull.review({ state: "approved", body: "@agent land it", comments: [LINE] }));
});

story("a request for changes is a review", {
  rules: [[onPull("review_submitted"), "address"]],
  jobs: ["address pull"],
  where: { reviewVerdicts: [] },
}, async ({ pull, see }) => {
  await see(pull.review({ state: "changes_requested", body: "Not yet" }));
});

story("an issue that is opened with a phrase, a label and an assignee is one job", {
  rules: [PHRASE, LABEL, [onIssue("assigned", { assignees: ["agent"] }), "take"]],
  jobs: ["reply new"],
}, async ({ repo, agent, see }) => {
  const opened = repo.openIssue({ title: "new", body: "@agent go", labels: ["agent"] });
  await see(opened, opened.item.assign(agent));
});

story("a merge is a close", {
  rules: [[onPull("closed"), "tidy"]],
  jobs: ["tidy pull"],
  where: { closeByMerge: [] },
}, async ({ pull, see }) => {
  await see(pull.merge());
});

story("a stranger's pull request needs a writer's label or word, not just a writer's touch", {
  rules: [PULL_LABEL, PHRASE, [{ type: "pull_request", action: ["synchronize", "reopened"] }, "review"]],
  jobs: ["audit forked", "reply forked"],
}, async ({ forked, writer, see }) => {
  await see(forked.push({ by: writer }));
  await see(forked.close());
  await see(forked.reopen());
  await see(forked.label("agent"), forked.comment("@agent go"));
});

story("near misses, other labels and old comments ask for nothing", { jobs: [] }, async (scene) => {
  const { issue, own, clock, see } = scene;
  const old = issue.comment("Later");
  await see(old, issue.comment("> @agent go"), issue.comment("`@agent` or @agent-2"), own.label("bug"));
  clock.advance(2 * HOUR);
  await see(old.comment.edit("@agent go"), own.edit("@agent go"));
});

story("a stranger cannot edit a phrase into a writer's comment", {
  jobs: [],
  needs: "triagersWhoEdit",
  before: ({ repo, triager }) => repo.grant(triager, "triage"),
}, async ({ issue, triager, clock, see }) => {
  const { comment } = issue.comment("Thanks");
  clock.advance(SECOND);
  await see(comment.edit("@agent go", { by: triager }));
});

story("rules choose by the longest phrase, the place, the person and the draft", {
  rules: [
    [{ type: "comment", phrase: "/fix" }, "fix"],
    [{ type: "comment", phrase: "/fix all", repos: ["acme/*"] }, "sweep"],
    [{ type: "comment", phrase: "/deploy", actors: ["walter", "stan"] }, "deploy"],
    [{ type: "comment", phrase: "/nit", in: ["review"] }, "nit"],
    [{ type: "comment", phrase: "/land", draft: false }, "land"],
  ],
  before: (scene) => scene.draft = scene.repo.openPull({ title: "draft", draft: true }).item,
  jobs: ["fix own", "sweep issue", "deploy own", "nit pull", "land pull"],
}, async ({ issue, own, pull, forked, draft, otherWriter, stranger, see }) => {
  await see(own.comment("/fix"), issue.comment("/fix all"), forked.comment("/nit"), draft.comment("/land"));
  await see(issue.comment("/deploy"), issue.comment("/deploy", { by: stranger }), pull.comment("/land"));
  await see(
    own.comment("/deploy", { by: otherWriter }),
    pull.review({ comments: [{ ...LINE, body: "/nit" }] }),
  );
});

story("on.head takes the repository's own branches, and never a fork's of the same name", {
  rules: [
    [{ type: "comment", phrase: "@agent", head: ["fix", "agent/*"] }, "reply"],
    [{ type: "pull_request", action: ["review_submitted"], head: ["agent/*"] }, "revise"],
    [{ type: "pull_request", action: ["labeled"], any: ["agent"], head: ["agent/*"] }, "audit"],
  ],
  before(scene) {
    const { repo, stranger } = scene;
    scene.ours = repo.openPull({ title: "ours", branch: "agent/7" }).item;
    scene.theirs = repo.openPull({ title: "theirs", branch: "agent/7", by: stranger, fork: true }).item;
  },
  jobs: ["reply ours", "revise ours", "audit ours"],
  async check(_jobs, { rig }) {
    equal((await rig.outcomes()).some((outcome) => outcome.endsWith(":head-not-matched")), true);
  },
}, async ({ issue, pull, ours, theirs, see }) => {
  const pulls = [pull, ours, theirs];
  await see(...pulls.map((item) => item.label("agent")));
  await see(...[issue, ...pulls].map((item) => item.comment("@agent go")));
  await see(...pulls.map((item) => item.review({ state: "approved" })));
});

story("a day's limit holds the requests beyond it", {
  rules: [[{ ...LABEL[0], maxPerDay: 1 }, "fix", { with: { size: "small" } }]],
  jobs: ["fix issue"],
  check: ([job]) => equal(job.with, { size: "small" }),
}, async ({ issue, own, clock, rig, see }) => {
  await see(issue.label("agent"));
  clock.advance(MINUTE);
  await see(own.label("agent"));
  equal(await rig.store.count("held"), 1);
});
