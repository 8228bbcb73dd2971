import { loadSettings } from "../../config/settings.ts";
import { readStorage, type Storage } from "../../config/storage.ts";
import { Tracker } from "../../jobs/tracker.ts";
import { QueueFile } from "../../store/embedded/queue-file.ts";
import { openStore } from "../../store/open.ts";
import type { Store } from "../../store/store.ts";
import { systemClock } from "../../system/clock.ts";
import { UsageError } from "../../system/errors.ts";
import { exists } from "../../system/files.ts";
import { escapeJson } from "../../system/json.ts";
import { writeAll } from "../../system/stdio.ts";
import type { Args } from "../command.ts";
import { awaitStoreHere, jobStoreOf } from "../existing-store.ts";
import { QUIET } from "../quiet.ts";
import { stopSignal } from "../signals.ts";

const FOLLOW_MS = 50;

export async function take(args: Args): Promise<void> {
  const settings = loadSettings();
  const storage = readStorage(settings);
  settings.check();
  if (storage.kind === "valkey") {
    throw new UsageError(
      "take reads the queue file, but with VALKEY_URL jobs go to BullMQ: run postern-work or another BullMQ worker",
    );
  }
  const stop = args.has("follow") ? stopSignal() : undefined;
  if (!await awaitStoreHere(storage, "postern", stop)) return;
  const queue = new QueueFile(storage.queueFile);
  queue.recover();
  const store = await openIfSound(storage);
  const tracker = store && new Tracker(jobStoreOf(store));
  const limit = args.has("one") ? 1 : Infinity;
  // The queue file works without the database, as on a full disk, so the database's failures stop nothing.
  const follow = (): Promise<void> | undefined => tracker?.catchUpIfQueueIsShort().catch(() => {});
  try {
    // A line that an older postern wrote gets its record first, so that it can be retried.
    await follow();
    for (;;) {
      // A worker beside it sets jobs aside at any time.
      await store?.queue.giveBack().catch(() => {});
      const taken = queue.take(limit, (line) => writeAll(Deno.stdout, escapeJson(line.toString())));
      if (taken) await follow();
      if (!stop || taken === limit) return;
      await systemClock.sleep(FOLLOW_MS, stop);
      if (stop.aborted) return;
    }
  } finally {
    await store?.close();
  }
}

async function openIfSound(storage: Storage & { kind: "embedded" }): Promise<Store | undefined> {
  if (!exists(storage.database)) return undefined;
  return await openStore(storage, QUIET).catch(() => undefined);
}
