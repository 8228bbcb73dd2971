import * as v from "valibot";
import type { ItemType } from "../../../gate/event.ts";
import type { Discussion, Remark, ReviewThread } from "../../code-host.ts";
import { discussionOf } from "../../code-host-parts.ts";
import { readableRows } from "../../odd-rows.ts";
import { Id, Time } from "../../payload.ts";
import type { Rest } from "../../rest.ts";
import { inRepo, PAGE_SIZE, type RepoRef } from "../repos.ts";
import { verdictOf } from "../reviews.ts";
import { Comment } from "../rows.ts";
import { type Entry, readTimeline } from "../timeline.ts";

/** The line comments of each cost a request. */
const MOST_REVIEWS = 30;

/** Despite its name, `submitted_at` is when the review was begun. */
const Review = v.object({ id: Id, state: v.string(), comments_count: v.number(), submitted_at: Time });
type Review = v.InferOutput<typeof Review>;

const Line = v.object({
  ...Comment.entries,
  path: v.string(),
  /** Its line on the new side, or else on the old. The other is 0. */
  position: v.nullish(v.number(), 0),
  original_position: v.nullish(v.number(), 0),
  diff_hunk: v.nullish(v.string()),
  resolver: v.nullish(v.object({})),
});
type Line = v.InferOutput<typeof Line>;

export async function readDiscussion(
  api: Rest,
  repo: RepoRef,
  { type, number }: { type: ItemType; number: number },
): Promise<Discussion> {
  const [answer, reviewed] = await Promise.all([
    inRepo(api, repo, `/issues/${number}/comments`),
    type === "pull_request" ? readReviews(api, repo, number) : { remarks: [], threads: [], isCut: false },
  ]);
  const comments = answer.json(v.nullable(readableRows(Comment), [])).map((comment) => remarkOf(comment));
  return discussionOf([...comments, ...reviewed.remarks], reviewed.threads, !!reviewed.isCut);
}

/** Only the timeline has when a review was submitted, and its summary as the page now shows it. */
async function readReviews(api: Rest, repo: RepoRef, number: number): Promise<Discussion> {
  const [listed, pull] = await Promise.all([
    listReviews(api, repo, number),
    inRepo(api, repo, `/pulls/${number}`),
  ]);
  const submitted = listed.reviews.filter(({ state }) => verdictOf(state));
  const reviews = submitted.slice(-MOST_REVIEWS);
  if (!reviews.length) return { remarks: [], threads: [], isCut: listed.isCut };

  const { updated_at } = pull.json(v.object({ updated_at: Time }));
  const since = Math.min(...reviews.map(({ submitted_at }) => submitted_at));
  const linesOf = async ({ id, comments_count }: Review): Promise<Line[]> =>
    comments_count
      ? (await inRepo(api, repo, `/pulls/${number}/reviews/${id}/comments`)).json(readableRows(Line))
      : [];
  const [timeline, lines] = await Promise.all([
    readTimeline(api, repo, { number, updated_at }, since),
    Promise.all(reviews.map(linesOf)),
  ]);

  const remarks: Remark[] = [];
  const shownLines: ShownLine[] = [];
  reviews.forEach((review, i) => {
    const entry = timeline.entries.findLast(({ kind, review: id }) => kind === "review" && id === review.id);
    if (!entry) return;
    if (entry.body) remarks.push({ ...summaryOf(entry), reviewState: verdictOf(review.state)?.state });
    shownLines.push(...lines[i].map((line) => ({ line, remark: remarkOf(line, entry.at) })));
  });
  const isCut = listed.isCut || timeline.cut || submitted.length > reviews.length;
  return { remarks, threads: threadsOf(shownLines), isCut };
}

/** The oldest come first, so a long list is read from its end. */
async function listReviews(
  api: Rest,
  repo: RepoRef,
  number: number,
): Promise<{ reviews: Review[]; isCut: boolean }> {
  const path = `/pulls/${number}/reviews?limit=${PAGE_SIZE}`;
  const first = await inRepo(api, repo, `${path}&page=1`);
  const pages = Math.ceil(Number(first.headers.get("x-total-count")) / PAGE_SIZE);
  const later = [pages - 1, pages].filter((page) => page > 1);
  const answers = await Promise.all(later.map((page) => inRepo(api, repo, `${path}&page=${page}`)));
  return {
    reviews: [first, ...answers].flatMap((answer) => answer.json(v.nullable(readableRows(Review), []))),
    isCut: pages > 3,
  };
}

interface ShownLine {
  line: Line;
  remark: Remark;
}

/** A thread is whatever was said on one line, in any review. Its first comment says whether it is resolved. */
function threadsOf(lines: ShownLine[]): ReviewThread[] {
  const places = Map.groupBy(
    lines.toSorted((a, b) => a.line.id - b.line.id),
    ({ line }) => `${line.position} ${line.original_position} ${line.path}`,
  );
  return [...places.values()].map((thread) => {
    const { path, position, original_position, diff_hunk, resolver } = thread[0].line;
    return {
      path,
      line: position || original_position || null,
      side: original_position && !position ? "old" : "new",
      hunk: diff_hunk || undefined,
      isResolved: !!resolver,
      remarks: thread.map(({ remark }) => remark),
    };
  });
}

const summaryOf = ({ id, actor, body, at, updatedAt }: Entry): Remark =>
  remarkOf({ id, user: actor, body, created_at: at, updated_at: updatedAt });

/** Forgejo names no editor, and whoever may write issues can edit any comment without having write access to code. */
function remarkOf({ id, user, body, created_at, updated_at }: Comment, submittedAt: number = 0): Remark {
  const at = Math.max(created_at, submittedAt);
  return { id: String(id), author: user, body, at, ...updated_at > at && { edited: { at: updated_at } } };
}
