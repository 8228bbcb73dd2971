// postern-work, as a real process that runs real programs.
import { existsSync } from "node:fs";
import { consumers } from "../../src/jobs/consumers.ts";
import { cancel } from "../../src/jobs/control.ts";
import { inheritedVariables } from "../../src/jobs/worker/environment.ts";
import { equal, match, ok } from "../support/assert.ts";
import { test } from "../support/site.ts";
import { ROOT } from "../support/stage.ts";
import { until } from "../support/wait.ts";
import { isRunning, testInYard, Yard } from "./support.ts";

/** Notes the ids of a child and of one that leaves the process group, and never ends. */
const HANG =
  `sleep 300 & echo $! >> pids; perl -MPOSIX -e 'setsid; sleep 300' & echo $! >> pids; echo $$ >> pids; wait`;
const AWAIT_GO = "until [ -e go ]; do sleep 0.02; done";
const anyRunning = async (pids) => (await Promise.all(pids.map(isRunning))).includes(true);
const outputOf = (job) => Deno.readTextFileSync(job.output.replace(/^[^:]*:/, ""));

testInYard("the program gets the job as data, and none of postern's secrets", async (yard, stage) => {
  Deno.writeTextFileSync(`${stage.dir}/.env`, "FROM_FILE=hidden\nGITHUB_PAT_VAR=MY_PAT\n");
  const target = { title: "$(touch pwned)\n\u2028", body: "x".repeat(200_000), head: { sha: "abc" } };
  await yard.queue("a", { number: 7, target });
  const env = {
    MY_PAT: "hidden",
    GITHUB_TOKEN: "hidden",
    GITLAB_TOKEN: "hidden",
    GH_TOKEN: "mine",
    AGENT_KEY: "k",
  };
  const script = `cat > job; env > env; echo "$1"; echo warned >&2`;
  yard.spawnWorker(["--pass-env", "GH_TOKEN", "--", "sh", "-c", script, "sh", "$HOME --help"], { env });
  const record = await yard.reaches("a", "succeeded");

  const job = {
    id: "a",
    kind: "github",
    repo: "acme/web",
    target: { type: "issue", number: 7, ...target },
    flow: "fix",
  };
  equal((await yard.lines("job")).map((line) => JSON.parse(line)), [job]);
  const variables = await yard.lines("env");
  const given = ["JOB_ID=a", "REPO=acme/web", "NUMBER=7", "FLOW=fix", "SHA=abc"].map((pair) =>
    `POSTERN_${pair}`
  );
  equal([...given, "GH_TOKEN=mine", "AGENT_KEY=k"].filter((pair) => !variables.includes(pair)), []);
  equal(variables.filter((pair) => /hidden|^(WEBHOOK_SECRET|GITHUB_PAT|VALKEY_URL)=/.test(pair)), []);
  equal(outputOf(record).split("\n").sort(), ["", "$HOME --help", "warned"]);
  ok((await stage.run(["jobs", "a"])).stdout.includes(record.output));
  equal([await yard.story("a"), await stage.jobs()], ["queued running succeeded", []]);
  equal((await consumers(yard.store, Date.now())).workers.length, 1);
});

testInYard(
  "a failing job gets two attempts, holds its item meanwhile, and can be retried",
  async (yard, stage) => {
    await yard.queue("a");
    await yard.queue("b", { flow: "reply" });
    yard.work(`echo $POSTERN_JOB_ID >> ran; [ -e mended -o $POSTERN_JOB_ID = b ] || exit 3`, [
      "--backoff",
      "200ms",
    ]);
    await yard.reaches("b", "succeeded");
    const { state, attempts, reason, detail } = await yard.job("a");
    equal([state, attempts, reason, detail], ["failed", 2, "exit-code", "exit code 3"]);
    yard.touch("mended");
    equal((await stage.run(["retry", "acme/web#1"])).code, 0);
    await yard.reaches("a", "succeeded");
    equal(await yard.lines("ran"), ["a", "a", "b", "a"]);
    equal(await yard.story("a"), "queued running retrying running failed retried running succeeded");
  },
);

testInYard("a cancel ends the program and all its children", async (yard, stage) => {
  await yard.queue("a");
  yard.work(HANG);
  const pids = await yard.awaitLines("pids", 3);
  equal((await stage.run(["cancel", "a"])).output, "a is cancelled.\n");
  equal([await anyRunning(pids), await yard.story("a")], [false, "queued running cancelled"]);
});

test("a timeout ends even a program that ignores SIGTERM, and the next job runs", async () => {
  await using yard = await Yard.start("embedded");
  await yard.queue("a");
  await yard.queue("b");
  yard.work(`[ $POSTERN_JOB_ID = b ] && exit; trap '' TERM; ${HANG}`, ["--timeout", "1s", "--attempts", "1"]);
  await yard.reaches("b", "succeeded");
  equal([(await yard.job("a")).reason, await anyRunning(await yard.lines("pids"))], ["timeout", false]);
});

testInYard(
  "across workers an item's jobs run one at a time and in order, and replicas together",
  async (yard) => {
    const script = `
    case $POSTERN_JOB_ID in *-r?) echo >> met; until [ $(wc -l < met) -ge 2 ]; do sleep 0.02; done; exit;; esac
    echo +$POSTERN_JOB_ID >> item$POSTERN_NUMBER; sleep 0.02; echo -$POSTERN_JOB_ID >> item$POSTERN_NUMBER`;
    await Promise.all([0, 1].map(() => yard.work(script, ["--concurrency", "3"]).logged("worker_started")));
    const names = Array.from({ length: 36 }, (_, i) => `j${i}`);
    await yard.queue(["x-r1", "x-r2"], { number: 1 });
    await Promise.all(
      names.map((id, i) => yard.queue(id, { number: 1 + i % 3, repo: i < 18 ? "acme/web" : "acme/renamed" })),
    );
    for (const item of [0, 1, 2]) {
      const expected = names.filter((_, i) => i % 3 === item).flatMap((id) => [`+${id}`, `-${id}`]);
      equal(await yard.awaitLines(`item${1 + item}`, expected.length), expected);
    }
  },
);

testInYard("--flow leaves other flows' jobs in the queue", async (yard, stage) => {
  await yard.queue("a", { flow: "review", number: 1 });
  await yard.queue("b", { flow: "fix", number: 2 });
  await yard.queue("c", { flow: "review", number: 3 });
  const worker = yard.work("true", ["--flow", "fix"]);
  await yard.reaches("b", "succeeded");
  equal([await worker.stop(), (await stage.jobs()).map(({ id }) => id)], [0, ["a", "c"]]);
  equal([await yard.store.count("workers"), await yard.story("a")], [0, "queued"]);
});

testInYard("a killed worker's program ends with it, and its job runs again", async (yard) => {
  await yard.queue("a");
  const worker = yard.work(HANG);
  const pids = await yard.awaitLines("pids", 3);
  await worker.stop("SIGKILL");
  // Its output ends only when all that is done.
  const { state, reason } = await yard.job("a");
  equal([state, reason, await anyRunning(pids)], ["waiting", "worker-lost", false]);
  yard.work("true");
  equal((await yard.reaches("a", "succeeded")).attempts, 2);
});

test("a killed worker's program ends though the store is away, and the worker's output says so", async () => {
  await using yard = await Yard.start("valkey");
  await yard.queue("a");
  const worker = yard.work(HANG);
  const pids = await yard.awaitLines("pids", 3);
  await yard.stage.valkey.kill();
  await worker.stop("SIGKILL");
  equal(await anyRunning(pids), false);
  match(worker.stderr, /^postern-work: .*Valkey/);
});

testInYard("if its cleanup process is killed too, the next worker ends the program first", async (yard) => {
  await yard.queue("a");
  const worker = yard.work(HANG);
  const pids = await yard.awaitLines("pids", 3);
  worker.stop("SIGSTOP");
  const children = await new Deno.Command("pgrep", { args: ["-P", `${worker.child.pid}`] }).output();
  const cleanup = new TextDecoder().decode(children.stdout).trim().split("\n").find((pid) =>
    !pids.includes(pid)
  );
  Deno.kill(Number(cleanup), "SIGKILL");
  await worker.stop("SIGKILL");
  ok(await anyRunning(pids));
  yard.work(`ps -o stat= -p ${pids.join(",")} | grep -v Z > overlapped; true`);
  await yard.reaches("a", "succeeded");
  equal(await yard.lines("overlapped"), []);
});

testInYard("a worker that sleeps past its timeout keeps its job, and finishes it", async (yard) => {
  await yard.queue("a");
  const script = `echo >> ran; ${AWAIT_GO}`;
  const sleeper = yard.work(script, ["--timeout", "3s"]);
  await yard.awaitLines("ran", 1);
  sleeper.stop("SIGSTOP");
  await yard.work(script).logged("worker_started");
  await new Promise((resolve) => setTimeout(resolve, 3000));
  sleeper.stop("SIGCONT");
  await new Promise((resolve) => setTimeout(resolve, 100));
  yard.touch("go");
  await yard.reaches("a", "succeeded");
  equal(await yard.story("a"), "queued running succeeded");
});

test("one signal lets a job finish, and a second puts it back without costing an attempt", async () => {
  await using yard = await Yard.start("embedded");
  for (const id of ["a", "b"]) await yard.queue(id);
  const patient = yard.work(`echo >> ran; ${AWAIT_GO}`);
  await yard.awaitLines("ran", 1);
  patient.stop();
  await patient.logged("worker_stopping");
  yard.touch("go");
  equal([await patient.exited, await yard.story("a"), await yard.story("b")], [
    0,
    "queued running succeeded",
    "queued",
  ]);

  const hurried = yard.work(HANG, ["--attempts", "1"]);
  const pids = await yard.awaitLines("pids", 3);
  hurried.stop();
  await hurried.logged("worker_stopping");
  equal([await hurried.stop(), await anyRunning(pids), (await yard.job("b")).state], [0, false, "waiting"]);
  ok(await cancel(yard.jobStore, "b"));
});

test("output is bounded, and keeps its start and its end", async () => {
  await using yard = await Yard.start("embedded");
  await yard.queue("a");
  yard.work("echo first; yes | head -c 9000000; echo last");
  const output = outputOf(await yard.reaches("a", "succeeded"));
  ok(output.length <= 1024 * 1024 && output.startsWith("first\n") && output.endsWith("last\n"));
  match(output, /left out \d+ bytes/);
});

test("an outcome waits out an outage of Valkey", async () => {
  await using yard = await Yard.start("valkey", {
    valkey: ["--appendonly", "yes", "--appendfsync", "always"],
  });
  await yard.queue("a");
  yard.work(`echo >> ran; ${AWAIT_GO}; echo >> ran`);
  await yard.awaitLines("ran", 1);
  await yard.stage.valkey.kill();
  yard.touch("go");
  await yard.awaitLines("ran", 2);
  await yard.stage.valkey.resume();
  await until(() => yard.job("a").then(({ state }) => state === "succeeded", () => false));
  equal(await yard.story("a"), "queued running succeeded");
});

test("bad usage exits 2 and names the cause, and a wrong directory gets no store", async () => {
  await using yard = await Yard.start("valkey");
  yard.touch("plain");
  for (
    const [args, cause] of [
      [["./run-job"], /name the program after --/],
      [["--", "./run-job"], /no program \.\/run-job/],
      [["--", "./plain"], /chmod \+x/],
      [["--", "echo hi"], /no shell is used/],
      [["--timeout", "soon", "--", "true"], /--timeout: expected a span/],
      [["--concurrency", "0", "--", "true"], /--concurrency: expected a whole number/],
      [["--wat", "--", "true"], /unknown option --wat; see postern-work --help/],
    ]
  ) {
    const worker = yard.spawnWorker(args);
    equal(await worker.exited, 2);
    match(worker.stderr, cause);
  }
  const env = { VALKEY_URL: undefined };
  const [lost, take] = [yard.work("true", [], { env }), await yard.stage.run(["take"], { env })];
  await until(() => lost.stderr);
  for (const { stderr } of [lost, take]) match(stderr, /no store is here/);
  equal([await lost.stop(), take.stdout, existsSync(`${yard.stage.dir}/.postern`)], [0, "", false]);
});

test("a worker keeps SQLite's locks while others open and write the database", async () => {
  await using yard = await Yard.start("embedded");
  await yard.work("true").logged("worker_started");
  await yard.queue("a");
  await yard.reaches("a", "succeeded");
  await yard.store.close();
  await yard.stage.run(["jobs"]);
  // The last to close deletes the log, and a process without its locks would go on writing to that.
  await yard.stage.run(["jobs"]);
  ok(existsSync(`${yard.stage.dir}/.postern/state.db-wal`));
});

test("no setting that is a secret reaches a program", () => {
  const names = Deno.readTextFileSync(`${ROOT}/.env.example`).match(
    /\w*(TOKEN|SECRET|KEY|PASSWORD|_PAT)\w*(?==)/g,
  );
  ok(names.length > 10);
  equal(inheritedVariables(Object.fromEntries(names.map((name) => [name, "x"])), [], []), {});
});
