import { loadSettings } from "../../config/settings.ts";
import { readStorage } from "../../config/storage.ts";
import { agentCheckRow } from "../../jobs/result.ts";
import { work } from "../../jobs/worker/worker.ts";
import { openStore } from "../../store/open.ts";
import { systemClock } from "../../system/clock.ts";
import { stdoutLog } from "../../system/log.ts";
import { awaitStoreHere } from "../existing-store.ts";
import { stopSignal } from "../signals.ts";
import { readOptions } from "./options.ts";

export async function runWorker(argv: string[]): Promise<void> {
  const settings = loadSettings();
  const { runs, ...plan } = readOptions(argv, settings);
  const storage = readStorage(settings);
  settings.check();
  const system = { clock: systemClock, log: stdoutLog(), fetch };
  const { runner, check } = typeof runs === "function"
    ? { runner: runs, check: undefined }
    : await (await import("./agent.ts")).startAgent(runs, settings, system);
  if (check && typeof runs === "object" && runs.onlyCheck) {
    await (await import("./agent.ts")).saveCheck(check, settings);
    return console.log(`${check.agent} can run here, ${check.isSandboxed ? "in" : "without"} a sandbox.`);
  }

  const abandon = new AbortController();
  const drain = stopSignal(() => abandon.abort());
  if (!await awaitStoreHere(storage, "postern-work", drain)) return;

  const store = await openStore(storage, system);
  try {
    if (check) await store.commit({ put: [agentCheckRow(check)] });
    await work({ ...plan, runner }, store, system, { drain, abandon: abandon.signal });
  } finally {
    await store.close();
  }
}
