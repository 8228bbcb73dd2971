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
  edit(request: Request, comment: string, text: string): Promise<void>;
  /** The id of the credential's own comment on the item that contains `marker`, posted at `since` or later. */
  find(request: Request, marker: string, since: number): Promise<string | undefined>;
}
