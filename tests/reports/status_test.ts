import { Heartbeat } from "../../src/health/heartbeat.ts";
import { recording } from "../../src/history/history.ts";
import { readStatus } from "../../src/reports/status.ts";
import { DAY, HOUR, MINUTE } from "../../src/system/clock.ts";
import { equal, match } from "../support/assert.ts";
import { faults } from "../support/github/mod.ts";
import { Rig } from "../support/rig.ts";
import { rule, test, testEachStore } from "../support/site.ts";
import { beat, holdOne, line, ONE_JOB, settleIn } from "./scenes.ts";

async function statusOf(rig) {
  await beat(rig);
  return await readStatus(rig.store, rig.clock.now());
}
const codes = async (rig) => (await statusOf(rig)).problems.map(({ code }) => code);

testEachStore("status counts deliveries, latency and the day's errors", async (store) => {
  await using rig = await Rig.start({ store });
  await settleIn(rig);
  const empty = await statusOf(rig);
  equal([empty.health, empty.totalDeliveries, empty.lastDeliveryAt, empty.averageLatencyMs], [
    "ok",
    0,
    null,
    null,
  ]);

  const now = rig.clock.now();
  const error = { outcome: "error", reason: undefined, detail: "invalid JSON", ms: 0 };
  await rig.store.commit({
    ...recording([
      line(rig, { ...error, at: now - DAY - HOUR }),
      line(rig, { ...error, at: now - 3 * HOUR }),
      ...Array.from(
        { length: 20 },
        (_, i) => line(rig, { outcome: "queued", ms: 11 * (i + 1), jobs: [`j${i}`] }),
      ),
    ]),
  });
  const status = await statusOf(rig);
  equal([status.totalDeliveries, status.lastDeliveryAt, status.averageLatencyMs], [22, now, 105]);
  equal([status.errors24h, status.recent.length, status.recent[0].jobs], [1, 10, ["j19"]]);
  equal(status.latency, { jobs: 20, medianMs: 110, p95Ms: 209 });
  equal(status.day.hours.slice(-4).map(({ seen }) => seen.webhook), [1, 0, 0, 20]);
  equal(status.repos.map(({ forge, name, lastEventAt }) => [forge, name, lastEventAt]), [[
    "github",
    "acme/web",
    now,
  ]]);

  await rig.store.commit({ ...recording([line(rig, error)]) });
  equal([await codes(rig), (await statusOf(rig)).recent[0].status], [["delivery-errors"], "error"]);
});

test("only polling caught a job until its webhook comes late", async () => {
  await using rig = await Rig.start();
  await settleIn(rig);
  const [late] = [1, 2].map(() => rig.repo.openIssue().item.label("agent"));
  await rig.poll(MINUTE);
  equal([(await statusOf(rig)).day.onlyPolled, await codes(rig)], [2, ["webhooks-missed"]]);
  await rig.deliver(late, rig.repo.openIssue().item.label("agent"));
  equal([(await statusOf(rig)).day.onlyPolled, await codes(rig)], [1, []]);
});

test("polling misses no webhook where none is received", async () => {
  await using rig = await Rig.start({ env: { WEBHOOK_SECRET: undefined } });
  await settleIn(rig);
  rig.repo.openIssue().item.label("agent");
  await rig.poll(MINUTE);
  equal([(await statusOf(rig)).day.onlyPolled, await codes(rig)], [null, []]);
});

testEachStore(
  "status names held events, failing lookups and a queue that nobody takes from",
  async (store) => {
    await using rig = await Rig.start({ store, env: ONE_JOB, settleIn });
    await settleIn(rig);
    const { id } = await holdOne(rig, { title: "Slow checkout" });
    await rig.poll(HOUR);
    rig.github.intercept = () => faults.serverError();
    await rig.deliver(rig.repo.openIssue().item.comment("@agent go"));
    equal(await codes(rig), ["events-waiting", "queue-unattended", "events-held"]);
    const { held: [held], queue } = await statusOf(rig);
    equal([held.title, held.release, queue.waiting], ["Slow checkout", `postern release ${id}`, 1]);
  },
);

test("status follows polling: failing, mended, stalled, paused and stopped", async () => {
  await using rig = await Rig.start({ env: { POLL_REPOS: "acme/web,acme/gone" } });
  await settleIn(rig);
  equal(await codes(rig), ["repository-failing"]);
  equal((await statusOf(rig)).repos.map(({ name }) => name), ["acme/gone", "acme/web"]);

  rig.env.POLL_REPOS = "acme/web";
  await rig.restart();
  await settleIn(rig);
  equal([await codes(rig), (await statusOf(rig)).repos.length], [[], 1]);
  rig.clock.advance(HOUR);
  equal(await codes(rig), ["polling-stalled"]);
  rig.github.intercept = () => faults.rateLimited();
  await rig.poll();
  equal(await codes(rig), ["rate-limited"]);
  equal((await readStatus(rig.store, rig.clock.now() + MINUTE)).health, "stopped");
});

test("unsigned requests are a problem only while no signed one arrives", async () => {
  await using rig = await Rig.start();
  await settleIn(rig);
  const unsigned = { method: "POST", body: "{}", headers: { "content-type": "application/json" } };
  await rig.send(new Request("http://127.0.0.1/", unsigned));
  equal(await codes(rig), ["signature-rejected"]);
  await rig.deliver(rig.github.ping(rig.repo));
  equal(await codes(rig), []);
});

testEachStore("status shows what is left of on.maxPerDay, and a hold gives its value", async (store) => {
  await using rig = await Rig.start({
    store,
    triggers: [rule({ type: "label", any: ["agent"], maxPerDay: 2 }, "fix")],
  });
  const ask = () => rig.deliver(rig.repo.openIssue().item.label("agent"));
  await ask();
  equal((await statusOf(rig)).allowances, [{ rule: 0, flow: "fix", maxPerDay: 2, left: 1 }]);
  await ask();
  await ask();
  const { allowances, held } = await statusOf(rig);
  equal(allowances[0].left, 0);
  match(held[0].means, /already had 2 jobs/);
});

test("a polling delay is stated and is no fault, until requests may be waiting", async () => {
  await using rig = await Rig.start();
  await settleIn(rig);
  const [key] = await rig.store.keys("watches");
  const publish = async (more) => {
    const value = { ...(await rig.store.read(key)).value, ...more };
    await rig.store.commit({
      put: [{ key, value, expires: value.at + DAY, place: { shelf: "watches", rank: value.at } }],
    });
  };
  const delay = { active: MINUTE, dormant: 15 * MINUTE };
  await publish({ delay, deferred: 500 });
  equal([await codes(rig), (await statusOf(rig)).polling.delay], [[], delay]);
  await publish({ unread: 3 });
  equal(await codes(rig), ["quota-short"]);
});

test("failing feedback and dropped log lines need attention; a read-only token does not", async () => {
  await using rig = await Rig.start();
  await settleIn(rig);
  await beat(rig);
  const { value: evidence } = await rig.store.read((await rig.store.keys("instances"))[0]);
  const heartbeat = new Heartbeat(rig.store, rig.clock, () => evidence);
  const codesWith = async (more) => {
    Object.assign(evidence, more);
    await heartbeat.beat();
    return await codes(rig);
  };
  const feedback = (forbidden) => (
    {
      mode: "reactions",
      failures: [{ forge: "github", reason: "HTTP 500", since: rig.clock.now(), forbidden }],
    }
  );
  equal(await codesWith({ feedback: feedback(true) }), []);
  equal(await codesWith({ feedback: feedback(false), droppedLogLines: 5 }), [
    "feedback-failing",
    "log-dropped",
  ]);
  await rig.poll(HOUR);
  equal(await codesWith({ feedback: undefined }), []);
});

test("a clock that is set back neither vouches for a silent postern nor doubts a working one", async () => {
  await using rig = await Rig.start();
  await settleIn(rig);
  await beat(rig);
  rig.clock.step(-HOUR);
  equal((await readStatus(rig.store, rig.clock.now())).problems.map(({ code }) => code), ["clocks-differ"]);
  // Nor does the last cycle, which now lies ahead, vouch for polling.
  equal(await codes(rig), ["starting"]);
  await rig.poll(MINUTE);
  equal(await codes(rig), []);
});
