import type { Storage } from "../config/storage.ts";
import { SECOND } from "../system/clock.ts";
import type { System } from "../system/system.ts";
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
  const [{ SqliteStore }, { QueueFile }] = await Promise.all([
    import("./embedded/store.ts"),
    import("./embedded/queue-file.ts"),
  ]);
  return new SqliteStore(storage.database, new QueueFile(storage.queueFile));
}
