import { jobLine } from "../../src/store/embedded/lines.ts";
import { Busy } from "../../src/store/embedded/queue-lock.ts";
import { QueueFile } from "../../src/store/embedded/queue-file.ts";
import { equal, ok } from "../support/assert.ts";
import { test } from "../support/site.ts";
import { Stage } from "../support/stage.ts";
import { until } from "../support/wait.ts";
import { job } from "./support.ts";

const range = (from, to) => Array.from({ length: to - from }, (_, i) => `j${from + i}`);
const ids = (lines) => lines.map(({ id }) => id);

function append(stage, ids, body) {
  const queue = new QueueFile(stage.queueFile);
  queue.recover();
  return until(() => {
    try {
      queue.append(ids.map((id) => jobLine(job(id, { body }))), false);
      return true;
    } catch (error) {
      if (!(error instanceof Busy)) throw error;
    }
  });
}

/** A `take` with far more to print than its pipe holds, and the first line that it printed. */
async function stuckTake(stage) {
  await append(stage, range(0, 500), "x".repeat(3000));
  const [program, ...args] = stage.command;
  const env = { VALKEY_URL: "", POSTERN_QUEUE_FILE: "" };
  const child = new Deno.Command(program, { args: [...args, "take"], cwd: stage.dir, env, stdout: "piped" })
    .spawn();
  const reader = child.stdout.getReader();
  const { value } = await reader.read();
  reader.releaseLock();
  return { child, printed: new TextDecoder().decode(value) };
}

test("take --one leaves the rest, take leaves nothing, and an empty queue is no error", async () => {
  await using stage = await Stage.start();
  await append(stage, range(0, 3));
  equal(ids((await stage.run(["take", "--one"])).lines), ["j0"]);
  equal(ids(await stage.jobs()), ["j1", "j2"]);
  equal(ids((await stage.run(["take"])).lines), ["j1", "j2"]);
  const { code, output } = await stage.run(["take"]);
  equal([code, output], [0, ""]);
});

test("take --one --follow waits for one job", async () => {
  await using stage = await Stage.start();
  const taker = stage.spawn(["take", "--one", "--follow"]);
  await until(() => taker.stderr);
  await append(stage, range(0, 2));
  equal([await taker.exited, ids(taker.lines), ids(await stage.jobs())], [0, ["j0"], ["j1"]]);
});

test("two followers share the jobs, and none goes to both", async () => {
  await using stage = await Stage.start();
  const takers = [0, 1].map(() => stage.spawn(["take", "--follow"]));
  let count = 0;
  await until(async () => {
    await append(stage, range(count, count += 3));
    return count > 100 && takers.every((taker) => taker.lines.length);
  });
  const taken = () => takers.flatMap((taker) => ids(taker.lines));
  await until(() => taken().length >= count);
  equal(await Promise.all(takers.map((taker) => taker.stop())), [0, 0]);
  equal(taken().sort(), range(0, count).sort());
});

test("a closed pipe ends take quietly, and what it had not written stays queued", async () => {
  await using stage = await Stage.start();
  const { child } = await stuckTake(stage);
  await child.stdout.cancel();
  equal((await child.status).code, 0);
  const left = ids(await stage.jobs());
  ok(left.length > 100);
  equal(left, range(500 - left.length, 500));
});

test("a killed take loses no job, and repeats at most the one it was writing", async () => {
  await using stage = await Stage.start();
  const { child, printed } = await stuckTake(stage);
  child.kill("SIGKILL");
  await child.status;
  const whole =
    (printed + (await Array.fromAsync(child.stdout.pipeThrough(new TextDecoderStream()))).join("")).split(
      "\n",
    ).length - 1;
  const left = ids((await stage.run(["take"])).lines);
  ok([whole, whole - 1].includes(500 - left.length), `${whole} printed, ${left.length} left`);
  equal(left, range(500 - left.length, 500));
});
