import type { Storage } from "../config/storage.ts";
import { SECOND } from "../system/clock.ts";
import type { System } from "../system/system.ts";
import { claimQueueFile, requireOwnQueueFile } from "./embedded/owner.ts";
import type { WriterThread } from "./embedded/thread.ts";
import type { Store } from "./store.ts";

/** Opens the store that the settings chose, and loads only that one. Waits up to `patience` for Valkey. */
export async function openStore(
  storage: Storage,
  system: System,
  patience: number = 20 * SECOND,
): Promise<Store> {
  if (storage.kind === "valkey") {
    const { ValkeyStore } = await import("./valkey/store.ts");
    return ValkeyStore.open(storage.address, patience, system);
  }
  requireOwnQueueFile(storage);
  return await openEmbedded(storage);
}

/** For a process that answers webhooks: a damaged store is refused, and no write waits for a disk on this thread. */
export async function openStoreToServe(storage: Storage, system: System): Promise<Store> {
  if (storage.kind === "valkey") return await openStore(storage, system);
  claimQueueFile(storage);
  const { WriterThread } = await import("./embedded/thread.ts");
  const store = await openEmbedded(storage, await WriterThread.start(storage.database, storage.queueFile));
  await store.verify();
  return store;
}

async function openEmbedded(storage: Storage & { kind: "embedded" }, thread?: WriterThread): Promise<Store> {
  const [{ SqliteStore }, { QueueFile }] = await Promise.all([
    import("./embedded/store.ts"),
    import("./embedded/queue-file.ts"),
  ]);
  return new SqliteStore(storage.database, new QueueFile(storage.queueFile), thread);
}
