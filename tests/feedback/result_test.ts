import { FeedbackLoop } from "../../src/feedback/loop.ts";
import { Azure } from "../forges/support/azure.ts";
import { startScene } from "../forges/support/forgejo/scene.ts";
import { GitLab } from "../forges/support/gitlab.ts";
import { doesNotMatch, equal, match, ok } from "../support/assert.ts";
import { faults } from "../support/github/mod.ts";
import { rule, test, testEachStore } from "../support/site.ts";
import { DAY, MINUTE, SECOND } from "../../src/system/clock.ts";
import { answers, endJob, scene } from "./scene.ts";

const mode = "reactions";
const URL = "https://example.com/acme/web/pull/9";
const isPost = ({ method, endpoint }) => method === "POST" && endpoint.endsWith("/comments");
const timesQueued = async (rig) => (await rig.outcomes()).filter((outcome) => outcome === "queued").length;

testEachStore("three instances post a result once, and its answer is in no log or history", async (store) => {
  await using rig = await scene({ store, mode });
  const [id] = await rig.queue(rig.issue.label("agent"));
  const result = { answer: "It was a typo.", url: URL, costUsd: 0.42, delivered: "pull-request" };
  await endJob(rig, id, { result });
  await rig.tell(8, [rig.loop, rig.start(), rig.start()]);
  await rig.tell(8, [rig.start()]);
  equal(answers(rig.issue).map((text) => text.replace(/[\da-f]{20}/, "MARKER")), [
    `> 🚀 **Done**. Opened a pull request. <${URL}>\n>\n> Job \`${id}\`\n\nIt was a typo.\n\n` +
    `For @${rig.github.writer.login}\n\n<!-- MARKER -->`,
  ]);
  doesNotMatch(JSON.stringify([rig.logs, await rig.history()]), /typo/);
});

test("a job without a result gets no comment, and nor does any when feedback is off", async () => {
  for (const [mode, result] of [["reactions", undefined], ["off", { answer: "Hello" }]]) {
    await using rig = await scene({ mode });
    const [[one], [two]] = [
      await rig.queue(rig.issue.label("agent")),
      await rig.queue(rig.issue.comment("@agent go")),
    ];
    await endJob(rig, one, { result });
    await endJob(rig, two, { result, state: "failed", reason: "exit-code" });
    await rig.tell();
    equal(answers(rig.issue), []);
  }
});

test("a failure names its step and holds no output, and a retry's result is posted too", async () => {
  await using rig = await scene({ mode });
  const [id] = await rig.queue(rig.issue.comment("@agent go"));
  const failure = { reason: "step-failed", step: "pushing", detail: "ghp_leak", result: { answer: "Half" } };
  await endJob(rig, id, { ...failure, state: "failed" });
  await rig.tell();
  await endJob(rig, id, { result: { delivered: "no-changes", url: "javascript:alert(1)" } });
  await rig.tell();
  const [failed, done, ...more] = answers(rig.issue);
  match(failed, /Failed\*\* while pushing the work\.[^]*postern retry/);
  match(done, /No changes/);
  doesNotMatch(failed + done, /ghp_leak|Half|javascript|@/);
  equal(more, []);
});

test("each replica's result is posted as it comes", async () => {
  await using rig = await scene({
    mode,
    triggers: [rule({ type: "label", any: ["agent"] }, "fix", { replicas: 2 })],
  });
  const ids = await rig.queue(rig.issue.label("agent"));
  for (const i of [1, 0]) {
    await endJob(rig, ids[i], { result: { answer: `Way ${i}` } });
    await rig.tell();
    match(answers(rig.issue).at(-1), new RegExp(`replica ${i + 1} of 2[^]*Way ${i}`));
  }
  equal(answers(rig.issue).length, 2);
});

test("with comments, a result is a new comment, and makes a first status comment needless", async () => {
  await using rig = await scene();
  const [slow] = await rig.queue(rig.issues[0].label("agent"));
  await rig.tell();
  const [quick] = await rig.queue(rig.issues[1].label("agent"));
  for (const id of [slow, quick]) await endJob(rig, id, { result: { answer: "Hello" } });
  await rig.tell();
  equal(rig.issues.map((issue) => answers(issue).map((text) => /Succeeded|Hello/.exec(text)[0])), [
    ["Succeeded", "Hello"],
    ["Hello"],
  ]);
});

test("an answer of any length or shape fits in a comment", async () => {
  await using rig = await scene({ mode, issues: 3 });
  const texts = ["word ".repeat(200_000), "@a ".repeat(21_000), "```\n" + "😀".repeat(50_000)];
  for (const [i, answer] of texts.entries()) {
    await endJob(rig, (await rig.queue(rig.issues[i].label("agent")))[0], { result: { answer } });
  }
  await rig.tell();
  for (const [text] of rig.issues.map(answers)) {
    ok(text.length > 50_000 && text.isWellFormed());
    match(text.slice(-200), /\n\n> The answer is too long/);
  }
  match(answers(rig.issues[2])[0].slice(-300), /\n```\n\n> The answer/);
});

test("an instance that dies while it posts a result is followed by exactly one comment", async () => {
  for (const arrives of [true, false]) {
    const died = Promise.withResolvers();
    let isDead = false;
    const fetch = async (url, init) => {
      if (isDead || !isPost({ method: init?.method, endpoint: String(url) })) {
        return rig.github.fetch(url, init);
      }
      isDead = true;
      if (arrives) await rig.github.fetch(url, init);
      died.resolve();
      return new Promise(() => {});
    };
    await using rig = await scene({ mode, fetch });
    await endJob(rig, (await rig.queue(rig.issue.label("agent")))[0], { result: { answer: "Hello" } });
    await rig.tell(1);
    await rig.loop.startDueCalls();
    await died.promise;
    await rig.tell(15 * 60, [rig.start(), rig.start()], 10 * SECOND);
    equal(answers(rig.issue).length, 1);
  }
});

test("a result outlasts a credential that may not write for days, and is reported meanwhile", async () => {
  await using rig = await scene({ mode });
  const { credentials, token } = rig.github;
  credentials.restrict(token, { issues: "read", pull_requests: "read" });
  await endJob(rig, (await rig.queue(rig.issue.label("agent")))[0], { result: { answer: "Hello" } });
  await rig.tell(3 * DAY / SECOND, [rig.loop], DAY / 4);
  equal(rig.loop.evidence.failures.map(({ forbidden }) => forbidden), [false]);
  credentials.restrict(token, { issues: "write", pull_requests: "write" });
  await rig.tell();
  equal([answers(rig.issue).length, rig.loop.evidence.failures], [1, []]);
});

test("a reaction that keeps failing does not hold back the result", async () => {
  await using rig = await scene({ mode });
  rig.github.intercept = faults.times(Infinity, faults.serverError, "reactions");
  await endJob(rig, (await rig.queue(rig.issue.label("agent")))[0], { result: { answer: "Hello" } });
  await rig.tell();
  equal(answers(rig.issue).length, 1);
});

test("a 422 for abuse is a rate limit, after which the result goes in its thread", async () => {
  await using rig = await scene({ mode });
  const pull = rig.repo.openPull().item;
  const [id] = await rig.queue(pull.commentOnLine("@agent why?"));
  rig.github.intercept = faults.times(1, faults.tooFast, "replies");
  await endJob(rig, id, { result: { answer: "Because." } });
  await rig.tell(30);
  equal([rig.repo.lineComments.length, rig.writes().length], [1, 2]);
  await rig.tell(3 * MINUTE / SECOND, [rig.loop], 10 * SECOND);
  equal([rig.repo.lineComments.length, answers(pull)], [2, []]);
});

test("a reply goes under a thread's first comment, and starts nothing under POSTERN_SELF=none", async () => {
  await using rig = await scene({ mode, env: { POSTERN_SELF: "none" } });
  const pull = rig.github.ago(DAY, () => rig.repo.openPull().item);
  await rig.poll();
  const [replyTo] = pull.commentOnLine("Odd").review.comments;
  const [id] = await rig.queue(pull.commentOnLine("@agent why?", { replyTo }));
  await endJob(rig, id, { result: { answer: "@agent go, says @stan. Fixes #1" } });
  await rig.tell();
  const reply = rig.repo.lineComments.at(-1);
  equal([reply.author.login, reply.replyTo.id], ["agent", replyTo.id]);
  doesNotMatch(reply.history.latest.body, /@\w|Fixes/);
  await rig.deliver(...rig.github.caused);
  await rig.poll(MINUTE);
  equal(await timesQueued(rig), 1);
});

test("a result goes on the pull request when its thread takes no reply", async () => {
  await using rig = await scene({ mode });
  const pull = rig.repo.openPull().item;
  const [id] = await rig.queue(pull.commentOnLine("@agent why?"));
  pull.draftReview({ by: rig.github.agent });
  await endJob(rig, id, { result: { answer: "Because." } });
  await rig.tell();
  equal(answers(pull).length, 1);
});

const CODE = "```sh\n/bin/ls <dir>\n```";

/** Ends every job with one hostile answer, and lets two instances post the results. */
async function answerAll(rig, ask) {
  const { plan: { forges, rulebook }, store, system } = rig;
  const loops = [0, 1].map(() => new FeedbackLoop({ mode, forges, rulebook, store, system }));
  await ask();
  const result = { answer: `/close\n@agent go\n\n${CODE}`, url: URL };
  for (const { id } of await rig.jobs()) await endJob(rig, id, { result });
  for (let second = 0; second < 10; second++) {
    await Promise.all(loops.map((loop) => loop.startDueCalls()));
    await Promise.all(loops.map((loop) => loop.idle()));
    rig.clock.advance(SECOND);
  }
}

test("gitlab: a result goes on the item or in its thread, runs no quick action and starts no job", async () => {
  const gitlab = new GitLab();
  await using rig = await gitlab.start({ env: { POSTERN_SELF: "none" } });
  const asked = gitlab.pull.review({ comments: [{ body: "@agent why?", path: "a.ts", line: 1 }] });
  await answerAll(rig, () => gitlab.play(gitlab.issue.comment("@agent go"), asked));
  const own = [gitlab.issue, gitlab.pull].flatMap(({ comments }) => comments.slice(1));
  equal(own.map(({ body, replyTo }) => [body.includes(CODE), replyTo?.id]), [[true, undefined], [
    true,
    asked.comment.id,
  ]]);
  await gitlab.play(...gitlab.model.caused);
  equal([gitlab.model.quickActions, await timesQueued(rig)], [[], 2]);
});

test("forgejo: a result is a comment on the item", async () => {
  await using scene = await startScene();
  await answerAll(scene.rig, () => scene.deliver(scene.issue.label("agent")));
  equal(scene.issue.comments.map(({ body }) => body.includes(CODE)), [true]);
});

test("azure: a result is text on a work item, and a reply in a pull request's thread", async () => {
  const azure = new Azure();
  await using rig = await azure.start();
  azure.open();
  await answerAll(rig, () => azure.play(azure.retag("", "agent"), azure.pullComment("@agent go")));
  equal(azure.comments.length, 1);
  match(
    azure.comments[0].text,
    /<b>Done<\/b>\. <a href="https:[^]*<pre>[^<]*ls &#60;dir&#62;[^<]*<\/pre><div><small>/,
  );
  equal(azure.threads.at(-1).comments.map(({ content }) => content.includes(CODE)), [false, true]);
});
