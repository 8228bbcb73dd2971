// Fills a new checkout, or one of its submodules, before the agent has been near it.
import { join } from "node:path";
import { listed, quoted } from "../../system/text.ts";
import { GitFailure, reasonIn } from "./failure.ts";
import { Git, type GitOptions, linesOf } from "./git.ts";
import { findLfs } from "./lfs.ts";
import type { MirrorFolder } from "./mirror-folder.ts";

export const NO_LFS = { "filter.lfs.process": "", "filter.lfs.required": "false" };
export const LFS_FILES = ":(attr:filter=lfs)";

export const gitIn = (folder: string, options: GitOptions): Git =>
  new Git(join(folder, ".git"), { ...options, env: { GIT_WORK_TREE: folder } });

/** Writes the files of HEAD into `folder`, and gives notes on those it could not get. Without `lfs` it asks for none. */
export async function writeFiles(
  folder: string,
  { mirror, lfs, stop }: { mirror: MirrorFolder; lfs: GitOptions | undefined; stop: AbortSignal },
): Promise<string[]> {
  const config = { "checkout.workers": "0", "lfs.storage": mirror.lfs, "lfs.skipdownloaderrors": "true" };
  const git = gitIn(folder, { stop, config });
  const readTree = ["read-tree", "--reset", "-u", "--no-recurse-submodules", "HEAD"];
  const note = (paths: string[], why: string): string[] =>
    paths.length === 0
      ? []
      : [`Only an LFS pointer is there for ${listed(paths.map(quoted))}, because ${why}.`];

  const withLfs = lfs && findLfs() ? git.with(lfs) : undefined;
  const plain = git.with({ config: NO_LFS });
  const { code, stderr } = await (withLfs ?? plain).attempt(readTree);
  if (code !== 0) throw new GitFailure("refused", `git cannot write the files: ${reasonIn(stderr)}`);
  if (withLfs) {
    const failed = [...stderr.matchAll(/^Error downloading object: (.+?) \([0-9a-f]{7}\)/gm)];
    return note([...new Set(failed.map(([, path]) => path))], "the forge did not give the content");
  }
  const pointers = linesOf(await plain.run(["ls-files", "-z", LFS_FILES]), "\0");
  return note(pointers, lfs ? "git-lfs is not installed" : "LFS files come only from the repository's forge");
}
