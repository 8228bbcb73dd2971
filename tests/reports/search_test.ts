import { pruneHistory, recording } from "../../src/history/history.ts";
import { passes, readFilter } from "../../src/reports/filter.ts";
import { resolveSubject } from "../../src/reports/resolve.ts";
import { search } from "../../src/reports/search.ts";
import { prune } from "../../src/service/upkeep.ts";
import { MINUTE } from "../../src/system/clock.ts";
import { equal, ok, throws } from "../support/assert.ts";
import { Rig } from "../support/rig.ts";
import { testEachStore } from "../support/site.ts";
import { line } from "./scenes.ts";

const filterOf = (options, now = 0) =>
  readFilter((name) => options[name] && [options[name]], now, options.about);

testEachStore("search() finds what a plain scan finds, page by page and within a budget", async (store) => {
  await using rig = await Rig.start({ store });
  const now = rig.clock.now();
  const endings = [["ignored", "undone"], ["refused", "self"], ["queued"], ["held", "stale"], [
    "ignored",
    "self",
  ]];
  const lines = Array.from({ length: 1500 }, (_, i) =>
    line(rig, {
      at: now - (1500 - i) * MINUTE,
      outcome: endings[i % 5][0],
      reason: endings[i % 5][1],
      repo: `acme/r${i % 7}`,
      number: 1 + i % 3,
      actor: `User${i % 11}`,
      door: i % 2 ? "poll" : "webhook",
      labels: i % 100 ? undefined : ["Needs Design"],
    }));
  await rig.store.commit({ ...recording(lines) });

  for (
    const [options, wanted] of [
      [{}, () => true],
      [{ outcome: "queued, HELD,queued" }, (l) => ["queued", "held"].includes(l.outcome)],
      [{ outcome: "ignored,held" }, (l) => ["ignored", "held"].includes(l.outcome)],
      [{ reason: "stale" }, (l) => l.reason === "stale"],
      [{ reason: "self", door: "poll" }, (l) => l.reason === "self" && l.door === "poll"],
      [{ repo: "ACME/r3", actor: "@user4" }, (l) => l.repo === "acme/r3" && l.actor === "User4"],
      [{ about: "acme/r2#3", forge: "github" }, (l) => l.repo === "acme/r2" && l.number === 3],
      [{ about: lines[7].delivery }, (l) => l === lines[7]],
      [{ since: "2h" }, (l) => l.at >= now - 120 * MINUTE],
      [{ search: "design needs" }, (l) => l.labels],
    ]
  ) {
    const expected = lines.filter(wanted).map(({ delivery }) => delivery).reverse();
    ok(expected.length);
    for (const reach of [{ limit: Infinity }, { limit: 130, budget: 400 }]) {
      const got = [];
      let found;
      do {
        found = await search(rig.store, filterOf(options, now), { ...reach, before: found?.stopped.seq });
        got.push(...found.lines.map(({ delivery }) => delivery));
      } while (found.stopped);
      equal(got, expected, JSON.stringify(options));
    }
  }

  const spent = await search(rig.store, filterOf({ forge: "gitlab" }), { limit: 1, budget: 100 });
  equal([spent.lines, spent.head, spent.stopped.seq], [[], 1500, 1401]);
  const fresh = await search(rig.store, {}, { limit: 50, after: 1498 });
  equal([fresh.lines.map(({ seq }) => seq), fresh.stopped], [[1500, 1499], undefined]);
});

testEachStore(
  "search() and resolveSubject() reach through a long history, also after pruning",
  async (store) => {
    await using rig = await Rig.start({ store });
    const now = rig.clock.now();
    const COUNT = 13_000;
    const lines = Array.from({ length: COUNT }, (_, i) =>
      line(rig, {
        at: now - (COUNT - i) * MINUTE,
        seq: i + 1,
        ...i % 97 ? {} : { outcome: "queued", reason: undefined, flow: "Fix", jobs: [`gh-poll-c${i}`] },
        repo: i % 50 ? `acme/r${i % 50}` : i < 4000 ? "acme/Old" : "acme/new",
        repoId: String(i % 50),
        number: 1 + i % 300,
        actor: `User${i % 211}`,
        door: i % 2 ? "poll" : "webhook",
        labels: i % 1024 ? undefined : ["Größe\nXL", "c#", "a|b\x7fc"],
      }));
    await rig.store.commit({ ...recording(lines) });

    async function compare(kept) {
      for (
        const options of [
          { actor: "nobody" },
          { actor: "user7,USER8", door: "poll" },
          { about: "acme/r2" },
          { repo: "acme/r2", actor: "user100" },
          { outcome: "queued", search: "fix" },
          { search: "GRÖßE c#" },
          { search: "r7#8" },
          { search: "a|b\x7fc" },
          { search: "#300 user1" },
          { search: "poll-c97" },
          { search: lines[5000].delivery.slice(4, 20) },
          { actor: "user3", since: "5d" },
        ]
      ) {
        const filter = filterOf(options, now);
        const expected = kept.filter((one) => passes(one, filter)).map(({ seq }) => seq).reverse();
        ok(expected.length || options.actor === "nobody", JSON.stringify(options));
        for (const reach of [{ limit: Infinity }, { limit: 40, budget: 300 }]) {
          const got = [];
          let found;
          do {
            found = await search(rig.store, filter, { ...reach, before: found?.stopped.seq });
            got.push(...found.lines.map(({ seq }) => seq));
          } while (found.stopped);
          equal(got, expected, JSON.stringify(options));
        }
      }
    }
    await compare(lines);
    equal((await resolveSubject(rig.store, { repos: ["acme/new"] })).repos, ["acme/new", "acme/Old"]);
    equal((await resolveSubject(rig.store, { repos: ["ACME/old"] })).repos, ["ACME/old", "acme/new"]);

    await pruneHistory(rig.store, COUNT - 4500, 0, now);
    await compare(lines.slice(4500));
  },
);

testEachStore("a name that passes to another repository means the one that had it last", async (store) => {
  await using rig = await Rig.start({ store });
  const record = (repo, repoId) => rig.store.commit(recording([line(rig, { repo, repoId })]));
  const namesOf = async (name) => (await resolveSubject(rig.store, { repos: [name] })).repos;
  await record("acme/web", "1");
  await record("acme/legacy", "1");
  equal(await namesOf("acme/web"), ["acme/web", "acme/legacy"]);
  await record("acme/next", "2");
  await record("acme/web", "2");
  equal(await namesOf("acme/web"), ["acme/web", "acme/next"]);
});

testEachStore("prune() removes the rows of format 2's index", async (store) => {
  await using rig = await Rig.start({ store });
  const columns = ["what", "repo", "actor", "number", "ids"];
  const keys = ["history-index:1", "history-index:2"].flatMap((segment) => [
    segment,
    `${segment}:sketch`,
    ...columns.flatMap((name) => [`${segment}:${name}:values`, `${segment}:${name}:codes`]),
  ]);
  const rows = [
    { key: "history-index", value: { first: 1, end: 3 } },
    ...keys.map((key) => ({ key, value: "x" })),
  ];
  await rig.store.commit({ put: rows });
  await prune(rig.store, 100, rig.clock.now());
  equal((await Promise.all(rows.map(({ key }) => rig.store.read(key)))).filter(Boolean), []);
});

Deno.test("readFilter() names the option that is wrong", () => {
  for (const name of ["outcome", "reason", "door", "forge", "since"]) {
    throws(() => filterOf({ [name]: "constructor" }), new RegExp(`--${name}: expected .*"constructor"`));
  }
});

Deno.test("--since takes a date as local midnight", () => {
  equal(filterOf({ since: "2027-01-31" }).since, new Date(2027, 0, 31).getTime());
});
