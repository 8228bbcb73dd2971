import { systemClock } from "../system/clock.ts";
import type { System } from "../system/system.ts";
import { silentLog } from "../system/log.ts";

/** For a command that reports in its own words rather than in log lines. */
export const QUIET: System = { clock: systemClock, log: silentLog, fetch };
