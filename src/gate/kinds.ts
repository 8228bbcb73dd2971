// Everything that differs between kinds of event. A forge translates its own words into these.
import type { ItemType } from "./event.ts";
import type { Refusal } from "./reasons.ts";

/** The texts in which a comment rule can hear its phrase, as `on.in` names them. */
const PHRASE_PLACES = ["comment", "body", "review"] as const;
export type PhrasePlace = typeof PHRASE_PLACES[number];

export type Kind =
  | "opened"
  | "comment"
  | "review"
  | "labeled"
  | "unlabeled"
  | "assigned"
  | "reviewRequested"
  | "ready"
  | "pushed"
  | "updated"
  | "reopened"
  | "closed"
  | "merged"
  | "requested";

interface Traits {
  /** What its actor did, for reports. */
  deed: string;
  /** Its actor approves it, and this is the refusal if they have no write access. */
  notAWriter: Refusal;
  /** Whether a pull request's author needs write access too, as the act says nothing for their work. */
  checksAuthor: boolean;
  /** The text that it brings. */
  text: PhrasePlace | null;
  /** The field of a rule that lists whom it must invite. */
  invites: "assignees" | "reviewers" | null;
  /** Whether people do it in one go with opening an item. */
  comesWithOpening: boolean;
  /** Whether it takes back earlier requests on its item. */
  withdraws: boolean;
  /** The reason when no rule matches. */
  unmatched: Record<ItemType, Refusal>;
}

const NO_RULE: Traits["unmatched"] = { issue: "unhandled-event", pull_request: "no-matching-pr-trigger" };
const always = (reason: Refusal): Traits["unmatched"] => ({ issue: reason, pull_request: reason });

// deno-fmt-ignore
export const KINDS: Record<Kind, Traits> = {
  opened: {
    deed: "opened it", notAWriter: "author-not-allowed", checksAuthor: true, text: "body",
    invites: null, comesWithOpening: false, withdraws: false, unmatched: NO_RULE,
  },
  comment: {
    deed: "commented", notAWriter: "author-not-allowed", checksAuthor: false, text: "comment",
    invites: null, comesWithOpening: false, withdraws: false, unmatched: always("no-trigger-phrase"),
  },
  review: {
    deed: "submitted a review", notAWriter: "review-author-not-allowed", checksAuthor: false, text: "review",
    invites: null, comesWithOpening: false, withdraws: false, unmatched: NO_RULE,
  },
  labeled: {
    deed: "changed its labels", notAWriter: "author-not-allowed", checksAuthor: false, text: null,
    invites: null, comesWithOpening: true, withdraws: false, unmatched: { ...NO_RULE, issue: "no-allowlisted-label" },
  },
  unlabeled: {
    deed: "took a label back", notAWriter: "author-not-allowed", checksAuthor: false, text: null,
    invites: null, comesWithOpening: false, withdraws: true, unmatched: always("unhandled-event"),
  },
  assigned: {
    deed: "assigned it", notAWriter: "author-not-allowed", checksAuthor: false, text: null,
    invites: "assignees", comesWithOpening: true, withdraws: false, unmatched: NO_RULE,
  },
  reviewRequested: {
    deed: "asked for a review", notAWriter: "author-not-allowed", checksAuthor: false, text: null,
    invites: "reviewers", comesWithOpening: true, withdraws: false, unmatched: NO_RULE,
  },
  ready: {
    deed: "marked it ready for review", notAWriter: "author-not-allowed", checksAuthor: true, text: null,
    invites: null, comesWithOpening: false, withdraws: false, unmatched: NO_RULE,
  },
  pushed: {
    deed: "pushed to it", notAWriter: "author-not-allowed", checksAuthor: true, text: null,
    invites: null, comesWithOpening: false, withdraws: false, unmatched: NO_RULE,
  },
  // Any change to a pull request but a push, on a forge that has one word for them all.
  updated: {
    deed: "updated it", notAWriter: "author-not-allowed", checksAuthor: true, text: null,
    invites: null, comesWithOpening: false, withdraws: false, unmatched: NO_RULE,
  },
  reopened: {
    deed: "reopened it", notAWriter: "author-not-allowed", checksAuthor: true, text: null,
    invites: null, comesWithOpening: false, withdraws: false, unmatched: NO_RULE,
  },
  closed: {
    deed: "closed it", notAWriter: "closer-not-allowed", checksAuthor: false, text: null,
    invites: null, comesWithOpening: false, withdraws: true, unmatched: always("no-matching-close-trigger"),
  },
  // On a forge where a merge is no close. No rule fires on it.
  merged: {
    deed: "merged it", notAWriter: "closer-not-allowed", checksAuthor: false, text: null,
    invites: null, comesWithOpening: false, withdraws: true, unmatched: always("unhandled-event"),
  },
  // An operator's doing, which no forge reports and no rule listens for.
  requested: {
    deed: "asked for a job with postern request", notAWriter: "author-not-allowed", checksAuthor: false, text: null,
    invites: null, comesWithOpening: false, withdraws: false, unmatched: always("out-of-scope"),
  },
};
