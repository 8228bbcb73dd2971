// Many requests at once, none at all, and a store that forgets.
import { Redis } from "ioredis";
import { recording } from "../../src/history/history.ts";
import { feedbackBacklog } from "../../src/reports/problems/feedback.ts";
import { equal, match, ok } from "../support/assert.ts";
import { test, testEachStore } from "../support/site.ts";
import { HOUR, SECOND } from "../support/story.ts";
import { answers, endJob, scene } from "./scene.ts";

const mode = "reactions";

function connect(rig) {
  const redis = new Redis(rig.valkey.url);
  return Object.assign(redis, { [Symbol.dispose]: () => redis.disconnect() });
}

testEachStore("with 5,000 answers owed, a new request and a new result go first", async (store) => {
  await using rig = await scene({ store, mode, issues: 3 });
  const [oldest, busy, newest] = rig.issues;
  const [id] = await rig.queue(oldest.label("agent"));
  await rig.deliver(busy.comment("@agent go"));
  const { seq: _seq, ...line } = (await rig.history()).at(-1);
  const owed = Array.from({ length: 5000 }, (_, i) => (
    {
      ...line,
      delivery: `d${i}`,
      request: { ...line.request, key: `${i}`, anchor: { ...line.request.anchor, i } },
    }
  ));
  await rig.store.commit(recording(owed));
  await rig.tell(HOUR / 2 / SECOND, [rig.loop], 6 * SECOND);

  const [problem] = feedbackBacklog({ instances: [{ feedback: rig.loop.evidence }] });
  match(problem.text, /^Up to 4,7\d\d requests wait for an answer on GitHub, which may take 15 h/);
  await rig.deliver(newest.label("agent"));
  rig.clock.advance(SECOND);
  // Jobs that start are no news beside it.
  await rig.store.commit(recording(
    owed.slice(0, 500).map((one) => (
      { ...one, outcome: "running", at: rig.clock.now(), ms: rig.clock.now() - one.at }
    )),
  ));
  await rig.tell(13);
  equal(newest.reactions.contents, ["eyes"]);
  await endJob(rig, id, { result: { answer: "Hello" } });
  await rig.tell(25);
  equal(answers(oldest).length, 1);
});

test("an idle loop costs Valkey a command a second, and answers this process's news at once", async () => {
  await using rig = await scene({ store: "valkey", mode });
  using redis = connect(rig);
  const { feedback } = rig.service;
  const tick = async (times) => {
    for (let i = 0; i < times; i++) {
      await feedback.tick();
      await feedback.idle();
      rig.clock.advance(SECOND / 4);
    }
  };
  const commands = async () => Number(/total_commands_processed:(\d+)/.exec(await redis.info("stats"))[1]);
  await rig.deliver(rig.issues[0].label("agent"));
  await tick(8);
  const before = await commands();
  await tick(4 * 60);
  const cost = await commands() - before - 1;
  ok(cost <= 60, `${cost} commands in a minute`);

  // Whenever the latest look was, one tick is enough.
  for (const ticksSince of [8, 9, 10, 11]) {
    const asked = rig.issues[1].comment(`@agent go ${ticksSince}`);
    await rig.deliver(asked);
    await tick(1);
    equal(asked.comment.reactions.contents, ["eyes"]);
    await tick(ticksSince);
  }
});

for (const lines of [1, 3, 5]) {
  for (const how of ["empty", "from a snapshot"]) {
    test(`feedback goes on when Valkey comes back ${how}, and has ${lines} new lines by its next look`, async () => {
      await using rig = await scene({ store: "valkey", mode, issues: 9 });
      using redis = connect(rig);
      const [first, ...others] = rig.issues;
      await endJob(rig, (await rig.queue(first.label("agent")))[0], { result: { answer: "Hello" } });
      const keys = how === "empty" ? [] : await redis.keys("*");
      const snapshot = await Promise.all(keys.map((key) => redis.dumpBuffer(key)));
      for (const issue of others.splice(0, 3)) await rig.deliver(issue.label("agent"));
      await rig.tell();

      await redis.flushall();
      await Promise.all(keys.map((key, i) => redis.restore(key, 0, snapshot[i])));
      const later = others.slice(0, lines);
      for (const issue of later) await rig.deliver(issue.label("agent"));
      await rig.tell(15);
      equal(later.map(({ reactions }) => reactions.contents), Array(lines).fill(["eyes"]));
      equal(answers(first).length, 1);
    });
  }
}
