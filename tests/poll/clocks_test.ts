// Leases, intervals and cursors when postern's clock steps, or differs from another instance's.
import { Lease } from "../../src/doors/poll/lease.ts";
import { PollLoop } from "../../src/doors/poll/loop.ts";
import { anIssue, DAY, HOUR, MINUTE, SECOND, watching } from "../github/helpers.ts";
import { equal } from "../support/assert.ts";
import { faults } from "../support/github/mod.ts";
import { Rig } from "../support/rig.ts";
import { rule, test, testEachStore } from "../support/site.ts";
import { until } from "../support/wait.ts";

const skewedBy = (clock, skew) => ({ ...clock, now: () => clock.now() + skew });

for (const skew of [HOUR, -HOUR]) {
  testEachStore(
    `a standby ${skew} ms off leaves a live holder its lease, and takes a dead one's`,
    async (store) => {
      await using rig = await Rig.start({ store });
      const holder = new Lease(() => "task", rig.store, rig.clock);
      const standby = new Lease(() => "task", rig.store, skewedBy(rig.clock, skew));
      const after3s = (lease) => (rig.clock.advance(3 * SECOND), lease.acquire());
      for (let round = 0; round < 10; round++) {
        equal([await after3s(holder), await standby.acquire()], [true, false]);
      }
      equal([await after3s(standby), await after3s(standby), await after3s(standby)], [false, false, true]);
      equal(await holder.acquire(), false);
    },
  );
}

test("a lease that was left hours ago is taken at once", async () => {
  await using rig = await Rig.start();
  await new Lease(() => "task", rig.store, rig.clock).acquire();
  rig.clock.advance(3 * HOUR);
  equal(await new Lease(() => "task", rig.store, rig.clock).acquire(), true);
});

for (const step of [DAY, -DAY]) {
  test(`a step of ${step} ms during a cycle leaves the interval as it is`, async () => {
    await using rig = await Rig.start();
    rig.github.intercept = faults.times(1, () => rig.clock.step(step));
    const stop = new AbortController();
    const ended = new PollLoop(rig.parts, MINUTE).forever(stop.signal);
    equal(await until(() => rig.clock.sleeps.find((sleep) => sleep > 3 * SECOND)), MINUTE);
    stop.abort();
    await ended;
  });

  test(`after a step of ${step} ms, requests among many repositories are still found in a cycle`, async () => {
    const names = Array.from({ length: 12 }, (_, i) => `acme/r${i}`);
    await using rig = await watching(
      { env: { POLL_REPOS: names.join() } },
      ({ github }) => names.map((name) => github.createRepo(name).openIssue().item),
    );
    rig.clock.step(step);
    for (const [i, issue] of rig.made.slice(0, 3).entries()) {
      issue.label("agent");
      await rig.poll(MINUTE);
      equal((await rig.queued()).length, i + 1);
    }
  });

  test(`a rule added just after a step of ${step} ms counts from then`, async () => {
    const triggers = [rule({ type: "label", any: ["agent"] }, "fix")];
    await using rig = await watching({ triggers }, anIssue);
    rig.made.comment("@agent too early");
    rig.setTriggers([...triggers, rule({ type: "comment", phrase: "@agent" }, "reply")]);
    rig.plan.rulebook.reload(rig.system.log);
    rig.clock.step(step);
    await rig.poll(MINUTE);
    rig.made.comment("@agent go");
    await rig.poll(MINUTE);
    equal((await rig.jobs()).map(({ trigger }) => trigger.comment.body), ["@agent go"]);
  });
}

test("a failure that was timed by a clock a day ahead is tried again in the next cycle", async () => {
  await using rig = await watching({}, anIssue);
  rig.clock.step(DAY);
  rig.github.intercept = faults.disconnect;
  await rig.poll(MINUTE);
  rig.github.intercept = undefined;
  await rig.parts.api.send("/user");
  rig.made.label("agent");
  await rig.poll(MINUTE);
  equal(await rig.queued(), ["fix#1"]);
});
