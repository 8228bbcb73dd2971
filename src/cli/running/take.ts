import { loadSettings } from "../../config/settings.ts";
import { readStorage } from "../../config/storage.ts";
import { QueueFile } from "../../store/embedded/queue-file.ts";
import { systemClock } from "../../system/clock.ts";
import { UsageError } from "../../system/errors.ts";
import { writeAll } from "../../system/stdio.ts";
import type { Args } from "../command.ts";
import { stopSignal } from "../signals.ts";

const FOLLOW_MS = 50;

export async function take(args: Args): Promise<void> {
  const settings = loadSettings();
  const storage = readStorage(settings);
  settings.check();
  if (storage.kind === "valkey") {
    throw new UsageError(
      "take reads the queue file, but with VALKEY_URL jobs go to BullMQ: run a BullMQ worker",
    );
  }
  const queue = new QueueFile(storage.queueFile);
  queue.recover();
  const limit = args.has("one") ? 1 : Infinity;
  const takeWaiting = (): number => queue.take(limit, (line) => writeAll(Deno.stdout, line));
  if (!args.has("follow")) return void takeWaiting();

  const stop = stopSignal();
  while (!stop.aborted && takeWaiting() < limit) await systemClock.sleep(FOLLOW_MS, stop);
}
