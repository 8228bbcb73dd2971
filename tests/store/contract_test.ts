// What every store must do.
import { DatabaseSync } from "node:sqlite";
import { prune } from "../../src/service/upkeep.ts";
import { hourOf, itemTerm, outcomeTerm } from "../../src/history/decision.ts";
import { readHistory, recording } from "../../src/history/history.ts";
import { FORMAT, shelved } from "../../src/store/store.ts";
import { DAY } from "../../src/system/clock.ts";
import { UsageError } from "../../src/system/errors.ts";
import { equal, ok, rejects } from "../support/assert.ts";
import { testEachStore } from "../support/site.ts";
import { decision, job, Shed } from "./support.ts";

function contract(name, check) {
  testEachStore(name, async (kind) => {
    await using shed = await Shed.start(kind);
    await check(await shed.open(), shed);
  });
}

const on = (shelf, key, rank) => ({ key, value: key, place: { shelf, rank } });
const deliveries = async (store, range) =>
  (await readHistory(store, { limit: 100, ...range })).map(({ delivery }) => delivery).join("");

contract("a row reads back as it was written, also after reopening", async (store, shed) => {
  const value = { text: '"é 😀\n\0\\ \ud800', empty: [[], {}], large: 2 ** 53 - 1, nothing: null };
  const key = 'a key\nwith 😀 "oddities"';
  equal(await store.read(key), undefined);
  const version = await store.commit({ put: [{ key, value }] });
  await store.close();
  equal(await (await shed.open()).read(key), { value, version });
});

contract("a change whose expectation fails leaves no trace", async (store) => {
  const first = await store.commit({ put: [on("held", "a", 1), on("held", "b", 2)] });
  const second = await store.commit({ expect: [["a", first], ["c", undefined]], put: [on("held", "a", 1)] });
  ok(second && second !== first);
  for (const wrong of [["a", first], ["a", undefined], ["c", first]]) {
    const change = { put: [on("held", "c", 3)], remove: ["b"], ...recording([decision("x")]) };
    equal(await store.commit({ expect: [["b", first], wrong], ...change }), undefined);
  }
  equal([await store.keys("held"), await deliveries(store), await store.history.counters()], [
    ["a", "b"],
    "",
    {},
  ]);
});

contract("of many writers who expect the same, one wins", async (store, shed) => {
  const stores = [store, await shed.open()];
  const versions = await Promise.all(
    Array.from(
      { length: 1200 },
      (_, i) => stores[i % 2].commit({ expect: [["a", undefined]], put: [{ key: "a", value: i }] }),
    ),
  );
  equal(versions.filter(Boolean).length, 1);
  equal((await store.read("a")).value, versions.findIndex(Boolean));
});

contract("a row is on one shelf, in order of rank, until it is removed", async (store) => {
  await store.commit({ put: [on("waiting", "b", 2), on("waiting", "c", Date.now()), on("waiting", "a", 1)] });
  equal([await store.keys("waiting"), await store.keys("waiting", 2)], [["a", "b", "c"], ["a", "b"]]);
  await store.commit({ put: [on("held", "b", 0)], remove: ["a"] });
  equal([await store.keys("waiting"), await store.count("waiting")], [["c"], 1]);
  equal((await shelved(store, "held")).map(({ value }) => value), ["b"]);
});

contract("claim() gives each due event to one caller, and keeps its version", async (store, shed) => {
  const version = await store.commit({
    put: [on("waiting", "a", 10), on("waiting", "b", 20), on("waiting", "c", 30), on("held", "h", 0)],
  });
  equal(await store.claim(9, 100, 5), []);
  equal(await store.claim(20, 100, 1), ["a"]);
  const other = await shed.open();
  equal((await Promise.all([store.claim(20, 101, 5), other.claim(20, 101, 5)])).flat(), ["b"]);
  equal(await store.claim(Number.MAX_SAFE_INTEGER, 200, 5), ["c", "a", "b"]);
  equal((await store.read("a")).version, version);
});

contract("history reads in either direction, within bounds and by term", async (store) => {
  const queued = { outcome: "queued", repo: "Acme/Web", number: 1, jobs: ["job-1"] };
  const lines = [
    decision("a", queued),
    decision("b"),
    decision("c", { ...queued, number: 12, jobs: ["job-12"] }),
  ];
  await store.commit({ ...recording(lines) });
  await store.commit({ ...recording([decision("d", { ...queued, outcome: "duplicate" })]) });
  const all = await readHistory(store, { after: 0, limit: 3 });
  equal(all.map(({ seq: _, ...line }) => line), lines);
  const [a, b, c] = all.map(({ seq }) => seq);
  const term = itemTerm("acme/web", 1);
  for (
    const [range, expected] of [
      [{}, "dcba"],
      [{ limit: 2 }, "dc"],
      [{ before: c }, "ba"],
      [{ after: b }, "cd"],
      [{ after: a, before: c }, "b"],
      [{ term }, "da"],
      [{ term, limit: 1 }, "d"],
      [{ term, after: 0 }, "ad"],
      [{ term, after: a }, "d"],
      [{ term, before: c }, "a"],
      [{ term: "job-1" }, "da"],
      [{ term: "b" }, "b"],
      [{ term: outcomeTerm("queued") }, "ca"],
      [{ term: "job" }, ""],
    ]
  ) equal(await deliveries(store, range), expected, JSON.stringify(range));
});

contract("a broken character in one line does not fail the lines beside it", async (store) => {
  const broken = decision("a", { repo: "acme/\ud800", number: 1 });
  await Promise.all([
    store.commit({ ...recording([broken]) }),
    store.commit({ ...recording([decision("b")]) }),
  ]);
  equal(await deliveries(store), "ba");
});

contract("pruning deletes rows and hourly counters whose time is over", async (store) => {
  const now = 100 * DAY;
  const old = Array.from({ length: 2500 }, (_, i) => ({ ...on("instances", `old${i}`, i), expires: now }));
  await store.commit({
    put: [...old, { key: "kept", value: 1 }, { key: "renewed", value: 1, expires: now }],
    ...recording([decision("a", { at: now - 3 * DAY }), decision("b", { at: now, ms: 4 })]),
  });
  await store.commit({ put: [{ key: "renewed", value: 1, expires: now + 1 }] });
  await prune(store, 1000, now);
  equal([await store.read("old2499"), await store.count("instances")], [undefined, 0]);
  ok(await store.read("kept") && await store.read("renewed"));
  const counters = await store.history.counters();
  equal([counters["all webhook seen"], counters["all webhook ms"]], [2, 5]);
  equal([now - 3 * DAY, now].map((at) => counters[`${hourOf(at)} webhook seen`]), [undefined, 1]);
});

contract("pruning bounds history by count and age, and spares the inbox", async (store) => {
  const record = Array.from({ length: 2200 }, (_, i) => decision(`d${i}`, { at: i, repo: "a/b", number: 1 }));
  await store.commit({ ...recording(record), put: [on("held", "h", 0), on("waiting", "w", 0)] });
  const kept = async (term) =>
    (await readHistory(store, { term, after: 0, limit: 5000 })).map(({ at }) => at);
  await prune(store, 3, DAY);
  equal([await kept(), await kept("a/b#1"), await kept("d0")], [[2197, 2198, 2199], [2197, 2198, 2199], []]);
  await prune(store, 3, 35 * DAY + 2198);
  equal(await kept(), [2199]);

  const [{ seq }] = await readHistory(store, { limit: 1 });
  await prune(store, 3, 1000 * DAY);
  equal([await kept(), await store.keys("held"), await store.keys("waiting")], [[], ["h"], ["w"]]);
  await store.commit({ ...recording([decision("later")]) });
  ok((await readHistory(store, { limit: 1 }))[0].seq > seq);
});

contract("jobs are queued in order, and a resend adds only those missing", async (store, shed) => {
  equal((await store.queue.state()).waiting, 0);
  await store.commit({ enqueue: [job("a"), job("b", { body: "two\nlines" })] });
  await store.commit({ enqueue: [job("b"), job("c")], resend: true });
  equal(await shed.ids(), ["a", "b", "c"]);
  equal((await shed.jobs())[1], { id: "b", kind: "github", body: "two\nlines" });
  const { waiting, oldest } = await store.queue.state();
  equal([waiting, oldest], [3, "a"]);
});

contract("two instances that hand over one event queue its job once", async (store, shed) => {
  const version = await store.commit({ put: [on("waiting", "a", 0)] });
  const change = { expect: [["a", version]], remove: ["a"], enqueue: [job("a")] };
  const versions = await Promise.all([store, await shed.open()].map((store) => store.commit(change)));
  equal([versions.filter(Boolean).length, await shed.ids()], [1, ["a"]]);
});

contract("a store in a newer format is refused", async (store, shed) => {
  await store.commit({ put: [{ key: "a", value: 1 }] });
  if (shed.valkey) equal(await shed.valkey.client.incr("postern:format"), FORMAT + 1);
  else {
    using database = new DatabaseSync(shed.database);
    equal(database.prepare("PRAGMA user_version").get().user_version, FORMAT);
    database.exec(`PRAGMA user_version = ${FORMAT + 1}`);
  }
  await rejects(shed.open(), (error) => error instanceof UsageError && /upgrade postern/.test(error.message));
});
