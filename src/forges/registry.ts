import { azure } from "./azure/mod.ts";
import type { ForgeKind } from "./forge.ts";
import { forgejo } from "./forgejo/mod.ts";
import { github } from "./github/mod.ts";
import { gitlab } from "./gitlab/mod.ts";

export const FORGE_KINDS: ForgeKind[] = [github, gitlab, forgejo, azure];

export const FORGE_NAMES: string[] = FORGE_KINDS.map((kind) => kind.dialect.name);

export const kindNamed = (name: string): ForgeKind => FORGE_KINDS[FORGE_NAMES.indexOf(name)];

export const titlesOf = (forges: string[], between: string = ", "): string =>
  forges.map((forge) => kindNamed(forge).title).join(between);
