// What a forge answers when it is asked to confirm a partial event.
import type { Actor, Event } from "./event.ts";
import type { Refusal } from "./reasons.ts";
import type { TimelineStep } from "./timeline.ts";

/** A change to the text, the head commit or the base branch, at or after the approval. */
export interface Edit {
  at: number;
  /** `null` when the account is deleted. */
  by: Actor | null;
  /** `text` is the item's title or body. */
  of?: "text" | "remark" | "head" | "base";
}

/** The forge's word on a partial event. */
export interface Confirmation {
  /** The event with its gaps filled. */
  event: Event;
  /** Why it never happened, or never was a request. */
  lapsed?: Refusal;
  /** What was done to the item after it. The gate judges what that leaves of it. */
  later?: TimelineStep[];
  /** For state that was read after the approval. */
  changes?: Edit[];
  /** There may be changes that the forge does not show. */
  unverifiable?: boolean;
  /** It may be named after an earlier, equal event, as the forge may not show this one yet. */
  mayBeEarlier?: true;
}

/** The forge may not show everything about the event yet, so it is to be asked again. */
export interface NotYet {
  notYet: Doubt;
  /** The answer that stands if the forge shows no more in time. Without one, the request is then held. */
  provisional?: Confirmation;
  /** When the change was made that the doubt is about. A later one begins the wait anew. */
  since?: number;
}

/** `confirmation`, which is only provisional if there is a `doubt`. */
export function provisionalIf(
  doubt: Doubt | undefined,
  confirmation: Confirmation,
  since?: number,
): Confirmation | NotYet {
  return doubt ? { notYet: doubt, provisional: confirmation, since } : confirmation;
}

/** The best that the forge has said so far, whether or not it is only provisional. */
export const bestSoFar = (answer: Confirmation | NotYet): Confirmation | undefined =>
  "notYet" in answer ? answer.provisional : answer;

/** What a forge may not show yet, in the words of the history. */
export const DOUBTS = {
  "event-missing": "the item's timeline does not show this event yet",
  "item-missing": "the forge does not show the item or the comment yet",
  "invitee-missing": "the item's timeline does not show whose invitation was taken back yet",
  "pusher-missing": "the forge does not show who pushed this commit yet",
  "review-unfinished": "the review may have more comments to come",
  "taken-back": "the timeline shows it taken back; looking again in case it was done twice",
  "shown-long-ago": "the timeline shows it long before its webhook; looking again in case it was done twice",
  "same-as-earlier": "the forge shows only an earlier, equal event so far",
  "labels-unexplained": "the item's timeline does not account for its labels yet",
  "change-unexplained": "the item's history does not account for its latest change yet",
  "closer-missing": "the item's timeline does not show who closed it yet",
  "push-missing": "the forge does not show every push yet",
  "comment-missing": "the forge does not show the comment yet",
  "edit-missing": "the forge does not show the comment's latest edit yet",
  "line-comments-missing": "the forge does not show the review's line comments yet",
};

export type Doubt = keyof typeof DOUBTS;
