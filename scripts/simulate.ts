// Runs the seeded simulation. See docs/simulation.md.
import { parseArgs } from "node:util";
import { FORGE_NAMES } from "../tests/contract/forges.ts";
import { simulate } from "../tests/simulation/simulate.ts";
import { Stores } from "../tests/simulation/stores.ts";
import { STORES } from "../tests/support/site.ts";

const USAGE =
  "usage: deno task simulate [--seeds COUNT] [--from SEED] | --replay SEED [--requests] [--store KIND] [--forge NAME]";
const PROGRESS_EVERY = 500;

const { values: flags } = parseArgs({
  args: Deno.args,
  options: {
    seeds: { type: "string", default: "10000" },
    from: { type: "string", default: "1" },
    replay: { type: "string" },
    store: { type: "string" },
    forge: { type: "string" },
    requests: { type: "boolean" },
  },
});

const chosen = { ...flags.store && { store: flags.store }, ...flags.forge && { forge: flags.forge } };

function refuse(fault: string): never {
  console.error(`${fault}\n${USAGE}`);
  Deno.exit(2);
}

function wholeNumber(text: string): number {
  return /^[1-9]\d*$/.test(text) ? Number(text) : refuse(`expected a whole number from 1, got "${text}"`);
}

async function replay(seed: number, stores: Stores): Promise<boolean> {
  const tracing = flags.requests ? ["story", "requests"] : ["story"];
  const { lines, faults } = await simulate(seed, stores, { tracing, setup: chosen });
  console.log([...lines, "", ...faults.length ? faults : ["no faults"]].join("\n"));
  return !faults.length;
}

async function survey(from: number, count: number, stores: Stores): Promise<boolean> {
  const totals: Record<string, number> = {};
  const add = (name: string, amount: number): number => totals[name] = (totals[name] ?? 0) + amount;
  let failed = 0;
  for (let done = 1; done <= count; done++) {
    const seed = from + done - 1;
    const { faults, counts, setup } = await simulate(seed, stores, { setup: chosen }).catch((cause) => {
      throw new Error(`seed ${seed} broke off`, { cause });
    });
    for (const [name, amount] of Object.entries<number>(counts)) add(name, amount);
    add(`seeds on ${setup.store}`, 1);
    add(`seeds on ${setup.forge}`, 1);
    for (const fault of faults) console.log(`seed ${seed}: ${fault}`);
    if (faults.length) failed++;
    if (done % PROGRESS_EVERY === 0) console.error(`${done} of ${count} seeds, ${failed} failed`);
  }
  for (const name of Object.keys(totals).sort()) console.log(`${String(totals[name]).padStart(9)}  ${name}`);
  console.log(`${count} seeds, ${failed} failed${failed ? "; see one with --replay SEED" : ""}`);
  return !failed;
}

async function main(): Promise<boolean> {
  if (flags.store && !STORES.includes(flags.store)) refuse(`expected a store of ${STORES.join(" or ")}`);
  if (flags.forge && !FORGE_NAMES.includes(flags.forge)) {
    refuse(`expected a forge of ${FORGE_NAMES.join(", ")}`);
  }
  await using stores = new Stores();
  if (flags.replay) return await replay(wholeNumber(flags.replay), stores);
  return await survey(wholeNumber(flags.from), wholeNumber(flags.seeds), stores);
}

Deno.exit(await main() ? 0 : 1);
