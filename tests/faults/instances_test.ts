// Several posterns on one store.
import { Settings } from "../../src/config/settings.ts";
import { readPlan } from "../../src/service/plan.ts";
import { Service } from "../../src/service/service.ts";
import { MINUTE, SECOND } from "../../src/system/clock.ts";
import { equal, ok } from "../support/assert.ts";
import { faults, signedRequest } from "../support/github/mod.ts";
import { freePort } from "../support/ports.ts";
import { Rig } from "../support/rig.ts";
import { SECRET, testEachStore } from "../support/site.ts";
import { Stage } from "../support/stage.ts";
import { until } from "../support/wait.ts";

const never = () => new Promise(() => {});

/** One more instance on the rig's store and clock. After `die()` nothing that it does reaches either. */
function join(rig, mode) {
  const events = [];
  const note = (event) => events.push(event);
  let alive = true;
  const store = new Proxy(rig.store, {
    get: (store, name) =>
      typeof store[name] === "function" ? (...args) => alive ? store[name](...args) : never() : store[name],
  });
  const system = { ...rig.system, log: { info: note, warn: note } };
  const settings = new Settings({ PI_TRIGGERS_FILE: `${rig.dir}/triggers.json`, ...rig.env });
  const service = new Service(readPlan(mode, settings, system), store, system);
  const stopping = new AbortController();
  const running = service.run(stopping.signal);
  return {
    service,
    events,
    logged: (event) => until(() => events.includes(event), event),
    die: () => alive = false,
    async [Symbol.asyncDispose]() {
      stopping.abort();
      if (alive) await running.then(() => service.finish());
    },
  };
}

/** Moves the clock by `ms` in steps, and lets every loop come to rest after each. */
async function pass(rig, ms) {
  for (let left = ms; left > 0; left -= SECOND) {
    const asleep = rig.clock.sleeps.length;
    rig.clock.advance(SECOND);
    await until(() => rig.clock.sleeps.length >= asleep, "the loops", 300).catch(() => {});
  }
}

testEachStore("one instance polls, and another takes over within a cycle of its death", async (store) => {
  await using rig = await Rig.start({ store });
  await using leader = join(rig, "run");
  await leader.logged("poll_cycle");
  await using standby = join(rig, "poll");
  await standby.logged("poll_standby");
  await pass(rig, 30 * SECOND);
  ok(!standby.events.includes("poll_cycle"));

  leader.die();
  rig.repo.openIssue().item.label("agent");
  await pass(rig, MINUTE / 3);
  await standby.logged("enqueued");
  equal(await rig.queued(), ["fix#1"]);
});

testEachStore("a dead instance's unsettled event is taken over within 15 s", async (store) => {
  await using rig = await Rig.start({ store });
  await using survivor = join(rig, "serve");
  await survivor.logged("self_identity");
  await using victim = join(rig, "serve");
  await victim.logged("self_identity");
  // So that both are past the sweep that an instance makes when it starts.
  await pass(rig, SECOND);
  const reached = Promise.withResolvers();
  rig.github.intercept = faults.times(
    1,
    () => (victim.die(), reached.resolve(), faults.serverError()),
    "permission",
  );
  const request = signedRequest("http://127.0.0.1/", rig.repo.openIssue().item.comment("@agent"), {
    secret: SECRET,
  });
  equal((await victim.service.door.app.fetch(request)).status, 202);
  await reached.promise;

  await pass(rig, 15 * SECOND);
  await survivor.logged("enqueued");
  equal(await rig.queued(), ["reply#1"]);
});

testEachStore(
  "two servers, a poller and a consumer side by side make one job of each event",
  async (store) => {
    await using stage = await Stage.start({ store });
    const ports = [stage.port, freePort()];
    // All at once, on a store that does not exist yet.
    const taker = store === "embedded" && stage.spawn(["take", "--follow"]);
    const servers = ports.map((port) => stage.serve(["serve"], { env: { RECEIVER_PORT: String(port) } }));
    await Promise.all([...servers, stage.arm()]);

    const deliveries = Array.from({ length: 60 }, (_, i) => {
      const { item } = stage.repo.openIssue();
      return i % 2 ? item.label("agent") : item.comment("@agent go");
    });
    const asked = stage.github.traffic.total;
    const poller = stage.spawn(["poll", "--once"]);
    await until(() => stage.github.traffic.total > asked);
    const send = (delivery, port) => until(async () => await stage.deliver(delivery, port) === 202);
    await Promise.all(deliveries.slice(10).flatMap((delivery) => ports.map((port) => send(delivery, port))));
    equal(await poller.exited, 0);

    const jobs = async () => taker ? taker.lines : await stage.jobs();
    await until(async () => (await jobs()).length >= 60);
    await Promise.all(servers.map(async (server) => equal(await (await server).stop(), 0)));
    if (taker) {
      await until(async () => !(await stage.jobs()).length);
      await taker.stop();
    }
    equal(
      (await jobs()).map((job) => job.target.number).sort((a, b) => a - b),
      deliveries.map((_, i) => i + 1),
    );
  },
);
