import type { RuleFlags } from "../config/rulebook.ts";
import type { Settings } from "../config/settings.ts";
import { readStorage, type Storage } from "../config/storage.ts";
import { type FeedbackMode, readFeedbackMode } from "../feedback/mode.ts";
import type { Mode } from "../health/evidence.ts";
import { SECOND } from "../system/clock.ts";
import type { System } from "../system/system.ts";
import { type Deployment, readDeployment } from "./deployment.ts";

/** What a running command is to do. */
export interface Plan extends Deployment {
  mode: Mode;
  storage: Storage;
  listen?: { hostname: string; port: number };
  pollInterval: number;
  identityPatience: number;
  historyLimit: number;
  feedback: FeedbackMode;
}

const USUAL_INTERVAL_SECONDS = 60;
const SHORTEST_INTERVAL_SECONDS = 30;

const readPort = (settings: Settings): number => settings.integer("RECEIVER_PORT", 3000, 65535);

export const readPollSeconds = (settings: Settings): number =>
  Math.max(settings.integer("POLL_INTERVAL_SECONDS", USUAL_INTERVAL_SECONDS), SHORTEST_INTERVAL_SECONDS);

/** Reads just the settings that `mode` uses, and notes their faults in `settings`. */
export function readPlan(mode: Mode, settings: Settings, system: System, flags: RuleFlags = {}): Plan {
  const doors = { webhook: mode === "serve" || mode === "run", poll: mode !== "serve" };
  const deployment = readDeployment(settings, system, doors, flags);
  const { forges, connections } = deployment;
  const listens = forges.some((forge) => forge.receiver);
  const polls = connections.some((connection) => connection.polling);
  if (!doors.webhook && forges.length && !polls) {
    settings.fault(
      "nothing to poll",
      "set POLL_REPOS, GITLAB_POLL_REPOS or FORGEJO_POLL_REPOS, or use postern serve",
    );
  }
  const pollSeconds = polls ? readPollSeconds(settings) : USUAL_INTERVAL_SECONDS;
  return {
    ...deployment,
    mode,
    storage: readStorage(settings),
    listen: listens
      ? { hostname: settings.text("RECEIVER_BIND") ?? "0.0.0.0", port: readPort(settings) }
      : undefined,
    pollInterval: pollSeconds * SECOND,
    identityPatience: Math.max(60, settings.integer("RECEIVER_IDENTITY_RETRY_SECONDS", 600)) * SECOND,
    feedback: readFeedbackMode(settings),
    historyLimit: settings.integer("POSTERN_HISTORY_LIMIT", 100_000),
  };
}
