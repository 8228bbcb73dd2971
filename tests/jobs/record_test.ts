// A job's record without postern-work: reading it, steering it, and following the queue file's consumers.
import { readHistory } from "../../src/history/history.ts";
import { cancel, retry, withdraw } from "../../src/jobs/control.ts";
import { countJobs, jobsIn, jobsOn } from "../../src/jobs/read.ts";
import { Tracker } from "../../src/jobs/tracker.ts";
import { DAY } from "../../src/system/clock.ts";
import { equal, match, ok } from "../support/assert.ts";
import { test } from "../support/site.ts";
import { testInYard, Yard } from "./support.ts";

const ids = (records) => records.map(({ id }) => id);

testInYard("jobs are read by state and by item, also across a rename", async (yard) => {
  await Promise.all([
    yard.queue("c"),
    yard.queue("b", { number: 2 }),
    yard.queue("a", { repo: "acme/site" }),
  ]);
  equal(ids(await jobsIn(yard.store, "waiting", 9)), ["c", "b", "a"]);
  equal(ids(await jobsOn(yard.store, { repo: "ACME/web", number: 1 })), ["c"]);
  equal(ids(await jobsOn(yard.store, { forge: "github", repo: "acme/site", repoId: "7", number: 1 })), [
    "c",
    "a",
  ]);
  equal(ids(await jobsOn(yard.store, { repo: "acme/web", number: 1, type: "pull_request" })), []);
  equal((await countJobs(yard.store)).waiting, 3);
});

testInYard("a withdrawn job leaves the queue, and a retry sends it to the back", async (yard, stage) => {
  for (const id of ["a", "b", "c"]) await yard.queue(id);
  equal([await withdraw(yard.jobStore, "b", "closed"), await withdraw(yard.jobStore, "b", "closed")], [
    true,
    false,
  ]);
  equal(ids(await stage.jobs()), ["a", "c"]);
  const [line] = await readHistory(yard.store, { limit: 1 });
  equal([line.outcome, line.reason, line.jobs, line.request], ["cancelled", "closed", ["b"], { key: "k-b" }]);

  equal(await retry(yard.jobStore, "a"), undefined);
  const retried = await Promise.all([retry(yard.jobStore, "b"), retry(yard.jobStore, "b")]);
  equal([retried.filter(Boolean).length, ids(await stage.jobs())], [1, ["a", "c", "b"]]);
  await yard.tracker.catchUp();
  equal(await yard.story("b"), "queued cancelled retried");
});

testInYard(
  "a job that is handed over again keeps its record, and is not queued twice",
  async (yard, stage) => {
    await yard.queue("a");
    await cancel(yard.jobStore, "a");
    await yard.queue("a");
    equal([(await yard.job("a")).state, await stage.jobs()], ["cancelled", []]);
  },
);

testInYard("a job that has ended is forgotten after a month", async (yard) => {
  await yard.queue("a");
  await cancel(yard.jobStore, "a");
  await yard.store.expire(Date.now() + 30 * DAY);
  ok(await yard.job("a") && await yard.store.queue.message("a"));
  await yard.store.expire(Date.now() + 32 * DAY);
  equal([await yard.job("a"), await yard.store.queue.message("a")], [undefined, undefined]);
  equal([await yard.store.list("jobs:acme/web#1", { limit: 9 }), (await countJobs(yard.store)).cancelled], [
    [],
    0,
  ]);
});

test("a job that take handed over is taken, and can be retried", async () => {
  await using yard = await Yard.start("embedded");
  const { stage } = yard;
  await yard.queue("a", { target: { title: "one\u2028two\u0085three\u009b31m" } });
  await yard.queue("b", { number: 2 });
  ok(!/[\u0080-\u009f\u2028]/.test(Deno.readTextFileSync(stage.queueFile)));
  const first = await stage.run(["take", "--one"]);
  ok(!/[\u0080-\u009f\u2028]/.test(first.stdout));
  equal(first.lines[0].target.title, "one\u2028two\u0085three\u009b31m");
  equal([(await yard.job("a")).state, (await yard.job("b")).state], ["taken", "waiting"]);
  match((await stage.run(["cancel", "a"])).stderr, /a consumer has taken it/);

  equal((await stage.run(["retry", "acme/web#1"])).output, "a is waiting again.\n");
  equal((await stage.run(["take"])).lines[1], first.lines[0]);
  equal(await yard.story("a"), "queued taken retried taken");
});

test("the jobs of a renamed queue file are taken, once however many follow it", async () => {
  await using yard = await Yard.start("embedded");
  await yard.queue("a");
  Deno.renameSync(yard.stage.queueFile, `${yard.stage.queueFile}.processing`);
  await yard.queue("b");
  equal(await withdraw(yard.jobStore, "a", "closed"), false);
  await Promise.all([yard.tracker.catchUp(), new Tracker(yard.jobStore).catchUp()]);
  equal([await yard.story("a"), await yard.story("b")], ["queued taken", "queued"]);
});

testInYard(
  "jobs, retry and cancel take an item, a URL or an id, and say what they did",
  async (yard, stage) => {
    await yard.queue(["a-r1", "a-r2"]);
    await yard.queue("b", { number: 2 });
    equal(
      (await stage.run(["cancel", "https://github.com/acme/web/issues/1"])).stdout,
      "a-r2 is cancelled.\na-r1 is cancelled.\n",
    );
    const [all, one, json, refused, unknown, usage] = await Promise.all([
      ["jobs"],
      ["jobs", "a-r1"],
      ["jobs", "--state", "Waiting", "--json"],
      ["retry", "b"],
      ["retry", "acme/web#9"],
      ["jobs", "--state", "done"],
    ].map((args) => stage.run(args)));
    match(
      all.stdout,
      /a-r1 +cancelled +acme\/web#1 +fix +0 .*by-operator\nb +waiting[^]*1 waiting, 2 cancelled/,
    );
    match(one.stdout, /An operator cancelled it[^]*postern retry a-r1/);
    equal(JSON.parse(json.stdout).jobs.map(({ id, number }) => [id, number]), [["b", 2]]);
    equal([refused.code, refused.stderr], [1, "postern: cannot retry b: it is waiting\n"]);
    equal([unknown.code, usage.code], [1, 2]);
    equal((await stage.run(["retry", "a"])).code, 0);
    equal(ids(await stage.jobs()), ["b", "a-r1", "a-r2"]);
  },
);

test("an item's name that two forges share lists both, and steers neither", async () => {
  await using yard = await Yard.start("embedded");
  await yard.queue("gh-1");
  await yard.queue("fj-1", { forge: "forgejo" });
  match((await yard.stage.run(["jobs", "acme/web#1"])).stdout, /gh-1[^]*fj-1|fj-1[^]*gh-1/);
  const { code, stderr } = await yard.stage.run(["cancel", "acme/web#1"]);
  match(stderr, /several forges.*gh-1 on github/);
  equal([code, (await countJobs(yard.store)).waiting], [2, 2]);
});
