import { eventLines } from "../../src/cli/reports/terminal.ts";
import { recording } from "../../src/history/history.ts";
import { readStatus } from "../../src/reports/status.ts";
import { parseSubject } from "../../src/reports/subject.ts";
import { currentLine } from "../../src/reports/unsettled.ts";
import { why } from "../../src/reports/why.ts";
import { prune } from "../../src/service/upkeep.ts";
import { DAY, HOUR, MINUTE } from "../../src/system/clock.ts";
import { Azure } from "../forges/support/azure.ts";
import { Forgejo } from "../forges/support/forgejo.ts";
import { GitLab } from "../forges/support/gitlab.ts";
import { equal, match, ok } from "../support/assert.ts";
import { faults } from "../support/github/mod.ts";
import { Rig } from "../support/rig.ts";
import { test, testEachStore } from "../support/site.ts";
import { beat, holdOne, line, ONE_JOB, settleIn } from "./scenes.ts";

async function ask(rig, about) {
  await beat(rig);
  const answer = await why(rig.store, parseSubject(about), rig.clock.now());
  ok(answer.advice);
  return answer;
}
const notes = (answer) => answer.notes.map(({ text }) => text).join("\n");
const outcomes = ({ events, chatter }) =>
  [...events, ...chatter].map(({ steps }) => steps.map(({ outcome }) => outcome).join(" "));

testEachStore("why tells each event of an item once, though both doors saw it", async (store) => {
  await using rig = await Rig.start({ store, env: ONE_JOB, settleIn });
  const { item } = rig.github.ago(HOUR, () => rig.repo.openIssue());
  await rig.poll();
  for (
    const act of [
      () => item.label("bug"),
      () => item.comment("@agent go", { by: rig.github.stranger }),
      () => item.label("agent"),
      () => item.comment("@agent again"),
    ]
  ) {
    await rig.deliver(act());
    await beat(rig);
  }
  await rig.poll(MINUTE);

  const answer = await ask(rig, "https://github.com/ACME/web/issues/1");
  equal(answer.summary, "acme/web#1 started 1 job, and 1 event is held.");
  equal(outcomes(answer), ["refused", "queued", "held", "ignored"]);
  equal(
    [...answer.chatter, ...answer.events].map(({ repeats }) => repeats.map(({ door }) => door).join()),
    Array(4).fill("poll"),
  );
  const { events: [refused, queued, held], chatter: [ignored] } = answer;
  equal(ignored.deed, `${rig.github.writer.login} added the label “bug”`);
  match(refused.steps[0].means, /no write access/);
  match(refused.advice, /someone with write access can write a new comment/);
  equal(held.release, `postern release ${held.delivery}`);

  const [{ id }] = await rig.jobs();
  equal(answer.jobs, [id]);
  for (const about of [id, queued.delivery]) equal(outcomes(await ask(rig, about)), ["queued"]);
});

test("why tells events in the order of their arrival, not of their decisions", async () => {
  await using rig = await Rig.start();
  const at = rig.clock.now();
  rig.intake.journal.note(line(rig, { at: at + 11, ms: 1, reason: "phrase-quoted" }));
  rig.intake.journal.note(
    line(rig, { at: at + 300, ms: 300, labels: ["first"], outcome: "refused", reason: "author-not-allowed" }),
  );
  equal(outcomes(await ask(rig, "acme/web#1")), ["refused", "ignored"]);
});

test("why follows a job's id back through its hold", async () => {
  await using rig = await Rig.start({ env: ONE_JOB, settleIn });
  await holdOne(rig);
  const [key] = await rig.store.keys("held");
  await rig.intake.scheduler.settle(await rig.intake.inbox.release(await rig.intake.inbox.read(key)));
  const answer = await ask(rig, (await rig.jobs())[1].id);
  equal([outcomes(answer), answer.events[0].release], [["held released queued"], undefined]);
});

testEachStore("why knows a held event whose history is gone", async (store) => {
  await using rig = await Rig.start({ store, env: ONE_JOB, settleIn });
  const { id } = await holdOne(rig);
  rig.clock.advance(40 * DAY);
  await prune(rig.store, 100, rig.clock.now());
  equal(await rig.history(), []);
  for (const about of ["acme/web#1", id]) {
    equal((await ask(rig, about)).events[0].release, `postern release ${id}`);
  }
});

test("why says what a waiting event waits for", async () => {
  await using rig = await Rig.start();
  rig.github.intercept = () => faults.serverError();
  await rig.deliver(rig.repo.openIssue().item.comment("@agent go"));
  const answer = await ask(rig, "acme/web#1");
  equal(answer.summary, "acme/web#1 started no job, and 1 event is waiting.");
  match(answer.events[0].steps[0].means, /502/);
});

test("why says what it knows when it saw nothing", async () => {
  await using rig = await Rig.start({ env: { POLL_REPOS: "acme/web,acme/gone" } });
  await settleIn(rig);
  rig.clock.advance(20_000);
  const watched = await ask(rig, "acme/web#9");
  equal(watched.summary, "postern has seen nothing of acme/web#9.");
  match(notes(watched), /acme\/web is watched every 1 min, and was last polled 22 s ago/);
  match(notes(await ask(rig, "acme/gone#9")), /Polling acme\/gone began to fail .* 404/);
  match(notes(await ask(rig, "acme/other#9")), /acme\/other is not watched/);
  match(notes(await ask(rig, "https://gitlab.com/g/p/-/issues/9")), /receives no webhooks from GitLab/);
  match(notes(await ask(rig, "42")), /No delivery or job has this id\. .* only counted.* a check or a push/);

  const unsigned = { method: "POST", body: "{}", headers: { "content-type": "application/json" } };
  await rig.send(new Request("http://127.0.0.1/", unsigned));
  match(notes(await ask(rig, "acme/web#9")), /1 request had a wrong or missing signature/);
  const later = await why(rig.store, parseSubject("acme/web#9"), rig.clock.now() + DAY);
  match(notes(later), /postern is not running.* It last polled 1 d ago/);
});

test("why finds an item under either name of a renamed repository", async () => {
  await using rig = await Rig.start();
  await rig.poll();
  const { item } = rig.repo.openIssue();
  await rig.deliver(item.label("agent"));
  rig.repo.rename("site");
  item.comment("@agent go");
  await rig.poll(MINUTE);
  await rig.poll(DAY / 2);
  for (const about of ["acme/web#1", "acme/site#1"]) equal((await ask(rig, about)).jobs.length, 2);
});

test("why finds an item under either name of a repository that only sends webhooks", async () => {
  await using rig = await Rig.start();
  const { item } = rig.repo.openIssue();
  await rig.deliver(item.label("agent"));
  rig.repo.rename("site");
  await rig.deliver(item.comment("@agent go"));
  for (const about of ["acme/web#1", "acme/site#1"]) equal((await ask(rig, about)).events.length, 2);
});

testEachStore("why finds a job behind 600 ordinary comments", async (store) => {
  await using rig = await Rig.start({ store });
  await rig.deliver(rig.repo.openIssue().item.label("agent"));
  rig.clock.advance(MINUTE);
  await rig.store.commit(recording(Array.from({ length: 600 }, () => line(rig))));
  const answer = await ask(rig, "acme/web#1");
  equal([answer.summary, outcomes(answer)[0], answer.more], ["acme/web#1 started 1 job.", "queued", true]);
});

test("why names who was refused, and status counts them once", async () => {
  await using rig = await Rig.start();
  await settleIn(rig);
  const { stranger } = rig.github;
  const { item } = rig.github.ago(HOUR, () => rig.repo.openIssue());
  await rig.deliver(item.label("agent", { by: stranger }));
  await rig.poll(MINUTE);
  const { events } = await ask(rig, "acme/web#1");
  equal(events.map(({ steps }) => steps[0].means), [`${stranger.login} has no write access to acme/web.`]);
  equal((await readStatus(rig.store, rig.clock.now())).day.outcomes.refused, 1);
});

test("why says which near miss started nothing", async () => {
  await using rig = await Rig.start();
  for (
    const [text, meaning] of [["> @agent go", /in a quote/], ["`@agent go`", /in code/], [
      "@agnet go",
      /close to/,
    ]]
  ) {
    const { item } = rig.repo.openIssue();
    await rig.deliver(item.comment(text));
    const { events, advice } = await ask(rig, `acme/web#${item.number}`);
    match(events[0].steps[0].means, meaning);
    match(advice, /write a new comment that begins with “@agent”/);
  }
});

test("why gives when an event was done, as well as when it was seen", async () => {
  await using rig = await Rig.start();
  await rig.deliver(rig.github.ago(50 * HOUR, () => rig.repo.openIssue().item.label("agent")));
  const { events: [story] } = await ask(rig, "acme/web#1");
  match(eventLines(story, rig.clock.now()).join("\n"), /done 2 d ago, seen just now/);
});

test("why words a line of format 1, which has no kind", async () => {
  await using rig = await Rig.start();
  await rig.store.commit(recording([line(rig, { event: "issue_comment.created", actor: "wendy" })]));
  equal((await ask(rig, "acme/web#1")).chatter[0].deed, "wendy caused issue_comment.created");
});

test("why reads and says a bounded amount, however many events are held", async () => {
  await using rig = await Rig.start({ env: ONE_JOB });
  await holdOne(rig);
  const [key] = await rig.store.keys("held");
  const { value } = await rig.store.read(key);
  const rows = Array.from({ length: 3000 }, (_, i) => ({
    key: `${key}-${i}`,
    value: {
      ...value,
      event: { ...value.event, delivery: `d${i}`, item: { ...value.event.item, number: i + 2 } },
    },
    place: { shelf: "held", rank: value.held.at + 1 + i },
  }));
  await rig.store.commit({ put: rows, ...recording(rows.map(currentLine)) });

  let reads = 0;
  const read = rig.store.read.bind(rig.store);
  rig.store.read = (key) => (reads++, read(key));
  equal((await ask(rig, "acme/web#2500")).events[0].release, "postern release d2498");
  ok(reads < 200, `${reads} reads`);
  const all = await ask(rig, "acme/web");
  match(all.summary, /at least \d+ events are held/);
  ok(all.events.length <= 60 && all.more);
});

testEachStore("why tells a merge request from the issue of the same number", async (store) => {
  await using rig = await Rig.start({ store });
  const gitlab = { forge: "gitlab", repo: "group/sub/project", number: 12 };
  const merge = { ...gitlab, type: "pull_request", event: "merge_request.open" };
  await rig.store.commit({
    ...recording([
      line(rig, gitlab),
      line(rig, { ...merge, outcome: "refused", reason: "self" }),
      line(rig, { ...merge, number: 13 }),
    ]),
  });
  equal(outcomes(await ask(rig, "group/sub/project#12")), ["ignored"]);
  equal(outcomes(await ask(rig, "group/sub/project!12")), ["refused"]);
  match(notes(await ask(rig, "group/sub/project#13")), /see postern why 'group.sub.project!13'/);
});

for (
  const [Forge, acts, expected] of [
    [GitLab, (f) => [f.issue.label("agent"), f.pull.approve()], {
      "/acme/apps/web/-/issues/7": ["added the label “agent”"],
      "/acme/apps/web/-/merge_requests/7": ["submitted a review"],
    }],
    [Forgejo, (f) => [f.pull("opened"), f.comment("@agent go", { is_pull: true })], {
      "/acme/web/pulls/7": ["opened it", "commented"],
    }],
    [Azure, (f) => [f.retag("", "agent"), f.open(), f.pullComment("@agent go")], {
      "/Acme%20Shop/_workitems/edit/7": ["added the label “agent”"],
      "/Acme%20Shop/_git/web/pullrequest/7": ["opened it", "commented"],
    }],
  ]
) {
  test(`why takes ${Forge.name}'s URLs, and puts its events in words`, async () => {
    const forge = new Forge();
    await using rig = await forge.start();
    await forge.play(...acts(forge));
    for (const [path, deeds] of Object.entries(expected)) {
      const { events, jobs } = await ask(rig, rig.plan.forges.at(-1).webUrl + path);
      equal([events.map(({ deed, steps }) => deed.replace(`${steps[0].actor} `, "")), jobs.length], [
        deeds,
        deeds.length,
      ]);
    }
  });
}

test("why names the forge where two have an item of that name", async () => {
  await using rig = await Rig.start();
  const failed = { forge: "forgejo", outcome: "failed", reason: "exit-code", jobs: ["fj-1"], again: true };
  await rig.store.commit(recording([line(rig, { reason: "phrase-quoted" }), line(rig, failed)]));
  const { summary, events } = await ask(rig, "acme/web#1");
  match(summary, /That name is on GitHub and Forgejo/);
  equal(events.map(({ deed }) => deed.split(" on ")[1]), ["GitHub", "Forgejo"]);
  equal(events[1].advice, undefined, "the job is no longer kept, so it cannot be retried");
});
