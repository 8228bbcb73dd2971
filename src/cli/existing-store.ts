import { loadSettings, type Settings } from "../config/settings.ts";
import { readStorage, type Storage } from "../config/storage.ts";
import { Journal } from "../history/journal.ts";
import type { JobStore } from "../jobs/change.ts";
import { Tracker } from "../jobs/tracker.ts";
import { openStore } from "../store/open.ts";
import type { Store } from "../store/store.ts";
import { SECOND, systemClock } from "../system/clock.ts";
import { UsageError } from "../system/errors.ts";
import { exists } from "../system/files.ts";
import { QUIET } from "./quiet.ts";

const LOOK_EVERY_MS = 50;

const noStoreAt = (database: string): string =>
  `postern has not run in this directory (there is no ${database}): ` +
  "change to the one it runs in, set its VALKEY_URL, or start it with postern run";

/** Lends `use` the store of a postern that has run here. Somebody is waiting, so Valkey gets little time. */
export async function withStore<T>(
  use: (store: Store) => Promise<T>,
  settings: Settings = loadSettings(),
): Promise<T> {
  const storage = readStorage(settings);
  settings.check();
  if (storage.kind === "embedded" && !exists(storage.database)) {
    throw new UsageError(noStoreAt(storage.database));
  }
  const store = await openStore(storage, QUIET, 2 * SECOND);
  try {
    // No postern may be running to follow the queue. A store that takes no writes can still be read.
    await new Tracker(jobStoreOf(store)).catchUpIfQueueIsShort().catch(() => {});
    return await use(store);
  } finally {
    await store.close();
  }
}

export const jobStoreOf = (store: Store): JobStore => ({
  store,
  clock: QUIET.clock,
  journal: new Journal(store, QUIET.log),
});

/** For a command about jobs, which must know where each one is, however many there are. */
export function withJobStore<T>(use: (jobStore: JobStore) => Promise<T>): Promise<T> {
  return withStore(async (store) => {
    const jobStore = jobStoreOf(store);
    await new Tracker(jobStore).catchUp().catch(() => {});
    return await use(jobStore);
  });
}

/**
 * A consumer may start before postern does, or in the wrong directory. Either way it makes nothing, and says so.
 * Tells whether there is a store or a queue file, after waiting for one until `stop` aborts, if that is given.
 */
export async function awaitStoreHere(
  storage: Storage,
  program: string,
  stop?: AbortSignal,
): Promise<boolean> {
  if (storage.kind === "valkey") return true;
  const { database, queueFile } = storage;
  const isHere = (): boolean => [database, queueFile, `${queueFile}.lock`].some(exists);
  if (!isHere()) console.error(`${program}: no store is here${stop ? " yet" : ""}; ${noStoreAt(database)}`);
  while (stop && !stop.aborted && !isHere()) await systemClock.sleep(LOOK_EVERY_MS, stop);
  return isHere();
}
