// Unsigned traffic at the public port.
import { SECOND } from "../../src/system/clock.ts";
import { equal, ok } from "../support/assert.ts";
import { signed } from "../support/github/mod.ts";
import { Rig } from "../support/rig.ts";
import { SECRET, test } from "../support/site.ts";
import { Stage } from "../support/stage.ts";
import { until } from "../support/wait.ts";
import { MB, peakMemory, PLAUSIBLE, Sender } from "./hostile.ts";

const CHUNKED = { "transfer-encoding": "chunked" };
const onLinux = (name, fn) =>
  Deno.test({ name, fn, ignore: Deno.build.os !== "linux", sanitizeOps: false, sanitizeResources: false });
const ask = (site) => site.repo.openIssue().item.comment("@agent go");

/** Senders at `port`, which all hang up at the end of the test. */
function crowd(port) {
  const open = new DisposableStack();
  return Object.assign(open, { add: async (headers) => open.use(await Sender.open(port, headers)) });
}

/** A rig whose door is on a real socket, with a crowd before it. */
async function atDoor() {
  const rig = await Rig.start();
  const closing = new AbortController();
  const options = { hostname: "127.0.0.1", port: 0, signal: closing.signal, onListen() {} };
  const { port } = Deno.serve(options, rig.service.door.fetch).addr;
  const senders = crowd(port);
  const close = () => (senders.dispose(), closing.abort(), rig[Symbol.asyncDispose]());
  return { rig, port, senders, [Symbol.asyncDispose]: close };
}

/** Starts a real delivery, and returns the function that sends its second half and gives the status. */
function halfDeliver(port, delivery, padding = 0) {
  const { headers, body } = signed({
    ...delivery,
    payload: { ...delivery.payload, pad: "x".repeat(padding) },
  }, { secret: SECRET });
  const { readable, writable } = new TextEncoderStream();
  const writer = writable.getWriter();
  const answered = fetch(`http://127.0.0.1:${port}/`, { method: "POST", headers, body: readable });
  writer.write(body.slice(0, 100));
  return async () => {
    writer.write(body.slice(100)).then(() => writer.close()).catch(() => {});
    return (await answered).status;
  };
}

test("a body over 25 MB gets its 413 unread, and an endless one as soon as it passes that", async () => {
  await using door = await atDoor();
  equal(await (await door.senders.add({ "content-length": 25 * MB + 1 })).answered, 413);
  const endless = await door.senders.add(CHUNKED);
  await endless.send(100 * MB, { chunked: true });
  equal(endless.status, 413);
});

test("a length that a chunked body could outgrow is refused", async () => {
  await using door = await atDoor();
  equal(await (await door.senders.add({ "content-length": 2, ...CHUNKED })).answered, 400);
});

test("slow bodies get a 408 after 30 s, and real deliveries pass them meanwhile", async () => {
  await using door = await atDoor();
  const { rig, port, senders } = door;
  // More than may be read in one call.
  const heads = [...Array(300).fill({ "content-length": 1000 }), { "content-length": MB }];
  const slow = [];
  for (const head of heads) await slow[slow.push(await senders.add(head)) - 1].send(10);
  equal((await fetch(`http://127.0.0.1:${port}/`, signed(ask(rig), { secret: SECRET }))).status, 202);
  rig.clock.advance(29 * SECOND);
  rig.service.door.bodies.expire();
  equal(await halfDeliver(port, ask(rig), MB)(), 202);
  equal(rig.service.door.rejected, {});

  await until(() => {
    rig.clock.advance(SECOND);
    rig.service.door.bodies.expire();
    return slow.every(({ status }) => status === 408);
  });
});

test("large bodies crowd out each other, and not a delivery that began before them", async () => {
  await using door = await atDoor();
  const finish = halfDeliver(door.port, ask(door.rig));
  const large = [];
  while (large.length < 6) {
    large.push(await door.senders.add({ "content-length": 25 * MB }));
    await large.at(-1).send(24 * MB);
  }
  equal(await Promise.all(large.slice(0, 3).map((sender) => sender.answered)), [503, 503, 503]);
  equal(await finish(), 202);
});

test("unsigned requests add nothing to the store or the log", async () => {
  await using rig = await Rig.start();
  const { app } = rig.service.door;
  const post = (headers) => ({ method: "POST", headers: { ...PLAUSIBLE, ...headers }, body: "{}" });
  for (let i = 0; i < 100; i++) {
    await app.request(`/${i}`);
    await app.request("/readyz");
    await app.request("/", post({ "x-github-delivery": `${i}` }));
    await app.request("/", post({ "x-github-delivery": "" }));
    await app.request("/", post({ "content-type": `text/${i}` }));
    rig.clock.advance(100);
  }
  equal(rig.service.door.rejected, { 400: 100, 401: 100, 405: 100, 415: 100 });
  equal([rig.logs, await rig.history(), await rig.store.history.counters()], [[], [], {}]);
  equal([await rig.store.count("waiting"), await rig.store.count("instances")], [0, 1]);
});

onLinux("600 MB of unfinished bodies leave a real process small, quiet and serving", async () => {
  await using stage = await Stage.start();
  const postern = await stage.serve();
  const [idle, logged] = [peakMemory(postern.child.pid), postern.lines.length];
  using senders = crowd(stage.port);
  for (let wave = 0; wave < 3; wave++) {
    const flood = Array.from(
      { length: 10 },
      async () => (await senders.add({ "content-length": 25 * MB })).send(20 * MB),
    );
    equal(await stage.deliver(ask(stage)), 202);
    await Promise.all(flood);
  }
  await stage.awaitJobs(3);
  const growth = peakMemory(postern.child.pid) - idle;
  ok(growth < 250, `grew by ${growth} MB`);
  ok(postern.lines.length <= logged + 4, postern.output);
});

onLinux("silent connections that use up the open files are dropped, and postern goes on", async () => {
  await using stage = await Stage.start();
  stage.command = ["prlimit", "--nofile=200", ...stage.command];
  const postern = await stage.serve();
  using senders = crowd(stage.port);
  const first = await senders.add();
  for (let i = 0; i < 250; i++) {
    await senders.add(i % 2 ? { "content-length": 9 } : undefined).catch(() => {});
  }
  await postern.logged("connections_dropped");
  equal(await first.answered, 0);
  await until(async () => await stage.deliver(ask(stage)).catch(() => 0) === 202);
  await stage.awaitJobs(1);
  equal(await postern.stop(), 0);
});
