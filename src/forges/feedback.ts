// How a forge lets postern answer the person who asked.
import type { Request } from "../history/decision.ts";

export type Reaction = "eyes" | "rocket" | "confused";

/**
 * Its calls never pause or delay the connection's lookups. Each throws a `ForgeError`: `never` when the
 * credential may not write there, and `Unavailable` when the forge asks for a rest.
 */
export interface Feedback {
  /** Adds a reaction to the request. Doing so again changes nothing. */
  react(request: Request, reaction: Reaction): Promise<void>;
  /** Takes the credential's own reaction back, if it is there. */
  unreact(request: Request, reaction: Reaction): Promise<void>;
  /** Comments on the request's item, and gives the comment's id. */
  post(request: Request, text: string): Promise<string>;
  /** Like `post`, but in the request's own thread if it has one that takes replies. It cannot be edited. */
  reply(request: Request, text: string): Promise<string>;
  edit(request: Request, comment: string, text: string): Promise<void>;
  /** The id of the credential's own comment or reply that ends with `marker`, posted at `since` or later. */
  find(request: Request, marker: string, since: number): Promise<string | undefined>;
  /** Whether the item's conversation is locked. */
  isLocked(request: Request): Promise<boolean>;
}

/** Only the last line counts, since an agent's words may come before it. */
export const endsWithMarker = (comment: string, marker: string): boolean =>
  comment.includes(marker, comment.trimEnd().lastIndexOf("\n") + 1);
