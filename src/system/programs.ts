// Finding a program as a shell does.
import { existsSync } from "node:fs";
import { delimiter, resolve } from "node:path";

export const isFile = (path: string): boolean => existsSync(path) && Deno.statSync(path).isFile;

export const isExecutable = (file: string): boolean => ((Deno.statSync(file).mode ?? 0) & 0o111) !== 0;

/** The folders in a value of `PATH`. */
export const foldersIn = (searchPath: string | undefined): string[] => searchPath?.split(delimiter) ?? [];

/** The files that `name` may mean, executable or not. A name with a slash is a path, and is not searched for. */
export function filesNamed(name: string, folders: string[]): string[] {
  const paths = name.includes("/") ? [resolve(name)] : folders.map((folder) => resolve(folder, name));
  return paths.filter(isFile);
}

/** The first program of that name in `folders`, with its links followed. */
export function findProgram(name: string, folders: string[]): string | undefined {
  const found = filesNamed(name, folders).find(isExecutable);
  return found && Deno.realPathSync(found);
}
