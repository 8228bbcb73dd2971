// deno-lint-ignore-file require-await -- SQLite is synchronous; `async` turns its errors into rejections.
import { batched } from "../../system/batch.ts";
import type { Queue } from "../queue.ts";
import type { QueueFile } from "./queue-file.ts";
import { SqliteConnection } from "./connection.ts";
import { type Change, nextVersion, type Row, type Shelf, type Store, type Version } from "../store.ts";
import { SqliteHistory } from "./history.ts";

const SCHEMA = `
  CREATE TABLE IF NOT EXISTS rows (
    key TEXT PRIMARY KEY, value TEXT NOT NULL, version TEXT NOT NULL, expires REAL, shelf TEXT, rank REAL
  );
  CREATE INDEX IF NOT EXISTS rows_by_expiry ON rows (expires) WHERE expires IS NOT NULL;
  CREATE INDEX IF NOT EXISTS rows_by_shelf ON rows (shelf, rank) WHERE shelf IS NOT NULL;
  CREATE TABLE IF NOT EXISTS history (seq INTEGER PRIMARY KEY AUTOINCREMENT, decision TEXT NOT NULL);
  CREATE TABLE IF NOT EXISTS terms (term TEXT, seq INTEGER, PRIMARY KEY (term, seq)) WITHOUT ROWID;
  CREATE TABLE IF NOT EXISTS counters (name TEXT PRIMARY KEY, sum REAL NOT NULL) WITHOUT ROWID
`;

/** The embedded store: state in SQLite, jobs in the queue file. Processes may share it. */
export class SqliteStore implements Store {
  readonly history: SqliteHistory;
  readonly queue: Queue;
  #db: SqliteConnection;
  #file: QueueFile;
  // Apart, so that a queue file that cannot be written does not stop events from being stored.
  #commitState = batched((changes: Change[]) => this.#apply(changes));
  #commitJobs = batched((changes: Change[]) => this.#apply(changes));

  constructor(path: string, queue: QueueFile) {
    this.queue = { destination: queue.path, state: async () => queue.state() };
    this.#file = queue;
    queue.recover();
    this.#db = new SqliteConnection(path, SCHEMA);
    this.history = new SqliteHistory(this.#db);
  }

  async read<T>(key: string): Promise<Row<T> | undefined> {
    const [row] = this.#db.all<Row<string>>("SELECT value, version FROM rows WHERE key = ?", key);
    return row && { value: JSON.parse(row.value), version: row.version };
  }

  commit(change: Change): Promise<Version | undefined> {
    return change.enqueue ? this.#commitJobs(change) : this.#commitState(change);
  }

  async claim(by: number, until: number, limit: number): Promise<string[]> {
    const due = "SELECT key FROM rows WHERE shelf = 'waiting' AND rank <= ? ORDER BY rank LIMIT ?";
    // Usually nothing is due, and reading takes no lock.
    if (!this.#db.all(due, by, 1).length) return [];
    return this.#db.transaction(() => {
      const keys = this.#db.all<{ key: string }>(due, by, limit).map((row) => row.key);
      for (const key of keys) this.#db.run("UPDATE rows SET rank = ? WHERE key = ?", until, key);
      return keys;
    });
  }

  async keys(shelf: Shelf, limit: number = -1): Promise<string[]> {
    return this.#keys(shelf, limit);
  }

  async count(shelf: Shelf): Promise<number> {
    return this.#db.all<{ count: number }>("SELECT count(*) AS count FROM rows WHERE shelf = ?", shelf)[0]
      .count;
  }

  async expire(now: number): Promise<void> {
    await this.#db.transaction(() => this.#db.run("DELETE FROM rows WHERE expires <= ?", now));
    // A queue file that cannot be written shows in the next append, and must not stop pruning.
    await this.#db.transaction(() => this.#file.tidy(!this.#keys("waiting", 1).length)).catch(() => {});
  }

  async close(): Promise<void> {
    this.#db.close();
  }

  #keys(shelf: Shelf, limit: number): string[] {
    const sql = "SELECT key FROM rows WHERE shelf = ? ORDER BY rank LIMIT ?";
    return this.#db.all<{ key: string }>(sql, shelf, limit).map((row) => row.key);
  }

  #apply(changes: Change[]): Promise<(Version | undefined)[]> {
    return this.#db.transaction((commit) => {
      const versions = changes.map((change) => this.#applyRows(change));
      const applied = changes.filter((_, i) => versions[i]);
      this.history.record(applied);
      // Inside the transaction, so that two processes cannot both append one job.
      this.#file.append(
        applied.flatMap((change) => change.enqueue ?? []),
        applied.some((change) => change.resend),
        commit,
      );
      return versions;
    });
  }

  #applyRows({ expect = [], put = [], remove = [] }: Change): Version | undefined {
    const versionOf = (key: string): Version | undefined =>
      this.#db.all<{ version: Version }>("SELECT version FROM rows WHERE key = ?", key)[0]?.version;
    if (expect.some(([key, version]) => versionOf(key) !== version)) return undefined;
    const version = nextVersion();
    for (const key of remove) this.#db.run("DELETE FROM rows WHERE key = ?", key);
    for (const { key, value, expires = null, place } of put) {
      const values = [
        key,
        JSON.stringify(value),
        version,
        expires,
        place?.shelf ?? null,
        place?.rank ?? null,
      ];
      this.#db.run("INSERT OR REPLACE INTO rows VALUES (?, ?, ?, ?, ?, ?)", ...values);
    }
    return version;
  }
}
