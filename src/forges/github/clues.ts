// What GitHub's doors put in an event for GitHub's own later use.

export interface Branch {
  /** Of the head repository, which may be a fork. */
  repoId: number;
  ref: string;
}

/** `Event.clues`. `repo`, `step` and `remark` are node ids. */
export interface Clues {
  repo: string;
  /** Its entry in the item's timeline. */
  step?: string;
  /** The comment or the review. */
  remark?: string;
  /** When the comment was last edited, as far as the door saw. */
  editedAt?: number;
  /** The head commit that the event is known to have been about. */
  sha?: string;
  /** A head that polling saw before the event. */
  earlierHead?: string;
  /** For a push: where to look for it, and the earliest that it can count from. */
  push?: { branch?: Branch; notBefore: number };
}

/** `Event.anchor`: at most one of these. */
export interface Anchor {
  comment?: number;
  lineComment?: number;
  /** A node id. */
  review?: string;
}
