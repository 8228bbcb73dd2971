// The words of a request, as its author wrote them: a comment, a review, or the body of a new item.
import type { Event, LineComment, Review } from "../../../gate/event.ts";
import type { Confirmation } from "../../../gate/facts.ts";
import { addsPhrase, objectionToEdit } from "../../edits.ts";
import type { Anchor } from "../clues.ts";
import type { Snapshot } from "./item-query.ts";
import type { Remark, Text } from "./nodes.ts";
import { asAsked, type Asked, editsSince } from "./revisions.ts";

/** A webhook's comment or review brings the approved text with it. Only what it lacks is read later. */
export const isAsDelivered = ({ door, comment, review }: Event): boolean =>
  door === "webhook" && !!(comment ?? review);

/** The event with its item's text and its own words, and its time by them. */
export function readRequest(event: Event, { state, remark }: Snapshot, phrases: string[]): Confirmation {
  const opening = event.kind === "opened" ? asWrittenBy(event.at, state, phrases) : undefined;
  const text = { title: state.title, body: (opening ?? state).body || null };
  const read = isAsDelivered(event) ? event : { ...event, item: { ...event.item, ...text } };
  if (remark && event.review) return readReview(read, event.review, remark, phrases);
  if (remark && !isAsDelivered(event)) return readComment(read, remark, phrases);
  return { event: read, unverifiable: opening?.unverifiable };
}

/** Only a comment can be made a request afterwards. */
const asWrittenBy = (time: number, text: Text, phrases: string[]): Asked =>
  asAsked(text, phrases, ({ at }) => at > time ? "edited-too-late" : undefined);

function readComment(event: Event, remark: Remark, phrases: string[]): Confirmation {
  const posting = { at: remark.createdAt, by: event.actor };
  const { body, at = remark.createdAt, objection, unverifiable } = asAsked(
    remark,
    phrases,
    (edit) => objectionToEdit(posting, edit),
  );
  const edits = editsSince(at, remark);
  const asks = addsPhrase("", body, phrases);
  const seen = event.comment?.body;
  const showsSeen = remark.body === seen || remark.userContentEdits?.nodes.some(({ diff }) => diff === seen);
  return {
    event: { ...event, at, comment: { ...event.comment, body } },
    lapsed: asks ? undefined : objection,
    changes: edits,
    unverifiable: unverifiable || !edits,
    doubt: asks || showsSeen ? undefined : "GitHub does not show the comment's latest edit yet",
  };
}

function readReview(event: Event, review: Review, remark: Remark, phrases: string[]): Confirmation {
  const at = remark.submittedAt ?? event.at;
  const lines = remark.comments.nodes;
  const summary = event.door === "webhook" && review.body !== null ? undefined : remark;
  const readLater: Text[] = summary ? [summary, ...lines] : lines;
  const asked = new Map(readLater.map((text) => [text, asWrittenBy(at, text, phrases)]));
  const edits = readLater.map((text) => editsSince(at, text));

  const body = summary ? asked.get(summary)?.body || null : review.body;
  const comments = lines.map((comment): LineComment => ({
    id: comment.fullDatabaseId,
    path: comment.path,
    line: comment.originalLine ?? comment.line,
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
    unverifiable: edits.includes(undefined) || asked.values().some(({ unverifiable }) => unverifiable),
    doubt: isEmpty ? "GitHub does not show the review's line comments yet" : undefined,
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
