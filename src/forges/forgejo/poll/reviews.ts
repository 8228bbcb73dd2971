// Reviews, and the answers in their threads, which no timeline shows.
import type * as v from "valibot";
import type { OddRow } from "../../odd-rows.ts";
import { PACED, type Rest } from "../../rest.ts";
import { inRepo, readCounted } from "../repos.ts";
import { isPartOf, readLines, Review, reviewAct } from "../reviews.ts";
import { ids } from "../rows.ts";
import type { Entry } from "../timeline.ts";
import { commentAct, type Found, type IsNew } from "./found.ts";
import { type Polled, refOf } from "./state.ts";

type Review = v.InferOutput<typeof Review>;
type OnOdd = (odd: OddRow[]) => void;

/** More reviews than this with unread lines go on in the next read. */
const REVIEWS_PER_READ = 50;

/** To be read before the timeline, which then has the entry of every review that is listed as submitted. */
export const listReviews = (api: Rest, repo: Polled, number: number, onOdd: OnOdd): Promise<Review[]> =>
  readCounted(
    (paging) => inRepo(api, refOf(repo), `/pulls/${number}/reviews?${paging}`, PACED),
    Review,
    onOdd,
  );

export interface ReviewsRead {
  acts: Found[];
  /** How many line comments each review had when they were read. */
  lineCounts: Record<string, number>;
  cut?: boolean;
}

export async function readReviews(
  api: Rest,
  repo: Polled,
  number: number,
  { reviews, entries, isNew, onOdd }: { reviews: Review[]; entries: Entry[]; isNew: IsNew; onOdd: OnOdd },
): Promise<ReviewsRead> {
  const lineCounts = { ...repo.state.lineCounts[number] };
  const acts: Found[] = [];
  let requests = 0;
  for (const { id, verdict, lineCount } of reviews) {
    if (!verdict) continue;
    const hasNewLines = lineCount !== (lineCounts[id] ?? 0);
    if (hasNewLines && ++requests > REVIEWS_PER_READ) return { acts, lineCounts, cut: true };
    // One that the API started as pending has an earlier entry too.
    const submission = entries.findLast(({ kind, review }) => kind === "review" && review === id);
    const isNewReview = !!submission && isNew(ids.review(id), submission.at);
    if (!hasNewLines && !isNewReview) continue;

    const { rows: lines, odd } = await readLines(api, refOf(repo), number, { id, lineCount }, PACED);
    onOdd(odd);
    if (lineCount) lineCounts[id] = lineCount;
    else delete lineCounts[id];
    if (submission && isNewReview) {
      acts.push({ ...reviewAct(submission, verdict, lines), lacksLines: odd.length > 0 || undefined });
    }
    const answers = lines.filter((line) => !submission || !isPartOf(submission, line));
    // An old line may be part of a review whose entry was not read, so an edit of it is no new request.
    const isNewAnswer = ({ id, created_at }: typeof lines[number]): boolean => isNew(String(id), created_at);
    acts.push(...answers.filter(isNewAnswer).flatMap((line) => commentAct(line, () => true) ?? []));
  }
  return { acts, lineCounts };
}
