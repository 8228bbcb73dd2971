// deno run -A scripts/bench/polling-limits.ts [--size 0.1] [ROW...]
// Polling within GitHub's limits on requests and on time, on a virtual clock.
import { parseArgs } from "node:util";
import { MINUTE, SECOND } from "../../src/system/clock.ts";
import { TimedFleet } from "../../tests/poll/timed.ts";
import { Dice } from "../../tests/simulation/dice.ts";
import { median, printTable, type Row } from "./figures.ts";

const PER_MINUTE = 10;
/** Quiet cycles before and after the requests: enough to ask about every repository once. */
const SETTLING = 16;

interface Scenario {
  repos: number;
  /** How many of them the requests are made in. */
  among: number;
  hours: number;
  github?: object;
}

const SCENARIOS: Record<string, Scenario> = {
  token: { repos: 1000, among: 1000, hours: 24 },
  app: {
    repos: 1000,
    among: 1000,
    hours: 24,
    github: { app: true, limits: { core: 12_500, graphql: 12_500 } },
  },
  large: { repos: 10_000, among: 300, hours: 12 },
};

async function run(name: string, { repos, among, hours, github }: Scenario, size: number): Promise<Row> {
  await using fleet = await TimedFleet.start({ repos, pulls: repos > 1000 ? 1 : 3, github });
  const dice = new Dice(1);
  const minutes = Math.ceil(hours * 60 * size);
  const busy = fleet.repos.filter((_: unknown, i: number) => i % Math.floor(repos / among) === 0).slice(
    0,
    among,
  );
  await fleet.cycles(SETTLING);
  const idle = (await fleet.cycles(SETTLING)).map(({ requests }) => requests);
  let stated = 0;
  for await (
    const { delay } of fleet.busy({ minutes, perMinute: PER_MINUTE, among: busy, random: dice.next })
  ) {
    stated = Math.max(stated, delay?.dormant ?? MINUTE);
  }
  await fleet.cycles(SETTLING);

  const { active = [], dormant = [] } = Object.groupBy(
    fleet.served,
    ({ active }) => active ? "active" : "dormant",
  );
  const worst = (served: Record<string, number>[], key: string): number =>
    served.reduce((most, one) => Math.max(most, one[key]), 0);
  const { busiestMinute } = fleet.rig.github.traffic;
  return {
    "run": `${name}: ${repos} repositories, ${minutes} min`,
    "limits hit": fleet.limitsHit,
    "busiest minute s": Math.round(busiestMinute.all / SECOND),
    "of it GraphQL": Math.round(busiestMinute.graphql / SECOND),
    "idle requests, median": median(idle),
    "most": Math.max(...idle),
    "active, worst cycles": worst(active, "cycles"),
    "worst s": Math.round(worst(active, "ms") / SECOND),
    "dormant, worst s": Math.round(worst(dormant, "ms") / SECOND),
    "stated s": stated / SECOND,
    "jobs": `${fleet.served.length} of ${minutes * PER_MINUTE}`,
  };
}

/** `size` shortens the simulated time. The number of repositories stays, as that is what meets the limits. */
export async function pollingLimits(
  size: number = 1,
  names: string[] = Object.keys(SCENARIOS),
): Promise<void> {
  const rows: Row[] = [];
  for (const name of names) rows.push(await run(name, SCENARIOS[name], size));
  printTable(`Polling at ${PER_MINUTE} requests a minute, on a GitHub that charges time`, rows);
}

if (import.meta.main) {
  const options = { size: { type: "string", default: "1" } } as const;
  const { values, positionals } = parseArgs({ args: Deno.args, options, allowPositionals: true });
  await pollingLimits(Number(values.size), positionals.length ? positionals : undefined);
}
