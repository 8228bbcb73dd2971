// Times the commands that show and steer jobs, from the bundle, on a store with few jobs and on one with many.
import { decideAndChange } from "../../src/jobs/control.ts";
import { LONGEST_OUTPUT, outputRow } from "../../src/jobs/output.ts";
import { beginning, ending } from "../../src/jobs/worker/attempt.ts";
import { Yard } from "../../tests/jobs/support.ts";
import { STORES } from "../../tests/support/site.ts";
import { postern } from "./contenders.ts";
import { median, printTable, type Row, timed } from "./figures.ts";

const SIZES = [10, 20_000];
const BATCH = 500;
const REPOS = 5;

/** Each job is on an item of its own. The first half have failed, and the rest wait. */
async function fill(yard: Yard, size: number): Promise<void> {
  const target = { title: "Request", body: "Steps to reproduce.\n".repeat(20) };
  const failure = { reason: "exit-code", isFinal: true } as const;
  async function add(i: number): Promise<void> {
    const id = `job-${i}`;
    await yard.queue(id, { number: i + 1, repo: `acme/repo-${i % REPOS}`, repoId: `${i % REPOS}`, target });
    if (i >= size / 2) return;
    await decideAndChange(yard.jobStore, id, (job) => beginning(job, "worker", "host:file", Date.now()));
    await decideAndChange(yard.jobStore, id, (job) => ending(job, { failure }, {}, Date.now()));
  }
  for (let from = 0; from < size; from += BATCH) {
    await Promise.all(Array.from({ length: Math.min(BATCH, size - from) }, (_, i) => add(from + i)));
  }
  const text = "A line of output\n".repeat(LONGEST_OUTPUT).slice(-LONGEST_OUTPUT);
  await yard.store.commit({ put: [outputRow("job-0", { attempt: 1, text, offset: 0 }, Date.now())] });
  // A running postern does this all the time.
  await yard.tracker.catchUp();
}

async function* measure(store: string, size: number, rounds: number): AsyncGenerator<[string, number]> {
  await using yard = await Yard.start(store, { env: { POSTERN_FEEDBACK: "off" } });
  const { stage } = yard;
  stage.command = await postern();
  await fill(yard, size);

  /** The output must match, so that a quick failure cannot pass for a quick answer. */
  const time = (line: string, expected: RegExp): Promise<number> =>
    timed(async () => {
      const { output } = await stage.run(line.split(" "));
      if (!expected.test(output)) throw new Error(`postern ${line} answered: ${output.slice(0, 500)}`);
    });
  const request = (): string =>
    `request acme/web#${stage.repo.openIssue({ labels: ["agent"] }).item.number} --yes`;
  const repeatable: [string, RegExp, (() => string)?][] = [
    ["jobs", /job-/],
    ["status", /waiting/],
    ["output job-0", /A line of output/],
    ["pause", /aused/],
    ["resume", /waiting/],
    ["request ITEM --yes", /Queued/, request],
    ["retry --all --dry-run", /This would retry/],
    ["cancel acme/repo-1 --dry-run", /This would cancel/],
  ];
  for (const [name, expected, line = () => name] of repeatable) {
    const times = [];
    // The first call fills Deno's code cache.
    for (let round = 0; round <= rounds; round++) times.push(await time(line(), expected));
    yield [name, median(times.slice(1))];
  }
  yield ["retry --all", await time("retry --all", /In all: [\d,]+ retried\./)];
  yield ["cancel --all", await time("cancel --all", /In all: [\d,]+ cancelled\./)];
}

export async function commands(rounds: number): Promise<void> {
  const rows = new Map<string, Row>();
  for (const store of STORES) {
    for (const size of SIZES) {
      for await (const [command, ms] of measure(store, size, rounds)) {
        rows.getOrInsert(command, { command })[`${store}, ${size} jobs, ms`] = Math.round(ms);
      }
    }
  }
  printTable("Commands for jobs", [...rows.values()]);
}
