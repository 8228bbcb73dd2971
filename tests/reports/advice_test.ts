// The step with which `why` ends must work, also where postern knows little or the obvious step is of no use.
import { unsettled } from "../../src/reports/unsettled.ts";
import { HOUR, MINUTE } from "../../src/system/clock.ts";
import { startRig } from "../contract/face.ts";
import { doesNotMatch, equal, match } from "../support/assert.ts";
import { Rig } from "../support/rig.ts";
import { rule, test } from "../support/site.ts";
import { ask as askNow, beat, notes, reaches, running, settleIn } from "./scenes.ts";

const LABEL = { type: "label", any: ["agent"] };
const PHRASE = { type: "comment", phrase: "/bot" };
const onPull = (action, more) => ({ type: "pull_request", action: [action], ...more });

const ask = (rig, about = "acme/web#1") => beat(rig).then(() => askNow(rig, about));

for (
  const [name, others, step] of [
    [
      "another label",
      [onPull("labeled", { any: ["review"] })],
      /If it is an issue: [^:]*“agent”[^:]* If it is a pull request: [^:]*“review”/,
    ],
    ["no rule", [], /If it is an issue: [^:]*“agent”[^:]* If it is a pull request: No rule takes/],
    ["the same phrase", [PHRASE], /^(?!.*If it is a).*write a new comment that begins with “\/bot”/],
  ]
) {
  test(`a number that postern never saw may be a pull request, for which there is ${name}`, async () => {
    await using rig = await Rig.start({ triggers: [LABEL, ...others].map((on) => rule(on, "fix")) });
    await settleIn(rig);
    match((await ask(rig)).advice, step);
    doesNotMatch((await ask(rig, "https://github.com/acme/web/pull/1")).advice, /If it is an issue/);
  });
}

test("a refused label is named as the item spells it", async () => {
  await using rig = await Rig.start({ triggers: [rule({ type: "label", any: ["Docs"] }, "fix")] });
  await rig.deliver(rig.repo.openIssue().item.label("docs", { by: rig.github.triager }));
  match((await ask(rig)).advice, /add the label “docs”/);
});

test("a release that the forge cannot answer is not offered again and again", async () => {
  await using rig = await Rig.start({
    triggers: [onPull("synchronize"), PHRASE].map((on) => rule(on, "fix")),
  });
  const { item } = rig.repo.openPull({ fork: true });
  await settleIn(rig);
  await rig.poll(MINUTE);
  item.push();
  item.headRepo.delete();
  await rig.poll(MINUTE);
  match((await ask(rig)).advice, /^Mend the cause.* asked again with postern release/);

  const [held] = await unsettled(rig.store, await rig.store.keys("held"), {});
  await rig.intake.inbox.release(held);
  await rig.retry(MINUTE);
  match((await ask(rig)).advice, /postern release \S+ --discard\. For a job.*begins with “\/bot”/);
});

test("an App's installation is not blamed for a lost webhook", async () => {
  await using rig = await Rig.start({ github: { app: true } });
  await using service = running(rig, "serve");
  await service.deliver(rig.github.createRepo("acme/api").openIssue().item.comment("Thanks"));
  await reaches(service);
  const answer = await askNow(rig, "acme/web#1");
  match(notes(answer), /No webhook from acme\/web is in the history/);
  doesNotMatch(`${notes(answer)} ${answer.advice}`, /installation/i);
});

test("a signature that fails for its time is blamed on the clock, not on the secret", async () => {
  await using rig = await startRig("gitlab", { rules: [[LABEL, "fix"]] });
  const { face } = rig;
  const [delivery] = face.deliveriesOf(face.server.createRepo("acme/web").openIssue().item.label("agent"));
  rig.clock.step(3 * HOUR);
  equal((await rig.service.door.app.fetch(face.request(delivery))).status, 401);
  await settleIn(rig);
  const answer = await ask(rig);
  match(notes(answer), /1 request had a signature whose time/);
  match(answer.advice, /^Set the clocks .* right, then redeliver/);
});

for (const about of ["acme/web#1", "https://github.com/acme/web/pull/1"]) {
  test(`the next poll comes before a lacking rule for pull requests: ${about}`, async () => {
    await using rig = await Rig.start({ triggers: [LABEL, PHRASE].map((on) => rule(on, "fix")) });
    await settleIn(rig);
    rig.repo.openPull().item.comment("/bot go");
    const answer = await ask(rig, about);
    match(notes(answer), /^acme\/web is watched every[^]*No rule covers labels on pull requests/);
    match(answer.advice, /^If it was asked just now, wait for the next poll/);
  });
}

test("a job's step stands once, and not beside a later request that the job serves", async () => {
  await using rig = await Rig.start({ triggers: [rule({ type: "label", any: ["agent", "ready"] }, "fix")] });
  const { item } = rig.repo.openIssue();
  await rig.deliver(item.label("agent"));
  rig.clock.advance(MINUTE);
  await rig.deliver(item.label("ready"));
  const { events: [first, second], advice } = await ask(rig);
  match(advice, /^Start a worker/);
  equal([first.advice, second.steps[0].outcome, second.advice], [advice, "coalesced", undefined]);
});
