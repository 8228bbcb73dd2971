// The limits in a rule's `run`. Each is enforced, or else its job does not run.
import { MINUTE } from "../system/clock.ts";
import { listed } from "../system/text.ts";
import type { Agent, AgentLimits } from "./agents/agent.ts";
import { cannotRun } from "./failed.ts";

/** pi-dispatch's worker enforces these. */
const NOT_KNOWN_HERE = ["excludeTools", "excludeExtensions", "excludeExtensionTools", "waitFor"];

export interface Limits extends AgentLimits {
  /** From `maxMinutes`. */
  time?: number;
  /** The longest time without progress, from `idleTimeoutMinutes` and `stallTimeoutMinutes`. */
  idle?: number;
}

/** `run` is a job's data, which has its rule's `run` fields at the top. */
export function readLimits(run: Record<string, unknown>, agent: Agent): Limits {
  const text = (key: string): string | undefined => run[key] ? String(run[key]) : undefined;
  const amount = (key: string): number | undefined => {
    const value = Number(run[key] ?? 0);
    if (value >= 0) return value || undefined;
    throw cannotRun(`run.${key} is not a number`);
  };
  const [model, provider] = [text("model"), text("provider")];
  const own: AgentLimits = {
    model,
    provider,
    maxCostUsd: amount("maxCostUsd"),
    maxTurns: amount("maxTurns"),
  };

  // A list of allowed models holds only if the rule chooses one of them.
  const { models } = run;
  const chosen = provider ? `${provider}/${model}` : model;
  const allowsAnyOther = Array.isArray(models) && !models.includes(chosen);
  const unenforced = [
    ...agent.cannotEnforce(own),
    ...NOT_KNOWN_HERE.filter((key) => run[key] != null),
    ...allowsAnyOther ? ["models"] : [],
  ];
  if (unenforced.length) {
    throw cannotRun(`--agent ${agent.name} cannot enforce ${listed(unenforced.map((key) => `run.${key}`))}`);
  }

  const minutes = (...keys: string[]): number | undefined => {
    const given = keys.flatMap((key) => amount(key) ?? []);
    return given.length ? Math.min(...given) * MINUTE : undefined;
  };
  return { ...own, time: minutes("maxMinutes"), idle: minutes("idleTimeoutMinutes", "stallTimeoutMinutes") };
}
