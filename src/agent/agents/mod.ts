// The agents that `--agent` can name.
import { basename } from "node:path";
import { inheritedVariables } from "../../jobs/worker/environment.ts";
import type { Agent } from "./agent.ts";
import { CLAUDE } from "./claude.ts";
import { CODEX } from "./codex.ts";
import { type KnownAgent, knownAgent } from "./known.ts";
import { OPENCODE } from "./opencode.ts";
import { otherAgent } from "./other.ts";
import { PI } from "./pi.ts";

export type * from "./agent.ts";

export const KNOWN_AGENTS: Record<string, KnownAgent> = {
  claude: CLAUDE,
  codex: CODEX,
  pi: PI,
  opencode: OPENCODE,
};

/**
 * `env` is the worker's own environment, and `passed` the names given with `--pass-env`.
 * Throws a `UsageError` that names a missing program, key or login.
 */
export function findAgent(
  name: string,
  args: string[],
  { env, passed }: { env: Record<string, string>; passed: string[] },
): Agent {
  // An agent's settings may name any variable as its key, and a forge's token must not get in that way.
  const own = inheritedVariables(env, [], passed);
  const known = basename(name);
  return Object.hasOwn(KNOWN_AGENTS, known)
    ? knownAgent(known, KNOWN_AGENTS[known], [name, ...args], own, passed)
    : otherAgent(name, args, own, passed);
}
