// Writing the files is most of a large checkout's time. So while one job's agent works, the base branch's files are
// written once more, for the next job. They come from the mirror, and no sandbox can see them until a job has them.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { SECOND } from "../../system/clock.ts";
import { gitIn, LFS_FILES, NO_LFS, writeFiles } from "./files.ts";
import type { MirrorFolder } from "./mirror-folder.ts";
import { removeFolder } from "./remove-folder.ts";
import { type Layout, writeRepository } from "./repository.ts";

/** The index of about 1,000 files. Fewer are written too quickly to be worth the disk. */
const SMALLEST_INDEX_BYTES = 100_000;
/** Lets the agent start first. */
const DELAY = SECOND;

export const isWorthASpare = (checkout: string): boolean =>
  Deno.statSync(join(checkout, ".git", "index")).size >= SMALLEST_INDEX_BYTES;

/** Never fails, since a job can do without a spare. */
export async function makeSpare(mirror: MirrorFolder, commit: string, stop: AbortSignal): Promise<void> {
  const draft = mirror.scratchPath();
  try {
    await sleep(DELAY, undefined, { signal: stop });
    if (existsSync(mirror.spare)) return;
    writeRepository(join(draft, ".git"), { isBare: false, borrowsFrom: mirror.objects, head: commit });
    await writeFiles(draft, { mirror, lfs: undefined, stop });
    const git = gitIn(draft, { stop, config: NO_LFS });
    // These are only pointers. The job that takes the spare fetches them with its own credential.
    await git.run(["rm", "-qrf", "--ignore-unmatch", "--", LFS_FILES]);
    // Git reads every file again that was written in the same second as the index.
    await sleep(SECOND, undefined, { signal: stop });
    await git.run(["update-index", "--force-write-index"]);
    // Without HEAD, the repository is written anew around its index.
    Deno.removeSync(join(draft, ".git", "HEAD"));
    Deno.renameSync(draft, mirror.spare);
  } catch {
    await removeFolder(draft).catch(() => {});
  }
}

/**
 * Writes a repository into the empty `folder`, along with the spare's files and index if there is one. `writeFiles`
 * then has only the differences to write.
 */
export async function startFromSpare(
  folder: string,
  layout: Layout,
  { mirror, stop }: { mirror: MirrorFolder; stop: AbortSignal },
): Promise<void> {
  // Of several jobs, only one can succeed in this.
  const isTaken = await Deno.rename(mirror.spare, folder).then(() => true, () => false);
  writeRepository(join(folder, ".git"), layout);
  if (!isTaken) return;

  // Attributes such as `eol` change how a file is written, even if the file itself is the same.
  const sameAttributes = [
    "diff-index",
    "--cached",
    "--quiet",
    "HEAD",
    "--",
    ":(glob,icase)**/.gitattributes",
  ];
  if (await gitIn(folder, { stop }).succeeds(sameAttributes)) return;
  await removeFolder(folder);
  writeRepository(join(folder, ".git"), layout);
}
