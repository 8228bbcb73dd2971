// How a forge lets `postern-work` take a job from a checkout to a pull request.
import type { Actor, ItemType } from "../gate/event.ts";

/** The repository that a job names. Its id, where known, survives a rename. */
export interface RepoName {
  name: string;
  id?: string;
}

export interface GitCredential {
  username: string;
  password: string;
}

export interface Repository {
  /** Its present name. */
  name: string;
  /** Over HTTP, on the host of the settings, and without a credential. */
  cloneUrl: string;
  defaultBranch: string;
}

export interface PullRequest {
  number: number;
  url: string;
  state: "open" | "closed" | "merged";
  head: { ref: string; sha: string; isFork: boolean };
  base: { ref: string };
  /** The ref under which the repository itself keeps the head, also a fork's, such as `refs/pull/7/head`. */
  fetchRef: string;
}

export interface NewPullRequest {
  head: string;
  base: string;
  title: string;
  body: string;
}

/** Something that somebody wrote on an item. */
export interface Remark {
  id: string;
  /** `null` is a deleted account. */
  author: Actor | null;
  body: string;
  /** When others could first see it. */
  at: number;
  /** Its latest edit. `by` is absent where it may have been anyone, with write access or without. */
  edited?: { at: number; by?: Actor | null };
  /** Set on a review's summary, such as `changes_requested`. */
  reviewState?: string;
}

/** The comments on one place in a pull request's diff, oldest first. */
export interface ReviewThread {
  path: string;
  line: number | null;
  side: "old" | "new";
  hunk?: string;
  isResolved: boolean;
  remarks: Remark[];
}

/** What has been said on an item, oldest first. */
export interface Discussion {
  remarks: Remark[];
  threads: ReviewThread[];
  /** Older ones were left out. */
  isCut?: boolean;
}

/** One repository, for one job. Each call throws a `ForgeError` when it gets no answer. */
export interface CodeHost extends AsyncDisposable {
  repository(): Promise<Repository>;
  /** Fresh on every call. Under an App it is for this repository alone, and disposal revokes it. */
  gitCredential(access: "read" | "write"): Promise<GitCredential>;
  /** The name and address under which the credential's account commits. */
  committer(): Promise<{ name: string; email: string }>;
  pullRequest(number: number): Promise<PullRequest>;
  discussion(item: { type: ItemType; number: number }): Promise<Discussion>;
  hasWrite(actor: Actor): Promise<boolean>;
  /** Gives the one from that branch if there is one already. */
  openPullRequest(pull: NewPullRequest): Promise<Pick<PullRequest, "number" | "url">>;
  /** How a text on this forge refers to an item, such as `#7`, or `!7` for a merge request. */
  reference(item: { type: ItemType; number: number }): string;
  /** Every credential that this has held, so that none is passed on. */
  secrets(): string[];
}
