import { digest } from "../../system/text.ts";
import type { Issue } from "./rows.ts";

/** Digests of an item's title and body. */
export type Fingerprint = [title: string, body: string];

export const fingerprintOf = ({ title, body }: Pick<Issue, "title" | "body">): Fingerprint => [
  digest(title),
  digest(body ?? ""),
];

/** What a door knew about a partial event. */
export interface Clues {
  /** Its timeline entry, or 0 for the item's opening. Without it, the event has yet to be found there. */
  entry?: number;
  /** The item's text as it was seen no later than the approval. */
  text?: Fingerprint;
  /** The head commit that it is about, whatever has been pushed since. */
  sha?: string;
  /** Its own text was edited before it was read. */
  edited?: boolean;
  /** One of the review's line comments could not be read. */
  lacksLines?: boolean;
  /** Whom the delivery says was asked for a review. They may stand for their team. */
  reviewer?: number | string;
}
