import * as v from "valibot";
import { REMEMBERED } from "../../../gate/facts.ts";
import { SECOND } from "../../../system/clock.ts";
import { eachRow, mayBeSince } from "../../odd-rows.ts";
import { type Page, stillWatched } from "../../polling/cursor.ts";
import { spread } from "../../polling/schedule.ts";
import type { Feed, FeedResult } from "../../polling/source.ts";
import type { GitHubApi } from "../api.ts";
import type { Anchor } from "../clues.ts";
import { ids, Review, reviewPart } from "../rows.ts";
import { noneIfGone, type Polled, polled } from "./feed.ts";
import { DEEP_SWEEP } from "./pulls.ts";
import type { GitHubRepoState, Reviewed, ReviewsRead } from "./state.ts";

/** More pull requests than this wait for the next visit. */
const MOST_PER_VISIT = 600;
const PAGE = 100;

const Rows = eachRow(v.object({ ...Review.entries, node_id: v.string() }));

interface Due {
  number: number;
  pull: Reviewed;
  last: ReviewsRead;
}

const hasMoved = ({ updated, commentedAt = 0, reviews }: Reviewed, floor: number): boolean =>
  stillWatched(Math.max(updated, commentedAt), reviews?.readAt ?? floor);

/** A closed pull request leaves the list of open ones, and its last reviews may not have been read. */
export function watchClosedPull(state: GitHubRepoState, number: number, at: number): void {
  if (state.reviewsFloor === undefined) return;
  state.closedPulls = {
    ...state.closedPulls,
    [number]: { updated: at, reviews: state.pulls[number]?.reviews },
  };
}

/** The reviews of the open pull requests that moved, and in turn of those that did not. */
export const reviewsFeed = (api: GitHubApi): Feed<GitHubRepoState> => ({
  name: "reviews",
  follows: "pulls",
  isArmed: (state) => state.reviewsFloor !== undefined,
  arm(state, floor) {
    state.reviewsFloor = floor;
    for (const pull of Object.values(state.pulls)) delete pull.reviews;
  },
  isDue: ({ pulls, closedPulls, reviewsFloor }) =>
    reviewsFloor !== undefined &&
    Object.values({ ...closedPulls, ...pulls }).some((pull) => hasMoved(pull, reviewsFloor)),
  read: (repo) => readReviews(api, repo),
});

async function readReviews(api: GitHubApi, repo: Polled): Promise<FeedResult> {
  const floor = repo.state.reviewsFloor;
  if (floor === undefined) return { events: [] };
  const results = await Promise.allSettled(
    duePulls(api, repo, floor).map((due) => readPull(api, repo, due, floor)),
  );
  const { closedPulls = {} } = repo.state;
  for (const [number, pull] of Object.entries(closedPulls)) {
    if (!hasMoved(pull, floor)) delete closedPulls[number];
  }
  const reads = results.flatMap((result) => result.status === "fulfilled" ? result.value : []);
  return {
    events: reads.flatMap(({ events }) => events),
    skipped: reads.some(({ skipped }) => skipped),
    error: results.find((result) => result.status === "rejected")?.reason,
  };
}

/** Those that moved, then those whose turn it is; in each, the longest unread first. */
function duePulls({ limits }: GitHubApi, { id, state }: Polled, floor: number): Due[] {
  const now = limits.now();
  const all = [...Object.entries(state.closedPulls ?? {}), ...Object.entries(state.pulls)].map(
    ([key, pull]): Due => {
      const number = Number(key);
      const turn = spread(Number(id) * 7 + number);
      pull.reviews ??= { readAt: floor, sweepAt: Math.round(now + turn * DEEP_SWEEP) };
      return { number, pull, last: pull.reviews };
    },
  ).sort((a, b) => a.last.readAt - b.last.readAt);
  const { moved = [], still = [] } = Object.groupBy(
    all,
    ({ pull }) => hasMoved(pull, floor) ? "moved" : "still",
  );
  const swept = limits.spare ? still.filter(({ last }) => last.sweepAt <= now) : [];
  return [...moved, ...swept].slice(0, MOST_PER_VISIT);
}

async function readPull(
  api: GitHubApi,
  repo: Polled,
  { number, pull, last }: Due,
  floor: number,
): Promise<FeedResult> {
  const started = api.limits.now();
  const path = `/repositories/${repo.id}/pulls/${number}/reviews?per_page=${PAGE}`;
  const pages = await Array.fromAsync(api.pages(path, Rows, { etag: last.etag, paced: true })).catch(
    noneIfGone,
  );
  // The answer may have put the forge's time right.
  const readAt = Math.min(started, api.limits.now());

  // What the ledger has forgotten must not come round again.
  const oldest = Math.max(floor, readAt - REMEMBERED);
  const unseen = pages.flatMap((page) => page.rows).flatMap(({ submitted_at: at, ...review }) =>
    at && at >= oldest && !last.seen?.includes(review.id) ? [{ ...review, at }] : []
  );
  pull.reviews = {
    readAt,
    sweepAt: readAt + DEEP_SWEEP,
    etag: pages.length ? lastingEtag(pages[0]) : last.etag,
    seen: unseen.length ? [...last.seen ?? [], ...unseen.map((review) => review.id)] : last.seen,
  };

  // What exists at the first read was there before watching began, even if it shares that second.
  const from = repo.armed.includes("reviews") ? floor + SECOND : floor;
  const events = unseen.filter(({ at, state }) => at >= from && state !== "dismissed").map((review) =>
    polled(api, repo, {
      id: ids.review(review.id),
      kind: "review",
      at: review.at,
      actor: review.user,
      item: { type: "pull_request", number },
      review: reviewPart(review),
      anchor: { review: review.node_id } satisfies Anchor,
      // GitHub can move `commit_id` to a head that was force-pushed later, so it is no clue.
      clues: { remark: review.node_id },
    })
  );
  return { events, skipped: pages.some(({ odd }) => mayBeSince(oldest, odd)) };
}

/** New reviews go at the end, so a full first page would never change. */
const lastingEtag = ({ rows, odd = [], next, etag }: Page<unknown>): string | undefined =>
  rows.length + odd.length < PAGE && !next ? etag : undefined;
