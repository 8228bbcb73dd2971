// Pushes kept work. It needs neither the checkout nor a warm mirror.
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import type { GitCredential } from "../../forges/code-host.ts";
import { withoutSecrets } from "../../jobs/worker/secrets.ts";
import { requireRefName, type Source } from "./checkout.ts";
import { GitFailure, reasonIn } from "./failure.ts";
import type { Git, Output } from "./git.ts";
import { findLfs, lfsObjectPath, lfsOptions } from "./lfs.ts";
import { connect, remoteFailure } from "./remote.ts";
import { LFS_PREFIX, type Manifest, MANIFEST_FILE, PACK_FILE, type Work } from "./work.ts";

/** How git says, on either side, that the branch is not where the push expected it. */
const BRANCH_MOVED = /\[rejected\]|is at \w+ but expected|reference already exists|incorrect old value/;
const LFS_UNREACHABLE =
  /dial tcp|timeout|connection (reset|refused)|EOF|Server error|Fatal error|Rate limit/i;

export async function push(source: Source, work: Work, folder: string, branch: string): Promise<string> {
  const { url, mirror } = source;
  requireRefName(branch);
  const lost = work.files.find((name) => !existsSync(join(folder, name)));
  if (lost) throw new GitFailure("missing", `the kept work lacks its file ${lost}`);

  const credential = await source.credential("write");
  const connection = connect(url, credential);
  const { needs, refs }: Manifest = JSON.parse(Deno.readTextFileSync(join(folder, MANIFEST_FILE)));
  for (const sha of needs) {
    if (await mirror.git.succeeds(["rev-list", "--quiet", "--objects", sha, "--not", "--all"])) continue;
    await mirror.fetchCommit(connection, { sha, fallbacks: refs });
  }
  await using scratch = mirror.scratch();
  using pack = Deno.openSync(join(folder, PACK_FILE));
  await scratch.git.run(["index-pack", "--stdin", "--strict"], pack.readable);
  await pushLfsObjects(scratch.git, { url, credential, work, folder });

  const git = scratch.git.with(connection.options);
  const ref = `refs/heads/${branch}`;
  const output = await git.attempt(["push", "--porcelain", "--", url, `${work.commit}:${ref}`]);
  if (output.code === 0) return work.commit;
  if (!BRANCH_MOVED.test(output.stdout + output.stderr)) throw pushFailure(branch, output, credential);

  // An earlier attempt may have arrived, and others may have built on it since.
  const fetched = await git.attempt(["fetch", "--quiet", "--no-tags", "--", url, `${ref}:refs/now`]);
  if (fetched.code !== 0) throw remoteFailure(`fetch ${branch}`, fetched.stderr);
  if (await git.succeeds(["merge-base", "--is-ancestor", work.commit, "refs/now"])) return work.commit;
  throw new GitFailure("branch-moved", `the branch ${branch} has moved on since the agent started`);
}

function pushFailure(branch: string, { stdout, stderr }: Output, { password }: GitCredential): GitFailure {
  const verdict = withoutSecrets(stdout, [password]).match(/\[remote rejected\] \((.*)\)$/m)?.[1];
  if (verdict === undefined && !/HTTP 413/.test(stderr)) return remoteFailure(`push to ${branch}`, stderr);
  const said = stderr.replace(/^error: failed to push.*$/m, "");
  return new GitFailure(
    "refused",
    `the forge refused the push to ${branch}: ${reasonIn(`${said}\n${verdict ?? ""}`)}`,
  );
}

async function pushLfsObjects(
  git: Git,
  { url, credential, work, folder }: { url: string; credential: GitCredential; work: Work; folder: string },
): Promise<void> {
  const oids = work.files.filter((name) => name.startsWith(LFS_PREFIX)).map((name) =>
    name.slice(LFS_PREFIX.length)
  );
  if (oids.length === 0) return;
  if (!findLfs()) throw new GitFailure("missing", "the work has LFS files, and git-lfs is not installed");
  for (const oid of oids) {
    const path = join(git.folder, lfsObjectPath(oid));
    Deno.mkdirSync(dirname(path), { recursive: true });
    await Deno.copyFile(join(folder, LFS_PREFIX + oid), path);
  }
  const { code, stderr } = await git.with(lfsOptions(url, credential))
    .attempt(["lfs", "push", "--object-id", "origin", ...oids]);
  if (code === 0) return;
  const kind = LFS_UNREACHABLE.test(stderr) ? "unreachable" : "refused";
  throw new GitFailure(kind, `cannot upload the LFS files: ${reasonIn(stderr)}`);
}
