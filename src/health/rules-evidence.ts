import type { Rulebook } from "../config/rulebook.ts";
import type { RulesEvidence } from "./evidence.ts";

export function rulesEvidence({ source, file, policy, flags, invalid }: Rulebook): RulesEvidence {
  const inForce = policy.rules.map(({ id, index, dialect, on, run }) => (
    { id, index, forge: dialect.name, on, flow: run.flow ?? run.command }
  ));
  const { rules: _, ...limits } = policy;
  return { ...limits, source, file, flags, inForce, invalid };
}
