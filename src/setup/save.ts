import { messageOf, UsageError } from "../system/errors.ts";
import { ifPresent, readUserFile } from "../system/files.ts";

export const PRIVATE = 0o600;

/** The text of a file that is to be written back, as UTF-8. */
export function readToEdit(path: string): string | undefined {
  const text = readUserFile(path);
  if (!text?.includes("\ufffd")) return text;
  throw new UsageError(`${path} has characters that are not UTF-8 and would be lost: save it as UTF-8`);
}

export const newlineOf = (text: string): string => text.includes("\r\n") ? "\r\n" : "\n";

/** Replaces a file whole or not at all, behind a symbolic link too. Without `mode`, it keeps its own. */
export function saveFile(path: string, text: string, mode?: number): void {
  try {
    const target = ifPresent(() => Deno.realPathSync(path)) ?? path;
    const draft = `${target}.${crypto.randomUUID()}.tmp`;
    mode ??= ifPresent(() => Deno.statSync(target).mode) ?? undefined;
    try {
      Deno.writeTextFileSync(draft, text, { mode, createNew: true });
      Deno.renameSync(draft, target);
    } finally {
      ifPresent(() => Deno.removeSync(draft));
    }
  } catch (error) {
    throw new UsageError({
      problem: `cannot write ${path} (${messageOf(error)})`,
      fix: "check the space on its disk and its folder's owner, then run this again",
    });
  }
}
