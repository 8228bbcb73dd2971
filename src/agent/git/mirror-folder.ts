// One kept mirror on disk. Its locks are the system's, so they end with the process that holds them.
//
//   in-use     locked, shared, by every job that uses the mirror; its time is that of the last use
//   fetching   locked by the job that is fetching; not empty if a fetch was cut short
//   git/       a bare repository, with only what the remote has published
//   scratch/   repositories in which one job's work is checked and pushed
//   spare/     files that are ready to become one job's checkout
import { existsSync, globSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { DAY } from "../../system/clock.ts";
import { ifPresent } from "../../system/files.ts";
import { GitFailure } from "./failure.ts";
import { Git, linesOf } from "./git.ts";
import { type Connection, remoteFailure } from "./remote.ts";
import { removeFolder } from "./remove-folder.ts";
import { writeRepository } from "./repository.ts";

const KEPT_FOR = 14 * DAY;
const LOCK_RETRY_MS = 10;
const FETCH = [
  "fetch",
  "--quiet",
  "--prune",
  "--no-tags",
  "--no-write-fetch-head",
  "--no-recurse-submodules",
];
const DAMAGE = /corrupt|is empty|bad object|bad config|not a git repository|packfile|inflate|unable to read/;

export const TAGS = "+refs/tags/*:refs/tags/*";

const openLock = (path: string): Deno.FsFile => Deno.openSync(path, { write: true, create: true });

async function waitForLock(file: Deno.FsFile, isExclusive: boolean, stop: AbortSignal): Promise<void> {
  while (!file.tryLockSync(isExclusive)) {
    await sleep(LOCK_RETRY_MS);
    stop.throwIfAborted();
  }
}

export class MirrorFolder implements Disposable {
  readonly git: Git;
  readonly objects: string;
  readonly lfs: string;
  readonly spare: string;

  private constructor(readonly path: string, private inUse: Deno.FsFile, private stop: AbortSignal) {
    this.git = new Git(join(path, "git"), { stop });
    this.objects = join(this.git.folder, "objects");
    this.lfs = join(this.git.folder, "lfs");
    this.spare = join(path, "spare");
  }

  static async open(path: string, stop: AbortSignal): Promise<MirrorFolder> {
    const lock = join(path, "in-use");
    while (true) {
      using cleanUp = new DisposableStack();
      Deno.mkdirSync(path, { recursive: true, mode: 0o700 });
      const inUse = cleanUp.use(ifPresent(() => openLock(lock)));
      if (inUse) await waitForLock(inUse, false, stop);
      // Pruning may have taken the folder away meanwhile.
      if (!inUse || ifPresent(() => Deno.statSync(lock).ino) !== inUse.statSync().ino) continue;
      inUse.utimeSync(new Date(), new Date());
      const mirror = new MirrorFolder(Deno.realPathSync(path), inUse, stop);
      writeRepository(mirror.git.folder, { isBare: true });
      cleanUp.move();
      return mirror;
    }
  }

  /** Removes the mirror if it has long been unused, or else tidies it. One that is in use is left alone. */
  static async prune(path: string, now: number): Promise<void> {
    using inUse = ifPresent(() => openLock(join(path, "in-use")));
    if (!inUse?.tryLockSync(true)) return;
    const isOld = ({ mtime }: Deno.FileInfo): boolean => now - mtime!.getTime() > KEPT_FOR;
    if (isOld(inUse.statSync())) {
      // Moved first, so that no job ever finds half a mirror.
      const removed = `${path}.${crypto.randomUUID()}.removed`;
      Deno.renameSync(path, removed);
      return await removeFolder(removed);
    }
    await removeFolder(join(path, "scratch"));
    for (const file of globSync("git/lfs/{objects/*/*,incomplete,logs,tmp}/*", { cwd: path })) {
      if (isOld(Deno.lstatSync(join(path, file)))) await removeFolder(join(path, file));
    }
    if (existsSync(join(path, "git"))) await collectGarbage(new Git(join(path, "git")));
  }

  /** What a checkout that borrows from this mirror has to read. */
  get readable(): string[] {
    return [this.objects, join(this.lfs, "objects")];
  }

  /** Fetches, and gives all of the mirror's refs as they then are. */
  async fetch({ url, options }: Connection, refspecs: string[]): Promise<Map<string, string>> {
    using fetching = openLock(join(this.path, "fetching"));
    await waitForLock(fetching, true, this.stop);
    if (fetching.statSync().size > 0) {
      await this.#remove("{*.lock,refs/**/*.lock,objects/pack/{tmp_*,*.keep}}");
    }
    fetching.truncateSync(1);
    const git = this.git.with(options).with({ config: { "fetch.unpackLimit": "1" } });
    const fetch = [...FETCH, "--", url, ...refspecs];
    let { code, stderr } = await git.attempt(fetch);
    // The git of a worker that was killed may have gone on, and written a ref under this one.
    if (code !== 0 && stderr.includes("cannot lock ref")) ({ code, stderr } = await git.attempt(fetch));
    if (code !== 0 && await this.#isDamaged(stderr)) {
      await this.#remove("{HEAD,config,packed-refs,refs,objects/*}");
      writeRepository(git.folder, { isBare: true });
      ({ code, stderr } = await git.attempt(fetch));
    }
    if (code !== 0) throw remoteFailure(`fetch ${url}`, stderr);
    fetching.truncateSync(0);
    return await refsOf(this.git);
  }

  /**
   * Fetches one commit along with `refspecs`. Some servers give out a commit only through a ref that leads to it,
   * so `fallbacks` are asked for next.
   */
  async fetchCommit(
    connection: Connection,
    { sha, fallbacks, refspecs = [] }: { sha: string; fallbacks: string[]; refspecs?: string[] },
  ): Promise<Map<string, string>> {
    if (!/^[0-9a-f]{40}$/.test(sha)) throw new GitFailure("missing", `${sha} is not a commit's SHA-1`);
    let failure = new GitFailure("missing", `${connection.url} no longer has the commit ${sha}`);
    for (const source of [sha, ...fallbacks]) {
      try {
        const refs = await this.fetch(connection, [...refspecs, `+${source}:refs/commits/${sha}`]);
        if (await this.git.succeeds(["cat-file", "-e", `${sha}^{commit}`])) return refs;
      } catch (error) {
        if (!(error instanceof GitFailure) || error.kind === "refused") throw error;
        // Servers decline a bare commit in many ways, so only a ref's failure tells the cause.
        if (source === sha) continue;
        if (error.kind !== "missing") throw error;
        failure = error;
      }
    }
    throw failure;
  }

  /** A new path. Whatever is left there is pruned. */
  scratchPath(): string {
    return join(this.path, "scratch", crypto.randomUUID());
  }

  /** An empty repository that reads this mirror's objects, and that no sandbox can see. */
  scratch(): AsyncDisposable & { git: Git } {
    const folder = this.scratchPath();
    writeRepository(folder, { isBare: true, borrowsFrom: this.objects });
    return { git: new Git(folder, { stop: this.stop }), [Symbol.asyncDispose]: () => removeFolder(folder) };
  }

  [Symbol.dispose](): void {
    this.inUse.close();
  }

  async #isDamaged(stderr: string): Promise<boolean> {
    return DAMAGE.test(stderr) && !await this.git.succeeds(["fsck", "--connectivity-only", "--no-dangling"]);
  }

  async #remove(pattern: string): Promise<void> {
    const cwd = this.git.folder;
    for (const path of globSync(pattern, { cwd })) await removeFolder(join(cwd, path));
  }
}

async function refsOf(git: Git): Promise<Map<string, string>> {
  const listed = await git.run(["for-each-ref", "--format=%(refname) %(objectname)"]);
  return new Map(linesOf(listed).map((line) => line.split(" ") as [string, string]));
}

/** Drops the refs of single commits, which git then keeps for two weeks, and repacks if there are many packs. */
async function collectGarbage(git: Git): Promise<void> {
  const deletions = await git.attempt(["for-each-ref", "--format=delete %(refname)", "refs/commits"]);
  await git.attempt(["update-ref", "--stdin"], deletions.stdout);
  await git.with({ config: { "gc.autoDetach": "false" } }).attempt(["gc", "--auto", "--quiet"]);
}
