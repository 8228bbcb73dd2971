// What each kind of webhook says about its event, and what it leaves for a confirmation to find.
import * as v from "valibot";
import type { Actor, Event, Item, Repo } from "../../gate/event.ts";
import type { Kind } from "../../gate/kinds.ts";
import type { Refusal } from "../../gate/reasons.ts";
import { addsPhrase, objectionToEdit } from "../edits.ts";
import { headsBefore } from "../heads.ts";
import { Id, type Read, Time } from "../payload.ts";
import type { Anchor, Clues } from "./clues.ts";
import * as rows from "./rows.ts";

interface Payload {
  hookEvent: string;
  action: string;
  kind: Kind;
  repo: Repo;
  sender: Actor | null;
  read: Read;
  phrases(): string[];
}

interface Particulars extends Partial<Event> {
  item: Item;
  at: number;
  clues?: Omit<Clues, "repo">;
  anchor?: Anchor;
  /** Why it is no request, whatever the rules say. */
  refusal?: Refusal;
}

const OfIssue = v.object({
  issue: rows.Issue,
  changes: v.nullish(v.object({ old_issue: v.optional(v.unknown()) })),
});
const OfPull = v.object({ pull_request: rows.Pull });
const OfPush = v.object({ before: v.nullish(v.string()), after: v.nullish(v.string()) });
const OfStep = v.object({ label: v.nullish(rows.Label), ...rows.Invitation.entries });
const OfComment = v.object({ issue: rows.Issue, comment: rows.Comment });
const OfEdit = v.object({
  changes: v.nullish(v.object({ body: v.nullish(v.object({ from: v.nullish(v.string(), "") })) })),
});
const OfReview = v.object({ pull_request: rows.Pull, review: rows.Review });
const OfLineComment = v.object({
  pull_request: rows.Pull,
  comment: v.object({ ...rows.Comment.entries, updated_at: Time, pull_request_review_id: v.nullish(Id) }),
});

export function particularsOf(payload: Payload): Particulars {
  switch (payload.hookEvent) {
    case "issues":
      return ofIssue(payload);
    case "issue_comment":
      return ofComment(payload);
    case "pull_request_review":
      return ofReview(payload);
    case "pull_request_review_comment":
      return ofLineComment(payload);
    default:
      return ofPull(payload);
  }
}

function ofIssue(payload: Payload): Particulars {
  const { issue, changes } = payload.read(OfIssue);
  const item = rows.issueItem(issue);
  if (payload.kind !== "opened") return ofStep(payload, item, issue);
  return {
    id: rows.ids.issue(payload.repo.id, issue.number),
    at: issue.created_at ?? issue.updated_at,
    actor: issue.user,
    item,
    // A transfer opens the issue again, in its new repository.
    refusal: changes?.old_issue ? "transferred" : undefined,
  };
}

function ofPull(payload: Payload): Particulars {
  const { kind, repo, read } = payload;
  const { pull_request: pull } = read(OfPull);
  const item = rows.pullItem(pull);
  const push = rows.ids.pull(repo.id, pull.number, pull.head.sha);
  if (kind === "opened") {
    return { id: rows.ids.pull(repo.id, pull.number, "opened"), covers: push, at: pull.created_at, item };
  }
  // Nothing promises that a push moves `updated_at`.
  if (kind === "pushed") {
    const at = Math.max(pull.updated_at, pull.head.repo?.pushed_at ?? 0);
    const { before, after } = read(OfPush);
    return { id: push, at, item, earlierHeads: headsBefore(pull.head.sha, [before, after, pull.head.sha]) };
  }
  return ofStep(payload, item, pull);
}

/** A label, a close and their like come without an id or a time: the item's timeline has to name them. */
function ofStep(
  { kind, repo, read }: Payload,
  item: Item,
  row: v.InferOutput<typeof rows.Issue>,
): Particulars {
  const { label, ...invitation } = read(OfStep);
  const closedAt = kind === "closed" ? row.closed_at : undefined;
  return {
    partial: true,
    at: closedAt ?? row.updated_at,
    item,
    ...rows.labelParts(kind, label),
    invited: rows.invitedIn(invitation, repo.name),
  };
}

function ofComment({ action, sender, read, phrases }: Payload): Particulars {
  const { issue, comment } = read(OfComment);
  const posted: Particulars = {
    id: rows.ids.comment(comment.id),
    at: comment.created_at,
    item: rows.issueItem(issue),
    comment: rows.commentPart(comment),
    anchor: { comment: comment.id },
    // The payload has neither a pull request's head nor its base.
    partial: issue.pull_request ? true : undefined,
    clues: { remark: comment.node_id },
  };
  if (action === "created") return posted;

  const before = read(OfEdit).changes?.body?.from ?? comment.body;
  if (!addsPhrase(before, comment.body, phrases())) return { ...posted, refusal: "unhandled-event" };
  const edit = { at: comment.updated_at ?? comment.created_at, by: sender };
  return {
    ...posted,
    at: edit.at,
    refusal: objectionToEdit({ at: comment.created_at, by: comment.user }, edit),
  };
}

/** A review's payload lacks its line comments, and its labels have been seen to be stale. */
function partOfReview(pull: rows.Pull, id: number, remark?: string): Omit<Particulars, "at"> {
  return {
    id: rows.ids.review(id),
    partial: true,
    item: { ...rows.pullItem(pull), labels: undefined },
    clues: { remark },
  };
}

function ofReview({ read }: Payload): Particulars {
  const { pull_request: pull, review } = read(OfReview);
  return {
    ...partOfReview(pull, review.id, review.node_id),
    at: review.submitted_at ?? pull.updated_at,
    review: rows.reviewPart(review),
    anchor: { review: review.node_id },
  };
}

/** It stands for its whole review, which was submitted when the comment was last updated. */
function ofLineComment({ read }: Payload): Particulars {
  const { pull_request: pull, comment } = read(OfLineComment);
  const { pull_request_review_id: id, author_association } = comment;
  if (!id) return { item: rows.pullItem(pull), at: comment.updated_at, refusal: "unhandled-event" };
  return {
    ...partOfReview(pull, id),
    at: comment.updated_at,
    review: rows.reviewPart({ id, body: null, state: "commented", author_association, user: comment.user }),
    anchor: { lineComment: comment.id },
  };
}
