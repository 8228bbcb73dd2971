import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { messageOf, UsageError } from "./errors.ts";

export const mayAccess = (name: "read" | "write", path: string): boolean =>
  Deno.permissions.querySync({ name, path }).state === "granted";

/** Throws a `UsageError` that ends with `wayOut` unless postern may use `path`. */
export function requireAccess(name: "read" | "write", path: string, wayOut: string): void {
  if (mayAccess(name, path)) return;
  throw new UsageError({ problem: `postern is not permitted to ${name} ${path}`, fix: wayOut });
}

/** Reads a file that a person saved, in UTF-8 or in the encoding its BOM names. `undefined` if missing. */
export function readUserFile(path: string): string | undefined {
  try {
    return legacyHookDecode(Deno.readFileSync(path));
  } catch (error) {
    if (error instanceof Deno.errors.NotFound) return undefined;
    throw new UsageError(`cannot read ${path}: ${messageOf(error)}`);
  }
}

export const exists = (path: string): boolean => !!ifPresent(() => Deno.statSync(path));

/** Runs a file operation, giving `undefined` when the file does not exist. */
export function ifPresent<T>(operation: () => T): T | undefined {
  try {
    return operation();
  } catch (error) {
    if (error instanceof Deno.errors.NotFound) return undefined;
    throw error;
  }
}
