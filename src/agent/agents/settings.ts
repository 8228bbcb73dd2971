// The operator's own settings and logins, which are only ever read.
import { evaluate, parse } from "@humanwhocodes/momoa";
import { homedir } from "node:os";
import { join } from "node:path";
import { parse as parseToml } from "smol-toml";
import { type Mistake, UsageError } from "../../system/errors.ts";
import { readUserFile } from "../../system/files.ts";
import type { Variables } from "./environment.ts";
import { type Fields, isFields } from "./fields.ts";

export const inHome = (env: Variables, path: string): string => join(env.HOME || homedir(), path);

/** A file of TOML, or of JSON with comments. It has no fields if it is missing or empty. */
export const readSettings = (path: string): Fields => parseSettings(readUserFile(path), path);

export function parseSettings(text: string | undefined, source: string): Fields {
  if (!text?.trim()) return {};
  const isToml = source.endsWith(".toml");
  try {
    const value = isToml
      ? parseToml(text)
      : evaluate(parse(text, { mode: "jsonc", allowTrailingCommas: true }));
    return isFields(value) ? value : {};
  } catch (error) {
    // The parser's own message quotes the file, which may hold a key.
    const { line } = error as { line?: number };
    throw new UsageError(
      `${source} is not valid ${isToml ? "TOML" : "JSON"}${line ? `, at line ${line}` : ""}`,
    );
  }
}

/**
 * A subscription's refresh token works once, so an agent that used a copy would sign the operator out.
 * An agent therefore gets only the access token, and cannot run once that has expired.
 */
export function checkExpiry(
  agent: string,
  expires: number | undefined,
  instead: string,
): Mistake | undefined {
  if (expires === undefined || expires > Date.now()) return undefined;
  return {
    problem: `the login of ${agent} has expired`,
    fix: `use ${agent} once to renew it, or ${instead}`,
  };
}
