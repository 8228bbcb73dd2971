// Takes the agent's work out of its checkout. Only a pack and LFS objects leave it, and both are checked.
import { open } from "node:fs/promises";
import { join } from "node:path";
import { withoutSecrets } from "../../jobs/worker/secrets.ts";
import { listed } from "../../system/text.ts";
import type { Checkout, Source } from "./checkout.ts";
import { copyLfsObjects, pointersIn } from "./collect-lfs.ts";
import { requirePublishedSubmodules } from "./collect-submodules.ts";
import { GitFailure, reasonIn, tooLarge, unusable } from "./failure.ts";
import { asInput, type Git, linesOf } from "./git.ts";
import { MOST_POINTER_BYTES } from "./lfs.ts";
import { rewrite, type Wording } from "./rewrite.ts";
import type { InSandbox } from "./sandboxed-git.ts";
import { secretCheck } from "./secrets.ts";
import { AgentCheckout, type Snapshot } from "./snapshot.ts";
import { type Manifest, MANIFEST_FILE, PACK_FILE, type Work } from "./work.ts";

const MOST_PACK_BYTES = 256 * 2 ** 20;
const MOST_UNPACKED_BYTES = 2 ** 30;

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
  const agentCheckout = new AgentCheckout(checkout, { ...options, objects: source.mirror.objects });
  const snapshot = await agentCheckout.snapshot();
  await using scratch = source.mirror.scratch();
  // The limit makes git give up on an object that would unpack to fill the memory.
  const git = scratch.git.with({ secrets, env: { GIT_ALLOC_LIMIT: String(MOST_UNPACKED_BYTES) } });
  await importPack(git, agentCheckout, snapshot);

  const leftOut = withoutSecrets(listed(snapshot.leftOut), secrets);
  const rewritten = await rewrite(git, snapshot.commit, checkout, options);
  if (!rewritten && leftOut) throw unusable(`the agent's only work cannot be published: ${leftOut}`);
  if (!rewritten) return undefined;

  const { commit, needs } = rewritten;
  const range = asInput([commit, ...needs.map((need) => `^${need}`)]);
  const objects = await objectsIn(git, range);
  await requireNoSecret(git, range, objects, secrets);
  await requirePublishedSubmodules(source, git, checkout, { commit, agentCheckout });

  Deno.mkdirSync(folder, { recursive: true });
  const small = objects.filter(({ type, size }) => type === "blob" && size < MOST_POINTER_BYTES);
  const pointers = await pointersIn(git, small.map(({ id }) => id));
  const lfsFiles = await copyLfsObjects(pointers, agentCheckout, {
    mirror: source.mirror.git,
    folder,
    secrets,
  });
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

async function importPack(git: Git, from: AgentCheckout, { pack, commit }: Snapshot): Promise<void> {
  using file = from.open(pack);
  if (!file) throw unusable("the agent's commits could not be read");
  if (file.statSync().size > MOST_PACK_BYTES) throw tooLarge("the agent's commits", MOST_PACK_BYTES);
  const imported = await git.attempt(["index-pack", "--stdin", "--strict"], file.readable);
  if (imported.code !== 0) throw unusable(`git rejects the agent's commits: ${reasonIn(imported.stderr)}`);
  const isCommit = /^[0-9a-f]{40}$/.test(commit) && await git.succeeds(["cat-file", "commit", commit]);
  if (!isCommit) throw unusable("the agent's commits are incomplete");
}

async function objectsIn(git: Git, range: string): Promise<GitObject[]> {
  const ids = await git.run(["rev-list", "--objects", "--no-object-names", "--stdin"], range);
  const rows = await git.run(["cat-file", "--batch-check"], asInput(linesOf(ids)));
  return linesOf(rows).map((row) => row.split(" ")).map(([id, type, size]) => ({
    id,
    type,
    size: Number(size),
  }));
}

async function requireNoSecret(
  git: Git,
  range: string,
  objects: GitObject[],
  secrets: string[],
): Promise<void> {
  if (objects.reduce((sum, { size }) => sum + size, 0) > MOST_UNPACKED_BYTES) {
    throw tooLarge("the agent's files", MOST_UNPACKED_BYTES);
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
