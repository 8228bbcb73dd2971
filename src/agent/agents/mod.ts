// The agents that `--agent` can name.
import type { Agent } from "./agent.ts";
import { otherAgent } from "./other.ts";

export type * from "./agent.ts";

/**
 * `env` is the worker's own environment, and `passed` the names given with `--pass-env`.
 * Throws a `UsageError` that names a missing program, key or login.
 */
export function findAgent(
  name: string,
  args: string[],
  { env, passed }: { env: Record<string, string>; passed: string[] },
): Agent {
  return otherAgent(name, args, env, passed);
}
