import { dirname } from "node:path";
import { DatabaseSync, type SQLInputValue, type StatementSync } from "node:sqlite";
import { SECOND, systemClock } from "../../system/clock.ts";
import { messageOf, UsageError } from "../../system/errors.ts";
import { ifPresent } from "../../system/files.ts";
import { checkFormat, FORMAT } from "../store.ts";
import { Busy, lock } from "./queue-lock.ts";
import { MIGRATIONS } from "./schema.ts";

/** SQLite blocks its thread while it waits for a lock, so it may wait only for a moment at a time. */
const BLOCKING_WAIT_MS = 10;
const LOCK_PATIENCE = 3 * SECOND;
const CODES = { busy: 5, corrupt: 11, notADatabase: 26 };

/** On macOS a plain sync leaves the data in the drive's cache, and `fullfsync` does not. */
const DURABILITY = `PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
  PRAGMA checkpoint_fullfsync = ON; PRAGMA journal_size_limit = 16777216`;

const codeOf = (error: unknown): number => ((error as { errcode?: number }).errcode ?? 0) & 0xff;
const isDamage = (error: unknown): boolean => [CODES.corrupt, CODES.notADatabase].includes(codeOf(error));

/** One thread's use of a database file that others may share. */
export class SqliteConnection {
  #path: string;
  #db: DatabaseSync;
  #inode: number | null;
  #statements = new Map<string, StatementSync>();
  #damage?: UsageError;

  /** Brings the file up to the current format. */
  constructor(path: string) {
    Deno.mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    // SQLite does not wait for its turn when two processes switch a new file to WAL.
    using _ = lock(path, "wait");
    this.#path = path;
    this.#db = new DatabaseSync(path);
    try {
      this.#db.exec(`PRAGMA busy_timeout = ${LOCK_PATIENCE}`);
      const [{ user_version: format }] = this.all<{ user_version: number }>("PRAGMA user_version");
      checkFormat(format, path);
      this.#db.exec(DURABILITY);
      const steps = MIGRATIONS.slice(format).join("\n");
      if (steps) this.#db.exec(`BEGIN IMMEDIATE; ${steps} PRAGMA user_version = ${FORMAT}; COMMIT`);
      this.#db.exec(`PRAGMA busy_timeout = ${BLOCKING_WAIT_MS}`);
      this.#inode = Deno.statSync(path).ino;
    } catch (error) {
      this.#db.close();
      if (error instanceof UsageError) throw error;
      throw isDamage(error)
        ? this.damaged(messageOf(error))
        : new Error(`cannot open ${path}: ${messageOf(error)}`);
    }
  }

  /** What is wrong with the file, once that is known. From then on nothing is written, as it might never be read. */
  get damage(): UsageError | undefined {
    return this.#damage;
  }

  damaged(sign: string): UsageError {
    return this.#damage ??= new UsageError({
      problem: `${this.#path} is damaged (${sign})`,
      fix: "restore it from a backup, or move it away to start from now",
    });
  }

  all<T>(sql: string, ...values: SQLInputValue[]): T[] {
    return this.#use(sql, (statement) => statement.all(...values) as T[]);
  }

  first<T>(sql: string, ...values: SQLInputValue[]): T | undefined {
    return this.all<T>(sql, ...values)[0];
  }

  /** Returns the id of the last row inserted. */
  run(sql: string, ...values: SQLInputValue[]): number | bigint {
    return this.#use(sql, (statement) => statement.run(...values).lastInsertRowid);
  }

  /** How many rows of `table` have `value` in the column that the schema counts by. */
  size(table: "rows" | "messages", value: string): number {
    return this.first<{ size: number }>("SELECT size FROM sizes WHERE name = ?", `${table} ${value}`)?.size ??
      0;
  }

  /** Runs `work` and commits, unless it has called `commit` itself. Starts over while another process has a lock. */
  async transaction<T>(work: (commit: () => void) => T): Promise<T> {
    const started = performance.now();
    for (;;) {
      try {
        return this.#attempt(work);
      } catch (error) {
        const busy = error instanceof Busy || codeOf(error) === CODES.busy;
        if (!busy || performance.now() - started > LOCK_PATIENCE) throw error;
      }
      await systemClock.sleep(1);
    }
  }

  /** Changes whenever another connection commits. `undefined` while the file cannot be read. */
  foreignWrites(): number | undefined {
    try {
      return this.first<{ data_version: number }>("PRAGMA data_version")?.data_version;
    } catch {
      return undefined;
    }
  }

  verify(): void {
    const [{ quick_check: verdict }] = this.all<{ quick_check: string }>("PRAGMA quick_check(1)");
    if (verdict !== "ok") throw this.damaged(verdict.replace(/^\*.*\n/, "").split("\n")[0]);
  }

  close(): void {
    this.#db.close();
  }

  #attempt<T>(work: (commit: () => void) => T): T {
    if (this.#damage) throw this.#damage;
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

  #use<T>(sql: string, use: (statement: StatementSync) => T): T {
    try {
      return use(this.#statements.getOrInsertComputed(sql, () => this.#db.prepare(sql)));
    } catch (error) {
      throw isDamage(error) ? this.damaged(messageOf(error)) : error;
    }
  }
}
