// Finds the agent's work in its checkout, and packs it. Git runs only inside the sandbox here.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { ifPresent } from "../../system/files.ts";
import { listed, quoted } from "../../system/text.ts";
import { type Checkout, checkoutConfig } from "./checkout.ts";
import { unusable } from "./failure.ts";
import { configVariables, linesOf } from "./git.ts";
import { removeFolder } from "./remove-folder.ts";
import { writeRepository } from "./repository.ts";
import { type InSandbox, SandboxedGit } from "./sandboxed-git.ts";
import { GITLINK_MODE } from "./submodules.ts";

export interface Snapshot {
  /** Holds what the agent left uncommitted, if anything, on top of its own commits. */
  commit: string;
  /** The pack's path, from the top of the checkout. */
  pack: string;
  /** Work that is not in the pack, such as `the branch "draft"`. */
  leftOut: string[];
}

interface SideBranch {
  name: string;
  commit: string;
}

const IDENTITY = Object.fromEntries(
  ["AUTHOR", "COMMITTER"].flatMap((role) => [[`GIT_${role}_NAME`, "agent"], [`GIT_${role}_EMAIL`, "agent"]]),
);

export class AgentCheckout {
  readonly #git: SandboxedGit;
  readonly #gitFolder: string;
  readonly #ownFolder = `.git/postern-${crypto.randomUUID()}`;
  readonly #branch: string;
  readonly #leftOut: string[] = [];

  constructor(
    private readonly checkout: Checkout,
    private readonly options: { objects: string; inSandbox: InSandbox; secrets: string[] },
  ) {
    this.#gitFolder = join(checkout.folder, ".git");
    this.#branch = `refs/heads/${checkout.plan.branch}`;
    this.#git = this.#gitWithIndex("index");
  }

  async snapshot(): Promise<Snapshot> {
    const git = this.#git;
    const { start, baseCommit } = this.checkout;
    await this.#restoreRepository();
    if (["rebase-merge", "rebase-apply"].some((name) => existsSync(join(this.#gitFolder, name)))) {
      throw unusable("the agent stopped in the middle of a rebase");
    }
    const head = await this.#commitOf("HEAD");
    const tree = await this.#stageFiles(head);
    const merged = await this.#commitOf("MERGE_HEAD");
    const commit = await this.#withSideBranch(head ?? start, tree, merged);
    if (await this.#commitOf("refs/stash")) this.#leftOut.push("the stash");

    const pack = `${this.#ownFolder}/work.pack`;
    const script = `printf '%s\\n' "$1" "^$2" "^$3" | git pack-objects --quiet --revs --stdout >"$4"`;
    await git.shell(script, commit, start, baseCommit, pack);
    return { commit, pack, leftOut: this.#leftOut };
  }

  /** Whether the repository at `path` got `commit` from its remote. */
  async hasFetched(path: string, commit: string): Promise<boolean> {
    return await this.#gitIn(path).ask("for-each-ref", "--contains", commit, "refs/remotes") !== undefined;
  }

  /** Opens a file that the agent could have replaced, unless it is anything but a plain file inside the checkout. */
  open(path: string): Deno.FsFile | undefined {
    const file = join(this.checkout.folder, path);
    try {
      return Deno.realPathSync(file) === file && Deno.lstatSync(file).isFile
        ? Deno.openSync(file)
        : undefined;
    } catch {
      return undefined;
    }
  }

  #gitWithIndex(name: string): SandboxedGit {
    return this.#gitIn("", {
      GIT_INDEX_FILE: join(this.checkout.folder, this.#ownFolder, name),
      GIT_ALTERNATE_OBJECT_DIRECTORIES: quoted(this.options.objects),
    });
  }

  #gitIn(path: string, env: Record<string, string> = {}): SandboxedGit {
    const { folder, plan } = this.checkout;
    const config = {
      ...checkoutConfig(plan),
      "core.bare": "false",
      "core.hooksPath": "/dev/null",
      "core.fsmonitor": "false",
      "core.safecrlf": "false",
      "lfs.storage": "lfs",
    };
    const place = {
      cwd: folder,
      env: {
        ...configVariables(config),
        ...IDENTITY,
        GIT_DIR: join(folder, path, ".git"),
        GIT_WORK_TREE: join(folder, path),
        GIT_NO_REPLACE_OBJECTS: "1",
        LC_ALL: "C",
        ...env,
      },
    };
    return new SandboxedGit(this.options.inSandbox, place, this.options.secrets);
  }

  #commitOf(name: string): Promise<string | undefined> {
    return this.#git.ask("rev-parse", "--quiet", "--verify", `${name}^{commit}`);
  }

  /** If the agent deleted or broke .git, its files are compared with the start. */
  async #restoreRepository(): Promise<void> {
    const { folder, start } = this.checkout;
    if (ifPresent(() => Deno.realPathSync(folder)) !== folder) {
      throw unusable("the agent removed its checkout");
    }
    const isFolder = ifPresent(() => Deno.lstatSync(this.#gitFolder))?.isDirectory;
    if (isFolder && await this.#git.succeeds("rev-parse", "--git-dir")) return;
    if (isFolder && existsSync(join(this.#gitFolder, "HEAD"))) await this.#git.run("rev-parse", "--git-dir");
    await removeFolder(this.#gitFolder);
    writeRepository(this.#gitFolder, {
      isBare: false,
      borrowsFrom: this.options.objects,
      head: `ref: ${this.#branch}`,
      refs: [[this.#branch, start]],
    });
  }

  /** Gives the tree of the files as they are. A copy of the index is used, as the agent may have left it locked. */
  async #stageFiles(head: string | undefined): Promise<string> {
    const git = this.#git;
    const script = `mkdir "$1" && { [ -n "$2" ] && cp -p .git/index "$1" || git read-tree "\${2:-$3}"; }`;
    await git.shell(script, this.#ownFolder, head ?? "", this.checkout.start);

    const unmerged = linesOf(await git.run("ls-files", "-z", "--unmerged"), "\0")
      .map((entry) => `:(literal)${entry.slice(entry.indexOf("\t") + 1)}`);
    const conflicts = unmerged.length > 0 && await git.ask("grep", "-l", "^<<<<<<< ", "--", ...unmerged);
    if (conflicts) throw unusable(`the agent left a conflict in ${listed(new Set(linesOf(conflicts)))}`);

    // Otherwise a submodule's old files would undo a move that the agent made in the index or by a merge.
    const unmoved = (await this.#unmovedSubmodules()).map((path) => `:(exclude,literal)${path}`);
    // Without the refresh, git would store every file again whose owner or time has changed.
    const stage =
      `git update-index -q --unmerged --refresh >/dev/null; git add --all -- . "$@" >&2 && git write-tree`;
    return await git.shell(stage, ...unmoved);
  }

  /** The checkout's own submodules that are still at the commit they were given. */
  async #unmovedSubmodules(): Promise<string[]> {
    const { submodules } = this.checkout;
    const unmoved: string[] = [];
    // A submodule comes before those inside it.
    for (const { path, commit } of submodules) {
      const head = await this.#inspectSubmodule(path);
      const outer = submodules.findLast((other) => path.startsWith(`${other.path}/`));
      if (head === commit) unmoved.push(path);
      else if (head && outer && unmoved.includes(outer.path)) {
        this.#leftOut.push(`the move of the inner submodule ${quoted(path)}`);
      }
    }
    return unmoved.filter((path) => !submodules.some((other) => path.startsWith(`${other.path}/`)));
  }

  /** Gives its commit, if it is checked out. Its changes could be published only in its own repository. */
  async #inspectSubmodule(path: string): Promise<string | undefined> {
    const folder = join(this.checkout.folder, path);
    const name = `the submodule ${quoted(path)}`;
    if (!ifPresent(() => Deno.lstatSync(folder))?.isDirectory) return undefined;
    if (!existsSync(join(folder, ".git"))) {
      const hasFiles = [...Deno.readDirSync(folder)].length > 0;
      const entry = hasFiles ? await this.#git.ask("ls-files", "--stage", "--", `:(literal)${path}`) : "";
      if (entry?.startsWith(GITLINK_MODE)) this.#leftOut.push(`the files in ${name}`);
      return undefined;
    }
    const git = this.#gitIn(path);
    const status = linesOf(await git.run("status", "--porcelain", "--ignore-submodules=all", "-unormal"));
    if (status.some((line) => !line.startsWith("??"))) {
      throw unusable(`the agent changed files in ${name}, which is a repository of its own`);
    }
    if (status.length > 0) this.#leftOut.push(`the new files in ${name}`);
    if (await git.ask("rev-list", "-1", "--branches", "--not", "--remotes", "--tags", "HEAD")) {
      this.#leftOut.push(`the commits on a branch of ${name}`);
    }
    return await git.run("rev-parse", "HEAD");
  }

  /** Commits `tree`. If the agent committed on one other branch and then switched away, that work is included. */
  async #withSideBranch(head: string, tree: string, merged: string | undefined): Promise<string> {
    const git = this.#git;
    const { start, baseCommit } = this.checkout;
    const commitOn = (parent: string, tree: string): Promise<string> =>
      git.run("commit-tree", "-m", "Uncommitted", "-p", parent, ...merged ? ["-p", merged] : [], tree);

    const jobBranch = await this.#commitOf(this.#branch);
    const hasCommits = head !== start &&
      (head === jobBranch || await git.ask("rev-list", "-1", head, "--not", start, baseCommit) !== undefined);
    const isDirty = merged !== undefined || tree !== await git.run("rev-parse", `${head}^{tree}`);
    const sides = await this.#sideBranches([head, start, baseCommit, ...merged ? [merged] : []]);
    const [side] = sides;

    // An agent that only looked at another commit has changed nothing.
    let chosen = hasCommits || isDirty ? { parent: head, tree } : { parent: start, tree: `${start}^{tree}` };
    const continuesHead = sides.length === 1 && (!hasCommits || await this.#isAncestor(head, side.commit));
    const combined = continuesHead && await this.#mergeFiles(head, tree, side.commit);
    if (combined) chosen = { parent: side.commit, tree: combined };
    else this.#leftOut.push(...sides.map(({ name }) => name));

    // On the job's own branch, other history is a rewrite. Anywhere else its files would undo the start's.
    if (jobBranch && chosen.parent !== jobBranch && !await this.#isAncestor(start, chosen.parent)) {
      throw unusable(
        "the agent left its branch, and its work does not build on the commit that it was given",
      );
    }
    return await commitOn(chosen.parent, chosen.tree);
  }

  #isAncestor(ancestor: string, commit: string): Promise<boolean> {
    return this.#git.succeeds("merge-base", "--is-ancestor", ancestor, commit);
  }

  /** Branches, and commits made on no branch, that neither `known` nor one of the others includes. */
  async #sideBranches(known: string[]): Promise<SideBranch[]> {
    const git = this.#git;
    const names = new Map<string, string>();
    const moves = await git.ask("reflog", "--format=%gs") ?? "";
    for (const [, commit] of moves.matchAll(/^checkout: moving from ([0-9a-f]{40}) to /gm)) {
      names.set(commit, `the commit ${commit.slice(0, 7)}`);
    }
    const branches = await git.run(
      "for-each-ref",
      "--format=%(objectname) %(refname:lstrip=2)",
      "refs/heads",
    );
    for (const [commit, name] of linesOf(branches).map((line) => line.split(" "))) {
      names.set(commit, `the branch ${quoted(name)}`);
    }
    if ([...names.keys()].every((commit) => known.includes(commit))) return [];
    const tips = linesOf(await git.run("merge-base", "--independent", ...names.keys(), ...known));
    return tips.filter((commit) => !known.includes(commit)).map((commit) => ({
      commit,
      name: names.get(commit)!,
    }));
  }

  /** The files of `other` with the changes from `head` to `tree`, unless both changed the same file. */
  async #mergeFiles(head: string, tree: string, other: string): Promise<string | undefined> {
    const git = this.#gitWithIndex("merge-index");
    await git.run("read-tree", "-m", "-i", "--aggressive", head, tree, other);
    return await git.ask("write-tree");
  }
}
