import type { Buffer } from "node:buffer";
import { DAY } from "../../system/clock.ts";
import { KEPT_DAYS, type Move } from "../queue.ts";
import type { SqliteConnection } from "./connection.ts";
import { idOf, type JobLine } from "./lines.ts";
import type { QueueFile } from "./queue-file.ts";

/**
 * Where a message is. Cutting one line out of the queue file means writing all the others, so the first `start`
 * empties the file, and its messages then wait `aside` until a worker starts them or gives them back.
 */
export type MessagePlace = "file" | "aside" | "running" | "taken" | "succeeded" | "failed";

export const placeOf = (db: SqliteConnection, id: string): MessagePlace | undefined =>
  db.first<{ place: MessagePlace }>("SELECT place FROM messages WHERE id = ?", id)?.place;

export const idsAt = (db: SqliteConnection, place: MessagePlace, limit: number = -1): string[] =>
  db.all<{ id: string }>(
    "SELECT id FROM messages WHERE place = ? ORDER BY ended, rowid LIMIT ?",
    place,
    limit,
  )
    .map(({ id }) => id);

export const lineFor = (db: SqliteConnection, id: string): string | undefined =>
  db.first<{ text: string }>("SELECT text FROM messages JOIN lines USING (line) WHERE id = ?", id)?.text;

/** A copy of every message, which outlasts its line in the queue file. Each method needs a transaction. */
export class Messages {
  #db: SqliteConnection;
  #file: QueueFile;

  constructor(db: SqliteConnection, file: QueueFile) {
    this.#db = db;
    this.#file = file;
  }

  add(messages: JobLine[], skipPresent: boolean, commit: () => void): void {
    const fresh: JobLine[] = [];
    for (const message of messages) {
      if (placeOf(this.#db, message.id)) continue;
      this.#insert(message.id, message.text);
      fresh.push(message);
    }
    // Inside the transaction, so that two processes cannot both append one job.
    this.#file.append(fresh, skipPresent, commit);
  }

  /** False if the message is not where the step begins. After `again`, `resend` must follow. */
  move({ id, step, at }: Move): boolean {
    const place = placeOf(this.#db, id);
    switch (step) {
      case "start":
        return place === "aside" && !this.#file.isPaused && this.#place(id, "running");
      case "reinstate":
        return this.#place(id, "running");
      case "stay":
        return true;
      case "withdraw":
        return place === "aside" && this.#place(id, "failed", at);
      case "postpone":
        return this.#place(id, "aside");
      case "succeed":
        return this.#place(id, "succeeded", at);
      case "fail":
        return this.#place(id, "failed", at);
      case "again":
        return (place === "taken" || place === "succeeded" || place === "failed") && this.#place(id, "file");
    }
  }

  /** Must come before `withdraw`. However many they are, the file is written once. */
  takeOutOfFile(ids: string[]): void {
    const inFile = new Set(ids.filter((id) => placeOf(this.#db, id) === "file"));
    if (!inFile.size) return;
    for (const id of this.#file.remove(inFile)) this.#place(id, "aside");
  }

  resend(ids: string[], commit: () => void): void {
    this.#file.appendAgain(ids.map((id) => lineFor(this.#db, id) ?? "").join(""), commit);
  }

  setAside(commit: () => void, now: number): void {
    this.#file.drain((lines) => {
      // A `take` under way keeps the lines that it has claimed.
      const claimed = new Set(this.#file.claimedIds());
      const unseen = new Set(idsAt(this.#db, "file"));
      for (const line of lines) {
        if (!unseen.delete(idOf(line))) this.adopt(line);
      }
      for (const id of unseen) this.#place(id, "taken", now);
      this.#db.run("UPDATE messages SET place = 'aside' WHERE place = 'file'");
      for (const id of claimed.intersection(unseen)) this.#place(id, "file");
      commit();
    });
  }

  giveBack(): void {
    const ids = idsAt(this.#db, "aside");
    if (!ids.length) return;
    this.#db.run("UPDATE messages SET place = 'file' WHERE place = 'aside'");
    this.#file.prepend(ids.values().map((id) => lineFor(this.#db, id) ?? ""));
  }

  /** Compares the copies with the file: a line that is gone was taken. `unexpected` are the lines to `adopt`. */
  survey(now: number): { ids: string[]; unexpected: Set<string> } {
    const expected = new Set(idsAt(this.#db, "file"));
    const ids = this.#file.waitingIds();
    const present = new Set(ids);
    for (const id of expected.difference(present)) this.#place(id, "taken", now);
    return { ids, unexpected: present.difference(expected) };
  }

  /** Takes in a line that somebody else put in the file. One that a crash left there after a start is no news. */
  adopt(line: Buffer): void {
    const id = idOf(line);
    const known = placeOf(this.#db, id);
    if (!known) this.#insert(id, line.toString());
    else if (known === "taken") this.#place(id, "file");
  }

  expire(now: number): void {
    const old = "FROM messages WHERE place IN ('taken', 'succeeded', 'failed') AND ended <= ?";
    this.#db.run(`DELETE FROM lines WHERE line IN (SELECT line ${old})`, now - KEPT_DAYS * DAY);
    this.#db.run(`DELETE ${old}`, now - KEPT_DAYS * DAY);
  }

  #insert(id: string, text: string): void {
    const line = this.#db.run("INSERT INTO lines (text) VALUES (?)", text);
    this.#db.run("INSERT INTO messages (id, place, line) VALUES (?, 'file', ?)", id, line);
  }

  #place(id: string, place: MessagePlace, ended: number | null = null): true {
    this.#db.run("UPDATE messages SET place = ?, ended = ? WHERE id = ?", place, ended, id);
    return true;
  }
}
