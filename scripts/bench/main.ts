// deno task bench [--rounds N] [--size SHARE] [--connections N] [SUITE...]
import { parseArgs } from "node:util";
import { agent } from "./agent.ts";
import { commands } from "./commands.ts";
import { embedded } from "./embedded.ts";
import { phrase } from "./phrase.ts";
import { polling, scale } from "./polling.ts";
import { pollingLimits } from "./polling-limits.ts";
import { reports } from "./reports.ts";
import { CONNECTIONS, latency, startup, throughput } from "./webhooks.ts";
import { work } from "./work.ts";

const SUITES: Record<string, (rounds: number) => Promise<void>> = {
  throughput: (rounds) => throughput(rounds, Number(values.connections)),
  latency,
  startup,
  embedded,
  polling,
  limits: () => pollingLimits(Number(values.size)),
  scale,
  reports,
  commands,
  phrase,
  work: (rounds) => work(rounds, Number(values.size)),
  agent,
};

const { values, positionals } = parseArgs({
  args: Deno.args,
  options: {
    rounds: { type: "string", default: "3" },
    size: { type: "string", default: "1" },
    connections: { type: "string", default: String(CONNECTIONS) },
  },
  allowPositionals: true,
});
const unknown = positionals.find((name) => !(name in SUITES));
if (unknown) throw new Error(`No suite ${unknown}; there are ${Object.keys(SUITES).join(", ")}`);

console.log(`Deno ${Deno.version.deno}, ${Deno.build.target}, ${navigator.hardwareConcurrency} cores`);
for (const name of positionals.length ? positionals : Object.keys(SUITES)) {
  await SUITES[name](Number(values.rounds));
}
Deno.exit();
