// Takes the LFS objects that the agent's new files point to.
import { createHash } from "node:crypto";
import { open } from "node:fs/promises";
import { join } from "node:path";
import { tooLarge, unusable } from "./failure.ts";
import { asInput, type Git } from "./git.ts";
import { lfsObjectPath, pointerTarget } from "./lfs.ts";
import { secretCheck } from "./secrets.ts";
import type { AgentCheckout } from "./snapshot.ts";
import { LFS_PREFIX } from "./work.ts";

const MOST_LFS_BYTES = 2 * 2 ** 30;

/** The LFS objects that any of `blobs` point to, each with its pointer's blob. */
export async function pointersIn(git: Git, blobs: string[]): Promise<Map<string, string>> {
  const contents = await git.run(["cat-file", "--batch"], asInput(blobs));
  const pointers = new Map<string, string>();
  for (const match of contents.matchAll(/^(\w{40}) blob (\d{3})\n(?=version )/gm)) {
    const [heading, blob, size] = match;
    const from = match.index + heading.length;
    const oid = pointerTarget(contents.slice(from, from + Number(size)));
    if (oid) pointers.set(oid, blob);
  }
  return pointers;
}

/** Gives the names of the files that it made in `folder`. */
export async function copyLfsObjects(
  pointers: Map<string, string>,
  from: AgentCheckout,
  { mirror, folder, secrets }: { mirror: Git; folder: string; secrets: string[] },
): Promise<string[]> {
  const names = [];
  let total = 0;
  for (const [oid, pointer] of pointers) {
    using file = from.open(`.git/${lfsObjectPath(oid)}`);
    // An older version of a file is on the forge already.
    if (!file && await mirror.succeeds(["cat-file", "-e", pointer])) continue;
    if (!file) throw unusable(`the agent added an LFS pointer to ${oid.slice(0, 7)} without its content`);
    total += file.statSync().size;
    if (total > MOST_LFS_BYTES) throw tooLarge("the agent's LFS files", MOST_LFS_BYTES);

    const name = LFS_PREFIX + oid;
    const check = secretCheck(secrets, "an LFS file");
    const hash = createHash("sha256");
    await using copy = await open(join(folder, name), "w");
    for await (const chunk of file.readable) {
      check(chunk);
      hash.update(chunk);
      await copy.appendFile(chunk);
    }
    await copy.sync();
    if (hash.digest("hex") !== oid) throw unusable(`the LFS object ${oid.slice(0, 7)} is damaged`);
    names.push(name);
  }
  return names;
}
