// Two trials under kill -9. In the first, three workers run programs that fail and hang: every job must end, and none
// overlap or overtake another on its item. In the second, each request must be answered, and no comment posted twice.
// It needs the flock command.
// deno task soak:work [--store embedded|valkey] [--jobs 2000] [--kills 50] [--requests 60] [--seed 1]
import { parseArgs } from "node:util";
import { Settings } from "../src/config/settings.ts";
import { build } from "./build.ts";
import { commentsTrial } from "./soak-work/comments.ts";
import { jobsTrial } from "./soak-work/jobs.ts";

const text = { type: "string" } as const;
const options = new Settings(
  parseArgs({ options: { store: text, jobs: text, kills: text, requests: text, seed: text } }).values,
);
const STORES = ["embedded", "valkey"];
const only = options.choice("store", STORES);
const size = {
  jobs: options.integer("jobs", 2000),
  kills: options.integer("kills", 50),
  requests: options.integer("requests", 60),
  seed: options.integer("seed", 1),
};
options.check();

await build();
for (const trial of [jobsTrial, commentsTrial]) {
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
}
Deno.exit();
