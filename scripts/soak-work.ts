// Three workers and a postern under kill -9, with programs that fail and hang. Fails unless every job ends, none
// overlaps or overtakes another on its item, and no comment is posted twice. It needs the flock command.
// deno task soak:work [--store embedded|valkey] [--jobs 2000] [--kills 50] [--seed 1]
import { parseArgs } from "node:util";
import { Settings } from "../src/config/settings.ts";
import { trial } from "./soak-work/trial.ts";

const text = { type: "string" } as const;
const options = new Settings(
  parseArgs({ options: { store: text, jobs: text, kills: text, seed: text } }).values,
);
const STORES = ["embedded", "valkey"];
const only = options.choice("store", STORES);
const size = {
  jobs: options.integer("jobs", 2000),
  kills: options.integer("kills", 50),
  seed: options.integer("seed", 1),
};
options.check();

const table: Record<string, Record<string, number>> = {};
for (const store of only ? [only] : STORES) {
  const { counts, faults } = await trial(store, size);
  for (const [name, count] of Object.entries(counts)) (table[name] ??= {})[store] = count;
  for (const [name, cases] of Object.entries(faults)) {
    (table[name] ??= {})[store] = cases.length;
    if (!cases.length) continue;
    console.error(`${store}: ${name}:`, cases.slice(0, 20));
    Deno.exitCode = 1;
  }
}
console.table(table);
Deno.exit();
