// `why` is about requests: each has its own fate and a step that can work, whatever else happened on the item.
import { Args } from "../../src/cli/command.ts";
import { COMMANDS } from "../../src/cli/commands.ts";
import { whyLines } from "../../src/cli/reports/why.ts";
import { requestJob } from "../../src/cli/request/request.ts";
import { Settings } from "../../src/config/settings.ts";
import { commentFor } from "../../src/feedback/comment.ts";
import { changeJob } from "../../src/jobs/change.ts";
import { outputRow } from "../../src/jobs/output.ts";
import { readJobRow } from "../../src/jobs/read.ts";
import { tell } from "../../src/reports/sentences.ts";
import { HOUR, MINUTE } from "../../src/system/clock.ts";
import { startRig } from "../contract/face.ts";
import { doesNotMatch, equal, match } from "../support/assert.ts";
import { Rig } from "../support/rig.ts";
import { rule, test } from "../support/site.ts";
import { ask as askNow, beat, notes, settleIn } from "./scenes.ts";

const LABEL = { type: "label", any: ["agent"] };
const PHRASE = { type: "comment", phrase: "/bot" };

const ask = (rig, about = "acme/web#1") => beat(rig).then(() => askNow(rig, about));
const printed = (rig, answer) => whyLines(answer, rig.clock.now()).join(" ").replace(/\s+/g, " ");
const reasons = (events) => events.map(({ steps }) => steps.at(-1).reason ?? steps.at(-1).outcome);

/** Ends an attempt of the job as a worker would, after it printed `text`. */
async function endAttempt(rig, id, to, outcome, step, text = "") {
  const jobStore = { store: rig.store, clock: rig.clock, journal: rig.intake.journal };
  const change = async (what) => await changeJob(jobStore, await readJobRow(rig.store, id), what);
  await change({ to: { state: "running", attempts: 1 }, outcomes: ["running"], step: "start" });
  await rig.store.commit({ put: [outputRow(id, { attempt: 1, text, offset: 0 }, rig.clock.now())] });
  await change({ to, outcomes: [outcome], step });
}

test("a refused label is the answer, whatever its author says afterwards", async () => {
  await using rig = await Rig.start();
  const { item } = rig.repo.openIssue();
  const by = rig.github.triager;
  await rig.deliver(item.label("agent", { by }));
  for (let i = 0; i < 25; i++) await rig.deliver(item.comment("why is nothing happening?", { by }));
  const answer = await ask(rig);
  equal(reasons(answer.events), ["author-not-allowed"]);
  match(answer.advice, /someone with write access can add the label “agent”.*postern request acme\/web#1$/);
  match(printed(rig, answer), /has no write access.*Asked for nothing.*commented/);
  equal(answer.chatter.map(({ advice }) => advice), Array(5).fill(undefined));

  rig.clock.advance(MINUTE);
  item.unlabel("agent");
  await rig.deliver(item.label("agent"));
  const { events } = await ask(rig);
  equal([reasons(events), events[0].advice], [["author-not-allowed", "queued"], undefined]);
});

for (const [other, text] of [["chatter", "any news?"], ["a request", "@agent hello"]]) {
  test(`a label whose webhook was lost is explained beside ${other}`, async () => {
    await using rig = await Rig.start();
    const { item } = rig.repo.openIssue();
    item.label("agent");
    await rig.deliver(item.comment(text));
    match(printed(rig, await ask(rig)), /webhook was (probably )?lost.*postern request acme\/web#1/);
  });

  test(`a label from before the start is explained beside ${other}`, async () => {
    await using rig = await Rig.start();
    const { item } = rig.github.ago(HOUR, () => rig.repo.openIssue({ labels: ["agent"] }));
    await settleIn(rig);
    rig.clock.advance(MINUTE);
    item.comment(text);
    await rig.poll(MINUTE);
    match(printed(rig, await ask(rig)), /watching began.*postern request acme\/web#1/i);
  });
}

for (const label of ["lost", "refused"]) {
  test(`the request that why offers for a ${label} label starts its job, and is then no longer offered`, async () => {
    await using rig = await Rig.start();
    const { item } = rig.repo.openIssue();
    const labelled = item.label("agent", { by: rig.github.triager });
    await rig.deliver(label === "lost" ? item.comment("any news?") : labelled);
    const [, offered] = /postern request (\S+)$/.exec((await ask(rig)).advice);

    const args = new Args(COMMANDS.find(({ name }) => name === "request"), [offered, "--yes"]);
    const settings = new Settings({
      PI_TRIGGERS_FILE: `${rig.dir}/triggers.json`,
      POSTERN_FEEDBACK: "off",
      ...rig.env,
    });
    await requestJob(args, { store: rig.store, settings, system: rig.system, print() {} });
    equal(await rig.queued(), ["fix#1"]);
    doesNotMatch(printed(rig, await ask(rig)), /postern request acme/);
  });
}

test("a labelled pull request is not said to be lost when only issues have a rule", async () => {
  await using rig = await Rig.start({ triggers: [rule(LABEL, "fix")] });
  await rig.deliver(rig.repo.openIssue().item.label("agent"));
  const { item } = rig.repo.openPull();
  const labelled = item.label("agent");
  const answer = await ask(rig, "https://github.com/acme/web/pull/2");
  equal(notes(answer), "No rule covers pull requests in acme/web.");
  match(answer.advice, /add such a rule/);
  match(
    notes(await ask(rig, "acme/web#2")),
    /^No rule covers pull requests in acme\/web, in case this is one/,
  );

  await rig.deliver(labelled);
  const told = printed(rig, await ask(rig, "acme/web#2"));
  match(told, /No rule covers (labels on )?pull requests.*add such a rule/);
  doesNotMatch(told, /lost/);
});

for (
  const [name, rules, step] of [
    ["no phrase", [{ ...PHRASE, in: ["body"] }, LABEL], /can add the label “agent”/],
    [
      "another repository's",
      [{ ...PHRASE, repos: ["acme/api"] }],
      /^To serve it.*No rule takes a label or a comment/,
    ],
    ["listed people", [{ ...PHRASE, actors: ["ann"] }], /who is in on.actors \(ann\) can write .* “\/bot”/],
    [
      "several labels",
      [{ ...PHRASE, in: ["body"] }, { type: "label", all: ["a", "b"], none: ["wip"] }],
      /labels “a” and “b”.* not have “wip”/,
    ],
  ]
) {
  test(`the step fits the rules in force: ${name}`, async () => {
    await using rig = await Rig.start({ triggers: rules.map((on, i) => rule(on, `flow-${i}`)) });
    const opening = rig.repo.openIssue({ body: "/bot go", by: rig.github.stranger });
    await rig.deliver(opening);
    match((await ask(rig)).advice, step);
  });
}

test("each request keeps its own step, and a failure is not hidden by a later success", async () => {
  await using rig = await Rig.start();
  const { item } = rig.repo.openIssue();
  for (const text of ["@agent one", "@agent two"]) {
    await rig.deliver(item.comment(text));
    await beat(rig);
  }
  const [first, second] = (await rig.jobs()).map(({ id }) => id);
  const failed = { state: "failed", reason: "exit-code" };
  await endAttempt(rig, first, failed, "failed", "fail", "Starting\n401 Incorrect API key\n");
  await endAttempt(rig, second, { state: "succeeded" }, "succeeded", "succeed");
  const answer = await ask(rig);
  const step = `postern output ${first} shows what it printed. Mend the cause, then: postern retry ${first}`;
  equal([answer.events.map(({ advice }) => advice), answer.advice], [[step, undefined], step]);
  match(printed(rig, answer), /│ 401 Incorrect API key/);
});

test("a job between attempts says why, and when", async () => {
  await using rig = await Rig.start();
  await rig.deliver(rig.repo.openIssue().item.label("agent"));
  const [{ id }] = await rig.jobs();
  const to = {
    state: "waiting",
    reason: "exit-code",
    detail: "exit code 3",
    notBefore: rig.clock.now() + 5 * MINUTE,
  };
  await endAttempt(rig, id, to, "retrying", "postpone", "no route to host\n");
  match(
    printed(rig, await ask(rig)),
    /next attempt in 4 min Attempt 1 did not succeed.*exit code 3.*│ no route to host/,
  );
});

test("postern's own comment gets no advice, though a person shares its account", async () => {
  await using rig = await Rig.start({ env: { POSTERN_SELF: "none" } });
  const { item } = rig.repo.openIssue();
  const by = rig.github.agent;
  const request = { key: "k", forge: "github", repo: { name: "acme/web" }, type: "issue", number: 1 };
  const own = commentFor({ request, state: "refused", reason: "undone", jobs: [] }, []);
  for (const text of [own, `Try \`@agent fix\`\n\n${own}`]) await rig.deliver(item.comment(text, { by }));
  const { events, chatter } = await ask(rig);
  equal([events, reasons(chatter)], [[], ["no-trigger-phrase", "phrase-in-code"]]);
  equal((await rig.history()).map((line) => tell(line).advice), [undefined, undefined]);

  await rig.deliver(item.comment("`@agent fix`", { by }));
  equal(reasons((await ask(rig)).events), ["phrase-in-code"]);
});

test("an unrelated label on Forgejo gets no advice, also when it is taken off at once", async () => {
  await using rig = await startRig("forgejo", { rules: [[LABEL, "fix"]], repos: ["acme/web"] });
  const { face } = rig;
  const { item } = face.server.createRepo("web").openIssue();
  const send = async (...acts) => {
    for (const delivery of acts.flatMap((act) => face.deliveriesOf(act))) {
      await rig.send(face.request(delivery));
    }
    rig.clock.advance(MINUTE);
  };
  await send(item.label("agent"));
  await send(item.label("bug"));
  const added = item.label("docs");
  rig.clock.advance(MINUTE);
  await send(added, item.unlabel("docs"));
  const answer = await ask(rig);
  equal(reasons(answer.events), ["queued"]);
  equal(answer.chatter.length >= 2, true);
  doesNotMatch(JSON.stringify(answer.chatter), /advice/);
});
