import { resolve } from "node:path";
import { ifPresent } from "../../system/files.ts";

const run = (program: string, ...args: string[]): Promise<Deno.CommandOutput> =>
  new Deno.Command(program, { args }).output();

/**
 * Removes whatever is at `path`, read-only folders too, and follows no symbolic link. The system's own programs
 * cope with names that are not UTF-8, and with trees of any depth.
 */
export async function removeFolder(path: string): Promise<void> {
  const absolute = resolve(path);
  const found = ifPresent(() => Deno.lstatSync(absolute));
  if (!found || (await run("rm", "-rf", absolute)).success) return;
  if (found.isDirectory) await run("chmod", "-R", "u+rwx", absolute);
  const { success, stderr } = await run("rm", "-rf", absolute);
  if (!success) throw new Error(`cannot remove ${path}: ${new TextDecoder().decode(stderr).split("\n")[0]}`);
}
