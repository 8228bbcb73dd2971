import { FORGE_NAMES } from "../contract/forges.ts";
import { equal, ok } from "../support/assert.ts";
import { STORES, test, testEachStore } from "../support/site.ts";
import { simulate } from "./simulate.ts";
import { Stores } from "./stores.ts";

const SEEDS_EACH = 8;
const MOST_SEEDS_TO_NOTICE = 40;

const seeds = (count, from = 1) => Array.from({ length: count }, (_, i) => from + i);

test("the simulation finds nothing lost, doubled or forbidden on any forge or store", async () => {
  await using stores = new Stores();
  const totals = {};
  const setups = STORES.flatMap((store) => FORGE_NAMES.map((forge) => ({ store, forge })));
  for (const [place, { store, forge }] of setups.entries()) {
    const from = 1 + SEEDS_EACH * place;
    for (const seed of seeds(SEEDS_EACH, from)) {
      const { faults, counts } = await simulate(seed, stores, { setup: { store, forge } });
      equal(
        faults,
        [],
        `${faults}\nSee: deno task simulate --replay ${seed} --store ${store} --forge ${forge}`,
      );
      for (const name in counts) totals[name] = (totals[name] ?? 0) + counts[name];
    }
  }
  // A run that asks for little, or suffers little, would prove little.
  const least = {
    "must": 160,
    "must-not": 160,
    "withdrawn": 20,
    "steps followed": 60,
    "requests by hand": 2,
    "crashes": 40,
    "error": 40,
    "drop": 40,
    "double": 40,
  };
  for (const name in least) ok(totals[name] >= least[name], `only ${totals[name]} of ${name}`);
  ok(totals.may < totals.must, `${totals.may} may, ${totals.must} must`);
});

testEachStore("a seed repeats exactly", async (store) => {
  await using stores = new Stores();
  for (const forge of FORGE_NAMES) {
    const setup = { store, forge, hooks: true, polls: true, app: forge === "github" };
    const trace = async () => (await simulate(6, stores, { tracing: ["story", "requests"], setup })).lines;
    const [first, again] = [await trace(), await trace()];
    const parting = first.findIndex((line, i) => line !== again[i]);
    const around = (lines) => lines.slice(Math.max(0, parting - 4), parting + 3);
    if (parting >= 0) equal(around(again), around(first));
    equal(again.length, first.length);
  }
});

/** Has the store forget the rows whose keys begin with `prefix`. */
const forgetting = (prefix) => ({ store }) => {
  const { commit } = store;
  store.commit = (change) =>
    commit({ ...change, put: change.put?.filter(({ key }) => !key.startsWith(prefix)) });
};

const ONE_CALM_POSTERN = { steady: true, instances: 1, narrow: false, lag: 0, late: 0, skew: 0 };

const BREAKAGES = {
  deduplication: { caught: /^doubled/, sabotage: forgetting("ended:") },
  "write check": {
    caught: /^forbidden.*no write access/,
    sabotage: ({ connection }) => connection.hasWrite = () => Promise.resolve(true),
  },
  withdrawal: {
    caught: /^not withdrawn/,
    sabotage: ({ intake }) => intake.arrivals.addWithdrawal = () => Promise.resolve(),
  },
  "order on an item": {
    caught: /^out of order/,
    setup: { ...ONE_CALM_POSTERN, repos: 1, hooks: true, polls: false, faults: { error: 0.4 } },
    sabotage: ({ intake: { inbox } }) => {
      const commit = inbox.commit.bind(inbox);
      inbox.commit = (from, { item, ...rest }, snapshot) =>
        commit(from, { ...rest, item: item && { ...item, line: [] } }, snapshot);
    },
  },
  "bound on lookups": {
    caught: /^unbounded/,
    setup: { ...ONE_CALM_POSTERN, hooks: true, hostile: true, faults: {} },
    sabotage: ({ intake }) => intake.lookups.access.get = (...args) => args.at(-1)(),
  },
  "memory of the rules": {
    caught: /^(lost|held for no reason)/,
    setup: { hooks: true, polls: false, narrow: { flows: ["flow-1"] }, faults: { error: 0.4 } },
    sabotage: forgetting("policy:"),
  },
  "next step": {
    caught: /^bad advice/,
    setup: { ...ONE_CALM_POSTERN, hooks: true, polls: false, faults: {} },
    sabotage: ({ store }) => {
      const { commit } = store;
      const misquoted = (row) =>
        row.value?.rules?.inForce ? JSON.parse(JSON.stringify(row).replaceAll("@agent", "@other")) : row;
      store.commit = (change) => commit({ ...change, put: change.put?.map(misquoted) });
    },
  },
  "account of itself": {
    caught: /^unexplained/,
    setup: { ...ONE_CALM_POSTERN, hooks: true, polls: false, faults: {} },
    sabotage: ({ intake }) => intake.admit = () => Promise.resolve({ stored: true }),
  },
};

for (const [name, { caught, sabotage, setup }] of Object.entries(BREAKAGES)) {
  testEachStore(`the simulation catches a broken ${name}`, async (store) => {
    await using stores = new Stores();
    for (const seed of seeds(MOST_SEEDS_TO_NOTICE)) {
      const { faults } = await simulate(seed, stores, { sabotage, setup: { ...setup, store } });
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
