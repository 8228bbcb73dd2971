// Real processes under kill -9, lost and repeated webhooks and API errors. Fails unless each request is one job.
// deno task soak [--forge github|gitlab|forgejo] [--store embedded|valkey] [--events 10000] [--kills 100]
import { parseArgs } from "node:util";
import { Settings } from "../src/config/settings.ts";
import { FORGE_NAMES } from "../tests/contract/forges.ts";
import { type StoreKind, trial } from "./soak/trial.ts";

const text = { type: "string" } as const;
const { values } = parseArgs({ options: { forge: text, store: text, events: text, kills: text } });
const options = new Settings(values);
const STORES: StoreKind[] = ["embedded", "valkey"];
const chosen = <T extends string>(flag: string, all: T[]): T[] => {
  const only = options.choice(flag, all);
  return only ? [only] : all;
};
const trials = chosen("forge", FORGE_NAMES).flatMap((forge) =>
  chosen("store", STORES).map((store) => ({ forge, store }))
);
const [events, kills] = [options.integer("events", 10_000), options.integer("kills", 100)];
options.check();

const table: Record<string, Record<string, number>> = {};
for (const { forge, store } of trials) {
  const column = `${forge}, ${store}`;
  const { counts, expected, jobs, faults: found } = await trial({ forge, store, events, kills });
  const faults = Object.entries(found);
  const rows = [
    ...Object.entries({ ...counts, "jobs expected": expected, jobs }),
    ...faults.map(([name, cases]) => [name, cases.length] as const),
  ];
  for (const [name, count] of rows) (table[name] ??= {})[column] = count;
  for (const [name, cases] of faults.filter(([, cases]) => cases.length)) {
    console.error(`${column}: ${name}:`, cases.slice(0, 20));
    Deno.exitCode = 1;
  }
}
console.table(table);
Deno.exit();
