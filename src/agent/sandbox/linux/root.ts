// Even without capabilities, root owns the system's files and devices. So root's agents run as the user `nobody`.
import { execFile } from "node:child_process";
import { globSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { ifPresent } from "../../../system/files.ts";
import { realPaths } from "../paths.ts";
import { SYSTEM_PATH } from "../shell.ts";

const NOBODY = "65534";

/** What bubblewrap must leave for `BECOME_NOBODY`, which gives them up. */
export const CAPABILITIES = ["CAP_SETUID", "CAP_SETGID", "CAP_SETPCAP"].flatMap((
  name,
) => ["--cap-add", name]);

export const BECOME_NOBODY = [
  "setpriv",
  `--reuid=${NOBODY}`,
  `--regid=${NOBODY}`,
  "--clear-groups",
  "--inh-caps=-all",
  "--bounding-set=-all",
];

/** A line of shell. Only a pipe's owner can open it by name, as in `echo > /dev/stderr`. */
export const GIVE_PIPES_TO_NOBODY =
  `for fd in /proc/$$/fd/[012]; do [ ! -p $fd ] || chown ${NOBODY} $fd; done`;

const run = (program: string, ...args: string[]): Promise<unknown> =>
  promisify(execFile)(program, args, { env: { PATH: SYSTEM_PATH } });

/** It follows no link, since the agent may have made one. */
export async function giveToNobody(paths: string[]): Promise<void> {
  if (paths.length) await run("chown", "-RPh", "--from=0", `${NOBODY}:${NOBODY}`, "--", ...paths);
}

/** The files and folders of root's that are directly in `folders`. */
export const ownedByRootIn = (folders: string[]): string[] =>
  folders.flatMap((folder) => globSync(["*", ".*"], { cwd: folder }).map((name) => join(folder, name)))
    .filter((path) => ifPresent(() => Deno.lstatSync(path))?.uid === 0);

/** Copies into `folder` those of `paths` that only their owner can read, and tells where each copy is. */
export async function copyPrivate(paths: string[], folder: string): Promise<Map<string, string>> {
  const closed = realPaths(paths).filter((path) => !(Deno.statSync(path).mode! & 0o004));
  const copies = new Map(closed.map((path, n) => [path, join(folder, `copy-${n}`)]));
  for (const [path, copy] of copies) await run("cp", "-a", "--reflink=auto", "--", path, copy);
  await giveToNobody([...copies.values()]);
  return copies;
}
