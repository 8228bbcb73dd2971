import { readEnvFile, readValue, type Settings } from "../../config/settings.ts";
import { inheritedVariables } from "../../jobs/worker/environment.ts";
import { ownProgram } from "../../jobs/worker/own-program.ts";
import type { Runner } from "../../jobs/worker/runner.ts";
import { secretsIn } from "../../jobs/worker/secrets.ts";
import type { WorkPlan } from "../../jobs/worker/worker.ts";
import { DAY, HOUR, MINUTE, SECOND } from "../../system/clock.ts";
import { UsageError } from "../../system/errors.ts";
import { filesNamed, foldersIn, isExecutable, isFile } from "../../system/programs.ts";
import { Args, type Syntax } from "../command.ts";
import { readBudget } from "./budget.ts";

export const WORK: Syntax = {
  program: "postern-work",
  name: "",
  summary: "Run a coding agent in a sandbox for each of postern's jobs, or else a program of your own",
  flags: {
    "agent": {
      value: "NAME",
      help: "claude, codex, pi, opencode, or any program that reads a prompt and prints its answer",
    },
    "allow-host": {
      value: "HOST",
      many: true,
      help: "Let the agent reach this host, such as *.npmjs.org, or * for any public one",
    },
    "no-sandbox": { help: "Run the agent without a sandbox, with all that this user may read and do" },
    "check": { help: "Only check that the agent, its sandbox and git can run here" },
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
      help: "Give the agent this variable, or the program one that postern may use",
    },
  },
};

const SPANS: Record<string, number> = { ms: 1, s: SECOND, m: MINUTE, min: MINUTE, h: HOUR, d: DAY };

export const USAGE =
  "postern-work --agent NAME [OPTIONS] [-- ARGS…]\n       postern-work [OPTIONS] -- PROGRAM [ARGS…]";

export interface AgentOptions {
  name: string;
  args: string[];
  passed: string[];
  hosts: string[];
  isSandboxed: boolean;
  onlyCheck: boolean;
}

export interface WorkOptions extends Omit<WorkPlan, "runner"> {
  /** An agent, or how to run the operator's own program. */
  runs: AgentOptions | Runner;
}

export function readOptions(argv: string[], settings: Settings): WorkOptions {
  const divide = argv.includes("--") ? argv.indexOf("--") : argv.length;
  const rest = argv.slice(divide + 1);
  if (!rest[0] && !argv.some((word) => /^--agent(=|$)/.test(word))) {
    throw new UsageError(
      "name an agent, as in postern-work --agent claude, or name the program after --, as in postern-work -- ./my-program",
    );
  }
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
    concurrency: count("concurrency", 1),
    attempts: count("attempts", 2),
    timeout: readSpan("timeout", args.one("timeout") ?? "1h", 1),
    backoff: readSpan("backoff", args.one("backoff") ?? "1m", 0),
    flows: names("flow")?.map((flow) => flow.toLowerCase()),
    maxUsdPerDay: readBudget(settings),
  };
  const name = args.one("agent");
  if (name) {
    const [isSandboxed, onlyCheck] = [!args.has("no-sandbox"), args.has("check")];
    return {
      ...plan,
      runs: { name, args: rest, passed, hosts: names("allow-host") ?? [], isSandboxed, onlyCheck },
    };
  }

  const misplaced = ["allow-host", "no-sandbox", "check"].find((flag) => args.has(flag));
  if (misplaced) {
    throw new UsageError(`--${misplaced} needs --agent: a program of your own runs without a sandbox`);
  }
  requireProgram(rest[0]);
  const [own, tokenNames] = [Deno.env.toObject(), settings.list("GITHUB_PAT_VAR") ?? []];
  // It has no sandbox, so it can also print what it was not given.
  const secrets = [own, readEnvFile()].flatMap((values) => secretsIn(values, [...passed, ...tokenNames]));
  return { ...plan, runs: ownProgram(rest, inheritedVariables(own, tokenNames, passed), secrets) };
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
  const files = filesNamed(program, foldersIn(Deno.env.get("PATH")));
  if (files.some(isExecutable)) return;
  if (files.length) throw new UsageError(`${program} is not executable: chmod +x ${program}`);
  if (program.includes("/")) throw new UsageError(`there is no program ${program} in ${Deno.cwd()}`);
  const hint = isFile(program)
    ? `write ./${program} for the one here`
    : "no shell is used, so give each word apart";
  throw new UsageError(`there is no program ${JSON.stringify(program)} on PATH: ${hint}`);
}
