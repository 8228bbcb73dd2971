import { loadSettings } from "../../config/settings.ts";
import { readStorage } from "../../config/storage.ts";
import { work } from "../../jobs/worker/worker.ts";
import { openStore } from "../../store/open.ts";
import { systemClock } from "../../system/clock.ts";
import { stdoutLog } from "../../system/log.ts";
import { awaitStoreHere } from "../existing-store.ts";
import { stopSignal } from "../signals.ts";
import { readPlan } from "./options.ts";

export async function runWorker(argv: string[]): Promise<void> {
  const settings = loadSettings();
  const plan = readPlan(argv, settings);
  const storage = readStorage(settings);
  settings.check();
  const abandon = new AbortController();
  const drain = stopSignal(() => abandon.abort());
  if (!await awaitStoreHere(storage, "postern-work", drain)) return;

  const system = { clock: systemClock, log: stdoutLog(), fetch };
  const store = await openStore(storage, system);
  try {
    await work(plan, store, system, { drain, abandon: abandon.signal });
  } finally {
    await store.close();
  }
}
