// pause and resume, and retry and cancel for many jobs.
import { cancel, decideAndChange, retry } from "../../src/jobs/control.ts";
import { countJobs, jobsIn } from "../../src/jobs/read.ts";
import { beginning, ending } from "../../src/jobs/worker/attempt.ts";
import { testInYard } from "../jobs/support.ts";
import { equal, match } from "../support/assert.ts";

async function fail({ jobStore }, id) {
  await decideAndChange(jobStore, id, (job) => beginning(job, "w", "host:file", Date.now()));
  const failure = { reason: "exit-code", isFinal: true };
  await decideAndChange(jobStore, id, (job) => ending(job, { failure }, {}, Date.now()));
}

const idsIn = async (yard, state) => (await jobsIn(yard.store, state, 100)).map(({ id }) => id);

testInYard("pause and resume say what they did", async (yard, stage) => {
  await yard.queue("a");
  match((await stage.run(["pause"])).output, /^Paused\. Requests are still taken in/);
  equal(await yard.store.queue.admits(), false);
  equal((await stage.run(["resume"])).output, "Resumed. 1 job is waiting.\n");
  equal(await yard.store.queue.admits(), true);
});

testInYard(
  "retry and cancel take a repository or --all, and --dry-run changes nothing",
  async (yard, stage) => {
    const run = async (line) => {
      const { code, output } = await stage.run(line.split(" "));
      return `${code} ${output}`;
    };
    const repos = { a: "acme/web", b: "acme/api", c: "acme/web", d: "acme/web" };
    for (const [number, [id, repo]] of Object.entries(repos).entries()) {
      await yard.queue(id, {
        number: number + 1,
        repo,
        repoId: repo,
        at: Date.now() - 10 + number,
      });
    }
    for (const id of ["c", "b", "a"]) await fail(yard, id);
    const before = await countJobs(yard.store);

    match(await run("retry --all --dry-run"), /^0 a +failed.*\nb .*\nc .*\nThis would retry 3 jobs/);
    equal(await countJobs(yard.store), before);
    equal(await run("retry ACME/Web"), "0 a is waiting again.\nc is waiting again.\nIn all: 2 retried.\n");
    equal([await idsIn(yard, "waiting"), await idsIn(yard, "failed")], [["d", "a", "c"], ["b"]]);

    match(await run("cancel --all"), /^0 (. is cancelled.\n){3}In all: 3 cancelled.\nLeft out: 1 failed job/);
    match(
      await run("cancel --repo acme/api --state failed"),
      /^0 b had failed, and no longer needs attention/,
    );
    equal(await run("retry --all"), "0 There is no failed job.\n");
    match(await run("cancel a --dry-run"), /^1 postern: cannot cancel a: it is cancelled already/);
    match(await run("cancel"), /^2 .*--all/);
    equal((await countJobs(yard.store)).cancelled, 4);
  },
);

testInYard("jobs that are cancelled or retried together each change once, in order", async (yard, stage) => {
  const { jobStore } = yard;
  for (const id of "abcde") await yard.queue(id);
  const queued = async () => (await stage.jobs()).map(({ id }) => id).join("");
  const cancelled = await Promise.all([..."dbba"].map((id) => cancel(jobStore, id)));
  equal([cancelled.map((job) => job?.id), await queued()], [["d", "b", undefined, "a"], "ce"]);
  const retried = await Promise.all([..."bbcd"].map((id) => retry(jobStore, id)));
  equal([retried.map((job) => job?.id), await queued()], [["b", undefined, undefined, "d"], "cebd"]);
});
