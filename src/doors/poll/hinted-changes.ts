import { type Cursor, OVERLAP, stillWatched } from "../../forges/polling/cursor.ts";
import type { Hint } from "../../forges/polling/source.ts";
import type { ReadReason } from "./read-reason.ts";

/** What hints have told this process about one repository. */
export class HintedChanges {
  /** When the last hint was asked for. */
  hintedAt?: number;
  /** When anything was last seen to move. */
  activeAt = -Infinity;
  /** It was asked about and got no hint, and has not been read since. */
  unhinted = false;
  /** By list. `unread` until the list has been read after the hint that told of it. */
  #moves: Record<string, { at: number; unread: boolean }> = {};

  /** Takes in a hint that was asked for at `askedAt`, and reaches back to `since`. */
  applyHint({ movedAt }: Hint, lists: string[], since: number, askedAt: number): void {
    // Before `since` anything may have moved, unless an earlier hint covered that time.
    const unknownUntil = this.hintedAt !== undefined && this.hintedAt - OVERLAP >= since ? -Infinity : since;
    for (const list of lists) {
      const at = movedAt[list] ?? unknownUntil;
      if (at > (this.#moves[list]?.at ?? -Infinity)) this.#moves[list] = { at, unread: true };
      this.activeAt = Math.max(this.activeAt, movedAt[list] ?? -Infinity);
    }
    this.hintedAt = askedAt;
    this.unhinted = false;
  }

  hasRead(list: string): void {
    if (list in this.#moves) this.#moves[list].unread = false;
  }

  readReason(list: string, { readAt }: Cursor, now: number): ReadReason | undefined {
    const move = this.#moves[list];
    const watched = move !== undefined && stillWatched(move.at, readAt);
    if (watched && (move.unread || !stillWatched(move.at, now))) return "news";
    if (this.unhinted) return "unknown";
    return watched ? "recheck" : undefined;
  }
}
