// Many repositories: hints, the sweep behind them, the quota, and an App's discovery.
import { equal, ok, rejects } from "../support/assert.ts";
import { faults } from "../support/github/mod.ts";
import { Rig } from "../support/rig.ts";
import { rule, test } from "../support/site.ts";
import { logged, MINUTE, requestsOf, SECOND, watching } from "./helpers.ts";

const COUNT = 30;
const names = Array.from({ length: COUNT }, (_, i) => `acme/repo-${i}`);
const isList = ({ endpoint }) => /\/(issues\/events|issues\/comments|pulls)$/.test(endpoint);

/** Each repository has an issue and a pull request. */
const watchingMany = (github) =>
  watching({ github, env: { POLL_REPOS: names.join() } }, ({ github }) =>
    names.map((name) => {
      const repo = github.createRepo(name);
      return { issue: repo.openIssue().item, pull: repo.openPull().item };
    }));

test("an idle cycle costs one hint and a share of the sweep, and finds news at once", async () => {
  await using rig = await watchingMany();
  const idle = await requestsOf(rig, () => rig.poll(MINUTE));
  equal([idle.filter(({ method }) => method === "POST").length, idle.filter(isList).length], [1, 6]);
  rig.made[20].issue.comment("@agent go");
  rig.made[25].pull.review({ state: "approved" });
  await rig.poll(MINUTE);
  equal(await rig.queued(), ["address#2", "reply#1"]);
});

test("a repository that changed stays watched for a row that shows late", async () => {
  await using rig = await watchingMany();
  rig.github.late(3.5 * MINUTE, () => rig.made[25].issue.label("agent"));
  for (let cycle = 0; cycle < 4; cycle++) await rig.poll(MINUTE);
  equal(await rig.queued(), ["fix#1"]);
});

test("when the hint fails, every repository is read", async () => {
  await using rig = await watchingMany();
  rig.github.intercept = faults.times(2, faults.serverError, "graphql");
  rig.made[25].issue.label("agent");
  equal((await requestsOf(rig, () => rig.poll(MINUTE))).filter(isList).length, 3 * COUNT);
  equal([await rig.queued(), logged(rig, "poll_hint_failed").length], [["fix#1"], 1]);
});

for (const minutes of [1, 7, 20]) {
  test(`every list is read each 30 minutes, with a restart every ${minutes}`, async () => {
    await using rig = await watchingMany();
    const start = rig.clock.now();
    const requests = await requestsOf(rig, async () => {
      while (rig.clock.now() - start < 62 * MINUTE) {
        await rig.restart();
        await rig.poll(minutes * MINUTE - SECOND);
      }
    });
    const byList = Object.values(Object.groupBy(requests.filter(isList), ({ path }) => path));
    equal(byList.length, 3 * COUNT);
    for (const reads of byList) {
      const times = [start, ...reads.map(({ at }) => at), rig.clock.now() - SECOND];
      ok(times.every((time, i) => !i || time - times[i - 1] <= 30 * MINUTE), reads[0].path);
    }
  });
}

test("the sweep finds a label that no hint shows", async () => {
  await using rig = await watchingMany({ quirks: { labelsKeepUpdatedAt: true } });
  rig.made[29].issue.label("agent");
  await rig.poll(MINUTE);
  equal(await rig.queued(), []);
  await rig.poll(28 * MINUTE);
  equal(await rig.queued(), ["fix#1"]);
});

test("on a short quota the sweep slows and says so, news goes on, and a tenth is left", async () => {
  await using rig = await watchingMany();
  rig.github.spendQuota(3000);
  await rig.poll(MINUTE);
  rig.made[25].issue.label("agent");
  const requests = await requestsOf(rig, () => rig.poll(MINUTE));
  equal([requests.filter(isList).length, await rig.queued()], [2, ["fix#1"]]);
  ok(logged(rig, "poll_sweep_slowed").length > 0);

  rig.github.spendQuota(1500);
  await rig.poll(MINUTE);
  rig.made[26].issue.label("agent");
  equal((await requestsOf(rig, () => rig.poll(MINUTE))).filter(isList), []);
  await rig.poll(60 * MINUTE);
  equal(await rig.queued(), ["fix#1", "fix#1"]);
});

test("only the lists that a rule needs are read", async () => {
  await using rig = await watching({ triggers: [rule({ type: "label", any: ["agent"] }, "fix")] });
  const requests = await requestsOf(rig, () => rig.poll(MINUTE));
  equal(requests.map(({ endpoint }) => endpoint), ["GET /repos/{repo}/issues/events"]);
});

test("an App finds new repositories within ten cycles, and keeps its list when that fails", async () => {
  await using rig = await watching({ github: { app: true, maxPageSize: 1 } });
  const added = rig.github.createRepo("api");
  for (let cycle = 0; cycle < 10; cycle++) await rig.poll(MINUTE);
  rig.github.intercept = faults.times(Infinity, faults.serverError, "/installation/repositories");
  for (let cycle = 0; cycle < 10; cycle++) await rig.poll(MINUTE);
  added.openIssue({ labels: ["agent"] });
  await rig.poll(MINUTE);
  equal(await rig.queued(), ["fix#1"]);
  ok(logged(rig, "poll_discovery_failed").length > 0);
});

test("an App installed on nothing is told so", async () => {
  await using rig = await Rig.start({ github: { app: true } });
  rig.github.app.installation.repos = new Set();
  await rejects(rig.poll(), /grants no repositories/);
});
