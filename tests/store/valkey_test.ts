// Reaching Valkey as operators set it up.
import { findProgram } from "../../scripts/programs.ts";
import { QUIET } from "../../src/cli/quiet.ts";
import { Settings } from "../../src/config/settings.ts";
import { readStorage } from "../../src/config/storage.ts";
import { recording } from "../../src/history/history.ts";
import { openStore } from "../../src/store/open.ts";
import { equal, match, ok, rejects, throws } from "../support/assert.ts";
import { freePort, isListening } from "../support/ports.ts";
import { test } from "../support/site.ts";
import { Stage } from "../support/stage.ts";
import { until } from "../support/wait.ts";
import { decision, job, Shed } from "./support.ts";

const PASSWORD = "p@ss/w:rd #1";
const PROTECTED = ["--requirepass", PASSWORD];
const urlOf = ({ port }, userinfo, path = "") => `redis://${userinfo}@127.0.0.1:${port}${path}`;

async function works(store) {
  const version = await store.commit({ put: [{ key: "a", value: 1 }], enqueue: [job("a")] });
  equal([await store.read("a"), (await store.queue.state()).waiting], [{ value: 1, version }, 1]);
}

async function refusal(stage, env) {
  const { code, output } = await stage.run(["serve"], { env });
  equal(code, 2, output);
  return output;
}

test("a password works in the URL or beside it, and databases keep apart", async () => {
  await using shed = await Shed.start("valkey", ...PROTECTED);
  const VALKEY_URL = urlOf(shed.valkey, `:${encodeURIComponent(PASSWORD)}`, "/3");
  const third = await shed.open({ VALKEY_URL, VALKEY_PASSWORD: "the URL wins" });
  await works(third);
  equal(third.queue.destination, `BullMQ queue pi-jobs at ${shed.valkey.url}/3`);
  const first = await shed.open({ VALKEY_URL: shed.valkey.url, VALKEY_PASSWORD: PASSWORD });
  equal([await first.read("a"), (await first.queue.state()).waiting], [undefined, 0]);
});

test("an ACL user needs only postern's keys, and no dangerous command", async () => {
  await using shed = await Shed.start("valkey");
  const rights = ["on", ">secret", "+@all", "-@dangerous"];
  await shed.valkey.client.acl("SETUSER", "postern", ...rights, "~postern:*", "~bull:pi-jobs:*");
  await works(await shed.open({ VALKEY_URL: urlOf(shed.valkey, "postern:secret") }));
  await shed.valkey.client.acl("SETUSER", "narrow", ...rights, "~bull:*");
  await rejects(
    shed.open({ VALKEY_URL: urlOf(shed.valkey, "narrow:secret") }),
    /must allow the keys postern:/,
  );
});

test("a wrong password, a missing one or a missing database exits 2, and no password shows", async () => {
  await using stage = await Stage.start({ store: "valkey", valkey: PROTECTED });
  const outputs = await Promise.all([
    refusal(stage, { VALKEY_URL: urlOf(stage.valkey, ":hunter2") }),
    refusal(stage, {}),
    refusal(stage, { VALKEY_URL: `${stage.valkey.url}/99`, VALKEY_PASSWORD: PASSWORD }),
  ]);
  for (const output of outputs) match(output, /check VALKEY_URL and VALKEY_PASSWORD/);
  ok(!outputs.join().includes("hunter2") && !outputs.join().includes(PASSWORD));
});

test("an allkeys policy and cluster mode are refused, and a volatile policy is not", async () => {
  await using stage = await Stage.start({ store: "valkey", valkey: ["--maxmemory-policy", "allkeys-lru"] });
  match(await refusal(stage), /allkeys-lru.*noeviction/);
  await using cluster = await Shed.start(
    "valkey",
    "--cluster-enabled",
    "yes",
    "--cluster-port",
    `${freePort()}`,
  );
  await rejects(cluster.open(), /cluster mode/);
  await using volatile = await Shed.start("valkey", "--maxmemory-policy", "volatile-lru");
  await works(await volatile.open());
  const { client } = volatile.valkey;
  for (const key of await client.keys("*")) equal(await client.ttl(key), -1, key);
});

test("TLS works with a private CA, and an unknown certificate exits 2", async () => {
  const dir = Deno.makeTempDirSync({ prefix: "postern-tls-" });
  using _ = { [Symbol.dispose]: () => Deno.removeSync(dir, { recursive: true }) };
  const issue = async (name, more) => {
    const line =
      `req -x509 -newkey rsa:2048 -nodes -keyout ${name}.key -out ${name}.pem -subj /CN=${name} ${more}`;
    ok((await new Deno.Command("openssl", { args: line.trim().split(" "), cwd: dir }).output()).success);
  };
  await issue("ca", "");
  await issue(
    "localhost",
    "-CA ca.pem -CAkey ca.key -addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE",
  );
  const port = freePort();
  const tls = {
    port,
    "cert-file": `${dir}/localhost.pem`,
    "key-file": `${dir}/localhost.key`,
    "auth-clients": "no",
  };
  await using stage = await Stage.start({
    store: "valkey",
    valkey: Object.entries(tls).flatMap(([name, value]) => [`--tls-${name}`, String(value)]),
    env: { VALKEY_URL: `rediss://localhost:${port}` },
  });
  const DENO_CERT = `${dir}/ca.pem`;
  const wrongName = { DENO_CERT, VALKEY_URL: `rediss://127.0.0.1:${port}` };
  for (const output of await Promise.all([refusal(stage), refusal(stage, wrongName)])) {
    match(output, /DENO_CERT/);
  }
  await stage.serve(["serve"], { env: { DENO_CERT } });
  equal(await stage.deliver(stage.repo.openIssue().item.comment("@agent go")), 202);
  await stage.awaitJobs(1);
});

test("the queue works after a first job that met an outage, and after the scripts are flushed", async () => {
  await using shed = await Shed.start("valkey");
  const store = await shed.open();
  await shed.valkey.kill();
  await rejects(store.commit({ enqueue: [job("a")] }), /Valkey at .*: not connected/);
  await shed.valkey.resume();
  await until(() => store.commit({ enqueue: [job("a")] }).catch(() => false));
  await shed.valkey.client.script("FLUSH");
  await store.commit({ enqueue: [job("b")] });
  equal(await shed.ids(), ["a", "b"]);
});

test("a malformed VALKEY_URL is refused without being shown", () => {
  for (
    const VALKEY_URL of [
      "localhost:6379",
      "http://:hunter2@h",
      "redis://:hunter2#x@h",
      "redis://:hunter2@h/x",
    ]
  ) {
    const settings = new Settings({ VALKEY_URL });
    readStorage(settings);
    throws(
      () => settings.check(),
      ({ message }) => /^VALKEY_URL: expected/.test(message) && !/hunter2/.test(message),
    );
  }
});

test("a Sentinel is named as one", async () => {
  await using shed = await Shed.start("embedded");
  const [port, config] = [freePort(), `${shed.dir}/sentinel.conf`];
  Deno.writeTextFileSync(config, `port ${port}\nbind 127.0.0.1\n`);
  const options = { args: [config, "--sentinel"], cwd: shed.dir, stdout: "null" };
  await using _ = new Deno.Command(await findProgram("valkey"), options).spawn();
  await until(() => isListening(port));
  const storage = readStorage(new Settings({ VALKEY_URL: `redis://127.0.0.1:${port}` }));
  await rejects(openStore(storage, QUIET), /is a Sentinel/);
});

test("every script declares every key that it touches", async () => {
  await using shed = await Shed.start("valkey");
  const store = await shed.open();
  const monitor = await shed.valkey.client.monitor();
  const undeclared = new Set();
  let [declared, touched, over] = [[], 0, false];
  monitor.on("monitor", (_, [command, ...args], source) => {
    over ||= command === "echo";
    if (/^eval/i.test(command)) declared = args.slice(2, 2 + Number(args[1]));
    if (source !== "lua") return;
    touched++;
    if (!declared.includes(args[0])) undeclared.add(`${command} ${args[0]}`);
  });
  const place = { shelf: "waiting", rank: 0 };
  await store.commit({
    put: [{ key: "a", value: 1, expires: 1, place }],
    append: [{ list: "l", member: "m", expires: 1 }],
    enqueue: [job("a"), job("b")],
    ...recording([decision("a")]),
  });
  for (
    const step of ["start", "postpone", "start", "fail", "again", "withdraw", "again", "start", "succeed"]
  ) {
    ok(await store.commit({ move: { id: "a", step, at: 1 } }), step);
  }
  await shed.valkey.client.del("bull:pi-jobs:wait");
  const { queue } = store;
  await Promise.all([store.claim(1, 2, 1), queue.news(), queue.inspect(["a"]), queue.restore(["b"])]);
  await store.expire(Date.now());
  await shed.valkey.client.echo("over");
  await until(() => over);
  monitor.disconnect();
  equal([[...undeclared], touched > 50], [[], true]);
});

test("a queue that refuses jobs does not stop the events beside them from being stored", async () => {
  await using shed = await Shed.start("valkey");
  const store = await shed.open();
  await shed.valkey.client.set("bull:pi-jobs:wait", "not a list");
  const [queued, stored] = await Promise.allSettled([
    store.commit({ enqueue: [job("a")], put: [{ key: "a", value: 1 }] }),
    store.commit({ put: [{ key: "b", value: 1 }] }),
  ]);
  match(queued.reason.message, /WRONGTYPE/);
  equal([await store.read("a"), (await store.read("b")).version], [undefined, stored.value]);
});
