// Reading lists to the cursor, and repositories that move or fail.
import { readStatus } from "../../src/reports/status.ts";
import { ask, notes } from "../reports/scenes.ts";
import { equal, match, ok } from "../support/assert.ts";
import { faults } from "../support/github/mod.ts";
import { rule, test } from "../support/site.ts";
import { anIssue, aPull, HOUR, logged, MINUTE, requestsOf, SECOND, watching } from "./helpers.ts";

const LABELS_ONLY = [rule({ type: "label", any: ["agent"] }, "fix")];
const LISTS = 5;
const failingIn = ({ repos }) =>
  repos.flatMap(({ name, failing = [] }) => failing.map(({ feed }) => `${name} ${feed}`));

function noise(issue, count) {
  for (let i = 0; i < count; i++) issue.record("subscribed", issue.author);
}

test("an idle cycle is all 304s, with the ETags as given", async () => {
  await using rig = await watching({}, aPull);
  await rig.poll(10 * MINUTE);
  const requests = await requestsOf(rig, () => rig.poll(MINUTE));
  equal(requests.map(({ status }) => status), Array(LISTS).fill(304));
  ok(requests.every(({ headers }) => headers.get("if-none-match").startsWith('W/"')));
});

test("a row that shows after newer ones is still read", async () => {
  await using rig = await watching({}, (rig) => [anIssue(rig), anIssue(rig)]);
  const [slow, quick] = rig.made;
  rig.github.late(4 * MINUTE, () => [slow.label("agent"), slow.comment("@agent go")]);
  rig.clock.advance(3 * MINUTE);
  quick.label("agent");
  quick.comment("@agent go");
  await rig.poll();
  await rig.poll(MINUTE);
  equal(await rig.queued(), ["fix#1", "fix#2", "reply#1", "reply#2"]);
});

test("editing an old comment starts nothing", async () => {
  await using rig = await watching({}, (rig) => anIssue(rig).comment("Hello").comment);
  rig.made.edit("@agent go");
  await rig.poll(MINUTE);
  equal(await rig.queued(), []);
});

test("a comment that a deletion pulls onto a page already read is not lost", async () => {
  await using rig = await watching({ github: { maxPageSize: 2 } }, anIssue);
  const comments = ["a", "@agent go", "b", "c"].map((text) => {
    rig.clock.advance(10 * MINUTE);
    return rig.made.comment(text).comment;
  });
  rig.github.betweenPages = () => comments.length === 4 && comments.pop().delete();
  await rig.poll(MINUTE);
  await rig.poll(MINUTE);
  equal(await rig.queued(), ["reply#1"]);
});

test("a backlog of over 50 pages is read across cycles and restarts", async () => {
  await using rig = await watching({ triggers: LABELS_ONLY, github: { maxPageSize: 2 } }, anIssue);
  rig.made.label("agent");
  noise(anIssue(rig), 130);
  await rig.poll(HOUR);
  equal(await rig.queued(), []);
  await rig.restart();
  await rig.poll(MINUTE);
  equal([await rig.queued(), logged(rig, "poll_events_gap")], [["fix#1"], []]);
});

test("a backlog beyond GitHub's 300 pages is reported, and polling goes on", async () => {
  const github = { maxPageSize: 1, feedReach: 300 };
  await using rig = await watching({ triggers: LABELS_ONLY, github }, (rig) => [anIssue(rig), anIssue(rig)]);
  rig.made[0].label("agent");
  for (let i = 0; i < 310; i++) {
    rig.clock.advance(MINUTE);
    noise(rig.made[0], 1);
  }
  for (let cycle = 0; cycle < 7; cycle++) await rig.poll(MINUTE);
  equal(logged(rig, "poll_events_gap").map(({ level, endpoint }) => [level, endpoint]), [["warn", "events"]]);
  rig.made[1].label("agent");
  await rig.poll(MINUTE);
  equal(await rig.queued(), ["fix#2"]);

  const isReported = async () =>
    (await readStatus(rig.store, rig.clock.now())).problems.some(({ code }) => code === "requests-missed");
  await rig.restart();
  await rig.poll(HOUR);
  equal(await isReported(), true);
  await rig.poll(24 * HOUR);
  equal(await isReported(), false);
  match(notes(await ask(rig, "acme/web#1")), /longer backlog than its forge lists/);
});

test("reviews are found on any page, also one drafted long before", async () => {
  await using rig = await watching({ github: { maxPageSize: 2 } }, aPull);
  const draft = rig.made.draftReview();
  for (const body of [null, null, "Third"]) rig.made.review({ body });
  await rig.poll(MINUTE);
  rig.clock.advance(HOUR);
  draft.submit({ state: "approved" });
  await rig.poll(MINUTE);
  equal((await rig.jobs()).map(({ trigger }) => trigger.review.state), ["commented", "approved"]);
});

test("the review after a full first page is found", async () => {
  await using rig = await watching({}, aPull);
  for (let i = 0; i < 100; i++) rig.made.review();
  await rig.poll(MINUTE);
  rig.made.review({ state: "approved" });
  await rig.poll(MINUTE);
  equal(await rig.queued(), ["address#1"]);
});

test("a push and a review that move no updated_at are found within six hours, on any page", async () => {
  const github = { maxPageSize: 2, quirks: { pushesKeepUpdatedAt: true, reviewsKeepUpdatedAt: true } };
  await using rig = await watching({ github }, (rig) => Array.from({ length: 5 }, () => aPull(rig)));
  await rig.poll(10 * MINUTE);
  rig.made[0].push();
  rig.made[1].review({ state: "approved" });
  for (let halfHour = 0; halfHour < 12; halfHour++) await rig.poll(30 * MINUTE - SECOND);
  equal(await rig.queued(), ["address#2", "review#1"]);
});

test("one pull request whose reviews are gone fails no other's", async () => {
  await using rig = await watching({}, (rig) => [aPull(rig), aPull(rig)]);
  rig.github.intercept = ({ path }) => path.endsWith("/1/reviews") ? faults.serverError(404) : undefined;
  for (const pull of rig.made) pull.review({ state: "approved" });
  equal([failingIn(await rig.poll(MINUTE)), await rig.queued()], [[], ["address#2"]]);
});

for (
  const [what, changes, feeds] of [
    ["gone", { deleted: true }, ["repository"]],
    ["blocked", { blocked: true }, ["repository"]],
    ["without issues", { hasIssues: false }, ["events", "comments", "issues"]],
    ["without pull requests", { hasPulls: false }, ["pulls", "lineComments"]],
  ]
) {
  test(`a repository ${what} backs off and shows as failing, and loses nothing`, async () => {
    const env = { POLL_REPOS: "acme/web,acme/api" };
    await using rig = await watching({ env }, (rig) => [rig.repo, rig.github.createRepo("api")]);
    const [web, api] = rig.made;
    web.openIssue({ labels: ["agent"] });
    web.openPull();
    const before = web.history.latest;
    web.set(changes);
    let watch;
    const requests = await requestsOf(rig, async () => {
      for (let cycle = 0; cycle < 60; cycle++) watch = await rig.poll(MINUTE);
    });
    const refused = requests.filter(({ status }) => status >= 400).length;
    ok(refused <= 8 * (LISTS + 1), `${refused} refused requests in 60 cycles`);
    equal(failingIn(watch).sort(), feeds.map((feed) => `acme/web ${feed}`).sort());
    api.openIssue().item.comment("@agent go");
    await rig.poll(MINUTE);
    ok((await rig.queued()).includes("reply#1"));

    web.set(before);
    equal(failingIn(await rig.poll(30 * MINUTE)), []);
    equal(await rig.queued(), ["fix#1", "reply#1", "review#2"]);
  });
}

test("a repository stops showing as failing once its name resolves", async () => {
  await using rig = await watching();
  rig.github.intercept = () => faults.serverError();
  await rig.poll(MINUTE);
  rig.github.intercept = ({ endpoint }) =>
    endpoint === "GET /repos/{repo}" ? faults.serverError() : undefined;
  await rig.poll(MINUTE);
  rig.github.intercept = undefined;
  equal(failingIn(await rig.poll(MINUTE)), []);
});

test("a repository keeps its state through a rename, a transfer and a new POLL_REPOS", async () => {
  await using rig = await watching({}, anIssue);
  rig.made.comment("@agent one");
  await rig.poll(MINUTE);
  rig.repo.rename("site");
  rig.made.comment("@agent two");
  equal((await rig.poll(7 * HOUR)).repos[0].renamedTo, "acme/site");
  rig.repo.transfer(rig.github.createAccount("other", "Organization"));
  rig.made.comment("@agent three");
  rig.clock.advance(MINUTE);
  rig.env.POLL_REPOS = "other/site";
  await rig.restart();
  await rig.poll(MINUTE);
  equal((await rig.jobs()).map(({ repo }) => repo), ["acme/web", "acme/site", "other/site"]);
});

test("a repository deleted and made again is watched from then on", async () => {
  await using rig = await watching();
  rig.repo.delete();
  const again = rig.github.createRepo("web");
  await rig.poll(MINUTE);
  await rig.poll(MINUTE);
  again.openIssue({ labels: ["agent"] });
  await rig.poll(MINUTE);
  equal(await rig.queued(), ["fix#1"]);
});
