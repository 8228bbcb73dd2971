// Many repositories on a GitHub that charges time.
import { forecast } from "../../src/forges/github/poll/forecast.ts";
import { HOUR, logged, MINUTE, SECOND } from "../github/helpers.ts";
import { Dice } from "../simulation/dice.ts";
import { equal, ok } from "../support/assert.ts";
import { faults } from "../support/github/mod.ts";
import { rule, test, TRIGGERS } from "../support/site.ts";
import { TimedFleet } from "./timed.ts";

/** Ten times the assumed cost of a hint, so that a few hundred repositories are too many. */
const SLOW_HINTS = { limits: { times: { request: 200, repoInQuery: 500 } } };
const listsRead = ({ summary }) => summary.fetched + summary.notModified;

test("an idle cycle of 1,000 repositories under every kind of rule is at most 150 requests", async () => {
  const triggers = [
    ...TRIGGERS,
    rule({ type: "issue", action: ["opened", "assigned"] }, "triage"),
    rule({ type: "issue", action: ["closed"] }, "tidy"),
    rule({ type: "pull_request", action: ["ready_for_review", "review_requested"] }, "check"),
  ];
  const github = { limits: { times: undefined } };
  await using fleet = await TimedFleet.start({ repos: 1000, pulls: 3, triggers, github });
  await fleet.cycle();
  const idle = await fleet.cycles(32);
  equal(idle.filter(({ requests, delay }) => requests > 150 || delay), []);
});

test("when time is short, active repositories are asked about in every cycle and the others as stated", async () => {
  await using fleet = await TimedFleet.start({ repos: 400, github: SLOW_HINTS });
  await fleet.cycles(10);
  const traffic = { minutes: 30, perMinute: 2, among: fleet.repos.slice(0, 20), random: new Dice(1).next };
  const watches = [...await Array.fromAsync(fleet.busy(traffic)), ...await fleet.cycles(6)];
  const stated = Math.max(...watches.map(({ delay }) => delay.dormant));
  const { active, dormant } = Object.groupBy(fleet.served, ({ active }) => active ? "active" : "dormant");
  equal([fleet.limitsHit, fleet.pending.size, watches.at(-1).delay.active], [0, 0, MINUTE]);
  equal(new Set(active.map(({ cycles }) => cycles <= 1)), new Set([true]));
  equal(Math.max(...dormant.map(({ cycles }) => cycles)) * MINUTE <= stated, true);
  ok(stated > MINUTE && stated <= 5 * MINUTE, String(stated));
});

test("the sweep gives way before any repository is asked about less often", async () => {
  await using fleet = await TimedFleet.start({ repos: 100, github: SLOW_HINTS });
  await fleet.cycles(10);
  const traffic = { minutes: 12, perMinute: 10, among: fleet.repos, random: new Dice(1).next };
  const watches = await Array.fromAsync(fleet.busy(traffic));
  ok(watches.some(({ deferred }) => deferred > 0));
  equal([watches.filter(({ delay, unread }) => delay || unread), fleet.limitsHit], [[], 0]);
});

test("the sweep gives way to a burst of requests, which waits for no limit", async () => {
  await using fleet = await TimedFleet.start({ repos: 300 });
  await fleet.cycles(3);
  fleet.rig.clock.advance(40 * MINUTE);
  for (const repo of fleet.repos.slice(0, 30)) fleet.request(repo);
  const { summary, deferred } = await fleet.cycle();
  equal([summary.enqueued, summary.ms < 30 * SECOND, deferred > 0, fleet.limitsHit], [30, true, true, 0]);
});

test("a repository whose webhooks arrive is asked about less often, until one is lost", async () => {
  await using fleet = await TimedFleet.start({ repos: 400, github: SLOW_HINTS });
  const { rig, repos: [hooked] } = fleet;
  const timesAsked = async () => {
    const watches = await fleet.cycles(8);
    return new Set(watches.map(({ repos }) => repos[0].hintedAt)).size;
  };
  await fleet.cycles(10);
  rig.github.sleep = () => Promise.resolve();
  await rig.deliver(hooked.issue.comment("@agent go"));
  rig.github.sleep = rig.clock.sleep;
  await fleet.cycles(5);
  ok(await timesAsked() <= 3);

  fleet.request(hooked);
  await fleet.cycles(5);
  equal(await timesAsked(), 8);
});

test("a process that restarts in every cycle still gets round all repositories", async () => {
  const github = { limits: { times: undefined } };
  await using fleet = await TimedFleet.start({ repos: 40, github });
  await fleet.cycle();
  for (const repo of fleet.repos) fleet.request(repo, SECOND);
  for (let cycle = 0; cycle < 24; cycle++) {
    await fleet.restart();
    fleet.rig.parts.source.hintsPer = () => 11;
    await fleet.cycle();
  }
  equal(fleet.served.length, 40);
});

test("--once asks about every repository, and waits for the limits rather than hit them", async () => {
  await using fleet = await TimedFleet.start({ repos: 400, github: SLOW_HINTS });
  await fleet.cycles(10);
  for (const repo of fleet.repos.filter((_, i) => i % 40 === 0)) fleet.request(repo, SECOND);
  equal((await fleet.cycle({ unhurried: true })).delay, undefined);
  equal([fleet.served.length, fleet.limitsHit], [10, 0]);
});

test("when hints fail at 400 ms a request, repositories are read in turn within the limits", async () => {
  const github = { limits: { times: { request: 400, repoInQuery: 50 } } };
  await using fleet = await TimedFleet.start({ repos: 100, github });
  await fleet.cycles(3);
  fleet.rig.github.intercept = ({ body }) =>
    body.includes("fragment hint") ? faults.serverError() : undefined;
  fleet.request(fleet.repos[99], SECOND);
  const watches = await fleet.cycles(4);
  ok(watches.every(({ unread }) => unread > 0));
  equal([fleet.served.length, fleet.limitsHit, logged(fleet.rig, "poll_hint_failed").length], [1, 0, 4]);
});

test("after an outage, news is read before the lists that failed in it", async () => {
  await using fleet = await TimedFleet.start({ repos: 200 });
  await fleet.cycles(3);
  fleet.rig.github.intercept = () => faults.serverError();
  await fleet.cycles(2);
  fleet.rig.github.intercept = undefined;
  fleet.request(fleet.repos[199], SECOND);
  const watches = await fleet.cycles(12);
  equal([fleet.served[0].cycles, watches[0].summary.ms < MINUTE, fleet.limitsHit], [1, true, 0]);
  equal([watches[0].summary.failing > 0, watches.at(-1).summary.failing], [true, 0]);
});

for (
  const [what, worsen] of [
    ["is answered in part", (limits) => limits.reposPerQuery = 30],
    ["runs out of time", (limits) => limits.times = { request: 200, repoInQuery: 150 }],
  ]
) {
  test(`a hint that ${what} is asked again in smaller queries, with a warning and no more reads`, async () => {
    await using fleet = await TimedFleet.start({ repos: 100 });
    const usual = Math.max(...(await fleet.cycles(5)).slice(2).map(listsRead));
    worsen(fleet.rig.github.limits);
    fleet.request(fleet.repos[99], SECOND);
    const watches = await fleet.cycles(3);
    ok(watches.every((watch) => listsRead(watch) <= usual + 3));
    equal([fleet.served[0].cycles, fleet.limitsHit], [1, 0]);
    equal(logged(fleet.rig, "poll_hint_failed").map(({ unanswered }) => unanswered), [0]);
  });
}

test("hints leave GraphQL points for confirming when the quota is small", async () => {
  await using fleet = await TimedFleet.start({ repos: 300, github: { limits: { graphql: 300 } } });
  const watches = await fleet.cycles(70);
  fleet.request(fleet.repos[0], SECOND);
  await fleet.cycles(4);
  equal([fleet.limitsHit, fleet.served.length], [0, 1]);
  ok(watches[1].delay.dormant > MINUTE);
});

test("the forecast states a delay only where the limits force one", () => {
  const load = { interval: MINUTE, topics: new Set(["issue.labeled", "pull_request.comment"]), asApp: false };
  const delayOf = (repos, more) => forecast({ ...load, repos, ...more }).delay?.dormant;
  equal([delayOf(5), delayOf(1000), delayOf(10_000)], [undefined, undefined, 10 * MINUTE]);
  equal([delayOf(1000, { interval: 30 * SECOND }), delayOf(1000, { limits: { graphql: 500 } })], [
    MINUTE,
    4 * MINUTE,
  ]);
  equal(forecast({ ...load, repos: 1000 }).sweepPeriod, 30 * MINUTE);
  ok(forecast({ ...load, repos: 10_000 }).sweepPeriod > 4 * HOUR);
});
