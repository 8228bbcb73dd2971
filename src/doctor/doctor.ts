import type { RuleFlags } from "../config/rulebook.ts";
import type { Settings } from "../config/settings.ts";
import { failures, type Finding, ok, warn } from "../forges/doctor/finding.ts";
import { idleRules } from "../service/deployment.ts";
import { type Plan, readPlan } from "../service/plan.ts";
import { UsageError } from "../system/errors.ts";
import type { System } from "../system/system.ts";
import { plural } from "../system/text.ts";
import { sandboxFinding } from "./agent.ts";
import { deadRules, noRules, skippedRules } from "./dead-rules.ts";
import { checkForges, type DoctorContext } from "./forge.ts";
import { checkStore, type Invocation, whatRuns } from "./store.ts";

export interface DoctorFlags extends RuleFlags {
  /** The command line says which rules or repositories it means, so those of a running postern do not count. */
  ignoresRunning?: boolean;
  /** Every repository, however many. */
  all?: boolean;
}

/** Examines everything that the settings describe, as it is running if it is, and changes none of it. */
export async function* examine(
  settings: Settings,
  system: System,
  { ignoresRunning, all, ...flags }: DoctorFlags = {},
): AsyncGenerator<Finding> {
  const users = await whatRuns(settings.with({}), system);
  const running = users && !ignoresRunning ? users.running : [];
  let plan: Plan | undefined;
  for (const invocation of running.length ? running : [{ flags }]) {
    if (invocation.commandLine) yield ok("settings", `as it is running: ${invocation.commandLine}`);
    try {
      const context = {
        ...planFor(invocation, settings, system),
        system,
        all,
        hasAgent: !!users?.agentCheck,
      };
      plan = context.plan;
      yield* checkPlan(context);
    } catch (error) {
      if (!(error instanceof UsageError)) throw error;
      // postern would not start, and any other finding might only follow from these.
      yield* failures("settings", error, "Correct it, and check again. The environment comes before .env.");
    }
  }
  if (!plan) return;
  yield* checkStore(plan.storage, system);
  if (users) yield sandboxFinding(users.agentCheck, system.clock.now());
}

/** Throws the faults in the settings. */
function planFor(
  { mode, flags, overrides }: Invocation,
  given: Settings,
  system: System,
): Pick<DoctorContext, "plan" | "settings"> {
  const read = (mode: Plan["mode"]): Pick<DoctorContext, "plan" | "settings"> => {
    const settings = given.with(overrides ?? {});
    return { settings, plan: readPlan(mode, settings, system, flags) };
  };
  let chosen = read(mode ?? "run");
  // Settings that say nothing of polling may be meant for `serve`.
  const speaksOfPolling = given.text("POLL_INTERVAL_SECONDS") ||
    chosen.plan.connections.some(({ polling }) => polling?.repos);
  if (!mode && !speaksOfPolling) {
    const serving = read("serve");
    if (serving.settings.faultCount < chosen.settings.faultCount) chosen = serving;
  }
  chosen.settings.check();
  return chosen;
}

async function* checkPlan(context: DoctorContext): AsyncGenerator<Finding> {
  const { plan, plan: { rulebook: { source, policy, skipped } } } = context;
  yield policy.rules.length
    ? ok("rules", `${plural(policy.rules.length, "rule")} from ${source}`)
    : noRules(source);
  yield* skippedRules(skipped);
  yield* deadRules(policy);
  for (const { message } of idleRules(plan)) yield warn("rules", message, "Set that, or remove the rules.");
  yield* checkForges(context);
}
