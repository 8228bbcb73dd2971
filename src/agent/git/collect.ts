// Takes the agent's work out of its checkout. Only a pack and LFS objects leave it, and both are checked.
import { createHash } from "node:crypto";
import { open } from "node:fs/promises";
import { join } from "node:path";
import { listed, quoted } from "../../system/text.ts";
import type { Checkout, Source } from "./checkout.ts";
import { GitFailure, reasonIn, withoutSecrets } from "./failure.ts";
import { type Git, linesOf } from "./git.ts";
import { lfsObjectPath, MOST_POINTER_BYTES, pointerTarget } from "./lfs.ts";
import { rewrite, type Wording } from "./rewrite.ts";
import type { InSandbox } from "./sandboxed-git.ts";
import { secretCheck } from "./secrets.ts";
import { AgentCheckout, type Snapshot } from "./snapshot.ts";
import { hasAddress, linksIn, Submodules } from "./submodules.ts";
import { LFS_PREFIX, type Manifest, MANIFEST_FILE, PACK_FILE, type Work } from "./work.ts";

const MIB = 2 ** 20;
const MOST_PACK_BYTES = 256 * MIB;
const MOST_UNPACKED_BYTES = 1024 * MIB;
const MOST_LFS_BYTES = 2048 * MIB;

export interface CollectOptions extends Wording {
  /** Where the work's files go. The agent must not be able to write it. */
  folder: string;
  inSandbox: InSandbox;
  secrets: string[];
}

interface GitObject {
  id: string;
  type: string;
  size: number;
}

const unusable = (message: string): GitFailure => new GitFailure("unusable-work", message);
const tooLarge = (what: string, most: number): GitFailure => unusable(`${what} more than ${most / MIB} MiB`);
const asInput = (lines: string[]): string => lines.map((line) => `${line}\n`).join("");

export async function collect(
  source: Source,
  checkout: Checkout,
  options: CollectOptions,
): Promise<Work | undefined> {
  const { secrets } = options;
  try {
    return await collectChecked(source, checkout, options);
  } catch (error) {
    // The agent chose the names of the files and branches in the message.
    throw error instanceof GitFailure
      ? new GitFailure(error.kind, withoutSecrets(error.message, secrets))
      : error;
  }
}

async function collectChecked(
  source: Source,
  checkout: Checkout,
  options: CollectOptions,
): Promise<Work | undefined> {
  const { folder, secrets } = options;
  const agents = new AgentCheckout(checkout, { ...options, objects: source.mirror.objects });
  const snapshot = await agents.snapshot();
  await using scratch = source.mirror.scratch();
  // The limit makes git give up on an object that would unpack to fill the memory.
  const git = scratch.git.with({ secrets, env: { GIT_ALLOC_LIMIT: String(MOST_UNPACKED_BYTES) } });
  await importPack(git, checkout, snapshot);

  const leftOut = withoutSecrets(listed(snapshot.leftOut), secrets);
  const rewritten = await rewrite(git, snapshot.commit, checkout, options);
  if (!rewritten && leftOut) throw unusable(`the agent's only work cannot be published: ${leftOut}`);
  if (!rewritten) return undefined;

  const { commit, needs } = rewritten;
  const range = asInput([commit, ...needs.map((need) => `^${need}`)]);
  const objects = await describe(
    git,
    await git.run(["rev-list", "--objects", "--no-object-names", "--stdin"], range),
  );
  await requireNoSecret(git, range, objects, secrets);
  await requirePublishedSubmodules(source, git, checkout, { commit, agents });

  Deno.mkdirSync(folder, { recursive: true });
  const lfsFiles = await copyLfsObjects(await pointersIn(git, objects), { source, checkout, ...options });
  await using pack = await open(join(folder, PACK_FILE), "w");
  await git.stream(
    ["pack-objects", "--quiet", "--revs", "--stdout"],
    range,
    (chunk) => pack.appendFile(chunk),
  );
  await pack.sync();
  const { base, head } = checkout.plan;
  const manifest: Manifest = { needs, refs: [...head ? [head.fetchRef] : [], `refs/heads/${base}`] };
  Deno.writeTextFileSync(join(folder, MANIFEST_FILE), JSON.stringify(manifest));
  return {
    start: checkout.start,
    commit,
    files: [MANIFEST_FILE, PACK_FILE, ...lfsFiles],
    ...leftOut && { notes: [`Some of the agent's work was not published: ${leftOut}.`] },
  };
}

/** Opens a file that the agent could have replaced, unless it is anything but a plain file inside the checkout. */
function openPlainFile({ folder }: Checkout, path: string): Deno.FsFile | undefined {
  const file = join(folder, path);
  try {
    return Deno.realPathSync(file) === file && Deno.lstatSync(file).isFile ? Deno.openSync(file) : undefined;
  } catch {
    return undefined;
  }
}

async function importPack(git: Git, checkout: Checkout, { pack, commit }: Snapshot): Promise<void> {
  using file = openPlainFile(checkout, pack);
  if (!file) throw unusable("the agent's commits could not be read");
  if (file.statSync().size > MOST_PACK_BYTES) throw tooLarge("the agent's commits take", MOST_PACK_BYTES);
  const imported = await git.attempt(["index-pack", "--stdin", "--strict"], file.readable);
  if (imported.code !== 0) throw unusable(`git rejects the agent's commits: ${reasonIn(imported.stderr)}`);
  const isCommit = /^[0-9a-f]{40}$/.test(commit) && await git.succeeds(["cat-file", "commit", commit]);
  if (!isCommit) throw unusable("the agent's commits are incomplete");
}

/** Leaves out the objects that `git` does not have. */
async function describe(git: Git, ids: string): Promise<GitObject[]> {
  const rows = linesOf(await git.run(["cat-file", "--batch-check"], asInput(linesOf(ids))));
  return rows.map((row) => row.split(" "))
    .filter(([, type]) => type !== "missing")
    .map(([id, type, size]) => ({ id, type, size: Number(size) }));
}

async function requireNoSecret(
  git: Git,
  range: string,
  objects: GitObject[],
  secrets: string[],
): Promise<void> {
  if (objects.reduce((sum, { size }) => sum + size, 0) > MOST_UNPACKED_BYTES) {
    throw tooLarge("the agent's files take", MOST_UNPACKED_BYTES);
  }
  const places = { commit: "a commit's message", tree: "a file's name", blob: "a file" };
  for (const [type, place] of Object.entries(places)) {
    const ids = objects.filter((object) => object.type === type).map(({ id }) => id);
    await git.stream(["cat-file", "--batch"], asInput(ids), secretCheck(secrets, place));
  }
  // A secret with a slash in it would be spread over several trees.
  const paths = await git.run(
    ["log", "--stdin", "-m", "--format=", "--name-only", "--no-renames", "-z"],
    range,
  );
  secretCheck(secrets, places.tree)(new TextEncoder().encode(paths));
}

/** A commit that exists only in the checkout would leave everyone else with a submodule that they cannot fetch. */
async function requirePublishedSubmodules(
  source: Source,
  git: Git,
  { start, baseCommit }: Checkout,
  { commit, agents }: { commit: string; agents: AgentCheckout },
): Promise<void> {
  const changes = await git.run(["diff-tree", "-r", "-z", "--no-renames", start, commit]);
  const moves = [...changes.matchAll(/:\d+ (\d+) \w+ (\w+) \w\0([^\0]+)\0/g)].filter(([, mode]) =>
    mode === "160000"
  );
  if (moves.length === 0) return;
  const [now, atStart, atBase] = await Promise.all(
    [commit, start, baseCommit].map((commit) => linksIn(git, commit, source.url, source.url)),
  );
  for (const [, , target, path] of moves) {
    if ([...atStart.values(), ...atBase.values()].some((link) => link.commit === target)) continue;
    const url = now.get(path)?.url;
    if (!url) {
      throw unusable(`${quoted(path)} is a git repository of its own, with no address in .gitmodules`);
    }
    const problem = `the submodule ${quoted(path)} is at ${
      target.slice(0, 7)
    }, a commit that only the agent has`;
    // Asking at an address of the agent's choosing would let it send data past the sandbox.
    if (!hasAddress(atStart, url) && !hasAddress(atBase, url)) {
      if (!await agents.hasFetched(path, target)) throw unusable(problem);
      continue;
    }
    const submodules = new Submodules(source, await source.credential("read"));
    await submodules.fetch(url, { commit: target, isTrusted: hasAddress(atBase, url) }).catch(
      async (error) => {
        if (!(error instanceof GitFailure)) throw error;
        if (!await agents.hasFetched(path, target)) throw unusable(`${problem} (${error.message})`);
      },
    );
  }
}

/** The LFS objects that the new files point to, each with its pointer's blob. */
async function pointersIn(git: Git, objects: GitObject[]): Promise<Map<string, string>> {
  const small = objects.filter(({ type, size }) => type === "blob" && size < MOST_POINTER_BYTES);
  const contents = await git.run(["cat-file", "--batch"], asInput(small.map(({ id }) => id)));
  const ids = new Set(small.map(({ id }) => id));
  const pointers = new Map<string, string>();
  for (const match of contents.matchAll(/^(\w{40}) blob (\d{3})\n(?=version )/gm)) {
    const from = match.index + match[0].length;
    const oid = pointerTarget(contents.slice(from, from + Number(match[2])));
    if (oid && ids.has(match[1])) pointers.set(oid, match[1]);
  }
  return pointers;
}

async function copyLfsObjects(
  pointers: Map<string, string>,
  { source, checkout, folder, secrets }: { source: Source; checkout: Checkout } & CollectOptions,
): Promise<string[]> {
  const files = [];
  let total = 0;
  for (const [oid, pointer] of pointers) {
    using file = openPlainFile(checkout, `.git/${lfsObjectPath(oid)}`);
    // An older version of a file is on the forge already.
    if (!file && await source.mirror.git.succeeds(["cat-file", "-e", pointer])) continue;
    if (!file) throw unusable(`the agent added an LFS pointer to ${oid.slice(0, 7)} without its content`);
    total += file.statSync().size;
    if (total > MOST_LFS_BYTES) throw tooLarge("the agent's LFS files take", MOST_LFS_BYTES);

    const check = secretCheck(secrets, "an LFS file");
    const hash = createHash("sha256");
    for await (const chunk of file.readable) {
      check(chunk);
      hash.update(chunk);
    }
    if (hash.digest("hex") !== oid) throw unusable(`the LFS object ${oid.slice(0, 7)} is damaged`);
    await Deno.copyFile(join(checkout.folder, ".git", lfsObjectPath(oid)), join(folder, LFS_PREFIX + oid));
    files.push(LFS_PREFIX + oid);
  }
  return files;
}
