// A row in the table of known agents, and how it becomes an `Agent`.
import { dirname, join } from "node:path";
import { type Mistake, UsageError } from "../../system/errors.ts";
import type { Agent, AgentLimits } from "./agent.ts";
import { basicVariables, secretsInSettings, type Variables } from "./environment.ts";
import { type EventReader, readEvents } from "./events.ts";
import { findInstall } from "./install.ts";

export interface PlanInput {
  /** The worker's environment, without postern's own secrets. */
  env: Variables;
  /** The names given with `--pass-env`. */
  passed: string[];
  /** What the operator gave after `--`. */
  args: string[];
  limits: AgentLimits;
  home: string;
  isSandboxed: boolean;
}

/** How to start an agent for one job. */
export interface Plan {
  /** A command that prepares the checkout, inside the sandbox, and then runs the rest of its arguments. */
  wrapper?: string[];
  args: string[];
  env: Variables;
  /** By their paths in the scratch home. */
  files: Record<string, string>;
  /** What it is given of the operator's login and settings, in which to look for secrets. */
  copied: unknown[];
  /** Its model's base URLs. */
  urls: string[];
  cannotEnforce: (keyof AgentLimits)[];
  /** Why it cannot run, such as a missing key. */
  mistake?: Mistake;
}

export interface KnownAgent {
  npmPackage: string;
  /** Reads the operator's login and settings afresh, so that a renewed login needs no restart. */
  plan(input: PlanInput): Plan;
  readEvent: EventReader;
  /** Finds in a line of its error stream that it cannot reach its model. */
  troubleIn?(line: string): string | undefined;
}

export function knownAgent(
  name: string,
  row: KnownAgent,
  given: string[],
  own: Variables,
  passed: string[],
): Agent {
  const { command: [program, ...args], readable, searchPath } = findInstall(
    given,
    own,
    `install it with npm install -g ${row.npmPackage}`,
  );
  const input: PlanInput = { env: own, passed, args, limits: {}, home: "", isSandboxed: true };
  // So that a missing key or a bad URL stops the worker at its start, and fails no job.
  hostsOf(usable(row.plan(input)));
  return {
    name,
    cannotEnforce: (limits) =>
      row.plan({ ...input, limits }).cannotEnforce.filter((key) => limits[key] !== undefined),
    async prepare(run) {
      const plan = usable(row.plan({ ...input, ...run }));
      for (const [path, text] of Object.entries(plan.files)) {
        await Deno.mkdir(dirname(join(run.home, path)), { recursive: true, mode: 0o700 });
        await Deno.writeTextFile(join(run.home, path), text, { mode: 0o600 });
      }
      const env = { ...basicVariables(own, passed), ...plan.env, HOME: run.home, PATH: searchPath };
      return {
        command: [...plan.wrapper ?? [], program, ...plan.args],
        env,
        readable,
        hosts: hostsOf(plan),
        secrets: secretsInSettings(env, plan.copied),
        ...readEvents(row.readEvent, row.troubleIn),
      };
    },
  };
}

function usable(plan: Plan): Plan {
  if (plan.mistake) throw new UsageError(plan.mistake);
  return plan;
}

function hostsOf({ urls }: Plan): string[] {
  const hosts = urls.map((text) => {
    const url = URL.parse(text);
    if (!url || !/^https?:$/.test(url.protocol)) {
      throw new UsageError("the base URL of the agent's model must begin with http:// or https://");
    }
    return `${url.hostname}:${url.port || (url.protocol === "https:" ? 443 : 80)}`;
  });
  return [...new Set(hosts)];
}
