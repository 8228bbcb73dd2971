import type { RepoState, Watched } from "../../polling/source.ts";
import type { Fingerprint } from "../clues.ts";
import type { RepoRef } from "../repos.ts";

/** What polling remembers about a repository besides its cursor. Times are on the forge's clock. */
export interface Memory {
  /** The items whose timelines are to be read, by number, each from a time on. */
  stirred: Record<string, number>;
  /** When the last read of one of those failed. */
  failedAt: Record<string, number>;
  /** What those have shown already, with its time. */
  handled: Record<string, number>;
  /** The open items' texts, by number. */
  texts: Record<string, SeenText>;
  /** The next page of the open items whose texts have yet to be noted. */
  nextTextsPage?: number;
  /** How many line comments each review had, by pull request and then by review. */
  lineCounts: Record<string, Record<string, number>>;
  /** Until when a comment may yet be edited into a request. */
  editableUntil: number;
}

/** `since` is the earliest time at which the item is known to have had this body. */
export type SeenText = [since: number, ...Fingerprint];

export type ForgejoRepoState = RepoState & Memory;
export type Polled = Watched<ForgejoRepoState>;

export const emptyMemory = (): Memory => (
  { stirred: {}, failedAt: {}, handled: {}, texts: {}, nextTextsPage: 1, lineCounts: {}, editableUntil: 0 }
);

export const refOf = ({ id, state: { name } }: Polled): RepoRef => ({ id, name });
