// The words of a request, as its author wrote them: a comment or a review.
import type { Event, LineComment, Review } from "../../../gate/event.ts";
import { addsPhrase, objectionToEdit } from "../../edits.ts";
import { sortRows } from "../../odd-rows.ts";
import type { Anchor, Clues } from "../clues.ts";
import type { Report } from "./item.ts";
import type { Remark, Text } from "./nodes.ts";
import { asAsked, type Asked, editsSince } from "./revisions.ts";

type RemarkReport = Report & { event: Event };

/** A webhook's comment or review brings the approved text with it. Only what it lacks is read later. */
export const isAsDelivered = ({ door, comment, review }: Event): boolean =>
  door === "webhook" && !!(comment ?? review);

/** The event with the words of its comment or review, and its time by them. */
export function readRemark(event: Event, remark: Remark | undefined, phrases: string[]): RemarkReport {
  if (remark && event.review) return readReview(event, event.review, remark, phrases);
  return remark && !isAsDelivered(event) ? readComment(event, remark, phrases) : { event };
}

function readComment(event: Event, remark: Remark, phrases: string[]): RemarkReport {
  const posting = { at: remark.createdAt, by: event.actor };
  const { body, at = remark.createdAt, objection, unverifiable } = asAsked(
    remark,
    phrases,
    (edit) => objectionToEdit(posting, edit),
  );
  const edits = editsSince(at, remark, "remark");
  const asks = addsPhrase("", body, phrases);
  // The door saw a phrase, so a view without one has to show a later edit.
  const { editedAt: seenAt = remark.createdAt } = event.clues as Clues;
  const mayLag = !asks && !objection && (remark.lastEditedAt ?? 0) <= seenAt;
  return {
    event: { ...event, at, comment: { ...event.comment, body } },
    lapsed: asks ? undefined : objection,
    changes: edits,
    unverifiable: unverifiable || !edits,
    doubt: mayLag ? "edit-missing" : undefined,
  };
}

function readReview(event: Event, review: Review, remark: Remark, phrases: string[]): RemarkReport {
  const at = remark.submittedAt ?? event.at;
  const { rows: lines, odd } = sortRows(remark.comments.nodes);
  const summary = event.door === "webhook" && review.body !== null ? undefined : remark;
  const readLater: Text[] = summary ? [summary, ...lines] : lines;
  // Only a comment can be made a request afterwards.
  const asSubmitted = (text: Text): Asked =>
    asAsked(text, phrases, (edit) => edit.at > at ? "edited-too-late" : undefined);
  const asked = new Map(readLater.map((text) => [text, asSubmitted(text)]));
  const edits = readLater.map((text) => editsSince(at, text, "remark"));

  const body = summary ? asked.get(summary)?.body || null : review.body;
  const comments = lines.map((comment): LineComment => ({
    id: comment.fullDatabaseId,
    path: comment.path,
    line: comment.line,
    body: asked.get(comment)?.body ?? "",
  }));
  // A door that saw only a line comment has guessed the state. A dismissal hides the one that was submitted.
  const state = remark.state === "dismissed" ? review.state : remark.state ?? review.state;
  const isEmpty = state === "commented" && !body && !comments.length;
  return {
    event: {
      ...event,
      at,
      review: { ...review, body, state, comments },
      anchor: anchorOf(remark, body, comments, phrases),
    },
    changes: edits.flatMap((some) => some ?? []),
    unverifiable: odd.length > 0 || edits.includes(undefined) ||
      asked.values().some(({ unverifiable }) => unverifiable),
    doubt: isEmpty ? "line-comments-missing" : undefined,
  };
}

/** Where the phrase is. A review without a summary shows no reactions. */
function anchorOf(
  { id }: Remark,
  summary: string | null,
  comments: LineComment[],
  phrases: string[],
): Anchor {
  const asks = (text: string | null): boolean => addsPhrase("", text ?? "", phrases);
  if (asks(summary)) return { review: id };
  const comment = comments.find(({ body }) => asks(body)) ?? (summary ? undefined : comments[0]);
  return comment ? { lineComment: comment.id } : { review: id };
}
