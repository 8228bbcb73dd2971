import type { Storage, ValkeyAddress } from "../config/storage.ts";
import type { Problem } from "../reports/problems.ts";
import { readStatus } from "../reports/status.ts";
import { openStore } from "../store/open.ts";
import type { Store } from "../store/store.ts";
import { SECOND } from "../system/clock.ts";
import { UsageError } from "../system/errors.ts";
import { ifPresent } from "../system/files.ts";
import type { System } from "../system/system.ts";
import { plural } from "../system/text.ts";
import { outage, type Result } from "./findings.ts";
import { fail, ok, warn } from "../forges/doctor/finding.ts";
import { listed } from "./words.ts";

const PATIENCE = 2 * SECOND;

/** The store, the queue and the instances that use them. It creates no database. */
export async function* checkStore(storage: Storage, system: System): AsyncGenerator<Result> {
  let store: Store | undefined;
  try {
    if (storage.kind === "embedded" && !ifPresent(() => Deno.statSync(storage.database))) {
      yield ok(
        "store",
        `${storage.database} will be made at the first start; jobs will go to ${storage.queueFile}`,
      );
      return yield warn("running", "postern has not run here yet", "Start it with postern run.");
    }
    store = await openStore(storage, system, PATIENCE);
    yield storage.kind === "valkey"
      ? await checkPersistence(storage.address, system)
      : ok("store", `SQLite in ${storage.database}`);
    yield* checkWork(store, system.clock.now());
  } catch (error) {
    yield error instanceof UsageError
      ? fail("store", error.message, "Correct that, and check again.")
      : outage(
        "store",
        error,
        storage.kind === "valkey"
          ? "Start Valkey, or correct VALKEY_URL."
          : `Check the owner of ${storage.database}, and the space on its disk.`,
      );
  } finally {
    await store?.close();
  }
}

async function checkPersistence(address: ValkeyAddress, system: System): Promise<Result> {
  const { connectValkey } = await import("../store/valkey/connection.ts");
  const redis = await connectValkey(address, PATIENCE, system);
  // Some hosted servers hide this.
  const info = await redis.info().catch(() => "").finally(() => redis.disconnect());
  const name = `Valkey at ${address.label}`;
  if (/^role:slave/m.test(info)) {
    return fail("store", `${name} is a replica`, "Point VALKEY_URL at the primary.");
  }
  if (!/^aof_enabled:0/m.test(info)) return ok("store", name);
  return warn(
    "store",
    `${name} keeps no append-only file, so a crash can lose jobs or repeat them`,
    "Start it with --appendonly yes --appendfsync always",
  );
}

/** What `postern status` would complain of, and an absent worker even before a job waits for it. */
async function* checkWork(store: Store, now: number): AsyncGenerator<Result> {
  const { queue: { waiting, workers }, instances, problems } = await readStatus(store, now);
  const state = `${plural(waiting, "job")} waiting in ${store.queue.destination}`;
  const unattended = problems.find(({ code }) => code === "queue-unattended");
  if (workers === 0) {
    yield warn(
      "queue",
      `${state}, and no worker is connected`,
      "Start a BullMQ worker, such as pi-dispatch's.",
    );
  } else if (unattended) yield finding("queue", unattended);
  else yield ok("queue", workers ? `${state}, with ${plural(workers, "worker")} connected` : state);

  if (instances.length) {
    yield ok(
      "running",
      listed(instances.map(({ mode, version }) => `postern ${mode} (${version})`)),
    );
  }
  for (const problem of problems) if (problem !== unattended) yield finding("running", problem);
}

function finding(subject: string, { text, advice }: Problem): Result {
  const sendsHere = advice.includes("postern doctor");
  return warn(
    subject,
    text.replace(/\.$/, ""),
    sendsHere ? "Mend the findings above, then see postern log." : advice,
  );
}
