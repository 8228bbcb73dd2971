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

/** In the order in which they apply, each over those before it: a folder comes before what is in it. */
export function pathRules(paths: { readable: string[]; writable: string[]; hidden: string[] }): PathRule[] {
  const rules: PathRule[] = [
    ...realPaths(paths.readable).map((path) => ({ path, access: "read" as const })),
    ...paths.hidden.map((path) => ({ path, access: "none" as const })),
    ...paths.writable.map((path) => ({ path: Deno.realPathSync(path), access: "write" as const })),
  ];
  return rules.sort((a, b) => a.path.length - b.path.length);
}
