import { loadSettings } from "../../config/settings.ts";
import { readDashboardSettings } from "../../dashboard/settings.ts";
import { announceListening, announceStart } from "../../service/announce.ts";
import { dropUnneededAccess } from "../../service/permissions.ts";
import { readPlan } from "../../service/plan.ts";
import { Service } from "../../service/service.ts";
import { openStoreToServe } from "../../store/open.ts";
import { SECOND, systemClock } from "../../system/clock.ts";
import { UsageError } from "../../system/errors.ts";
import { stdoutLog } from "../../system/log.ts";
import { Port } from "../../doors/webhook/port.ts";
import type { Mode } from "../../health/evidence.ts";
import type { Args } from "../command.ts";
import { ruleFlags } from "../flags.ts";
import { listen } from "../listen.ts";
import { serveDashboard } from "../serve-dashboard.ts";
import { stopSignal } from "../signals.ts";

/** Inside the ten seconds that container engines allow. Whatever is cut short is still in the inbox. */
const LONGEST_STOP = 8 * SECOND;

export const runAs = (command: Mode) => async (args: Args): Promise<void> => {
  const system = { clock: systemClock, log: stdoutLog(), fetch };
  const { log } = system;
  const flags = ruleFlags(args);
  if (args.has("once") && args.has("dashboard")) {
    throw new UsageError("--once exits after one cycle: run postern dashboard beside it instead");
  }
  const settings = loadSettings(args.settings);
  const plan = readPlan(args.has("once") ? "once" : command, settings, system, flags);
  const dashboard = args.has("dashboard") && readDashboardSettings(settings);
  settings.check();
  dropUnneededAccess(plan.storage, plan.rulebook.file);

  const stop = stopSignal();
  let started = false;
  stop.addEventListener("abort", () => {
    log.info(plan.listen ? "receiver_stopping" : "poller_stopping", { signal: stop.reason });
    setTimeout(() => Deno.exit(0), started ? LONGEST_STOP : 0);
  });
  const store = await openStoreToServe(plan.storage, system);
  started = true;
  announceStart(plan, store.queue.destination, log);
  const service = new Service(plan, store, system);
  const server = plan.listen &&
    new Port(
      plan.listen,
      (at) => listen(at, service.door.fetch, "RECEIVER_PORT and RECEIVER_BIND"),
      system,
    );
  if (server) announceListening(server.addr, plan, log);
  if (dashboard) serveDashboard(store, dashboard, log);

  try {
    await service.run(stop);
  } finally {
    // A sender that never finishes its request must not keep postern from stopping.
    await Promise.race([server?.shutdown(), systemClock.sleep(2 * SECOND)]);
    await service.finish();
    await store.close();
  }
};
