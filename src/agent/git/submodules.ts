// Submodules, each from a mirror of its own.
import { existsSync } from "node:fs";
import { join, posix } from "node:path";
import pLimit from "p-limit";
import type { GitCredential } from "../../forges/code-host.ts";
import { MINUTE } from "../../system/clock.ts";
import { ifPresent } from "../../system/files.ts";
import { printable, quoted } from "../../system/text.ts";
import type { Source } from "./checkout.ts";
import { GitFailure } from "./failure.ts";
import { writeFiles } from "./files.ts";
import { type Config, type Git, linesOf } from "./git.ts";
import { lfsOptions } from "./lfs.ts";
import { type MirrorFolder, TAGS } from "./mirror-folder.ts";
import { connect, type Connection } from "./remote.ts";
import { writeRepository } from "./repository.ts";
import { connectToPublicHost, httpAddress } from "./submodule-address.ts";

const MOST_SUBMODULES = 200;
const FETCHES_AT_ONCE = 4;
const LONGEST_FOREIGN_FETCH = 10 * MINUTE;
const BRANCHES = "+refs/heads/*:refs/remotes/origin/*";

export const GITLINK_MODE = "160000";

export interface Submodule {
  /** From the top of the checkout. */
  path: string;
  commit: string;
}

/** A submodule as one commit has it. */
export interface Link {
  commit: string;
  /** Absent if .gitmodules gives no address that can be reached over HTTP. */
  url?: string;
}

/** A repository that may have submodules. */
interface Parent {
  url: string;
  mirror: MirrorFolder;
  path: string;
  commit: string;
  /** The commit that the base branch has here. Only the addresses in it get the credential. */
  trusted?: string;
}

/** The submodules of `commit`, by their paths. */
export async function linksIn(
  git: Git,
  commit: string,
  url: string,
  forge: string,
): Promise<Map<string, Link>> {
  const settings = await git.attempt([
    "config",
    "--no-includes",
    "-z",
    "--blob",
    `${commit}:.gitmodules`,
    "-l",
  ]);
  const values = new Map(
    linesOf(settings.stdout, "\0").map((entry) => entry.split("\n") as [string, string]),
  );
  const addresses = new Map<string, string | undefined>();
  for (const [key, path] of values) {
    if (!/^submodule\..+\.path$/.test(key)) continue;
    addresses.set(path, httpAddress(values.get(key.replace(/path$/, "url")) ?? "", url, forge));
  }
  const links = new Map<string, Link>();
  if (addresses.size === 0) return links;
  for (const entry of linesOf(await git.run(["ls-tree", "-r", "-d", "-z", commit]), "\0")) {
    const [, mode, commit, path] = entry.match(/^(\d+) \w+ (\w+)\t(.*)$/s)!;
    if (mode === GITLINK_MODE) links.set(path, { commit, url: addresses.get(path) });
  }
  return links;
}

export const hasAddress = (links: Map<string, Link>, url: string): boolean =>
  [...links.values()].some((link) => link.url === url);

export class Submodules {
  readonly all: Submodule[] = [];
  readonly readable: string[] = [];
  readonly notes: string[] = [];
  readonly #limit = pLimit(FETCHES_AT_ONCE);

  constructor(private readonly source: Source, private readonly credential: GitCredential) {}

  async checkOut(folder: string, config: Config, at: Pick<Parent, "commit" | "trusted">): Promise<void> {
    await this.#checkOutBelow({ ...this.source, ...at, path: "" }, folder, config);
    this.notes.sort();
  }

  /** Brings `commit` and the branches into the submodule's mirror. */
  async fetch(
    url: string,
    { commit, isTrusted }: { commit: string; isTrusted: boolean },
  ): Promise<{ mirror: MirrorFolder; refs: Map<string, string> }> {
    const connection = await this.#connect(url, isTrusted);
    // Kept apart, so that a stranger's address never finds what was once fetched with the credential.
    const mirror = await this.source.openMirror(`${isTrusted ? "trusted" : "anonymous"} ${url}`);
    try {
      const wanted = { sha: commit, fallbacks: ["HEAD"], refspecs: [BRANCHES, TAGS] };
      return { mirror, refs: await mirror.fetchCommit(connection, wanted) };
    } catch (error) {
      // GitLab redirects an address without this ending, and no redirect is followed.
      if (error instanceof GitFailure && error.kind === "missing" && !url.endsWith(".git")) {
        return await this.fetch(`${url}.git`, { commit, isTrusted });
      }
      if (!(error instanceof DOMException) || this.source.stop.aborted) throw error;
      throw new GitFailure("unreachable", `fetching ${url} took too long`);
    }
  }

  #isOnForge(url: string): boolean {
    return new URL(url).origin === new URL(this.source.url).origin;
  }

  async #connect(url: string, isTrusted: boolean): Promise<Connection> {
    if (this.#isOnForge(url)) return isTrusted ? connect(url, this.credential) : { url, options: {} };
    const { options } = await connectToPublicHost(url);
    const stop = AbortSignal.any([this.source.stop, AbortSignal.timeout(LONGEST_FOREIGN_FETCH)]);
    return { url, options: { ...options, stop } };
  }

  async #checkOutBelow(parent: Parent, top: string, config: Config): Promise<void> {
    if (!existsSync(join(top, parent.path, ".gitmodules"))) return;
    const linksAt = (commit: string): Promise<Map<string, Link>> =>
      linksIn(parent.mirror.git, commit, parent.url, this.source.url);
    const links = await linksAt(parent.commit);
    const trusted = parent.trusted ? await linksAt(parent.trusted) : new Map<string, Link>();

    const outcomes = await Promise.allSettled([...links].map(async ([name, { commit, url }]) => {
      const submodule = { path: posix.join(parent.path, name), commit };
      const count = this.all.push(submodule);
      try {
        if (count > MOST_SUBMODULES) {
          throw new GitFailure("refused", `there are more than ${MOST_SUBMODULES} submodules`);
        }
        if (!url) throw new GitFailure("refused", ".gitmodules gives no address that works over HTTP");
        const isTrusted = hasAddress(trusted, url);
        const mirror = await this.#limit(() => this.#fill(submodule, { url, isTrusted, top, config }));
        const trustedCommit = [...trusted.values()].find((link) => link.url === url)?.commit;
        await this.#checkOutBelow({ ...submodule, url, mirror, trusted: trustedCommit }, top, config);
      } catch (error) {
        if (!(error instanceof GitFailure)) throw error;
        this.#note(submodule, `is missing: ${error.message.replace(/\.$/, "")}.`);
      }
    }));
    for (const outcome of outcomes) if (outcome.status === "rejected") throw outcome.reason;
  }

  async #fill(
    submodule: Submodule,
    { url, isTrusted, top, config }: { url: string; isTrusted: boolean; top: string; config: Config },
  ): Promise<MirrorFolder> {
    const { commit, path } = submodule;
    const folder = join(top, path);
    // Where letter case is ignored, a symbolic link may have taken the folder's place.
    if (ifPresent(() => Deno.realPathSync(folder)) !== folder || [...Deno.readDirSync(folder)].length > 0) {
      throw new GitFailure("refused", "another file has its name");
    }
    const { mirror, refs } = await this.fetch(url, { commit, isTrusted });
    writeRepository(join(folder, ".git"), {
      isBare: false,
      borrowsFrom: mirror.objects,
      head: commit,
      refs: [...refs].filter(([name]) => !name.startsWith("refs/commits/")),
      config,
    });
    this.readable.push(...mirror.readable);
    // Another host's LFS server could send us on to any address.
    const lfs = this.#isOnForge(url) ? lfsOptions(url, isTrusted ? this.credential : undefined) : undefined;
    const notes = await writeFiles(folder, { mirror, lfs, stop: this.source.stop });
    for (const note of notes) this.#note(submodule, `lacks something. ${note}`);
    return mirror;
  }

  #note({ path }: Submodule, text: string): void {
    this.notes.push(printable(`The submodule ${quoted(path)} ${text}`));
  }
}
