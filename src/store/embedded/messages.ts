import type { Buffer } from "node:buffer";
import { DAY } from "../../system/clock.ts";
import { KEPT_DAYS, type Message, type Move } from "../queue.ts";
import type { SqliteConnection } from "./connection.ts";
import { idOf, lineOf } from "./lines.ts";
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
  db.first<{ line: string }>("SELECT line FROM messages WHERE id = ?", id)?.line;

/** A copy of every message, which outlasts its line in the queue file. Each method needs a transaction. */
export class Messages {
  #db: SqliteConnection;
  #file: QueueFile;

  constructor(db: SqliteConnection, file: QueueFile) {
    this.#db = db;
    this.#file = file;
  }

  add(messages: Message[], skipPresent: boolean, commit: () => void): void {
    const fresh: Message[] = [];
    for (const message of messages) {
      if (placeOf(this.#db, message.id)) continue;
      this.#insert(message.id, "file", lineOf(message));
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
        return place === "aside" && this.#place(id, "running");
      case "withdraw": {
        const removed = place === "aside" || (place === "file" && this.#file.remove(id));
        return removed && this.#place(id, "failed", at);
      }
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

  resend(id: string, commit: () => void): void {
    this.#file.appendAgain(lineFor(this.#db, id) ?? "", commit);
  }

  setAside(commit: () => void): void {
    this.#file.drain((lines) => {
      for (const line of lines) this.#notice(line, "aside");
      commit();
    });
  }

  giveBack(): void {
    const ids = idsAt(this.#db, "aside");
    if (!ids.length) return;
    for (const id of ids) this.#place(id, "file");
    this.#file.prepend(ids.values().map((id) => lineFor(this.#db, id) ?? ""));
  }

  /** Compares the copies with the file: a line that is gone was taken. Returns the ids of the file's lines. */
  survey(now: number): string[] {
    const ids = this.#file.survey((lines) => Array.from(lines, (line) => this.#notice(line, "file")));
    const present = new Set(ids);
    for (const id of idsAt(this.#db, "file")) {
      if (!present.has(id)) this.#place(id, "taken", now);
    }
    return ids;
  }

  expire(now: number): void {
    const sql = "DELETE FROM messages WHERE place IN ('taken', 'succeeded', 'failed') AND ended <= ?";
    this.#db.run(sql, now - KEPT_DAYS * DAY);
  }

  /** A crash can leave in the file the line of a message that a worker has had since, and that changes nothing. */
  #notice(line: Buffer, place: "file" | "aside"): string {
    const id = idOf(line);
    const known = placeOf(this.#db, id);
    if (!known) this.#insert(id, place, line.toString());
    else if (known !== place && (known === "file" || known === "taken")) this.#place(id, place);
    return id;
  }

  #insert(id: string, place: MessagePlace, line: string): void {
    this.#db.run("INSERT INTO messages (id, place, line) VALUES (?, ?, ?)", id, place, line);
  }

  #place(id: string, place: MessagePlace, ended: number | null = null): true {
    this.#db.run("UPDATE messages SET place = ?, ended = ? WHERE id = ?", place, ended, id);
    return true;
  }
}
