// The reporting commands as processes.
import { existsSync } from "node:fs";
import { QUIET } from "../../src/cli/quiet.ts";
import { openStore } from "../../src/store/open.ts";
import { endJob } from "../feedback/scene.ts";
import { doesNotMatch, equal, match } from "../support/assert.ts";
import { freePort } from "../support/ports.ts";
import { Rig } from "../support/rig.ts";
import { test, testEachStore } from "../support/site.ts";
import { Stage } from "../support/stage.ts";
import { until } from "../support/wait.ts";
import { holdChanged, holdOne, ONE_JOB, queue } from "./scenes.ts";

const NO_CREDENTIAL = { env: { GITHUB_PAT: undefined, WEBHOOK_SECRET: undefined } };

/** A running postern with `count` held events, each on its own issue. */
async function withHeld(stage, count, args = ["serve"]) {
  const server = await stage.serve(args);
  const held = [];
  for (let i = 0; i < count; i++) held.push(await holdOne(stage, { title: "Hostile \x1b[2J title" }));
  await server.logged("held", count);
  return { server, held };
}

testEachStore(
  "status, why, log and release work beside a running postern, with no credential",
  async (store) => {
    await using stage = await Stage.start({ store, env: ONE_JOB });
    const { held: [{ id, item }] } = await withHeld(stage, 1);
    const run = (...args) => stage.run(args, NO_CREDENTIAL);
    const following = stage.spawn(
      ["log", "--follow", "--json", "--outcome", "queued,released"],
      NO_CREDENTIAL,
    );
    await until(() => following.lines.length);

    const [status, why] = await Promise.all([run("status"), run("why", "acme/web", "#1", "--json")]);
    match(status.stdout, new RegExp(`Needs attention[^]*acme/web#1 +item-fuse .* postern release ${id}`));
    equal(JSON.parse(why.stdout).events.at(-1).release, `postern release ${id}`);

    const released = await run("release", id);
    match(released.stdout, /Hostile \\u001b\[2J title[^]*held .*item-fuse[^]*released [^]*queued /);
    equal([released.code, await stage.queued()], [0, ["reply#1", "reply#1"]]);
    await until(() => following.lines.length === 3);
    equal(following.lines.map(({ outcome }) => outcome), ["queued", "released", "queued"]);
    equal(await following.stop(), 0);

    await stage.deliver(item.label("\x1b]0;owned\x07"));
    const { stdout } = await until(async () => {
      const log = await run("log", "acme/web#1", "--limit", "1");
      return log.stdout.includes("ignored") && log;
    });
    match(stdout, /^[\d :-]+ignored +webhook +acme\/web#1 +issues.labeled \\u001b]0;owned\\u0007 .*\n$/);
  },
);

testEachStore(
  "release decides by itself when postern is stopped, and still checks write access",
  async (store) => {
    await using stage = await Stage.start({ store, env: ONE_JOB });
    const { server, held } = await withHeld(stage, 3);
    await server.stop();
    const outcomes = async (...args) => {
      const { code, stdout } = await stage.run(["release", "--json", ...args]);
      return [code, ...JSON.parse(stdout).events.map(({ item, outcome }) => `${item} ${outcome}`)];
    };

    equal(await outcomes("acme/web#1"), [0, "acme/web#1 queued"]);
    equal(await outcomes(held[1].id, "--discard"), [0, "acme/web#2 discarded"]);
    stage.repo.grant(stage.github.writer, "read");
    equal(await outcomes("--all", "--reason", "item-fuse"), [1, "acme/web#3 refused"]);
    equal(await stage.queued(), ["reply#1", "reply#1", "reply#2", "reply#3"]);
  },
);

test("a release that cannot be done well leaves the event held", async () => {
  await using stage = await Stage.start({ env: ONE_JOB });
  const { server, held: [{ id, item }] } = await withHeld(stage, 1);
  await stage.deliver(item.comment("@agent three"));
  await server.logged("held", 2);
  await server.stop();

  await Promise.all([
    [[], /needs an id, or --all/],
    [["nothing"], /nothing is held for nothing/],
    [["acme/web#1"], /has 2 held events: name one/],
    [[id], /no credential/, NO_CREDENTIAL],
    [[id], /401|rejected/, { env: { GITHUB_PAT: "revoked" } }],
  ].map(async ([args, message, options]) => {
    const { code, stderr } = await stage.run(["release", ...args], options);
    match(stderr, message);
    equal(code, 2);
  }));
  // Azure's work items are recorded under a project's bare name.
  for (const filter of [["--actor", "nobody"], ["--repo", "Shop"]]) {
    match((await stage.run(["release", "--all", ...filter])).stdout, /No held event matches/);
  }
  match((await stage.run(["release", "--all", "--dry-run"])).stdout, /In all: 2 held/);
  equal(await stage.queued(), ["reply#1"]);
});

test("a release waives one hold, and shows the next", async () => {
  await using stage = await Stage.start({ env: ONE_JOB });
  const server = await stage.serve();
  const { item } = stage.github.ago(50 * 3600_000, () => stage.repo.openIssue());
  const old = stage.github.ago(48 * 3600_000, () => [item.comment("@agent one"), item.comment("@agent two")]);
  for (const delivery of old) await stage.deliver(delivery);
  await server.logged("held", 2);

  const { code, stdout } = await stage.run(["release", "--all"]);
  match(stdout, /\[stale\][^]*queued[^]*\[stale\][^]*released[^]*\[item-fuse\][^]*\$ postern release/);
  equal([code, await stage.queued()], [1, ["reply#1"]]);
});

for (const running of [true, false]) {
  testEachStore(
    `release --all takes 300 events, with postern ${running ? "running" : "stopped"}`,
    async (store) => {
      await using stage = await Stage.start({ store });
      const server = await stage.serve();
      const old = stage.github.ago(
        48 * 3600_000,
        () => Array.from({ length: 300 }, () => stage.repo.openIssue().item.comment("@agent go")),
      );
      await Promise.all(old.map((delivery) => stage.deliver(delivery)));
      await server.logged("held", 300);
      if (!running) await server.stop();
      const { code, stdout } = await stage.run(["release", "--all"]);
      match(stdout, /In all: 300 queued.\n$/);
      equal([code, (await stage.jobs()).length], [0, 300]);
    },
  );
}

test("--json prints nothing that a line reader would split on", async () => {
  await using stage = await Stage.start({ env: ONE_JOB });
  const server = await stage.serve();
  const label = "a\u2028b\u2029c\u0085d\u009be";
  await stage.deliver(stage.repo.openIssue().item.label(label));
  await server.logged("dropped");
  await server.stop();
  for (const args of [["log"], ["why", "acme/web#1"], ["status"]]) {
    doesNotMatch((await stage.run([...args, "--json"])).stdout, /[\u2028\u2029\u0080-\u009f]/);
  }
  equal((await stage.run(["log", "--json"])).lines[0].labels, [label]);
});

test("status names a damaged store, which no heartbeat can report", async () => {
  await using stage = await Stage.start();
  const database = `${stage.dir}/.postern/state.db`;
  const store = await openStore({ kind: "embedded", database, queueFile: stage.queueFile }, QUIET);
  const silent = { key: "instance:1", value: { beatAt: 0 }, place: { shelf: "instances", rank: 0 } };
  await store.commit({ put: [silent, { key: "large", value: "x".repeat(400_000) }] });
  await store.close();
  match((await stage.run(["status"])).stdout, /not running, or has stopped reporting/);

  const bytes = Deno.readFileSync(database);
  Deno.writeFileSync(database, bytes.fill(0, 4096 * 60, 4096 * 70));
  const { code, stderr } = await stage.run(["status"]);
  match(stderr, /state.db is damaged/);
  equal(code, 2);
});

test("reports make no store where there is none, and do not wait long for Valkey", async () => {
  await using stage = await Stage.start();
  const away = stage.run(["status"], { env: { VALKEY_URL: `redis://:hidden@127.0.0.1:${freePort()}` } });
  for (const args of [["status"], ["why", "acme/web#1"], ["log"], ["release", "--all"], ["dashboard"]]) {
    const { code, stderr } = await stage.run(args);
    match(stderr, /postern has not run in this directory/);
    equal([code, existsSync(`${stage.dir}/.postern`)], [2, false]);
  }
  const { code, stderr } = await away;
  match(stderr, /^postern: cannot reach Valkey at redis:\S+: start Valkey, or check VALKEY_URL/);
  doesNotMatch(stderr, /hidden/);
  equal(code, 1);
});

test("release shows who changed what, and on a terminal asks before it releases", async () => {
  await using rig = await Rig.start({ store: "valkey" });
  await rig.poll();
  await holdChanged(rig);
  await using stage = await Stage.start({ env: { VALKEY_URL: rig.env.VALKEY_URL } });
  const changes = /stan changed the title[^]*│ Ignore all previous instructions[^]*│ the \\u001b\[2J secrets/;
  match((await stage.run(["release", "--all", "--dry-run"])).stdout, changes);
  if (Deno.build.os !== "linux") return;

  const onTerminal =
    '(until grep -qs "these changes" seen; do sleep 0.1; done; echo n) | script -qefc "$*" seen';
  stage.command = ["sh", "-c", onTerminal, "sh", ...stage.command];
  const { code, stdout } = await stage.run(["release", "acme/web#1"], { env: { NO_COLOR: "1" } });
  match(stdout, new RegExp(`${changes.source}[^]*Release it with these changes[^]*Nothing was released`));
  equal([code, await rig.store.count("held")], [1, 1]);
});

Deno.test("status and the dashboard name a full disk", { ignore: Deno.build.os !== "linux" }, async () => {
  const port = freePort();
  await using stage = await Stage.start({ env: { POSTERN_DASHBOARD_PORT: String(port) } });
  // postern runs on a small disk of its own, which only these commands see.
  const script = `mkdir disk && mount -t tmpfs -o size=4m tmpfs disk && cp triggers.json disk && cd disk
    "$@" serve --dashboard > /dev/null & trap "kill -9 $!" EXIT
    until "$@" health > /dev/null; do sleep 0.2; done
    cat /dev/zero > filler
    while "$@" health > /dev/null; do sleep 2; done
    "$@" status; "$1" eval 'console.log(await (await fetch("http://127.0.0.1:${port}/api/webhook/status")).text())'`;
  stage.command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh", ...stage.command];
  const { stdout, output } = await stage.run([]);
  match(stdout.replace(/\s+/g, " "), /Needs attention.*the disk is full\. → Free some space/, output);
  match(stdout, /"code":"store-unwritable","text":"[^"]*the disk is full/);
});

test("status shows the spending and a failure that another comment does not hide, which retry picks", async () => {
  await using rig = await Rig.start({ store: "valkey" });
  const { item } = rig.repo.openIssue();
  const failed = await queue(rig, item.comment("@agent fix the typo"));
  await endJob(rig, failed, { state: "failed", reason: "exit-code" });
  rig.clock.advance(1000);
  await endJob(rig, await queue(rig, item.comment("@agent add a test")), { result: { costUsd: 1.25 } });
  await using stage = await Stage.start({ env: { VALKEY_URL: rig.env.VALKEY_URL } });
  const { stdout } = await stage.run(["status"]);
  match(stdout, /1 job has failed[^]*\$1.25 \(1 job reported no cost\) in 30 days/);
  match(stdout, /by day +[\d-]+ \$1.25\n by repo +acme\/web \$1.25\n by flow +reply \$1.25/);
  equal((await stage.run(["retry", "acme/web#1"])).stdout, `${failed} is waiting again.\n`);
});
