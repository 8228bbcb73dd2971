// deno-lint-ignore-file require-await -- SQLite is synchronous; `async` turns its errors into rejections.
import { systemClock } from "../../system/clock.ts";
import type { Message, Queue, QueueNews, QueueState, QueueStatus } from "../queue.ts";
import type { SqliteConnection } from "./connection.ts";
import { objectIn } from "./lines.ts";
import { idsAt, lineFor, type MessagePlace } from "./messages.ts";
import type { QueueFile } from "./queue-file.ts";
import type { Writes } from "./writer.ts";

const LOOK_EVERY_MS = 10;

/** The queue file, and the messages that have left it for workers. */
export class EmbeddedQueue implements Queue {
  readonly destination: string;
  readonly joinsCommit = false;
  #db: SqliteConnection;
  #file: QueueFile;
  #writer: Writes;

  constructor(db: SqliteConnection, file: QueueFile, writer: Writes) {
    this.destination = file.path;
    this.#db = db;
    this.#file = file;
    this.#writer = writer;
  }

  async state(): Promise<QueueState> {
    const { waiting, oldest } = this.#file.state();
    return {
      waiting: this.#db.size("messages", "aside") + waiting,
      oldest: idsAt(this.#db, "aside", 1)[0] ?? oldest,
      paused: this.#file.isPaused,
    };
  }

  async admits(): Promise<boolean> {
    return !this.#file.isPaused;
  }

  async pause(): Promise<void> {
    this.#file.pause();
  }

  async resume(): Promise<void> {
    this.#file.resume();
  }

  async isPaused(): Promise<boolean> {
    return this.#file.isPaused;
  }

  async size(): Promise<number> {
    return (await this.state()).waiting;
  }

  async message(id: string): Promise<Message | undefined> {
    const job = objectIn(lineFor(this.#db, id) ?? "");
    if (!job) return undefined;
    const { id: _, ...data } = job;
    return { id, data: data as Message["data"] };
  }

  async hasNews(): Promise<boolean> {
    return true;
  }

  /** The file's consumers leave no word, only a shorter file. */
  async news(): Promise<QueueNews> {
    return { ids: [] };
  }

  async census(): Promise<{ waiting: string[]; running: string[] }> {
    const inFile = await this.#writer.survey();
    return { waiting: idsAt(this.#db, "aside").concat(inFile), running: idsAt(this.#db, "running") };
  }

  async inspect(ids: string[]): Promise<QueueStatus[]> {
    const sql = "SELECT place, ended FROM messages WHERE id = ?";
    return ids.map((id) => {
      const row = this.#db.first<{ place: MessagePlace; ended: number | null }>(sql, id);
      if (!row) return { state: "gone" };
      const state = row.place === "file" || row.place === "aside" ? "waiting" : row.place;
      return { state, endedAt: row.ended ?? undefined };
    });
  }

  /** Only age deletes a message. */
  async lastSeen(): Promise<Map<string, QueueStatus>> {
    return new Map();
  }

  /** Only `postern-work` runs its messages, and workers watch each other. */
  async recoverStalled(): Promise<void> {}

  /** A line leaves the file only with a consumer. */
  async restore(): Promise<void> {}

  /** Never with `Deno.watchFs`: it opens and closes the database's files, which drops SQLite's locks on them. */
  async attend(_name: string, wake: () => void, signal: AbortSignal): Promise<void> {
    let seen: number | undefined;
    while (!signal.aborted) {
      const writes = this.#db.foreignWrites();
      if (writes !== seen) wake();
      seen = writes;
      await systemClock.sleep(LOOK_EVERY_MS, signal);
    }
  }

  async giveBack(): Promise<void> {
    if (this.#db.size("messages", "aside")) await this.#writer.giveBack();
  }
}
