// What polling remembers about one repository.
import type { RepoState } from "../../polling/source.ts";

/** What tells whether a pull request's reviews need reading. */
export interface Reviewed {
  updated: number;
  /** When one of its line comments last changed. */
  commentedAt?: number;
  reviews?: ReviewsRead;
}

export interface OpenPull extends Reviewed {
  sha: string;
  /** When that head was first seen. Absent in a state of format 1. */
  headSeenAt?: number;
  /** When a pass last listed it as open. */
  listedAt: number;
}

/** The last read of one pull request's reviews. */
export interface ReviewsRead {
  readAt: number;
  /** When they are read even if the pull request has not moved. */
  sweepAt: number;
  etag?: string;
  /** Ids are given at draft time, so the highest one would hide a review submitted later. */
  seen?: number[];
}

export interface GitHubRepoState extends RepoState {
  /** By number. */
  pulls: Record<string, OpenPull>;
  /** Those that were closed lately. A review from before the close may still count, depending on who closed it. */
  closedPulls?: Record<string, Reviewed>;
  /** When the pass over the pull requests that is under way began, and whether it is to list them all. */
  pullsPass?: { started: number; whole: boolean };
  /** When they were last all listed. */
  pullsListedAt?: number;
  /** The second from which reviews count; absent while no rule wants them. */
  reviewsFloor?: number;
}
