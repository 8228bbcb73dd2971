// Makes a job's checkout. It borrows the mirror's objects, so only the files are written.
import { digest, quoted } from "../../system/text.ts";
import { GitFailure } from "./failure.ts";
import { writeFiles } from "./files.ts";
import type { Config } from "./git.ts";
import { findLfs, lfsFilter, lfsOptions } from "./lfs.ts";
import { type MirrorFolder, TAGS } from "./mirror-folder.ts";
import { connect, type Remote } from "./remote.ts";
import { startFromSpare } from "./spare.ts";
import { type Submodule, Submodules } from "./submodules.ts";

export interface CheckoutPlan {
  /** New or empty. */
  folder: string;
  base: string;
  head?: { sha: string; fetchRef: string };
  /** The local branch that the agent starts on. */
  branch: string;
  committer: { name: string; email: string };
}

export interface Checkout {
  folder: string;
  start: string;
  /** Such as `origin/main`. */
  baseRef: string;
  /** What the sandbox must be able to read. */
  readable: string[];
  /** What the checkout lacks and why, in sentences. */
  notes: string[];
  plan: CheckoutPlan;
  baseCommit: string;
  submodules: Submodule[];
}

/** One job's access to its repository. */
export interface Source extends Remote {
  mirror: MirrorFolder;
  stop: AbortSignal;
  /** Opens another mirror that belongs to this repository alone, until the job ends. */
  openMirror(name: string): Promise<MirrorFolder>;
}

/** The rules of git-check-ref-format(1) that keep a name from meaning something else in a refspec or a file. */
export function requireRefName(name: string): void {
  if (/^$|[\0- \x7f~^:?*[\\]|\.\.|@\{/.test(name)) {
    throw new GitFailure("missing", `${quoted(name)} is not a name that git allows`);
  }
}

export const checkoutConfig = ({ committer }: CheckoutPlan): Config => ({
  "user.name": committer.name,
  "user.email": committer.email,
  "submodule.active": ".",
  "gc.auto": "0",
  ...lfsFilter(),
});

const tagsIn = (refs: Map<string, string>): [string, string][] =>
  [...refs].filter(([name]) => name.startsWith("refs/tags/"));

export async function checkOut(source: Source, plan: CheckoutPlan): Promise<Checkout> {
  const { url, mirror, stop } = source;
  const { base, head, branch } = plan;
  [base, branch, ...head ? [head.fetchRef] : []].forEach(requireRefName);

  // Under its own name, a deleted branch `a` would stand in the way of a later `a/b`.
  const keptBase = `refs/bases/${digest(base)}`;
  const refspecs = [`+refs/heads/${base}:${keptBase}`, TAGS];
  const credential = await source.credential("read");
  const connection = connect(url, credential);
  const refs = head
    ? await mirror.fetchCommit(connection, { sha: head.sha, fallbacks: [head.fetchRef], refspecs })
    : await mirror.fetch(connection, refspecs);
  const baseCommit = refs.get(keptBase)!;
  const start = head?.sha ?? baseCommit;

  Deno.mkdirSync(plan.folder, { recursive: true });
  const folder = Deno.realPathSync(plan.folder);
  if ([...Deno.readDirSync(folder)].length > 0) throw new Error(`${plan.folder} is not empty`);
  await startFromSpare(folder, {
    isBare: false,
    borrowsFrom: mirror.objects,
    head: `ref: refs/heads/${branch}`,
    refs: [[`refs/heads/${branch}`, start], [`refs/remotes/origin/${base}`, baseCommit], ...tagsIn(refs)],
    config: checkoutConfig(plan),
  }, source);
  const notes = await writeFiles(folder, { mirror, lfs: lfsOptions(url, credential), stop });
  const submodules = new Submodules(source, credential);
  await submodules.checkOut(folder, checkoutConfig(plan), { commit: start, trusted: baseCommit });

  const lfs = findLfs();
  return {
    folder,
    start,
    baseRef: `origin/${base}`,
    readable: [...new Set([...mirror.readable, ...submodules.readable, ...lfs ? [lfs] : []])],
    notes: [...notes, ...submodules.notes],
    plan,
    baseCommit,
    submodules: submodules.all,
  };
}
