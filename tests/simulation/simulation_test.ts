import { equal, ok } from "../support/assert.ts";
import { STORES, test, testEachStore } from "../support/site.ts";
import { simulate } from "./simulate.ts";
import { Stores } from "./stores.ts";

const SEEDS_PER_STORE = 20;
const seeds = (store) =>
  Array.from({ length: SEEDS_PER_STORE }, (_, i) => STORES.indexOf(store) * SEEDS_PER_STORE + i + 1);

testEachStore("the simulation finds nothing lost, doubled or forbidden", async (store) => {
  await using stores = new Stores();
  const totals = {};
  for (const seed of seeds(store)) {
    const { faults, counts } = await simulate(seed, stores, { setup: { store } });
    equal(faults, [], `seed ${seed}: ${faults}\nSee: deno task simulate --replay ${seed} --store ${store}`);
    for (const name in counts) totals[name] = (totals[name] ?? 0) + counts[name];
  }
  // A run that asks for little, or suffers little, would prove little.
  const least = { "must": 80, "must-not": 80, "crashes": 20, "error": 20, "drop": 20, "double": 20 };
  for (const name in least) ok(totals[name] >= least[name], `only ${totals[name]} of ${name}`);
  ok(totals.may < totals.must, `${totals.may} may, ${totals.must} must`);
});

testEachStore("a seed repeats exactly", async (store) => {
  await using stores = new Stores();
  const options = { tracing: ["story", "requests"], setup: { store, hooks: true, polls: true, app: true } };
  equal((await simulate(6, stores, options)).lines, (await simulate(6, stores, options)).lines);
});

const BREAKAGES = {
  /** The store never remembers that an event has ended. */
  deduplication: {
    caught: /^doubled/,
    sabotage({ store }) {
      const { commit } = store;
      store.commit = (change) =>
        commit(
          change.put ? { ...change, put: change.put.filter(({ key }) => !key.startsWith("ended:")) } : change,
        );
    },
  },
  "write check": {
    caught: /^forbidden.*no write access/,
    sabotage({ connection }) {
      connection.hasWrite = () => Promise.resolve(true);
    },
  },
};

for (const [name, { caught, sabotage }] of Object.entries(BREAKAGES)) {
  testEachStore(`the simulation catches a broken ${name}`, async (store) => {
    await using stores = new Stores();
    for (const seed of seeds(store)) {
      const { faults } = await simulate(seed, stores, { sabotage, setup: { store } });
      if (faults.some((fault) => caught.test(fault))) return;
    }
    throw new Error("no seed noticed");
  });
}

test("the model imports nothing but itself", () => {
  for (const { name } of Deno.readDirSync(`${import.meta.dirname}/model`)) {
    const source = Deno.readTextFileSync(`${import.meta.dirname}/model/${name}`);
    equal(source.match(/from "(?!\.\/\w+\.ts").*/g), null, name);
  }
});
