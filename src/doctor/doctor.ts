import type { RuleFlags } from "../config/rulebook.ts";
import type { Settings } from "../config/settings.ts";
import { type Connection, nameOf } from "../forges/forge.ts";
import { readCredential } from "../forges/github/settings.ts";
import { idleRules } from "../service/deployment.ts";
import { readPlan } from "../service/plan.ts";
import { messageOf, UsageError } from "../system/errors.ts";
import type { System } from "../system/system.ts";
import { plural } from "../system/text.ts";
import { deadRules, noRules } from "./dead-rules.ts";
import { outage, type Result, TRY_AGAIN } from "./findings.ts";
import { type Examination, fail, ok, warn } from "../forges/doctor/finding.ts";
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
  const { forges, pollInterval } = plan;
  const examination = { settings, system, all: flags.all, alone: forges.length === 1, pollInterval };
  for (const { connections, receiver } of forges) {
    for (const connection of connections) {
      yield* checkConnection(connection, { ...examination, receives: !!receiver });
    }
  }
  yield* checkStore(plan.storage, system);
}

/** A fault reads "what is wrong: what to do", or "setting: expected …". */
function settingFault(fault: string): Result {
  const [, problem, advice] = /^(.*?): ((?:run|set|keep|allow) .*)$/.exec(fault) ?? [];
  return advice
    ? fail("settings", problem, advice[0].toUpperCase() + advice.slice(1))
    : fail("settings", fault, "Correct it, and check again. The environment comes before .env.");
}

async function* checkConnection(
  connection: Connection,
  examination: Omit<Examination, "login">,
): AsyncGenerator<Result> {
  const name = nameOf(connection);
  try {
    const { login } = await connection.identify();
    yield ok(name, `signed in as ${login}`);
    yield* connection.diagnose({ ...examination, login });
  } catch (error) {
    yield error instanceof UsageError
      ? fail(name, messageOf(error), "Put a working credential in .env or the environment.")
      : outage(name, error, TRY_AGAIN);
  }
}
