// GitHub's two quotas and its secondary limits, within one process and between several.
import { sharePause } from "../../src/forges/shared-pause.ts";
import { Limits } from "../../src/forges/github/limits.ts";
import { equal, match, ok, rejects } from "../support/assert.ts";
import { TestClock } from "../support/clock.ts";
import { faults } from "../support/github/mod.ts";
import { Rig } from "../support/rig.ts";
import { test } from "../support/site.ts";
import { anIssue, HOUR, MINUTE, requestsOf, SECOND, watching } from "./helpers.ts";

const VIEWER = "query { viewer { login } }";
const isGraphql = ({ endpoint }) => endpoint === "POST /graphql";
const fine = () => Promise.resolve({ status: 200, headers: new Headers(), text: "{}" });

test("a spent GraphQL quota pauses GraphQL alone, so a webhook comment still becomes a job", async () => {
  await using rig = await watching({}, anIssue);
  rig.github.spendQuota(5000, { resource: "graphql" });
  rig.made.label("agent");
  await rig.poll(MINUTE);
  await rig.deliver(anIssue(rig).comment("@agent go"));
  equal(await rig.queued(), ["reply#2"]);
  equal((await requestsOf(rig, () => rig.poll(MINUTE))).filter(isGraphql), []);
  await rig.poll(HOUR);
  equal(await rig.queued(), ["fix#1", "reply#2"]);
});

test("a spent REST quota leaves GraphQL alone", async () => {
  await using rig = await Rig.start();
  const { api } = rig.parts;
  rig.github.spendQuota(5000);
  await rejects(api.send("/user"), /rate limited/);
  equal((await api.query(VIEWER, {})).status, 200);
});

for (const [what, body] of [["an error", { errors: [{ message: "Slow down" }] }], ["data", { data: {} }]]) {
  test(`a GraphQL 200 with retry-after and ${what} pauses both APIs`, async () => {
    await using rig = await Rig.start();
    const { api } = rig.parts;
    rig.github.intercept = faults.times(1, () => Response.json(body, { headers: { "retry-after": "120" } }));
    equal(
      await api.query(VIEWER, {}).then(() => "answered", () => "refused"),
      body.data ? "answered" : "refused",
    );
    rig.clock.advance(119 * SECOND);
    await rejects(api.query(VIEWER, {}), /rate limited/);
    await rejects(api.send("/user"), /rate limited/);
    rig.clock.advance(SECOND);
    equal((await api.query(VIEWER, {})).status, 200);
  });
}

test("retry-after is read as on every other forge, and no header pauses for more than an hour", async () => {
  const inTenDays = (clock) => clock.now() / SECOND + 864_000;
  for (
    const [headersAt, pause] of [
      [() => ({ "retry-after": "864000" }), HOUR],
      [() => ({ "retry-after": "0" }), SECOND],
      [() => ({ "retry-after": "soon" }), MINUTE],
      [(clock) => ({ "retry-after": new Date(clock.now() + 2 * MINUTE).toUTCString() }), 2 * MINUTE],
      [(clock) => ({ "x-ratelimit-remaining": 0, "x-ratelimit-reset": inTenDays(clock) }), HOUR],
    ]
  ) {
    const clock = new TestClock();
    const limits = new Limits("key", clock);
    const limited = () => Promise.resolve({ status: 429, headers: new Headers(headersAt(clock)) });
    await rejects(limits.spend("/user", false, limited), /rate limited/);
    equal(limits.pausedFor, pause);
  }
});

test("a comment that quotes a rate limit error pauses nothing", async () => {
  await using rig = await watching({}, anIssue);
  rig.made.comment('@agent why {"errors":[{"type":"RATE_LIMITED"}]}');
  await rig.poll(MINUTE);
  equal([await rig.queued(), rig.parts.api.limits.graphql.paused], [["reply#1"], false]);
});

test("polling waits rather than pass 800 requests a minute to one endpoint, whatever the time of day", async () => {
  const clock = new TestClock();
  const limits = new Limits("key", clock);
  for (let i = 0; i < 800; i++) await limits.spend("/_/issues/events", true, fine);
  clock.step(-HOUR);
  const next = limits.spend("/_/issues/events", true, fine);
  await limits.spend("/_/pulls", true, fine);
  await limits.spend("/_/issues/events", false, fine);
  equal(clock.sleeps, [MINUTE]);
  clock.advance(MINUTE);
  await next;
});

test("polling waits when slow answers have used the minute's time, and a webhook's lookup does not", async () => {
  const clock = new TestClock();
  const limits = new Limits("key", clock);
  const answered = Promise.withResolvers();
  const slow = Array.from({ length: 12 }, () => limits.spend("/_/pulls", true, () => answered.promise));
  clock.advance(7 * SECOND);
  answered.resolve(await fine());
  await Promise.all(slow);
  const next = limits.spend("/_/issues/events", true, fine);
  await limits.spend("/_/permission", false, fine);
  equal(clock.sleeps, [53 * SECOND]);
  clock.advance(53 * SECOND);
  await next;
});

test("polling does not rest a minute for time that requests under way were only expected to take", async () => {
  const clock = new TestClock();
  const limits = new Limits("key", clock);
  const burst = (answer) => Array.from({ length: 16 }, () => limits.spend("/graphql", true, answer));
  // One stall of 2.5 s makes 16 answers slow, and the next 16 are expected to be as slow.
  const stalled = Promise.withResolvers();
  const slow = burst(() => stalled.promise);
  clock.advance(2.5 * SECOND);
  stalled.resolve(await fine());
  await Promise.all(slow);

  let asked = 0;
  const quick = burst(() => (asked++, fine()));
  ok(asked < 16);
  await quick[0];
  clock.advance(SECOND);
  equal(clock.sleeps, []);
  await Promise.all(quick);
  equal(asked, 16);
});

test("a pause and a spent quota last no longer for a clock that is set back", async () => {
  await using rig = await watching({}, anIssue);
  rig.github.spendQuota(4600);
  await rig.poll(MINUTE);
  rig.github.intercept = faults.times(1, () => faults.rateLimited({ retryAfter: 600 }));
  await rejects(rig.parts.api.send("/user"));
  rig.clock.step(-5 * HOUR);
  rig.made.label("agent");
  match((await rig.poll(9 * MINUTE)).interrupted, /rate limited/);
  equal((await rig.poll(MINUTE)).unread, 1);
  await rig.poll(50 * MINUTE);
  equal(await rig.queued(), ["fix#1"]);
});

for (const skew of [0, 20 * MINUTE, -20 * MINUTE]) {
  test(`an instance whose clock is ${skew} ms off shares a pause for as long as it lasts`, async () => {
    await using rig = await Rig.start();
    const { clock, store } = rig;
    const skewed = { ...clock, now: () => clock.now() + skew };
    const [here, there] = [new Limits("key", clock), new Limits("key", skewed)];
    const dated = () =>
      Promise.resolve({ status: 200, headers: new Headers({ date: new Date(clock.now()).toUTCString() }) });
    await there.spend("/user", false, dated);

    here.graphql.extend({ until: clock.now() + 10 * MINUTE, primary: true });
    const left = [];
    for (let round = 0; round < 3; round++) {
      await sharePause(store, here, clock);
      await sharePause(store, there, skewed);
      left.push([here.graphql.pausedFor / MINUTE, there.graphql.pausedFor / MINUTE, there.paused]);
      clock.advance(5 * MINUTE);
    }
    equal(left, [[10, 10, false], [5, 5, false], [0, 0, false]]);
  });
}

test("the simulator refuses what would pass 60 s of GraphQL or 90 s in all, and ends a query at 10 s", async () => {
  const times = { request: 6 * SECOND, repoInQuery: 5 * SECOND };
  await using rig = await Rig.start({ github: { limits: { times }, sleep: () => Promise.resolve() } });
  const { github } = rig;
  const headers = { authorization: `token ${github.token}`, "user-agent": "test" };
  const post = (query) =>
    github.fetch(github.graphqlUrl, { method: "POST", headers, body: JSON.stringify({ query }) });
  const served = async (ask) => {
    let count = 0;
    while ((await ask()).ok) count++;
    return count;
  };
  equal([
    await served(() => post(VIEWER)),
    await served(() => github.fetch(`${github.url}/user`, { headers })),
  ], [10, 5]);
  rig.clock.advance(MINUTE);
  equal((await post('query { repository(owner: "acme", name: "web") { id } }')).status, 502);
  ok((await post(VIEWER)).ok);
});
