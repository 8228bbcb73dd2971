import { jobLine } from "../../src/store/embedded/lines.ts";
import { QueueFile } from "../../src/store/embedded/queue-file.ts";
import { Stage } from "../../tests/support/stage.ts";
import { launch, postern } from "./contenders.ts";
import { median, printTable, type Row, timed } from "./figures.ts";
import { throughputOf } from "./webhooks.ts";

const USUAL = 10_000;

async function timeTake(jobs: number, flags: string[], rounds: number): Promise<number> {
  const command = await postern("take", ...flags);
  const data = { kind: "github", target: { body: "Steps to reproduce.\n".repeat(40) } };
  const times = [];
  for (let round = 0; round < rounds; round++) {
    await using stage = await Stage.start();
    const queue = new QueueFile(stage.queueFile);
    queue.recover();
    queue.append(Array.from({ length: jobs }, (_, i) => jobLine({ id: `gh-poll-c${i}`, data })), false);
    times.push(await timed(() => launch(stage, command).status));
    const left = flags.length ? jobs - 1 : 0;
    if (queue.state().waiting !== left) throw new Error(`take left ${queue.state().waiting}, not ${left}`);
  }
  return median(times);
}

/** The embedded store and `take`, at a usual size and at ten times that. */
export async function embedded(rounds: number): Promise<void> {
  const server = { name: "postern", store: "embedded" as const, command: await postern("serve") };
  const rows: Row[] = [];
  for (const jobs of [USUAL, 10 * USUAL]) {
    const filling = await throughputOf(server, { name: "", count: jobs, every: 1, triggers: ["comment"] });
    rows.push({
      jobs,
      "queued/s": filling["deliveries/s"],
      "take ms": await timeTake(jobs, [], rounds),
      "take --one ms": await timeTake(jobs, ["--one"], rounds),
    });
  }
  printTable("The embedded store", rows);
}
