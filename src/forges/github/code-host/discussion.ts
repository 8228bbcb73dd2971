// An item's comments, reviews and review threads, in one query unless it has very many threads.
import * as v from "valibot";
import type { Schema } from "../../client.ts";
import type { Discussion, Remark, ReviewThread } from "../../code-host.ts";
import { discussionOf } from "../../code-host-parts.ts";
import { ForgeError } from "../../forge.ts";
import { readableRows } from "../../odd-rows.ts";
import { Id, Time } from "../../payload.ts";
import type { GitHubApi } from "../api.ts";
import { ACTOR, Actor } from "../confirm/nodes.ts";

const MOST_PAGES_OF_THREADS = 3;
/** Of one thread, besides the comment that opens it. */
const MOST_REPLIES = 30;

const PAGE = "pageInfo { hasPreviousPage startCursor }";
const COMMENTS = `comments(last: 100) @skip(if: $onlyThreads) {
  ${PAGE} nodes { fullDatabaseId isMinimized ...written }
}`;

const QUERY = `
  query ($owner: String!, $name: String!, $number: Int!, $before: String, $onlyThreads: Boolean!) {
    repo: repository(owner: $owner, name: $name) {
      databaseId
      item: issueOrPullRequest(number: $number) {
        ... on Issue { ${COMMENTS} }
        ... on PullRequest {
          ${COMMENTS}
          reviews(last: 100) @skip(if: $onlyThreads) {
            ${PAGE} nodes { fullDatabaseId isMinimized state submittedAt ...written }
          }
          reviewThreads(last: 100, before: $before) {
            ${PAGE}
            nodes {
              path line originalLine diffSide isResolved
              opening: comments(first: 1) { nodes { diffHunk ...lineComment } }
              latest: comments(last: ${MOST_REPLIES}) { totalCount nodes { ...lineComment } }
            }
          }
        }
      }
    }
  }
  fragment written on Comment { body createdAt lastEditedAt author { ...actor } editor { ...actor } }
  fragment lineComment on PullRequestReviewComment {
    fullDatabaseId isMinimized pullRequestReview { submittedAt } ...written
  }
  ${ACTOR}`;

const Written = v.object({
  fullDatabaseId: v.string(),
  // The page folds these away, as spam or as outdated.
  isMinimized: v.literal(false),
  body: v.string(),
  createdAt: Time,
  lastEditedAt: v.nullable(Time),
  author: Actor,
  editor: Actor,
});

/** A review and its line comments are dated from their drafts, but nobody sees them until it is submitted. */
const Submitted = v.object({ submittedAt: Time });
const Review = v.object({ ...Written.entries, ...Submitted.entries, state: v.string() });
const LineComment = v.object({ ...Written.entries, pullRequestReview: v.nullable(Submitted) });

const Thread = v.object({
  path: v.string(),
  line: v.nullable(v.number()),
  originalLine: v.nullable(v.number()),
  diffSide: v.string(),
  isResolved: v.boolean(),
  opening: v.object({ nodes: readableRows(v.object({ ...LineComment.entries, diffHunk: v.string() })) }),
  latest: v.object({ totalCount: v.number(), nodes: readableRows(LineComment) }),
});
type Thread = v.InferOutput<typeof Thread>;

interface Listing<Row> {
  pageInfo: { hasPreviousPage: boolean; startCursor?: string | null };
  nodes: Row[];
}

const listing = <Row>(row: Schema<Row>): Schema<Listing<Row>> =>
  v.nullish(
    v.object({
      pageInfo: v.object({ hasPreviousPage: v.boolean(), startCursor: v.nullish(v.string()) }),
      nodes: readableRows(row),
    }),
    { pageInfo: { hasPreviousPage: false }, nodes: [] },
  );

const Item = v.object({
  comments: listing(Written),
  reviews: listing(Review),
  reviewThreads: listing(Thread),
});
const Found = v.object({
  data: v.object({ repo: v.nullable(v.object({ databaseId: Id, item: v.nullable(Item) })) }),
});
const Failed = v.object({ errors: v.array(v.object({ message: v.string() })) });

/** `undefined` if no repository has this name and this id. */
export async function readDiscussion(
  api: GitHubApi,
  repo: { name: string; id?: string },
  number: number,
): Promise<Discussion | undefined> {
  const [owner, name] = repo.name.split("/");

  // An error in one row comes beside the other rows, so errors count only when the item is missing.
  async function readPage(before?: string | null): Promise<v.InferOutput<typeof Item> | undefined> {
    const answer = await api.query(QUERY, { owner, name, number, before, onlyThreads: !!before });
    const body = answer.json(v.unknown());
    const found = v.safeParse(Found, body);
    if (found.success) {
      const shown = found.output.data.repo;
      if (!shown || (repo.id && repo.id !== String(shown.databaseId))) return undefined;
      if (shown.item) return shown.item;
    }
    const cause = v.is(Failed, body) ? body.errors[0]?.message.slice(0, 200) : "an unexpected answer";
    throw new ForgeError(`GitHub does not show the comments of #${number}: ${cause}`);
  }

  const item = await readPage();
  if (!item) return undefined;
  const { comments, reviews } = item;
  let oldest = item.reviewThreads;
  const threads = [...oldest.nodes];
  for (let pages = 1; oldest.pageInfo.hasPreviousPage && pages < MOST_PAGES_OF_THREADS; pages++) {
    const older = await readPage(oldest.pageInfo.startCursor);
    if (!older) break;
    oldest = older.reviewThreads;
    threads.unshift(...oldest.nodes);
  }

  const summaries = reviews.nodes.map((review) => (
    { ...remarkOf(review, review.submittedAt), reviewState: review.state.toLowerCase() }
  ));
  return discussionOf(
    [...comments.nodes.map((comment) => remarkOf(comment)), ...summaries].filter(({ body }) => body),
    threads.map(threadOf),
    [comments, reviews, oldest].some(({ pageInfo }) => pageInfo.hasPreviousPage) ||
      threads.some(({ latest }) => latest.totalCount > MOST_REPLIES + 1),
  );
}

function remarkOf(written: v.InferOutput<typeof Written>, submittedAt: number = 0): Remark {
  const { fullDatabaseId: id, author, body, createdAt, lastEditedAt, editor } = written;
  const at = Math.max(createdAt, submittedAt);
  return { id, author, body, at, ...lastEditedAt !== null && { edited: { at: lastEditedAt, by: editor } } };
}

function threadOf({ path, line, originalLine, diffSide, isResolved, opening, latest }: Thread): ReviewThread {
  const comments = new Map([...opening.nodes, ...latest.nodes].map((one) => [one.fullDatabaseId, one]));
  return {
    path,
    line: line ?? originalLine,
    side: diffSide === "LEFT" ? "old" : "new",
    hunk: opening.nodes[0]?.diffHunk || undefined,
    isResolved,
    remarks: [...comments.values()].map((one) => remarkOf(one, one.pullRequestReview?.submittedAt)),
  };
}
