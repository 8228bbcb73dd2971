// One repository under different rules: side by side, and one after the other.
import { PollLoop } from "../../src/doors/poll/loop.ts";
import { anIssue, DAY, logged, MINUTE, watching } from "../github/helpers.ts";
import { equal } from "../support/assert.ts";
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
