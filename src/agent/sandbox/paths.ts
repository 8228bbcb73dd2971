// What both systems' sandboxes need to know about paths.
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { resolve } from "node:path";

export const isWithin = (path: string, folder: string): boolean =>
  path === folder || path.startsWith(folder === "/" ? folder : `${folder}/`);

/** Those of `paths` that exist, with their links followed. */
export const realPaths = (paths: string[]): string[] => [
  ...new Set(paths.filter((path) => existsSync(path)).map((path) => Deno.realPathSync(path))),
];

/** Hidden even inside a folder that the agent may read. Only a rule for a path further in shows a part of one. */
export const privatePaths = (others: string[]): string[] =>
  realPaths([
    ...[".", ".env", ".postern", ...others].map((path) => resolve(path)),
    homedir(),
    "/etc/postern",
    "/etc/postern-work.env",
    "/run/secrets",
    "/config",
  ]);

export interface PathRule {
  path: string;
  access: "write" | "read" | "none";
}

export interface Paths {
  system: string[];
  readable: string[];
  writable: string[];
  hidden: string[];
}

export const accessTo = (path: string, rules: PathRule[]): PathRule["access"] =>
  rules.findLast((rule) => isWithin(path, rule.path))?.access ?? "none";

/** With nothing shown at first, each rule applies over those before it: a folder comes before what is in it. */
export function pathRules({ system, readable, writable, hidden }: Paths): PathRule[] {
  // A worker may be started in a folder such as /usr/local, and the programs there must stay.
  const programFolders = [...system, "/usr/local"];
  const rules: PathRule[] = [
    ...realPaths([...system, ...readable]).map((path) => ({ path, access: "read" as const })),
    ...hidden.filter((path) => !programFolders.includes(path)).map((path) => ({
      path,
      access: "none" as const,
    })),
    ...writable.map((path) => ({ path: Deno.realPathSync(path), access: "write" as const })),
  ].sort((a, b) => a.path.length - b.path.length);
  // A rule may change nothing, such as one that hides what was never shown.
  return rules.filter(({ path, access }, n) => access !== accessTo(path, rules.slice(0, n)));
}
