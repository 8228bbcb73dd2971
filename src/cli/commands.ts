import type { Command } from "./command.ts";
import { HEALTH } from "./health/commands.ts";
import { JOBS } from "./jobs/commands.ts";
import { REPORTS } from "./reports/commands.ts";
import { RUNNING } from "./running/commands.ts";
import { SETUP } from "./setup/commands.ts";

/** Every command, under its heading in the help. */
export const COMMAND_GROUPS: Record<string, Command[]> = {
  "Set up": SETUP,
  "Run": RUNNING,
  "Ask": REPORTS,
  "Jobs": JOBS,
  "Supervise": HEALTH,
};

export const COMMANDS: Command[] = Object.values(COMMAND_GROUPS).flat();
