import { DatabaseSync } from "node:sqlite";
import { SqliteConnection } from "../../src/store/embedded/connection.ts";
import { lock } from "../../src/store/embedded/queue-lock.ts";
import { openStoreToServe } from "../../src/store/open.ts";
import { UsageError } from "../../src/system/errors.ts";
import { equal, match, ok, rejects } from "../support/assert.ts";
import { test } from "../support/site.ts";
import { Stage } from "../support/stage.ts";
import { until } from "../support/wait.ts";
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

/** Zeroes the first page of a table, as a failing disk might. */
function damage(path, table) {
  using database = new DatabaseSync(path);
  database.exec("PRAGMA wal_checkpoint(TRUNCATE)");
  const { rootpage } = database.prepare("SELECT rootpage FROM sqlite_schema WHERE name = ?").get(table);
  using file = Deno.openSync(path, { write: true });
  file.seekSync((rootpage - 1) * 4096, Deno.SeekMode.Start);
  file.writeSync(new Uint8Array(4096));
}

test("a damaged database is named at the start, wherever the damage is", async () => {
  for (const table of ["terms", "messages"]) {
    await using stage = await Stage.start();
    await stage.run(["poll", "--once"]);
    damage(`${stage.dir}/.postern/state.db`, table);
    const { code, output } = await stage.run(["serve"]);
    match(output, /state.db is damaged .*restore it from a backup/);
    equal(code, 2);
  }
});

test("damage that comes while postern runs makes it not ready, and is named", async () => {
  await using stage = await Stage.start();
  const postern = await stage.serve();
  damage(`${stage.dir}/.postern/state.db`, "messages");
  const ask = () => stage.deliver(stage.repo.openIssue().item.comment("@agent go"));
  await until(async () => await ask() === 503);
  await until(async () => (await fetch(`http://127.0.0.1:${stage.port}/readyz`)).status === 503);
  await until(() => /state.db is damaged/.test(postern.output));
});

test("every sync reaches the medium, also on macOS", async () => {
  await using shed = await Shed.start("embedded");
  const connection = new SqliteConnection(shed.database);
  const settings = ["synchronous", "fullfsync", "checkpoint_fullfsync"].map((name) =>
    connection.first(`PRAGMA ${name}`)[name]
  );
  connection.close();
  equal(settings, [2, 1, 1]);
});

test("a store that serves writes on another thread, and its errors come back whole", async () => {
  await using shed = await Shed.start("embedded");
  const store = await openStoreToServe({
    kind: "embedded",
    database: shed.database,
    queueFile: shed.queueFile,
  });
  const version = await store.commit({ expect: [["a", undefined]], put, enqueue: [job("a")] });
  equal([await store.read("a"), await shed.ids()], [{ value: 1, version }, ["a"]]);

  ok(await store.commit({ move: { id: "a", step: "withdraw", at: 1 }, remove: ["a"] }));
  await store.commit({ put: [{ key: "old", value: 1, expires: 1 }] });

  // This thread stands still until the write shows, so only another can have made it.
  const written = store.expire(2);
  using other = new DatabaseSync(shed.database, { timeout: 10_000 });
  const deadline = Date.now() + 20_000;
  while (other.prepare("SELECT 1 FROM rows").get()) ok(Date.now() < deadline);
  await written;

  damage(shed.database, "lists");
  await rejects(store.commit({ append: [{ list: "l", member: "m", expires: 1 }] }), UsageError);
  await store.close();
});
