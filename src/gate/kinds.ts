// Everything that differs between kinds of event. A forge translates its own words into these.
import type { Refusal } from "./reasons.ts";

/** The texts in which a comment rule can hear its phrase, as `on.in` names them. */
export const PHRASE_PLACES = ["comment", "body", "review"] as const;
export type PhrasePlace = typeof PHRASE_PLACES[number];

interface Traits {
  /** What its actor did, for reports. */
  deed: string;
  /** Its actor approves it, and this is the refusal if they have no write access. */
  notAWriter: Refusal;
  /** Whether a pull request's author needs write access too, as the act says nothing for their work. */
  checksAuthor: boolean;
  /** Which text it brings. */
  text: PhrasePlace | null;
}

const row = (deed: string, notAWriter: Refusal, checksAuthor: boolean, text: Traits["text"]): Traits => (
  { deed, notAWriter, checksAuthor, text }
);

export const KINDS = {
  opened: row("opened it", "author-not-allowed", true, "body"),
  comment: row("commented", "author-not-allowed", false, "comment"),
  review: row("submitted a review", "review-author-not-allowed", false, "review"),
  labeled: row("changed its labels", "author-not-allowed", false, null),
  /** No rule fires on it. It withdraws the job that the label asked for. */
  unlabeled: row("took a label back", "author-not-allowed", false, null),
  assigned: row("assigned it", "author-not-allowed", false, null),
  reviewRequested: row("asked for a review", "author-not-allowed", false, null),
  ready: row("marked it ready for review", "author-not-allowed", true, null),
  pushed: row("pushed to it", "author-not-allowed", true, null),
  /** Any change to a pull request but a push, on a forge that has one word for them all. */
  updated: row("updated it", "author-not-allowed", true, null),
  reopened: row("reopened it", "author-not-allowed", true, null),
  closed: row("closed it", "closer-not-allowed", false, null),
};

export type Kind = keyof typeof KINDS;
