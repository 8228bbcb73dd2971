// deno-lint-ignore-file require-await -- SQLite is synchronous; `async` turns its errors into rejections.
import { batched } from "../../system/batch.ts";
import { Losses } from "../losses.ts";
import type { Change, ListEntry, ListRange, Row, Shelf, ShelfRange, Store, Version } from "../store.ts";
import { SqliteConnection } from "./connection.ts";
import { encode } from "./encode.ts";
import { SqliteHistory } from "./history.ts";
import { EmbeddedQueue } from "./queue.ts";
import type { QueueFile } from "./queue-file.ts";
import type { WriterThread } from "./thread.ts";
import { StoreWriter, type Writes } from "./writer.ts";

/** The embedded store: state in SQLite, jobs in the queue file. Processes may share it. */
export class SqliteStore implements Store {
  readonly history: SqliteHistory;
  readonly queue: EmbeddedQueue;
  /** Never any: a database that is replaced under a running process takes no more writes from it. */
  readonly losses = new Losses();
  readonly isRemote = false;
  #db: SqliteConnection;
  #writer: Writes;
  #thread?: WriterThread;
  // Apart, so that a queue file that cannot be written does not stop events from being stored.
  #commitState = batched((changes: Change[]) => this.#apply(changes));
  #commitJobs = batched((changes: Change[]) => this.#apply(changes));
  /** Large, as each batch rewrites the queue file. */
  #commitWithdrawals = batched((changes: Change[]) => this.#apply(changes), { largest: 2000 });
  #commitRetries = batched((changes: Change[]) => this.#apply(changes));

  /** Without a `thread`, it writes on the caller's. */
  constructor(path: string, file: QueueFile, thread?: WriterThread) {
    file.recover();
    this.#db = new SqliteConnection(path);
    this.#thread = thread;
    this.#writer = thread ?? new StoreWriter(this.#db, file);
    this.history = new SqliteHistory(this.#db, this.#writer);
    this.queue = new EmbeddedQueue(this.#db, file, this.#writer);
  }

  async read<T>(key: string): Promise<Row<T> | undefined> {
    const row = this.#db.first<Row<string>>("SELECT value, version FROM rows WHERE key = ?", key);
    return row && { value: JSON.parse(row.value), version: row.version };
  }

  commit(change: Change): Promise<Version | undefined> {
    const step = change.move?.step;
    if (step === "withdraw") return this.#commitWithdrawals(change);
    if (step === "again") return this.#commitRetries(change);
    return change.enqueue ? this.#commitJobs(change) : this.#commitState(change);
  }

  async claim(by: number, until: number, limit: number): Promise<string[]> {
    // Usually nothing is due, and reading takes no lock.
    const due = this.#db.first("SELECT 1 FROM rows WHERE shelf = 'waiting' AND rank <= ? LIMIT 1", by);
    return due ? this.#writer.claim(by, until, limit) : [];
  }

  async keys(shelf: Shelf, limit: number = -1): Promise<string[]> {
    const sql = "SELECT key FROM rows WHERE shelf = ? ORDER BY rank LIMIT ?";
    return this.#db.all<{ key: string }>(sql, shelf, limit).map((row) => row.key);
  }

  async ranks(shelf: Shelf, range: ShelfRange): Promise<{ key: string; rank: number }[]> {
    const order = range.highestFirst ? "DESC" : "ASC";
    const sql = `SELECT key, rank FROM rows WHERE shelf = ? AND rank > ? ORDER BY rank ${order} LIMIT ?`;
    return this.#db.all(sql, shelf, range.after ?? -1, range.limit);
  }

  async count(shelf: Shelf): Promise<number> {
    return this.#db.size("rows", shelf);
  }

  async list(name: string, { after, limit }: ListRange): Promise<ListEntry[]> {
    const order = after === undefined ? "DESC" : "ASC";
    const sql = `SELECT seq, member FROM lists WHERE list = ? AND seq > ? ORDER BY seq ${order} LIMIT ?`;
    return this.#db.all(sql, name, after ?? 0, limit);
  }

  expire(now: number): Promise<void> {
    return this.#writer.expire(now);
  }

  async verify(): Promise<void> {
    this.#db.verify();
  }

  async close(): Promise<void> {
    await this.#thread?.close().finally(() => this.#thread?.stop());
    this.#db.close();
  }

  async #apply(changes: Change[]): Promise<(Version | undefined)[]> {
    if (this.#db.damage) throw this.#db.damage;
    return this.#writer.apply(changes.map(encode));
  }
}
