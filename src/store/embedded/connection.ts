import { dirname } from "node:path";
import { DatabaseSync, type SQLInputValue, type StatementSync } from "node:sqlite";
import { SECOND, systemClock } from "../../system/clock.ts";
import { messageOf, UsageError } from "../../system/errors.ts";
import { ifPresent } from "../../system/files.ts";
import { Busy, lock } from "./queue-custody.ts";
import { checkFormat, FORMAT } from "../store.ts";

/** SQLite waits for a lock on the thread that answers webhooks, so it may wait only for a moment at a time. */
const BLOCKING_WAIT_MS = 10;
const LOCK_PATIENCE = 3 * SECOND;
const CODES = { busy: 5, corrupt: 11, notADatabase: 26 };

const codeOf = (error: unknown): number => ((error as { errcode?: number }).errcode ?? 0) & 0xff;

/** One process's use of a database file that others may share. */
export class SqliteConnection {
  #path: string;
  #db: DatabaseSync;
  #inode: number | null;
  #statements = new Map<string, StatementSync>();

  /** Gives a new file its `schema`. */
  constructor(path: string, schema: string) {
    Deno.mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    // SQLite does not wait for its turn when two processes switch a new file to WAL.
    using _ = lock(path, "wait");
    this.#path = path;
    this.#db = new DatabaseSync(path);
    try {
      this.#db.exec(`PRAGMA busy_timeout = ${LOCK_PATIENCE}`);
      const [{ user_version: format }] = this.all<{ user_version: number }>("PRAGMA user_version");
      checkFormat(format, path);
      this.#db.exec(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 16777216",
      );
      if (!format) this.#db.exec(`BEGIN IMMEDIATE; ${schema}; PRAGMA user_version = ${FORMAT}; COMMIT`);
      this.#db.exec(`PRAGMA busy_timeout = ${BLOCKING_WAIT_MS}`);
      this.#inode = Deno.statSync(path).ino;
    } catch (error) {
      this.#db.close();
      if (error instanceof UsageError) throw error;
      const message = `cannot open ${path}: ${messageOf(error)}`;
      throw [CODES.corrupt, CODES.notADatabase].includes(codeOf(error))
        ? new UsageError(`${message}; restore it from a backup, or move it away to start from now`)
        : new Error(message);
    }
  }

  all<T>(sql: string, ...values: SQLInputValue[]): T[] {
    return this.#prepared(sql).all(...values) as T[];
  }

  /** Returns the id of the last row inserted. */
  run(sql: string, ...values: SQLInputValue[]): number | bigint {
    return this.#prepared(sql).run(...values).lastInsertRowid;
  }

  /** Runs `work` and commits, unless it has called `commit` itself. Starts over while another process has a lock. */
  async transaction<T>(work: (commit: () => void) => T): Promise<T> {
    for (const started = performance.now();; await systemClock.sleep(1)) {
      try {
        return this.#attempt(work);
      } catch (error) {
        const busy = error instanceof Busy || codeOf(error) === CODES.busy;
        if (!busy || performance.now() - started > LOCK_PATIENCE) throw error;
      }
    }
  }

  close(): void {
    this.#db.close();
  }

  #attempt<T>(work: (commit: () => void) => T): T {
    // SQLite would go on writing to a file that no later process can find.
    if (ifPresent(() => Deno.statSync(this.#path))?.ino !== this.#inode) {
      throw new Error(`${this.#path} was deleted or replaced: restart postern`);
    }
    this.run("BEGIN IMMEDIATE");
    try {
      const result = work(() => void this.run("COMMIT"));
      if (this.#db.isTransaction) this.run("COMMIT");
      return result;
    } finally {
      // SQLite has rolled back by itself after some errors, such as a full disk.
      if (this.#db.isTransaction) this.run("ROLLBACK");
    }
  }

  #prepared(sql: string): StatementSync {
    return this.#statements.getOrInsertComputed(sql, () => this.#db.prepare(sql));
  }
}
