import { MINUTE } from "../../src/system/clock.ts";
import { launch, postern, soon } from "./contenders.ts";
import { median, memoryOf, printTable, ratio, type Row, timed } from "./figures.ts";
import { Fleet } from "./fleet.ts";
import { seedPoller } from "./peers/seed-poller.ts";

const THOUSAND = { repos: 1000, pulls: 3 };

async function cycles(
  fleet: Fleet,
  count: number,
  active: number,
): Promise<{ ms: number[]; requests: number[] }> {
  const all = [];
  for (let i = 0; i < count; i++) all.push(await fleet.cycle(active));
  return { ms: all.map(({ ms }) => ms), requests: all.map(({ requests }) => requests) };
}

/** Idle and busy cycles over 1,000 repositories, beside pi-dispatch's algorithm. */
export async function polling(rounds: number): Promise<void> {
  await using fleet = await Fleet.start({ ...THOUSAND, store: "valkey" });
  const { github } = fleet.stage;
  const rows: Row[] = [];
  const report = (work: string, { ms, requests }: { ms: number[]; requests: number[] }): number =>
    rows.push({
      work,
      requests: median(requests),
      "most requests": Math.max(...requests),
      seconds: median(ms) / 1000,
    });

  github.latency = 20;
  report("postern, first cycle, 20 ms", await cycles(fleet, 1, 0));
  // More than one whole turn of the sweep.
  const idle = await cycles(fleet, 40, 0);
  report("postern, idle, 20 ms", idle);
  github.latency = 100;
  // The first cycles are left out: a repository stays watched for five, so only then is the load at its full.
  await cycles(fleet, 5, 50);
  report("postern, 5% active, 100 ms", await cycles(fleet, rounds, 50));
  if (await fleet.lost()) throw new Error(`${await fleet.lost()} requests did not become jobs`);

  // It would break the secondary limits, which is not what is being compared.
  github.limits.secondary = false;
  github.latency = 0;
  const seed = seedPoller(github.url, github.token, fleet.names);
  await seed();
  github.latency = 20;
  github.traffic.reset();
  const ms = await timed(seed);
  report("pi-dispatch's algorithm, idle, 20 ms", { ms: [ms], requests: [github.traffic.total] });
  printTable("Polling 1,000 repositories with 3 open pull requests each", rows);
  console.log(
    `\nIdle, the peer takes ${ratio(github.traffic.total, median(idle.requests))} the requests and ${
      ratio(ms, median(idle.ms))
    } the time.`,
  );
}

/** One idle `poll --once`, as a process of its own, at growing sizes. */
export async function scale(): Promise<void> {
  const rows: Row[] = [];
  for (const [repos, pulls] of [[1, 3], [1000, 3], [10_000, 3], [1, 500], [1, 5000]]) {
    // The first cycle is paced at about 800 repositories a minute; this one ends a minute before now.
    await using fleet = await Fleet.start({ repos, pulls, ago: (repos / 400 + 10) * MINUTE });
    const first = await fleet.cycle();
    while (fleet.clock.offset < -2 * MINUTE) await fleet.cycle();
    fleet.clock.offset = 0;
    const { traffic } = fleet.stage.github;
    traffic.reset();
    const command = await postern("poll", "--once");
    let peak = 0;
    const ms = await timed(async () => {
      const { pid, status } = launch(fleet.stage, command);
      let ended = false;
      status.then(() => ended = true);
      await soon(async () => {
        peak = await Promise.try(() => Math.max(peak, memoryOf(pid, "VmHWM"))).catch(() => peak);
        return ended;
      });
    });
    rows.push({
      "repositories": repos,
      "open pull requests each": pulls,
      "first cycle s": first.ms / 1000,
      "idle requests": traffic.total,
      "idle s": (ms / 1000).toFixed(2),
      "peak MB": peak,
    });
  }
  printTable("poll --once at scale, loopback API", rows);
}
