import type { Rulebook, RuleFlags } from "../config/rulebook.ts";
import type { RulesEvidence } from "./evidence.ts";

/** `invalid` is why the latest edit of the rules file was not taken. */
export function rulesEvidence(
  { source, file, policy }: Rulebook,
  flags: RuleFlags,
  invalid?: string,
): RulesEvidence {
  const inForce = policy.rules.map(({ id, index, dialect, on, run }) => (
    { id, index, forge: dialect.name, on, flow: run.flow ?? run.command }
  ));
  const { rules: _, ...limits } = policy;
  return { ...limits, source, file, flags, inForce, invalid };
}
