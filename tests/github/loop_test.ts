// When cycles start, and which instance runs them.
import { PollLoop } from "../../src/doors/poll/loop.ts";
import { equal, ok } from "../support/assert.ts";
import { faults } from "../support/github/mod.ts";
import { Rig } from "../support/rig.ts";
import { test, testEachStore } from "../support/site.ts";
import { until } from "../support/wait.ts";
import { HOUR, logged, MINUTE, SECOND } from "./helpers.ts";

const RENEWAL = 3 * SECOND;

function startLoop(rig, store = rig.store) {
  const stop = new AbortController();
  const ended = new PollLoop({ ...rig.parts, store }, rig.plan.pollInterval).forever(stop.signal);
  return { [Symbol.asyncDispose]: () => (stop.abort(), ended) };
}

/** How long the loop sleeps after its first cycle. */
async function firstDelay(rig) {
  await using _ = startLoop(rig);
  return await until(() => rig.clock.sleeps.find((sleep) => sleep > RENEWAL));
}

test("cycles start an interval apart, however long one takes", async () => {
  await using rig = await Rig.start({ env: { POLL_INTERVAL_SECONDS: "120" } });
  rig.github.intercept = faults.times(1, () => rig.clock.advance(2 * SECOND));
  equal(await firstDelay(rig), 118 * SECOND);
});

test("the interval is at least 30 seconds", async () => {
  await using rig = await Rig.start({ env: { POLL_INTERVAL_SECONDS: "1" } });
  equal(await firstDelay(rig), 30 * SECOND);
});

test("x-poll-interval lengthens the interval, and never shortens it", async () => {
  for (const [pollInterval, expected] of [[300, 5 * MINUTE], [10, MINUTE]]) {
    await using rig = await Rig.start({ github: { pollInterval } });
    equal(await firstDelay(rig), expected);
  }
});

test("after retry-after the loop sleeps exactly that long", async () => {
  await using rig = await Rig.start();
  rig.github.intercept = () => faults.rateLimited({ retryAfter: 600 });
  equal(await firstDelay(rig), 10 * MINUTE);
  equal(logged(rig, "poll_rate_limited").length, 1);
});

test("after a spent quota the loop sleeps 1 to 30 seconds past the reset", async () => {
  await using rig = await Rig.start();
  rig.github.spendQuota(5000);
  const delays = [await firstDelay(rig), await firstDelay(rig)];
  ok(delays.every((delay) => delay >= HOUR + SECOND && delay <= HOUR + 30 * SECOND), String(delays));
  ok(delays[0] !== delays[1]);
});

testEachStore("a standby takes over within 15 seconds of the holder's death", async (store) => {
  await using rig = await Rig.start({ store });
  let dead = false;
  const mortal = new Proxy(rig.store, {
    get: (real, name) => (...args) => dead ? Promise.reject(new Error("dead")) : real[name](...args),
  });
  const cycles = () => logged(rig, "poll_cycle").length;
  // The holder sleeps twice over, for its renewal and its interval, and the standby once.
  const pass = async (ms) => {
    for (; ms > 0; ms -= RENEWAL) {
      await until(() => rig.clock.sleeps.length >= 3);
      rig.clock.advance(RENEWAL);
    }
  };
  await using _holder = startLoop(rig, mortal);
  await until(() => cycles() === 1);
  await using _standby = startLoop(rig);
  await pass(30 * SECOND);
  equal([cycles(), logged(rig, "poll_standby").length], [1, 1]);

  rig.repo.openIssue({ labels: ["agent"] });
  dead = true;
  await pass(15 * SECOND);
  await until(() => cycles() === 2);
  equal(await rig.queued(), ["fix#1"]);
});

test("--once lets go of its lease, so the next run need not wait", async () => {
  await using rig = await Rig.start();
  for (let run = 0; run < 2; run++) {
    await new PollLoop(rig.parts, rig.plan.pollInterval).once(new AbortController().signal);
  }
  equal(logged(rig, "poll_cycle").length, 2);
});
