import { delimiter, join } from "node:path";
import { readValue, type Settings } from "../../config/settings.ts";
import { inherited } from "../../jobs/worker/environment.ts";
import { ownProgram } from "../../jobs/worker/own-program.ts";
import type { WorkPlan } from "../../jobs/worker/worker.ts";
import { DAY, HOUR, MINUTE, SECOND } from "../../system/clock.ts";
import { UsageError } from "../../system/errors.ts";
import { Args, type Syntax } from "../command.ts";

export const WORK: Syntax = {
  program: "postern-work",
  name: "",
  summary: "Run a program for each of postern's jobs, with the job as a line of JSON on its standard input",
  flags: {
    "concurrency": { value: "N", help: "How many jobs to run at once (default: 1)" },
    "timeout": { value: "SPAN", help: "When to end an attempt, such as 90s, 30m or 2h (default: 1h)" },
    "attempts": { value: "N", help: "How often to try a job (default: 2)" },
    "backoff": {
      value: "SPAN",
      help: "The wait before a second attempt, doubling for each more (default: 1m)",
    },
    "flow": { value: "NAME", many: true, help: "Run only the jobs of this flow" },
    "pass-env": {
      value: "NAME",
      many: true,
      help: "Give the program this variable, though postern may use it",
    },
  },
};

const SPANS: Record<string, number> = { ms: 1, s: SECOND, m: MINUTE, min: MINUTE, h: HOUR, d: DAY };

/** `argv` is `[OPTIONS] -- PROGRAM [ARGS…]`. */
export function readPlan(argv: string[], settings: Settings): WorkPlan {
  const divide = argv.indexOf("--");
  const command = divide < 0 ? [] : argv.slice(divide + 1);
  if (!command[0]) throw new UsageError("name the program after --, as in: postern-work -- ./run-job");
  const args = new Args(WORK, argv.slice(0, divide));
  const count = (flag: string, otherwise: number): number =>
    readValue(`--${flag}`, args.one(flag), (given, name) => given.integer(name, otherwise, 1000));
  const names = (flag: string): string[] | undefined =>
    args.all(flag)?.flatMap((list) => list.split(",")).map((name) => name.trim());

  const passed = names("pass-env") ?? [];
  const unset = passed.find((name) => !name || name.includes("=") || !Deno.env.has(name));
  if (unset !== undefined) {
    throw new UsageError(
      `--pass-env: ${unset.split("=")[0]} is not in the environment (.env is never passed on)`,
    );
  }
  const plan = {
    runner: ownProgram(
      command,
      inherited(Deno.env.toObject(), settings.list("GITHUB_PAT_VAR") ?? [], passed),
      passed,
    ),
    concurrency: count("concurrency", 1),
    attempts: count("attempts", 2),
    timeout: readSpan("timeout", args.one("timeout") ?? "1h", 1),
    backoff: readSpan("backoff", args.one("backoff") ?? "1m", 0),
    flows: names("flow")?.map((flow) => flow.toLowerCase()),
  };
  requireProgram(command[0]);
  return plan;
}

/** A bare number is seconds. */
function readSpan(flag: string, text: string, least: number): number {
  const [, amount, unit = "s"] = /^(\d+(?:\.\d+)?) ?(ms|s|m|min|h|d)?$/.exec(text.trim().toLowerCase()) ?? [];
  const span = Math.round(Number(amount) * SPANS[unit]);
  if (span >= least) return span;
  throw new UsageError(`--${flag}: expected a span such as 90s, 30m or 2h, got ${JSON.stringify(text)}`);
}

/** A mistyped name would otherwise fail every job in the queue. */
function requireProgram(program: string): void {
  // Windows adds endings of its own choosing.
  if (Deno.build.os === "windows") return;
  const folders = Deno.env.get("PATH")?.split(delimiter) ?? [];
  const paths = program.includes("/") ? [program] : folders.map((folder) => join(folder, program));
  const modes = paths.flatMap((path) => modeOf(path) ?? []);
  if (modes.some((mode) => mode & 0o111)) return;
  if (modes.length) throw new UsageError(`${program} is not executable: chmod +x ${program}`);
  if (program.includes("/")) throw new UsageError(`there is no program ${program} in ${Deno.cwd()}`);
  const hint = modeOf(program)
    ? `write ./${program} for the one here`
    : "no shell is used, so give each word apart";
  throw new UsageError(`there is no program ${JSON.stringify(program)} on PATH: ${hint}`);
}

function modeOf(path: string): number | undefined {
  try {
    const { isFile, mode } = Deno.statSync(path);
    return isFile ? mode ?? undefined : undefined;
  } catch {
    return undefined;
  }
}
