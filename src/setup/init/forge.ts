import type { Settings } from "../../config/settings.ts";
import { Access } from "../../forges/access.ts";
import { FORGE_KINDS } from "../../forges/registry.ts";
import { UsageError } from "../../system/errors.ts";
import type { System } from "../../system/system.ts";
import { sameName } from "../../system/text.ts";
import type { RulesFile } from "../rules-file.ts";

/** The forge that is named, or else the one that the settings and the rules point to. */
export async function chooseForge(
  given: string | undefined,
  settings: Settings,
  rules: RulesFile,
  system: System,
): Promise<Access> {
  const all = (await Promise.all(FORGE_KINDS.map((kind) => Access.to(kind, system)))).filter((one) => !!one);
  if (given) {
    const named = all.find(({ kind }) => sameName(kind.dialect.name, given));
    if (named) return named;
    const names = all.map(({ kind }) => kind.dialect.name).join(", ");
    throw new UsageError(`--forge: expected one of ${names}, got ${JSON.stringify(given)}`);
  }

  const signedIn = all.filter((access) => hasCredential(access, settings));
  const mentioned = all.filter(({ setup: { names } }) =>
    settings.text(names.token) ?? settings.text(names.address)
  );
  const candidates = [signedIn, mentioned].find((some) => some.length) ?? all;
  return candidates.find(({ kind }) => rules.of(kind.dialect.name).length) ?? candidates[0];
}

/** One that is at fault counts, so that its fault is told. */
function hasCredential(access: Access, settings: Settings): boolean {
  const connections = settings.with({}).noting(() => access.connect(settings));
  return !connections || connections.length > 0;
}
