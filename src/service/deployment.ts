import { Rulebook, type RuleFlags } from "../config/rulebook.ts";
import type { Settings } from "../config/settings.ts";
import type { Forge } from "../forges/forge.ts";
import { GitHubForge } from "../forges/github/github.ts";
import { FORGE_KINDS } from "../forges/kinds.ts";
import type { System } from "../system/system.ts";

/** The rules and the forges that the settings describe. */
export interface Deployment {
  rulebook: Rulebook;
  forges: Forge[];
  github?: GitHubForge;
}

export const readRulebook = (settings: Settings, flags?: RuleFlags): Rulebook =>
  new Rulebook(settings, FORGE_KINDS.map((kind) => kind.dialect), flags);

/** Makes no request, and notes its faults in `settings`. */
export function readDeployment(
  settings: Settings,
  system: System,
  webhooks: boolean,
  flags?: RuleFlags,
): Deployment {
  const rulebook = readRulebook(settings, flags);
  const faults = settings.faultCount;
  const forges = FORGE_KINDS.flatMap((kind) => kind.connect({ settings, rulebook, system, webhooks }) ?? []);
  if (!forges.length && settings.faultCount === faults) {
    const named = FORGE_KINDS.filter(({ dialect }) => rulebook.topics(dialect.name).size);
    for (const { dialect, needs } of named.length ? named : [FORGE_KINDS[0]]) {
      settings.fault(`no credential for ${dialect.name}: set ${needs}`);
    }
  }
  return { rulebook, forges, github: forges.find((forge) => forge instanceof GitHubForge) };
}

/** A sentence for each forge that has rules which nothing can fire. */
export function idleRules({ rulebook, forges }: Deployment): { forge: string; message: string }[] {
  return FORGE_KINDS.filter(({ dialect: { name } }) =>
    rulebook.topics(name).size && !forges.some((forge) => forge.name === name)
  ).map(({ dialect: { name }, needs }) => (
    { forge: name, message: `${rulebook.source} has ${name} rules, which cannot fire until you set ${needs}` }
  ));
}
