import type { RuleFlags } from "../config/rulebook.ts";
import type { Settings } from "../config/settings.ts";
import type { Forge } from "../forges/forge.ts";
import { readCredential } from "../forges/github/settings.ts";
import { idleRules } from "../service/deployment.ts";
import { type Plan, readPlan } from "../service/plan.ts";
import { adminApi } from "../forges/github/setup/site.ts";
import { messageOf, UsageError } from "../system/errors.ts";
import type { System } from "../system/system.ts";
import { plural } from "../system/text.ts";
import { deadRules, noRules } from "./dead-rules.ts";
import { outage, type Result, TRY_AGAIN } from "./findings.ts";
import { fail, ok, warn } from "../forges/finding.ts";
import { checkGitHub, type GitHubOptions } from "../forges/github/doctor/mod.ts";
import { checkStore } from "./store.ts";

/** Examines everything that the settings describe, and changes none of it. */
export async function* examine(
  settings: Settings,
  system: System,
  flags: RuleFlags & { all?: boolean } = {},
): AsyncGenerator<Result> {
  const onlyServes = settings.text("WEBHOOK_SECRET") && !flags.repos && !settings.text("POLL_REPOS") &&
    readCredential(settings)?.source === "pat";
  const plan = readPlan(onlyServes ? "serve" : "run", settings, system, flags);
  const options = {
    all: flags.all,
    admin: adminApi(settings, system),
    hookUrl: settings.url("POSTERN_WEBHOOK_URL"),
  };
  try {
    settings.check();
  } catch (error) {
    // postern would not start, and any other finding might only follow from these.
    return yield* (error as UsageError).faults.map(settingFault);
  }

  const { source, policy } = plan.rulebook;
  yield policy.rules.length
    ? ok("rules", `${plural(policy.rules.length, "rule")} from ${source}`)
    : noRules(source);
  yield* deadRules(policy);
  for (const { message } of idleRules(plan)) yield warn("rules", message, "Set that, or remove the rules.");
  for (const forge of plan.forges) yield* checkForge(forge, plan, options);
  yield* checkStore(plan.storage, system);
}

/** A fault reads "what is wrong: what to do", or "setting: expected …". */
function settingFault(fault: string): Result {
  const [, problem, advice] = /^(.*?): ((?:run|set|keep|allow) .*)$/.exec(fault) ?? [];
  return advice
    ? fail("settings", problem, advice[0].toUpperCase() + advice.slice(1))
    : fail("settings", fault, "Correct it, and check again. The environment comes before .env.");
}

async function* checkForge(forge: Forge, plan: Plan, options: GitHubOptions): AsyncGenerator<Result> {
  try {
    const { login } = await forge.identify();
    yield ok(forge.name, `signed in as ${login}`);
    yield* forge.diagnose?.() ?? [];
    if (forge === plan.github) yield* checkGitHub(plan, login, options);
  } catch (error) {
    yield error instanceof UsageError
      ? fail(forge.name, messageOf(error), "Put a working credential in .env or the environment.")
      : outage(forge.name, error, TRY_AGAIN);
  }
}
