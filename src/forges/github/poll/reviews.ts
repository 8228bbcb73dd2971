import * as v from "valibot";
import { ForgeError } from "../../forge.ts";
import { ids, Review, reviewPart } from "../rows.ts";
import type { Event } from "../../../gate/event.ts";
import { REMEMBERED } from "../../../intake/ledger.ts";
import { SECOND } from "../../../system/clock.ts";
import { stillWatched } from "../../polling/cursor.ts";
import type { Feed, FeedResult } from "../../polling/source.ts";
import type { GitHubApi } from "../api.ts";
import { type Polled, polled } from "./feed.ts";
import type { GitHubRepoState, OpenPull } from "./state.ts";
import { DEEP_SWEEP } from "./pulls.ts";

/** More pull requests than this wait for the next visit. */
const MOST_PER_VISIT = 600;
const PAGE = 100;
/** Its multiples fall evenly between 0 and 1, which spreads the sweep over its period. */
const GOLDEN = (Math.sqrt(5) - 1) / 2;

const Rows = v.array(v.object({ ...Review.entries, node_id: v.string() }));

const hasMoved = ({ updated, reviews }: OpenPull, floor: number): boolean =>
  stillWatched(updated, reviews?.readAt ?? floor);

const hasMovedPulls = ({ pulls, reviewsFloor }: GitHubRepoState): boolean =>
  reviewsFloor !== undefined && Object.values(pulls).some((pull) => hasMoved(pull, reviewsFloor));

/** The reviews of the open pull requests that moved, and in turn of those that did not. */
export const reviewsFeed = (api: GitHubApi): Feed<GitHubRepoState> => ({
  name: "reviews",
  follows: "pulls",
  isArmed: (state) => state.reviewsFloor !== undefined,
  arm(state, floor) {
    state.reviewsFloor = floor;
    for (const pull of Object.values(state.pulls)) delete pull.reviews;
  },
  isDue: hasMovedPulls,
  read: (source) => readReviews(api, source),
});

async function readReviews(api: GitHubApi, source: Polled): Promise<FeedResult> {
  const { limits } = api;
  const { state } = source;
  const floor = state.reviewsFloor!;
  const now = limits.now();
  const pulls = Object.entries(state.pulls);
  for (const [number, pull] of pulls) {
    const turn = (Number(source.id) * 7 + Number(number)) * GOLDEN % 1;
    pull.reviews ??= { readAt: floor, sweepAt: Math.round(now + turn * DEEP_SWEEP) };
  }
  const moved = pulls.filter(([, pull]) => hasMoved(pull, floor));
  const swept = pulls.filter(([, pull]) =>
    !hasMoved(pull, floor) && pull.reviews!.sweepAt <= now && limits.spare
  );
  const due = [moved, swept].flatMap((some) =>
    some.sort(([, a], [, b]) => a.reviews!.readAt - b.reviews!.readAt)
  );

  // What exists at the first read was there before watching began, even if it shares that second.
  const from = source.armed.includes("reviews") ? floor + SECOND : floor;
  const results = await Promise.allSettled(
    due.slice(0, MOST_PER_VISIT).map(([number, pull]) => readPull(api, source, Number(number), pull, from)),
  );
  const events = results.flatMap((result) => result.status === "fulfilled" ? result.value : []);
  return { events, error: results.find((result) => result.status === "rejected")?.reason };
}

/** One pull request that has been deleted, or is too new to show, must not put off the reviews of the others. */
function noneIfGone(error: unknown): never[] {
  if (error instanceof ForgeError && error.outlook !== "transient") return [];
  throw error;
}

async function readPull(
  api: GitHubApi,
  source: Polled,
  number: number,
  pull: OpenPull,
  from: number,
): Promise<Event[]> {
  const { state } = source;
  const readAt = api.limits.now();
  const before = pull.reviews!;
  const path = `/repositories/${source.id}/pulls/${number}/reviews?per_page=${PAGE}`;
  const pages = await Array.fromAsync(api.pages(path, Rows, { etag: before.etag, paced: true }))
    .catch(noneIfGone);
  // What the ledger has forgotten must not come round again.
  const floor = Math.max(state.reviewsFloor!, readAt - REMEMBERED);
  const unseen = pages.flatMap((page) => page.rows)
    .filter(({ id, submitted_at }) => submitted_at && submitted_at >= floor && !before.seen?.includes(id));
  pull.reviews = {
    readAt,
    sweepAt: readAt + DEEP_SWEEP,
    // New reviews go at the end, so a full first page would never change.
    etag: !pages.length
      ? before.etag
      : pages[0].rows.length < PAGE && !pages[0].next
      ? pages[0].etag
      : undefined,
    seen: unseen.length ? [...before.seen ?? [], ...unseen.map((review) => review.id)] : before.seen,
  };
  return unseen.filter((review) => review.submitted_at! >= from && review.state !== "dismissed").map((
    review,
  ) =>
    polled(api, source, {
      id: ids.review(review.id),
      kind: "review",
      at: review.submitted_at!,
      actor: review.user,
      item: { type: "pull_request", number },
      review: reviewPart(review),
      // GitHub can move `commit_id` to a head that was force-pushed later, so it is no clue.
      clues: { remark: review.node_id },
    })
  );
}
