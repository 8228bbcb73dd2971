import type { RuleFlags } from "../config/rulebook.ts";
import type { Settings } from "../config/settings.ts";
import { readStorage, type Storage } from "../config/storage.ts";
import { type PollSettings, readPollSettings } from "../doors/poll/settings.ts";
import { SECOND } from "../system/clock.ts";
import type { System } from "../system/system.ts";
import { type Deployment, readDeployment } from "./deployment.ts";

export type Mode = "serve" | "poll" | "once" | "run";

/** What a running command is to do. */
export interface Plan extends Deployment {
  mode: Mode;
  storage: Storage;
  listen?: { hostname: string; port: number };
  poll?: PollSettings;
  identityPatience: number;
  historyLimit: number;
}

export const readPort = (settings: Settings): number => settings.integer("RECEIVER_PORT", 3000, 65535);

/** Reads just the settings that `mode` uses, and notes their faults in `settings`. */
export function readPlan(mode: Mode, settings: Settings, system: System, flags: RuleFlags = {}): Plan {
  const serves = mode === "serve" || mode === "run";
  const deployment = readDeployment(settings, system, serves, flags);
  const { forges, github } = deployment;
  const listens = forges.some((forge) => forge.receiver);
  if (mode === "serve" && github && !github.receiver) {
    settings.fault("WEBHOOK_SECRET: expected the webhook's secret; without one, use postern poll");
  }
  if (!serves && forges.length && !github) {
    settings.fault("nothing to poll: only GitHub is polled; use postern serve");
  }
  return {
    ...deployment,
    mode,
    storage: readStorage(settings),
    listen: listens
      ? { hostname: settings.text("RECEIVER_BIND") ?? "0.0.0.0", port: readPort(settings) }
      : undefined,
    poll: github && mode !== "serve"
      ? readPollSettings(settings, github.api.credential, flags.repos)
      : undefined,
    identityPatience: Math.max(60, settings.integer("RECEIVER_IDENTITY_RETRY_SECONDS", 600)) * SECOND,
    historyLimit: settings.integer("POSTERN_HISTORY_LIMIT", 100_000),
  };
}
