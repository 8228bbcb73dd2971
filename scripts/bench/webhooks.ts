import { setTimeout as sleep } from "node:timers/promises";
import { recordedPayloads } from "../../tests/support/github/mod.ts";
import { isListening } from "../../tests/support/ports.ts";
import { TRIGGERS } from "../../tests/support/site.ts";
import { Stage } from "../../tests/support/stage.ts";
import { type Contender, jobCounter, launch, servers, soon } from "./contenders.ts";
import { cpuTimeOf, median, memoryOf, percentile, printTable, ratio, type Row, timed } from "./figures.ts";
import { Client, deliveries, flood, type Mix } from "./traffic.ts";

export const CONNECTIONS = 64;
const BOTH: Mix["triggers"] = ["label", "comment"];
export const MIXES: Mix[] = [
  {
    name: "CI events only",
    count: 40_000,
    every: Infinity,
    triggers: [],
    others: /^(check_|workflow_|status$|push$)/,
  },
  { name: "1 in 20 a trigger", count: 40_000, every: 20, triggers: BOTH },
  {
    name: "1 in 20, subscribed types only",
    count: 40_000,
    every: 20,
    triggers: BOTH,
    others: /^issue(s|_comment)$/,
  },
  { name: "every delivery a comment trigger", count: 12_000, every: 1, triggers: ["comment"] },
  { name: "every delivery a label trigger", count: 12_000, every: 1, triggers: ["label"] },
];

type Figures = Record<string, number>;

async function stageFor({ store }: Contender): Promise<Stage> {
  const github = {
    recorded: await recordedPayloads(),
    log: false,
    limits: { core: Infinity, secondary: false },
  };
  return await Stage.start({ store, github, triggers: TRIGGERS.slice(0, 2) });
}

/** Runs the contenders in turn, and prints each one's medians with postern's ratio to the better peer. */
async function compare(
  title: string,
  rounds: number,
  measure: (contender: Contender) => Promise<Figures>,
): Promise<void> {
  const contenders = await servers();
  const results = new Map(contenders.map((contender) => [contender, [] as Figures[]]));
  for (let round = 0; round < rounds; round++) {
    for (const [contender, figures] of results) figures.push(await measure(contender));
  }
  const of = (contender: Contender, name: string): number =>
    median(results.get(contender)!.map((f) => f[name]));
  printTable(
    title,
    contenders.map((contender) => {
      const row: Row = { server: contender.name };
      for (const name of Object.keys(results.get(contender)![0])) {
        const peers = contenders.filter(({ peer }) => peer).map((peer) => of(peer, name));
        const best = name.endsWith("/s") ? Math.max(...peers) : Math.min(...peers);
        row[name] = of(contender, name);
        row[`${name} ratio`] = contender.peer ? "" : ratio(of(contender, name), best);
      }
      return row;
    }),
  );
}

/** Sends `mix` to a server that a quarter as much has warmed up, and stops the clock at the last job. */
export async function throughputOf(
  contender: Contender,
  mix: Mix,
  connections: number = CONNECTIONS,
): Promise<Figures> {
  await using stage = await stageFor(contender);
  const [warmUp, wires] = [
    deliveries(stage, { ...mix, count: Math.min(mix.count, 40_000) / 4 }),
    deliveries(stage, mix),
  ];
  await using server = launch(stage, contender.command);
  await soon(() => isListening(stage.port));
  const queued = jobCounter(stage);
  let expected = 0;
  let cpuBefore = 0;
  let answers: number[] = [];
  let ms = 0;
  for (const batch of [warmUp, wires]) {
    expected += batch.filter((wire) => wire.trigger).length;
    cpuBefore = cpuTimeOf(server.pid);
    ms = await timed(async () => {
      answers = await flood(stage.port, batch, connections);
      await soon(async () => await queued() >= expected);
    });
  }
  if (await queued() !== expected) {
    throw new Error(`${contender.name} queued ${await queued()} of ${expected}`);
  }
  return {
    "deliveries/s": wires.length / ms * 1000,
    "answer p99 ms": percentile(answers, 0.99),
    "CPU µs": (cpuTimeOf(server.pid) - cpuBefore) / wires.length,
    "peak MB": memoryOf(server.pid, "VmHWM"),
  };
}

export async function throughput(rounds: number, connections: number): Promise<void> {
  for (const mix of MIXES) {
    await compare(
      `Webhooks at ${connections} connections, ${mix.name}`,
      rounds,
      (server) => throughputOf(server, mix, connections),
    );
  }
}

export function latency(rounds: number): Promise<void> {
  return compare("Delivery to job, at 50 a second", rounds, async (contender) => {
    await using stage = await stageFor(contender);
    const [first, ...wires] = deliveries(stage, { name: "", count: 501, every: 1, triggers: BOTH });
    await using _server = launch(stage, contender.command);
    await soon(() => isListening(stage.port));
    const queued = jobCounter(stage);
    using client = await Client.connect(stage.port);
    await client.send(first);
    await soon(async () => await queued() === 1);

    const times: number[] = [];
    const started = performance.now();
    for (const [i, wire] of wires.entries()) {
      // A delivery that is sent late, because the last was slow, has its wait counted.
      const late = performance.now() - (started + 20 * i);
      if (late < 0) await sleep(-late);
      const untilQueued = (): Promise<unknown> =>
        Promise.all([client.send(wire), soon(async () => await queued() > i + 1)]);
      times.push(Math.max(0, late) + await timed(untilQueued));
    }
    return { "median ms": median(times), "p99 ms": percentile(times, 0.99) };
  });
}

export function startup(rounds: number): Promise<void> {
  return compare("Start and idle", 2 * rounds + 1, async (contender) => {
    await using stage = await stageFor(contender);
    const [trigger, other] = deliveries(stage, { name: "", count: 2, every: 2, triggers: ["comment"] });
    const started = performance.now();
    await using server = launch(stage, contender.command);
    await soon(() => isListening(stage.port));
    using client = await Client.connect(stage.port);
    await client.send(other);
    const ready = performance.now() - started;
    await sleep(2000);
    const idle = memoryOf(server.pid, "VmRSS");
    const queued = jobCounter(stage);
    const firstJob = await timed(() =>
      Promise.all([client.send(trigger), soon(async () => await queued() === 1)])
    );
    await sleep(2000);
    return {
      "ready ms": ready,
      "idle MB": idle,
      "first job ms": firstJob,
      "MB after it": memoryOf(server.pid, "VmRSS"),
    };
  });
}
