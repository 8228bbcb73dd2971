import { existsSync } from "node:fs";
import { SILENT_AFTER } from "../../src/health/heartbeat.ts";
import { QueueFile } from "../../src/store/embedded/queue-file.ts";
import { SqliteStore } from "../../src/store/embedded/store.ts";
import { equal, match, ok } from "../support/assert.ts";
import { test, testEachStore } from "../support/site.ts";
import { Stage } from "../support/stage.ts";

async function expectHealth(stage, code, message, options) {
  const health = await stage.run(["health"], options);
  match(health.output, message);
  equal(health.code, code);
}

testEachStore("health follows a poller, which has no port", async (store) => {
  await using stage = await Stage.start({ store });
  const poller = await stage.serve(["poll"]);
  await expectHealth(stage, 0, /^healthy: postern is running \(poll\)/);
  await poller.stop();
  await expectHealth(stage, 1, /^unhealthy: no postern has written/);
});

test("health does not count the heartbeat that a killed postern left", async () => {
  await using stage = await Stage.start();
  const store = new SqliteStore(`${stage.dir}/.postern/state.db`, new QueueFile(stage.queueFile));
  const beatAt = Date.now() - SILENT_AFTER;
  const place = { shelf: "instances", rank: beatAt };
  await store.commit({ put: [{ key: "instance:killed", value: { mode: "poll", beatAt }, place }] });
  await store.close();
  await expectHealth(stage, 1, /^unhealthy: no postern has written/);
});

test("health does not count another container's postern", async () => {
  await using stage = await Stage.start();
  await stage.serve(["poll"], { env: { HOSTNAME: "one" } });
  await expectHealth(stage, 0, /^healthy/, { env: { HOSTNAME: "one" } });
  await expectHealth(stage, 1, /^unhealthy/, { env: { HOSTNAME: "two" } });
});

test("health creates no store, and exits 1 even for bad settings", async () => {
  await using stage = await Stage.start();
  await expectHealth(stage, 1, /^unhealthy: postern has not run in /);
  ok(!existsSync(`${stage.dir}/.postern`));
  await expectHealth(stage, 1, /^unhealthy: VALKEY_URL: expected/, { env: { VALKEY_URL: "valkey" } });
});
