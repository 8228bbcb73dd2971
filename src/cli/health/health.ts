import { liveInstances, SILENT_AFTER } from "../../health/heartbeat.ts";
import { SECOND, systemClock } from "../../system/clock.ts";
import { printable } from "../../system/text.ts";
import { withStore } from "../existing-store.ts";
import { explained } from "../exit.ts";

/** A heartbeat is a write to the store, so a fresh one says what /readyz does, with or without a port. */
async function runningModes(): Promise<string[]> {
  const live = await withStore((store) => liveInstances(store, systemClock.now()));
  const here = Deno.env.get("HOSTNAME");
  const instances = live.filter(({ host }) => !host || !here || host === here);
  if (!instances.length) {
    throw new Error(
      `no postern has written to the store in the last ${SILENT_AFTER / SECOND} s: postern status says why`,
    );
  }
  return instances.map(({ mode }) => mode);
}

/** Never exits 2, which container engines reserve. */
export async function health(): Promise<number> {
  try {
    console.log(`healthy: postern is running (${(await runningModes()).join(", ")})`);
    return 0;
  } catch (error) {
    console.log(`unhealthy: ${printable(explained(error))}`);
    return 1;
  }
}
