// serve, poll and run as real processes.
import { Buffer } from "node:buffer";
import { Worker } from "bullmq-5";
import { doesNotMatch, equal, match, ok } from "../support/assert.ts";
import { faults } from "../support/github/mod.ts";
import { isListening } from "../support/ports.ts";
import { rule, SECRET, test, testEachStore, TRIGGERS } from "../support/site.ts";
import { fromSource, nextSecond, Stage } from "../support/stage.ts";

test("run --repo --label needs only a token, and says that it polls alone", async () => {
  await using stage = await Stage.start({ env: { WEBHOOK_SECRET: undefined, POLL_REPOS: undefined } });
  Deno.removeSync(`${stage.dir}/triggers.json`);
  const args = ["run", "--repo", "acme/web", "--label", "agent"];
  const first = stage.spawn(args);
  await first.logged("poll_cycle");
  const opening = first.lines.slice(0, 4).map((line) => line.message).join("\n");
  for (
    const fact of [
      /jobs go to .postern\/webhook-queue.jsonl/,
      /polling acme\/web/,
      /polling alone/,
      /as agent/,
    ]
  ) {
    match(opening, fact);
  }
  equal(await isListening(stage.port), false);
  equal(await first.stop(), 0);

  await nextSecond();
  stage.repo.openIssue().item.label("agent", { by: stage.github.agent });
  equal((await stage.spawn(args).logged("poll_cycle")).enqueued, 1);
  equal(await stage.queued(), ["fix#1"]);
});

testEachStore("run reloads its rules, logs no text or secret, and stops cleanly", async (store) => {
  await using stage = await Stage.start({ store });
  const postern = await stage.serve(["run"]);
  const { item } = stage.repo.openIssue({ title: "private title", body: "private body" });
  stage.setTriggers([rule({ type: "comment", phrase: "/go" }, "later")]);
  await postern.logged("triggers_reloaded");
  equal(await stage.deliver(item.comment("/go private comment")), 202);
  const { repo, target, flow, replicas } = await postern.logged("enqueued");
  equal({ repo, target, flow, replicas }, {
    repo: "acme/web",
    target: "issue#1",
    flow: "later",
    replicas: 1,
  });
  equal(await postern.stop(), 0);
  equal((await postern.logged("receiver_stopping")).signal, "SIGTERM");
  doesNotMatch(postern.output, new RegExp(`private|wendy|${SECRET}|${stage.github.token}`));
});

test("on Valkey, net and env are all it needs, and a BullMQ 5.80.4 worker takes its jobs", async () => {
  const env = { POSTERN_TRIGGERS: JSON.stringify({ triggers: TRIGGERS }) };
  await using stage = await Stage.start({ store: "valkey", env, github: { app: true } });
  stage.command = fromSource(["--allow-net", "--allow-env"]);
  await stage.arm();
  await stage.serve();
  await stage.deliver(stage.repo.openIssue().item.label("agent"));
  await stage.awaitJobs(1);
  stage.repo.openIssue().item.comment("@agent go");
  equal((await stage.run(["poll", "--once"])).code, 0);
  const queued = await stage.awaitJobs(2);

  const taken = [];
  const { promise, resolve } = Promise.withResolvers();
  const connection = { host: "127.0.0.1", port: stage.valkey.port };
  const worker = new Worker("pi-jobs", (job) => void (taken.push(job) === 2 && resolve()), { connection });
  await promise.finally(() => worker.close());
  equal(taken.map(({ id, data }) => ({ id, ...data })), queued);
  const { name, opts: { attempts, backoff, removeOnComplete, removeOnFail } } = taken[0];
  equal({ name, attempts, backoff, removeOnComplete, removeOnFail }, {
    name: "github",
    attempts: 2,
    backoff: { type: "exponential", delay: 60_000 },
    removeOnComplete: { age: 2678400 },
    removeOnFail: { age: 2678400 },
  });
});

const ENCODINGS = {
  "UTF-8 with a BOM": (text) => Buffer.from(`\ufeff${text}`),
  "UTF-16": (text) => Buffer.from(`\ufeff${text}`, "utf16le"),
};
for (const [encoding, encode] of Object.entries(ENCODINGS)) {
  test(`.env and triggers.json work with CRLF in ${encoding}, under flags and the environment`, async () => {
    await using stage = await Stage.start({ env: { GITHUB_PAT: undefined, WEBHOOK_SECRET: undefined } });
    const save = (name, text) =>
      Deno.writeFileSync(`${stage.dir}/${name}`, encode(text.replaceAll("\n", "\r\n")));
    save(
      ".env",
      `GITHUB_PAT="${stage.github.token}" # mine\nwebhook_secret='${SECRET}'\nRECEIVER_BIND=nowhere\n`,
    );
    save(
      "triggers.json",
      JSON.stringify({ triggers: [rule({ type: "label", any: ["prêt"] }, "fix")] }, null, 2),
    );
    await stage.serve(["serve", "--port", String(stage.port)], { env: { RECEIVER_PORT: "1" } });
    await stage.deliver(stage.repo.openIssue().item.label("Prêt"));
    equal((await stage.awaitJobs(1))[0].flow, "fix");
  });
}

test("what a restart cannot fix exits 2, and says why", async () => {
  await using stage = await Stage.start();
  for (
    const [args, env, expected] of [
      [["fly"], {}, /unknown command fly/],
      [["poll", "--onec"], {}, /unknown option --onec/],
      [["poll", "--repo"], {}, /--repo needs a value/],
      [["serve"], { GITHUB_PAT: "revoked" }, /rejected the credential .*401/],
      [["poll"], { PI_TRIGGERS_FILE: "/opt/rules.json" }, /not permitted to read .*POSTERN_TRIGGERS/],
      [
        ["poll"],
        { POSTERN_QUEUE_FILE: "/opt/queue.jsonl" },
        /POSTERN_QUEUE_FILE inside the working directory/,
      ],
      [["poll"], { POSTERN_TRIGGERS: '{"triggers":[7]}', POLL_REPOS: "x" }, /triggers\[0\][^]*POLL_REPOS/],
    ]
  ) {
    const { code, stderr } = await stage.run(args, { env });
    equal(code, 2, stderr);
    match(stderr, expected);
  }
});

test("a busy port exits 1, and a failing repository exits 0", async () => {
  await using stage = await Stage.start({ env: { POLL_REPOS: "acme/web,acme/gone" } });
  using _taken = Deno.listen({ hostname: "127.0.0.1", port: stage.port });
  const busy = await stage.run(["serve"]);
  equal(busy.code, 1);
  match(busy.stderr, /cannot listen on .*RECEIVER_PORT/);
  const cycle = await stage.run(["poll", "--once"]);
  equal([cycle.code, (await cycle.logged("poll_repo_failed")).repo], [0, "acme/gone"]);
});

test("while GitHub is down at boot, deliveries are stored and SIGTERM works", async () => {
  await using stage = await Stage.start();
  stage.github.intercept = () => faults.serverError();
  const first = stage.spawn(["serve"]);
  await first.logged("identity_retry");
  equal(await stage.deliver(stage.repo.openIssue().item.label("agent")), 202);
  equal(await first.stop(), 0);
  stage.github.intercept = undefined;
  await stage.serve();
  equal((await stage.awaitJobs(1)).length, 1);
});

test("--version and --help need no settings", async () => {
  await using stage = await Stage.start();
  stage.env = {};
  match((await stage.run(["--version"])).stdout, /^postern \d+\.\d+\.\d+\n$/);
  ok((await stage.run(["--help"])).stdout.includes("postern run --repo acme/web --label agent"));
  match((await stage.run(["poll", "--help"])).stdout, /--once/);
});
