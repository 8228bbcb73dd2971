// What polling remembers about one repository.
import type { Topic } from "../../../gate/rule.ts";
import { type Cursor, cursorFrom, OVERLAP } from "../../../doors/poll/cursor.ts";
import type { Failure } from "../../../doors/poll/failure.ts";

export const LISTS = ["events", "comments", "pulls"] as const;
export type ListName = typeof LISTS[number];
export type FeedName = ListName | "reviews";

export interface OpenPull {
  sha: string;
  updated: number;
  /** When a pass last listed it as open. */
  listedAt: number;
  reviews?: {
    readAt: number;
    /** When they are read even if the pull request has not moved. */
    sweepAt: number;
    etag?: string;
    /** Ids are given at draft time, so the highest one would hide a review submitted later. */
    seen?: number[];
  };
}

export interface RepoState {
  name: string;
  cursors: Partial<Record<ListName, Cursor>>;
  failures: Partial<Record<FeedName, Failure>>;
  /** By number. */
  pulls: Record<string, OpenPull>;
  /** When the pass over the pull requests that is under way began, and whether it is to list them all. */
  pullsPass?: { started: number; whole: boolean };
  /** When they were last all listed. */
  pullsListedAt?: number;
  /** The second from which reviews count; absent while no rule wants them. */
  reviewsFloor?: number;
}

/** Only the feeds that some rule needs are read. */
export function feedsFor(topics: Set<Topic>): Set<FeedName> {
  return new Set(
    topics.values().flatMap((topic): FeedName[] => {
      if (topic.endsWith(".comment")) return ["comments"];
      if (topic.endsWith(".review")) return ["pulls", "reviews"];
      return /\.(opened|pushed)$/.test(topic) ? ["pulls"] : ["events"];
    }),
  );
}

/** Starts the feeds that are newly needed at `floor`, and forgets those no longer needed. Returns both kinds. */
export function arm(state: RepoState, feeds: Set<FeedName>, floor: number): FeedName[] {
  const changed = [...LISTS, "reviews" as const].filter((feed) =>
    feeds.has(feed) !== (feed === "reviews" ? state.reviewsFloor !== undefined : feed in state.cursors)
  );
  for (const feed of changed) {
    delete state.failures[feed];
    if (feed === "reviews") {
      state.reviewsFloor = feeds.has(feed) ? floor : undefined;
      for (const pull of Object.values(state.pulls)) delete pull.reviews;
    } else if (feeds.has(feed)) state.cursors[feed] = cursorFrom(floor);
    else delete state.cursors[feed];
    if (feed === "pulls") Object.assign(state, { pulls: {}, pullsPass: undefined, pullsListedAt: undefined });
  }
  return changed;
}

/** Whatever moved at `movedAt` stays watched until it has been read a whole overlap later. */
export const stillWatched = (movedAt: number, readAt: number): boolean => movedAt > readAt - OVERLAP;
