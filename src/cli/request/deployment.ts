// A request is decided under the rules that postern runs with, which this shell's settings may not name.
import { locateRules, type RuleFlags } from "../../config/rulebook.ts";
import type { Settings } from "../../config/settings.ts";
import type { RulesEvidence } from "../../health/evidence.ts";
import { type Deployment, readDeployment } from "../../service/deployment.ts";
import { exists, mayAccess } from "../../system/files.ts";
import type { System } from "../../system/system.ts";

const isWithinReach = (path: string): boolean => mayAccess("read", path) && exists(path);

export interface RuleSources {
  /** Set if the command line names the rules. */
  given?: RuleFlags;
  running?: RulesEvidence;
  /** Of the postern that ran last. They count if there are no rules here. */
  last?: RulesEvidence;
}

export function deploymentFor(
  own: Settings,
  system: System,
  { given, running, last }: RuleSources,
): Deployment {
  const { source, inline } = locateRules(own);
  const known = given ? undefined : running ?? (inline || isWithinReach(source) ? undefined : last);
  const isFileHere = known?.file && isWithinReach(known.file);
  const settings = own.with(isFileHere ? { PI_TRIGGERS_FILE: known.file, POSTERN_TRIGGERS: "" } : {});
  const deployment = readDeployment(settings, system, {}, given ?? known?.flags);
  settings.check();
  if (running) {
    const { maxJobsPerItem, maxAge, self } = running;
    deployment.rulebook.policy = { ...deployment.rulebook.policy, maxJobsPerItem, maxAge, self };
  }
  return deployment;
}
