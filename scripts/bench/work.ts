// postern-work beside a bare BullMQ worker that spawns the same program. It runs on Deno, and on Node as pi-dispatch's does.
import { setTimeout as sleep } from "node:timers/promises";
import { Yard } from "../../tests/jobs/support.ts";
import { PROGRAMS, ROOT } from "../release/project.ts";
import { servers, soon } from "./contenders.ts";
import { cpuTimeOf, median, percentile, printTable, ratio, type Row, timed } from "./figures.ts";

interface Runner {
  name: string;
  store: string;
  command(concurrency: number): string[];
}

const PEER = `${ROOT}/scripts/bench/work-peer.js`;
const PEER_ON_NODE = `${ROOT}/.cache/peers/work-peer.js`;
const DENO = [Deno.execPath(), "run", "--allow-all"];
const posternWork = (
  concurrency: number,
): string[] => [
  ...DENO,
  "--no-config",
  PROGRAMS["postern-work"].bundle,
  "--concurrency",
  `${concurrency}`,
  "--",
];
const RUNNERS: Runner[] = [
  {
    name: "bare BullMQ 6, Deno",
    store: "valkey",
    command: (
      concurrency,
    ) => [...DENO, `--config=${ROOT}/deno.json`, PEER, `${concurrency}`],
  },
  { name: "postern-work, Valkey", store: "valkey", command: posternWork },
  { name: "postern-work, embedded", store: "embedded", command: posternWork },
];

const TARGET = { title: "Login fails", body: "Steps to reproduce.\n".repeat(20) };
const queueOne = (yard: Yard, number: number): Promise<unknown> =>
  yard.queue(`j${number}`, { number, target: TARGET });
const succeeded = (yard: Yard): Promise<number> =>
  yard.stage.valkey?.client.zcard("bull:pi-jobs:completed") ?? yard.store.count("jobs-succeeded");

/** Times `count` jobs after a tenth as many, with `waiting` more behind them. */
async function rateOf(
  runner: Runner,
  concurrency: number,
  count: number,
  waiting: number,
): Promise<{ rate: number; cpu: number }> {
  await using yard = await Yard.start(runner.store);
  const warmUp = Math.ceil(count / 10);
  const total = warmUp + count + waiting;
  for (let first = 1; first <= total; first += 500) {
    await Promise.all(
      Array.from({ length: Math.min(500, total - first + 1) }, (_, i) => queueOne(yard, first + i)),
    );
  }
  yard.workCommand = runner.command(concurrency);
  const { child } = yard.spawnWorker(["true"]);
  const reached = async (goal: number): Promise<void> => {
    await soon(async () => await succeeded(yard) >= goal || await sleep(10, false));
  };
  await reached(warmUp);
  const [before, cpuBefore] = [await succeeded(yard), cpuTimeOf(child.pid)];
  const ms = await timed(() => reached(warmUp + count));
  const done = await succeeded(yard) - before;
  return { rate: done / ms * 1000, cpu: (cpuTimeOf(child.pid) - cpuBefore) / 1000 / done };
}

/** From before the commit that queues a job until its program has noted the time. */
async function delaysOf(runner: Runner, count: number): Promise<number[]> {
  await using yard = await Yard.start(runner.store);
  yard.workCommand = runner.command(1);
  yard.spawnWorker(["sh", "-c", "date +%s%N >> started"]);
  const delays: number[] = [];
  for (let number = 1; number <= count + 1; number++) {
    const queuedAt = Date.now();
    await queueOne(yard, number);
    const started = await yard.awaitLines("started", number);
    delays.push(Number(started[number - 1]) / 1e6 - queuedAt);
    await sleep(20 + number % 17);
  }
  // The first waited for the worker to start.
  return delays.slice(1);
}

/** `size` scales the numbers of jobs. */
export async function work(rounds: number, size: number = 1): Promise<void> {
  // This builds postern, and installs BullMQ 5 for Node.
  const [{ command: [node] }] = await servers();
  Deno.copyFileSync(PEER, PEER_ON_NODE);
  const onNode = (
    concurrency: number,
  ): string[] => [node, PEER_ON_NODE, `${concurrency}`];
  const runners = [{ name: "bare BullMQ 5, Node", store: "valkey", command: onNode }, ...RUNNERS];
  const delays: Row[] = [];
  for (const runner of runners) {
    const times = await delaysOf(runner, Math.ceil(500 * size));
    delays.push({ "worker": runner.name, "median ms": median(times), "p99 ms": percentile(times, 0.99) });
  }
  printTable("Queue to program start", delays);

  for (const [concurrency, waiting] of [[1, 0], [8, 0], [8, Math.ceil(100_000 * size)]]) {
    const results = runners.map((): { rate: number; cpu: number }[] => []);
    for (let round = 0; round < rounds; round++) {
      for (const [i, runner] of runners.entries()) {
        results[i].push(await rateOf(runner, concurrency, Math.ceil(3000 * size), waiting));
      }
    }
    const rates = results.map((all) => median(all.map(({ rate }) => rate)));
    printTable(
      `No-op jobs, ${concurrency} at a time, with ${waiting} more waiting`,
      runners.map(({ name }, i) => ({
        "worker": name,
        "jobs/s": rates[i],
        "to Node": ratio(rates[i], rates[0]),
        "to Deno": ratio(rates[i], rates[1]),
        "CPU ms a job": median(results[i].map(({ cpu }) => cpu)),
      })),
    );
  }
}
