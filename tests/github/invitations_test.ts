// Assigning, asking for a review and marking ready, and who may: through both doors, under one identity.
import { equal, match } from "../support/assert.ts";
import { rule } from "../support/site.ts";
import { MINUTE, SECOND, testEachDoor } from "../support/story.ts";
import { heldFor, releaseAll } from "./helpers.ts";

const only = (on) => ({ triggers: [rule(on, "fix")] });
const ASSIGNED = only({ type: "issue", action: ["assigned"], assignees: ["walter"] });
const REQUESTED = only({
  type: "pull_request",
  action: ["review_requested"],
  reviewers: ["walter", "acme/core"],
});
const READY = only({ type: "pull_request", action: ["ready_for_review"] });

/** Checks that `asked` are the jobs, and still are once both doors have seen everything. */
async function expectJobs({ rig, see }, asked, others) {
  const ids = async () => (await rig.jobs()).map(({ id, trigger }) => [id, trigger.sender.id]).sort();
  const expected = asked.map(({ eventId, by }) => [`gh-poll-e${eventId}`, by.id]).sort();
  await see(...asked, ...others);
  equal(await ids(), expected);
  await rig.deliver(...asked, ...others);
  await rig.poll(6 * MINUTE);
  equal([await ids(), await heldFor(rig)], [expected, []]);
}

testEachDoor("an assignment is its assigner's request, not its assignee's", ASSIGNED, async (story) => {
  const { github: { otherWriter, stranger, admin }, issue, other } = story;
  const others = [other.assign(otherWriter, { by: stranger }), other.assign(admin)];
  await expectJobs(story, [issue.assign(otherWriter)], others);
});

testEachDoor("an assignment falls only when its own assignee is taken off", ASSIGNED, async (story) => {
  const { github: { otherWriter, admin }, issue, other } = story;
  const [kept, undone] = [issue.assign(otherWriter), other.assign(otherWriter)];
  const others = [undone, other.unassign(otherWriter), issue.assign(admin), issue.unassign(admin)];
  await expectJobs(story, [kept], others);
});

testEachDoor("a review is requested of a login or a team, by a writer", REQUESTED, async (story) => {
  const { github, pull, forked } = story;
  const team = github.createTeam("core");
  const others = [forked.requestReview(team, { by: github.stranger }), pull.requestReview(github.admin)];
  await expectJobs(story, [pull.requestReview(github.otherWriter), forked.requestReview(team)], others);
});

const HIDDEN = { ...REQUESTED, github: { quirks: { teamsHidden: true } } };

testEachDoor(
  "a team that the timeline hides holds the request, until that is mended",
  HIDDEN,
  async (story) => {
    const { rig, github, pull, see } = story;
    const asked = pull.requestReview(github.createTeam("core"));
    await see(asked);
    equal(await heldFor(rig), ["lookup-failed"]);
    match((await rig.history()).at(-1).detail, /Members: read/);
    github.quirks.teamsHidden = false;
    await releaseAll(rig);
    await expectJobs(story, [asked], []);
  },
  ["poll"],
);

testEachDoor("a webhook that names a hidden team is enough", HIDDEN, async (story) => {
  await expectJobs(story, [story.pull.requestReview(story.github.createTeam("core"))], []);
}, ["webhook"]);

testEachDoor("a review that is requested again is a new request", REQUESTED, async (story) => {
  const { rig, github, pull } = story;
  const first = pull.requestReview(github.otherWriter);
  rig.clock.advance(30 * SECOND);
  await expectJobs(story, [first, pull.requestReview(github.otherWriter)], []);
});

testEachDoor("a review request that is taken back starts nothing", REQUESTED, async (story) => {
  const { github: { otherWriter }, pull } = story;
  await expectJobs(story, [], [pull.requestReview(otherWriter), pull.removeReviewRequest(otherWriter)]);
});

testEachDoor("marking ready needs a writer, and a writer's pull request", READY, async (story) => {
  const { rig, github: { stranger, writer }, repo } = story;
  const [own, strangers, approved, undone] = [writer, stranger, stranger, writer]
    .map((by) => repo.openPull({ by, fork: by === stranger, draft: true }).item);
  rig.clock.advance(SECOND);
  const others = [
    strangers.markReady(),
    approved.markReady({ by: writer }),
    undone.markReady(),
    undone.convertToDraft(),
  ];
  await expectJobs(story, [own.markReady()], others);
  const [{ target, trigger }] = await rig.jobs();
  equal([target.draft, trigger.action], [false, "ready_for_review"]);
});

testEachDoor(
  "an issue's opening needs a writer",
  only({ type: "issue", action: ["opened"] }),
  async (story) => {
    const { rig, github, repo, see } = story;
    const opened = [repo.openIssue(), repo.openIssue({ by: github.stranger })];
    await see(...opened);
    await rig.deliver(...opened);
    await rig.poll(MINUTE);
    equal(await rig.queued(), ["fix#5"]);
  },
);

testEachDoor(
  "a draft is one as of the request",
  only({ type: "comment", phrase: "/agent", draft: true }),
  async (story) => {
    const { rig, repo, pull, see } = story;
    const { item: draft } = repo.openPull({ draft: true });
    rig.clock.advance(SECOND);
    const asked = [draft.comment("/agent go"), pull.comment("/agent go")];
    rig.clock.advance(SECOND);
    draft.markReady();
    pull.convertToDraft();
    await see(...asked);
    equal((await rig.jobs()).map(({ target }) => [target.number, target.draft]), [[draft.number, true]]);
  },
);

const FOR_TEAM = only({ type: "comment", phrase: "/agent", actors: ["acme/core"] });

testEachDoor(
  "a team admits its active members and its child teams', if they can write",
  FOR_TEAM,
  async (story) => {
    const { rig, github, issue, see } = story;
    const { writer, otherWriter, admin, stranger } = github;
    const outsider = github.createAccount("olga");
    story.repo.grant(outsider, "write");
    const parent = github.createTeam("core", { members: [writer, stranger] }).add(admin, { pending: true });
    github.createTeam("juniors", { members: [otherWriter], parent });
    await see(
      ...[writer, otherWriter, admin, stranger, outsider].map((by) => issue.comment("/agent go", { by })),
    );
    equal((await rig.jobs()).map(({ trigger }) => trigger.sender.id), [writer.id, otherWriter.id]);
    equal(await heldFor(rig), []);
  },
);

testEachDoor(
  "a team that the credential cannot see holds a request, and refuses none",
  FOR_TEAM,
  async (story) => {
    const { rig, github, issue, see } = story;
    github.createTeam("core", { members: [github.writer] });
    github.credentials.restrict(github.token, { issues: "read" });
    await see(issue.comment("/agent go"));
    equal(await heldFor(rig), ["lookup-failed"]);
    match((await rig.history()).at(-1).detail, /acme\/core.*Members: read/);
  },
);

testEachDoor(
  "a login that has passed to a team's member gives its old owner nothing",
  FOR_TEAM,
  async (story) => {
    const { rig, github, issue, see } = story;
    github.createTeam("core", { members: [github.otherWriter] });
    const asked = issue.comment("/agent go");
    github.writer.rename("gone");
    github.otherWriter.rename("wendy");
    await see(asked);
    equal([await rig.queued(), await heldFor(rig)], [[], []]);
  },
);

for (const login of ["Copilot", "copilot-pull-request-reviewer[bot]"]) {
  const listed = only({ type: "pull_request", action: ["review_submitted"], bots: [login] });
  testEachDoor(`Copilot is listed as ${login}`, listed, async ({ rig, github, pull, see }) => {
    await see(...[github.copilot, github.bot].map((by) => pull.review({ by, body: "A summary" })));
    equal((await rig.jobs()).map(({ trigger }) => trigger.sender.id), [github.copilot.id]);
  });
}
