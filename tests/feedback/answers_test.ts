import { Settings } from "../../src/config/settings.ts";
import { readFeedbackMode } from "../../src/feedback/mode.ts";
import { hear } from "../../src/gate/phrase.ts";
import { doesNotMatch, equal, match, ok, throws } from "../support/assert.ts";
import { rule, test, testEachStore } from "../support/site.ts";
import { MINUTE, SECOND } from "../support/story.ts";
import { answers, scene } from "./scene.ts";

test("POSTERN_FEEDBACK is reactions unless it says otherwise, and a wrong value is named", () => {
  const read = (value) => readFeedbackMode(new Settings({ POSTERN_FEEDBACK: value }));
  equal([undefined, "Comments", " off "].map(read), ["reactions", "comments", "off"]);
  const settings = new Settings({ POSTERN_FEEDBACK: "yes" });
  readFeedbackMode(settings);
  throws(() => settings.check(), /POSTERN_FEEDBACK.*reactions, comments, off/);
});

testEachStore("a request gets 👀, then 🚀, and one comment that is edited in place", async (store) => {
  await using rig = await scene({ store });
  const asked = rig.issue.comment("@agent go");
  const then = await rig.ask(asked);
  await rig.tell();
  equal(asked.comment.reactions.contents, ["eyes"]);
  match(answers(rig.issue)[0], /Queued/);
  await then("running");
  await rig.tell();
  match(answers(rig.issue)[0], /Running/);
  await then("succeeded");
  await rig.tell();
  equal(asked.comment.reactions.contents, ["eyes", "rocket"]);
  equal(answers(rig.issue).map((text) => /Succeeded/.test(text)), [true]);
  equal([rig.issue.reactions.contents, rig.writes().length], [[], 5]);
});

test("reactions posts no comment, and off writes nothing", async () => {
  for (const [mode, reactions] of [["reactions", ["eyes"]], ["off", []]]) {
    await using rig = await scene({ mode });
    await rig.ask(rig.issue.label("agent"));
    await rig.tell();
    equal([rig.issue.reactions.contents, rig.writes().length], [reactions, reactions.length]);
  }
});

test("a failure says why and what to do, without its output, and a retry takes the 😕 back", async () => {
  await using rig = await scene();
  rig.issue.edit("A secret plan @everyone");
  const then = await rig.ask(rig.issue.label("agent"));
  await then("retrying", { reason: "exit-code" });
  await rig.tell();
  equal(rig.issue.reactions.contents, ["eyes"]);
  await then("failed", { reason: "timeout", detail: "token ghp_leak" });
  await rig.tell();
  equal(rig.issue.reactions.contents, ["eyes", "confused"]);
  match(answers(rig.issue)[0], /Failed\*\*\. \w[^]*`postern retry gh-poll-e\d+`/);
  doesNotMatch(answers(rig.issue)[0], /ghp_leak|secret plan|@/);
  await then("retried");
  await rig.tell();
  equal(rig.issue.reactions.contents, ["eyes"]);
  await then("cancelled", { reason: "by-operator" });
  await rig.tell();
  equal(rig.issue.reactions.contents, []);
  equal(answers(rig.issue).map((text) => /Cancelled/.test(text)), [true]);
});

test("a held request gets 😕 and the way on, and loses it when it is discarded", async () => {
  await using rig = await scene({ env: { POSTERN_MAX_JOBS_PER_ITEM: "1" } });
  const [first, second] = [rig.issue.comment("@agent one"), rig.issue.comment("@agent two")];
  await rig.deliver(first, second);
  await rig.tell();
  equal([first, second].map(({ comment }) => comment.reactions.contents), [["eyes"], ["confused"]]);
  match(answers(rig.issue)[1], /Held[^]*`postern release acme\/web#1`/);
  const [key] = await rig.store.keys("held");
  await rig.intake.inbox.discard({ key, ...await rig.store.read(key) });
  await rig.tell();
  equal(second.comment.reactions.contents, []);
  match(answers(rig.issue)[1], /Ended/);
});

test("strangers, other comments and duplicates get no answer", async () => {
  await using rig = await scene({ mode: "reactions" });
  await rig.poll();
  await rig.deliver(rig.issue.comment("@agent go", { by: rig.github.stranger }), rig.issue.comment("Hello"));
  await rig.tell();
  equal(rig.writes(), []);
  await rig.deliver(rig.issue.comment("@agent go"));
  await rig.poll();
  await rig.tell();
  equal(rig.writes().length, 1);
});

const RESTRICTED = [
  rule({ type: "comment", phrase: "@agent" }, "reply"),
  rule({ type: "comment", phrase: "/deploy", actors: ["somebody-else"] }, "deploy"),
  rule({ type: "label", any: ["deploy"], actors: ["somebody-else"] }, "deploy"),
  rule({ type: "label", any: ["audit"], repos: ["acme/other"] }, "audit"),
  rule({ type: "pull_request", action: ["opened"], actors: ["somebody-else"] }, "review"),
];

for (
  const [text, why] of [["/deploy", /on\.actors/], ["@agent deploy", /on\.actors/], [
    "@agent audit",
    /names a flow/,
  ]]
) {
  test(`a writer whose "${text}" is refused is told why, and a stranger is not`, async () => {
    await using rig = await scene({ triggers: RESTRICTED });
    await rig.deliver(rig.issue.comment(text, { by: rig.github.stranger }));
    await rig.tell();
    equal(rig.writes(), []);
    const asked = rig.issue.comment(text);
    await rig.deliver(asked, asked);
    await rig.tell();
    equal([asked.comment.reactions.contents, answers(rig.issue).length, await rig.jobs()], [
      ["confused"],
      1,
      [],
    ]);
    match(answers(rig.issue)[0], /Refused/);
    match(answers(rig.issue)[0], why);
  });
}

test("a refusal is told only to a writer who asked, and not to one who only opened a pull request", async () => {
  await using rig = await scene({ triggers: RESTRICTED });
  const [plain, asking] = [rig.repo.openPull(), rig.repo.openIssue({ body: "/deploy" })];
  await rig.deliver(plain, asking, rig.issue.label("deploy"));
  await rig.tell();
  equal(await rig.outcomes(), Array(3).fill("refused:actor-not-listed"));
  equal([plain.item, asking.item, rig.issue].map((item) => answers(item).length), [0, 1, 1]);
});

test("a label that an earlier job serves is told which, and leaves that job's reactions", async () => {
  await using rig = await scene();
  await (await rig.ask(rig.issue.label("agent")))("succeeded");
  await rig.tell();
  rig.issue.unlabel("agent");
  await rig.deliver(rig.issue.label("agent"));
  await rig.tell();
  const [{ id }] = await rig.jobs();
  equal([rig.issue.reactions.contents, answers(rig.issue).length], [["rocket"], 2]);
  match(answers(rig.issue)[1], new RegExp(`No new job.*\`${id}\``));
});

for (const [name, polls, ending] of [["its job", false, /Queued/], ["a duplicate", true, /No new job/]]) {
  test(`a label that is held before GitHub has named it keeps its one comment, as ${name}`, async () => {
    await using rig = await scene();
    await rig.poll();
    rig.github.intercept = ({ path }) =>
      path.endsWith("/graphql") || /\d\/(events|timeline)/.test(path)
        ? Response.json({ message: "Not Found" }, { status: 404 })
        : undefined;
    await rig.deliver(rig.issue.label("agent"));
    for (let minutes = 0; minutes < 11; minutes++) await rig.retry(MINUTE);
    await rig.tell();
    match(answers(rig.issue)[0], /Held/);
    rig.github.intercept = undefined;
    if (polls) await rig.poll();
    const [key] = await rig.store.keys("held");
    await rig.intake.inbox.release({ key, ...await rig.store.read(key) });
    await rig.retry(MINUTE);
    await rig.tell();
    equal([(await rig.jobs()).length, answers(rig.issue).length], [1, polls ? 2 : 1]);
    match(answers(rig.issue)[0], ending);
    equal(rig.issue.reactions.contents, ["eyes"]);
  });
}

test("a held label that is taken back loses its 😕", async () => {
  await using rig = await scene({ env: { POSTERN_MAX_JOBS_PER_ITEM: "1" } });
  await rig.deliver(rig.issue.comment("@agent one"), rig.issue.label("agent"));
  await rig.tell();
  equal(rig.issue.reactions.contents, ["confused"]);
  await rig.deliver(rig.issue.unlabel("agent"));
  await rig.tell();
  equal(rig.issue.reactions.contents, []);
  match(answers(rig.issue)[1], /Ended.*taken back/);
});

test("a released request that is then refused is told why", async () => {
  await using rig = await scene({ env: { POSTERN_MAX_JOBS_PER_ITEM: "1" } });
  await rig.deliver(rig.issue.comment("@agent one"));
  await rig.deliver(rig.issue.comment("@agent two"));
  await rig.tell();
  rig.repo.grant(rig.github.writer, "read");
  rig.clock.advance(2 * MINUTE);
  const [key] = await rig.store.keys("held");
  await rig.intake.inbox.release({ key, ...await rig.store.read(key) });
  await rig.retry(MINUTE);
  await rig.tell();
  match(answers(rig.issue)[1], /Ended.*no write access/);
});

test("states that have passed are skipped", async () => {
  await using rig = await scene();
  const then = await rig.ask(rig.issue.label("agent"));
  for (const outcome of ["running", "failed", "retried", "running", "succeeded"]) await then(outcome);
  await rig.tell();
  equal([rig.issue.reactions.contents, rig.writes().length], [["rocket"], 2]);
});

test("replicas share one answer, which waits for the last of them", async () => {
  const triggers = [rule({ type: "label", any: ["agent"] }, "fix", { replicas: 2 })];
  await using rig = await scene({ triggers });
  const then = await rig.ask(rig.issue.label("agent"));
  const replicas = (await rig.jobs()).map(({ id }) => id);
  await then("failed", { jobs: [replicas[0]], replicas, reason: "exit-code" });
  await rig.tell();
  equal(rig.issue.reactions.contents, ["eyes"]);
  await then("succeeded", { jobs: [replicas[1]], replicas });
  await rig.tell();
  equal(rig.issue.reactions.contents, ["eyes", "confused"]);
  equal(answers(rig.issue).map((text) => /Failed\*\* \(1 of 2 replicas\)/.test(text)), [true]);
});

test("a second label on an item clears the first one's outcome", async () => {
  await using rig = await scene({ mode: "reactions" });
  await (await rig.ask(rig.issue.label("agent")))("failed");
  await rig.tell(12 * 60, [rig.loop], 60 * SECOND);
  rig.issue.unlabel("agent");
  await rig.ask(rig.issue.label("agent"));
  await rig.tell();
  equal(rig.issue.reactions.contents, ["eyes"]);
});

test("the comment holds no phrase and starts nothing, even under POSTERN_SELF=none", async () => {
  const phrases = ["postern", "queued", "It  starts", "gh-poll", "👀"];
  const triggers = phrases.map((phrase) => rule({ type: "comment", phrase }, "reply"));
  await using rig = await scene({ triggers, env: { POSTERN_SELF: "none" } });
  await rig.poll();
  const then = await rig.ask(rig.issue.comment("postern, go"));
  const texts = [];
  for (const outcome of ["queued", "failed"]) {
    await then(outcome);
    await rig.tell();
    texts.push(...answers(rig.issue));
    await rig.deliver(...rig.github.caused.splice(0));
    await rig.poll();
  }
  equal((await rig.jobs()).length, 1);
  ok(texts.length === 2 && texts.every((text) => !/postern|queued|it starts|gh-poll/i.test(text)));
  equal(texts.flatMap((text) => hear(text, ["Failed", "worker", "Job"]).mentions), []);
});

const TWO_LABELS = ["fix", "docs"].map((label) => rule({ type: "label", any: [label] }, label));

for (
  const [endings, shown] of [
    [{ fix: "failed", docs: "succeeded" }, ["confused", "eyes", "rocket"]],
    [{ docs: "succeeded", fix: "failed" }, ["confused", "eyes", "rocket"]],
    [{ fix: "failed", docs: "running" }, ["confused", "eyes"]],
    [{ fix: "running", docs: "cancelled" }, ["eyes"]],
    [{ fix: "failed", docs: "cancelled" }, ["confused"]],
    [{ fix: "cancelled", docs: "cancelled" }, []],
  ]
) {
  test(`an item shows the truth about both of its labels: ${JSON.stringify(endings)}`, async () => {
    await using rig = await scene({ mode: "reactions", triggers: TWO_LABELS });
    const then = { fix: await rig.ask(rig.issue.label("fix")), docs: await rig.ask(rig.issue.label("docs")) };
    await rig.tell();
    for (const [label, outcome] of Object.entries(endings)) {
      await then[label](outcome);
      await rig.tell();
    }
    equal(rig.issue.reactions.contents.toSorted(), shown);
  });
}
