// The agent's work as it is kept until it is pushed: a few files in one folder.

export interface Work {
  start: string;
  commit: string;
  /** The names of its files. */
  files: string[];
  /** What the agent made that is not part of it, in sentences. */
  notes?: string[];
}

/** The new commits, as a git pack. */
export const PACK_FILE = "commits.pack";
export const MANIFEST_FILE = "manifest.json";
/** Followed by an LFS object's id. */
export const LFS_PREFIX = "lfs-";

export interface Manifest {
  /** The commits that the pack builds on. */
  needs: string[];
  /** The remote's refs that led to them. */
  refs: string[];
}
