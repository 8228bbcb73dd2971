import { DatabaseSync } from "node:sqlite";
import { lock } from "../../src/store/embedded/queue-custody.ts";
import { UsageError } from "../../src/system/errors.ts";
import { equal, ok, rejects } from "../support/assert.ts";
import { test } from "../support/site.ts";
import { job, Shed } from "./support.ts";

const put = [{ key: "a", value: 1 }];
const aTurn = () => new Promise((resolve) => setTimeout(resolve, 30));

test("a write waits for another process's lock without stopping this one", async () => {
  await using shed = await Shed.start("embedded");
  const store = await shed.open();
  using other = new DatabaseSync(shed.database);
  other.exec("BEGIN IMMEDIATE");
  const written = store.commit({ put });
  await aTurn();
  equal(await store.read("a"), undefined);
  other.exec("COMMIT");
  ok(await written);
});

test("events are stored while another process holds the queue file", async () => {
  await using shed = await Shed.start("embedded");
  const store = await shed.open();
  const held = lock(shed.queueFile, "wait");
  const queued = store.commit({ enqueue: [job("a")] });
  await aTurn();
  ok(await store.commit({ put }));
  equal(await shed.ids(), []);
  held[Symbol.dispose]();
  await queued;
  equal(await shed.ids(), ["a"]);
});

test("a database that was deleted takes no more writes", async () => {
  await using shed = await Shed.start("embedded");
  const store = await shed.open();
  Deno.removeSync(`${shed.dir}/.postern`, { recursive: true });
  await rejects(store.commit({ put }), /state.db was deleted or replaced/);
});

test("a file that is no database is named, and left as it is", async () => {
  await using shed = await Shed.start("embedded");
  const text = "my notes\n".repeat(100);
  Deno.mkdirSync(`${shed.dir}/.postern`);
  Deno.writeTextFileSync(shed.database, text);
  await rejects(shed.open(), (error) => error instanceof UsageError && error.message.includes(shed.database));
  equal(Deno.readTextFileSync(shed.database), text);
});

test("upkeep brings back a queue file that another process's crash left aside", async () => {
  await using shed = await Shed.start("embedded");
  const store = await shed.open();
  await store.commit({
    enqueue: [job("a")],
    put: [{ key: "e", value: 1, place: { shelf: "waiting", rank: 0 } }],
  });
  Deno.renameSync(shed.queueFile, `${shed.queueFile}.writing`);
  await store.expire(0);
  equal(await shed.ids(), ["a"]);

  const remembers = () =>
    Deno.readDirSync(`${shed.dir}/.postern`).some(({ name }) => name.endsWith(".recovered"));
  ok(remembers());
  await store.commit({ remove: ["e"] });
  await store.expire(0);
  ok(!remembers());
});
