// One repository under different rules: side by side, and one after the other.
import { PollLoop } from "../../src/doors/poll/loop.ts";
import { anIssue, DAY, logged, MINUTE, watching } from "../github/helpers.ts";
import { equal } from "../support/assert.ts";
import { faults } from "../support/github/mod.ts";
import { Rig } from "../support/rig.ts";
import { rule, test, testEachStore } from "../support/site.ts";
import { Poller } from "../../src/doors/poll/poller.ts";
import { Settings } from "../../src/config/settings.ts";
import { Intake } from "../../src/intake/intake.ts";
import { readPlan } from "../../src/service/plan.ts";
import { until } from "../support/wait.ts";

const LABEL = rule({ type: "label", any: ["agent"] }, "fix");
const COMMENT = rule({ type: "comment", phrase: "@agent" }, "reply");

/** The parts of another instance on the rig's store. */
async function another(rig, env, flags) {
  const { rulebook, forges, connections: [connection] } = readPlan(
    "poll",
    new Settings({ ...rig.env, ...env }),
    rig.system,
    flags,
  );
  const intake = new Intake(rig.store, rulebook, forges, rig.system);
  return { ...rig.parts, rulebook, connection, intake, source: await connection.polling.open() };
}

async function once(rig, parts) {
  rig.clock.advance(MINUTE);
  await new PollLoop(parts, MINUTE).once(new AbortController().signal);
  await parts.intake.journal.flush();
  rig.clock.advance(MINUTE);
}

testEachStore("runs that take turns with different labels each get their requests", async (store) => {
  await using rig = await watching({ store, triggers: [] }, (rig) => [anIssue(rig), anIssue(rig)]);
  const run = async (label) => once(rig, await another(rig, {}, { labels: [label], flow: label }));
  await run("a");
  await run("b");
  for (const issue of rig.made) {
    issue.label("a");
    issue.label("b");
    await run("a");
    await run("b");
  }
  equal(await rig.queued(), ["a#1", "a#2", "b#1", "b#2"]);
});

test("instances with different rules in a file of one name neither swallow nor disarm each other", async () => {
  await using rig = await watching({ triggers: [LABEL] }, anIssue);
  rig.setTriggers([COMMENT]);
  const parts = await another(rig, { PI_TRIGGERS_FILE: `${rig.dir}/triggers.json` });
  const other = new Poller(parts, MINUTE);
  await other.cycle();
  await rig.poll(MINUTE);
  rig.made.label("agent");
  rig.made.comment("@agent go");
  await other.cycle();
  await parts.intake.journal.flush();
  rig.setTriggers([LABEL]);
  await rig.restart();
  await rig.poll(MINUTE);
  equal(await rig.queued(), ["fix#1", "reply#1"]);
});

test("an instance does not stand by for one with other rules", async () => {
  await using rig = await watching({}, anIssue);
  const stop = new AbortController();
  const ended = new PollLoop(rig.parts, MINUTE).forever(stop.signal);
  await until(() => rig.clock.sleeps.includes(MINUTE));
  await new PollLoop(await another(rig, {}, { labels: ["b"] }), MINUTE).once(stop.signal);
  equal([logged(rig, "poll_cycle").length, logged(rig, "poll_standby")], [3, []]);
  stop.abort();
  await ended;
});

test("edited rules go on from where the old ones stopped, and putting them back replays nothing", async () => {
  await using rig = await watching({ triggers: [LABEL] }, (rig) => [anIssue(rig), anIssue(rig)]);
  const restartWith = async (...triggers) => {
    rig.setTriggers(triggers);
    await rig.restart();
    await rig.poll(MINUTE);
  };
  rig.made[0].label("other");
  await restartWith(rule({ type: "label", any: ["other"] }, "audit"));
  rig.made[1].label("agent");
  await rig.poll(MINUTE);
  await restartWith(LABEL);
  equal(await rig.queued(), ["audit#1"]);
});

test("a position of format 1 is taken over", async () => {
  await using rig = await watching({ triggers: [LABEL] }, anIssue);
  const key = `poll:127.0.0.1:repo:${rig.repo.id}`;
  const { stamp, ...state } = (await rig.store.read(key)).value;
  await rig.store.commit({
    put: [{ key, value: state, expires: rig.clock.now() + DAY }],
    remove: [`${key}:${stamp.rules}`],
  });
  rig.made.label("agent");
  rig.clock.advance(10 * MINUTE);
  await rig.restart();
  await rig.poll(MINUTE);
  equal(await rig.queued(), ["fix#1"]);
});

const OTHER = rule({ type: "label", any: ["other"] }, "audit");

/** A poller whose rules are in a file of its own, which `edit` changes as a running postern would see it. */
async function withOwnFile(rig, ...triggers) {
  const file = `${rig.dir}/own.json`;
  const write = (triggers) => Deno.writeTextFileSync(file, JSON.stringify({ triggers }));
  write(triggers);
  const parts = await another(rig, { PI_TRIGGERS_FILE: file });
  const poller = new Poller(parts, MINUTE);
  return {
    edit(...triggers) {
      write(triggers);
      parts.rulebook.reload(rig.system.log);
    },
    async poll() {
      await poller.cycle();
      await parts.intake.journal.flush();
      rig.clock.advance(1000);
    },
  };
}

test("instances that began with the same rules part ways when one's are edited", async () => {
  await using rig = await watching({ triggers: [LABEL] }, (rig) => [anIssue(rig), anIssue(rig)]);
  const edited = await withOwnFile(rig, LABEL);
  await edited.poll();
  edited.edit(OTHER);
  rig.made[0].label("other");
  await rig.poll(MINUTE);
  await edited.poll();
  rig.made[1].label("agent");
  await edited.poll();
  await rig.poll(MINUTE);
  equal(await rig.queued(), ["audit#1", "fix#2"]);
});

test("a restart with an edited file goes on from its own position, not another instance's", async () => {
  await using rig = await watching({ triggers: [LABEL] }, anIssue);
  await (await withOwnFile(rig, COMMENT)).poll();
  rig.made.comment("@agent go");
  await rig.poll(10 * MINUTE);
  await (await withOwnFile(rig, COMMENT, OTHER)).poll();
  equal(await rig.queued(), ["reply#1"]);
});

test("a rule that is added between cycles hears what is asked from then on, and nothing before", async () => {
  await using rig = await watching({ triggers: [LABEL] }, (rig) => [anIssue(rig), anIssue(rig)]);
  const stop = new AbortController();
  const ended = new PollLoop(rig.parts, MINUTE).forever(stop.signal);
  const pass = async (seconds) => {
    for (let i = 0; i < seconds; i++) {
      await until(() => rig.clock.sleeps.length === 2);
      rig.clock.advance(1000);
    }
  };
  await pass(10);
  rig.made[0].comment("@agent too early");
  await pass(10);
  rig.setTriggers([LABEL, COMMENT]);
  rig.plan.rulebook.reload(rig.system.log);
  await pass(2);
  rig.made[1].comment("@agent go");
  await pass(38);
  await until(() => logged(rig, "poll_cycle").length === 3);
  stop.abort();
  await ended;
  equal(await rig.queued(), ["reply#2"]);
});

test("rules that could not reach a repository at first miss nothing that other rules skip", async () => {
  await using rig = await Rig.start({ triggers: [LABEL] });
  const issue = rig.github.ago(DAY, () => anIssue(rig));
  rig.github.intercept = () => faults.serverError();
  await rig.poll();
  rig.github.intercept = undefined;
  issue.label("agent");
  await once(rig, await another(rig, {}, { labels: ["other"] }));
  await rig.poll(MINUTE);
  equal(await rig.queued(), ["fix#1"]);
});
