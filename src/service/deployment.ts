import { Rulebook, type RuleFlags } from "../config/rulebook.ts";
import type { Settings } from "../config/settings.ts";
import type { Connection, Doors, Forge } from "../forges/forge.ts";
import { FORGE_KINDS } from "../forges/registry.ts";
import type { System } from "../system/system.ts";

/** The rules and the forges that the settings describe. */
export interface Deployment {
  rulebook: Rulebook;
  forges: Forge[];
  /** Of all the forges. */
  connections: Connection[];
}

export function readRulebook(settings: Settings, flags: RuleFlags = {}): Rulebook {
  const signedIn = FORGE_KINDS.filter((kind) => kind.tokenSettings?.some((name) => settings.text(name)));
  // Tokens for other forges are often there for other programs, so `--label` means the first that has one.
  const { dialect } = signedIn[0] ?? FORGE_KINDS[0];
  return new Rulebook(settings, FORGE_KINDS.map((kind) => kind.dialect), flags, dialect.name);
}

/** Makes no request, and notes its faults in `settings`. */
export function readDeployment(
  settings: Settings,
  system: System,
  doors: Doors,
  flags?: RuleFlags,
): Deployment {
  const rulebook = readRulebook(settings, flags);
  const faults = settings.faultCount;
  const forges = FORGE_KINDS.flatMap((kind) => kind.configure({ settings, rulebook, system, doors }) ?? []);
  if (!forges.length && settings.faultCount === faults) {
    const named = FORGE_KINDS.filter(({ dialect }) => rulebook.topics(dialect.name).size);
    for (const { dialect, needs } of named.length ? named : [FORGE_KINDS[0]]) {
      settings.fault(`no credential for ${dialect.name}`, `set ${needs}`);
    }
  }
  return { rulebook, forges, connections: forges.flatMap((forge) => forge.connections) };
}

/** A sentence for each forge that has rules which nothing can fire. */
export function idleRules({ rulebook, forges }: Deployment): { forge: string; message: string }[] {
  return FORGE_KINDS.filter(({ dialect: { name } }) =>
    rulebook.topics(name).size && !forges.some((forge) => forge.name === name)
  ).map(({ dialect: { name }, needs }) => (
    { forge: name, message: `${rulebook.source} has ${name} rules, which cannot fire until you set ${needs}` }
  ));
}
