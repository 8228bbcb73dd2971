// deno-lint-ignore-file require-await -- SQLite is synchronous; `async` turns its errors into rejections.
import type { History, HistoryRange } from "../history.ts";
import type { SqliteConnection } from "./connection.ts";
import type { Writes } from "./writer.ts";

export class SqliteHistory implements History {
  #db: SqliteConnection;
  #writer: Writes;

  constructor(db: SqliteConnection, writer: Writes) {
    this.#db = db;
    this.#writer = writer;
  }

  async read<T>(range: HistoryRange): Promise<(T & { seq: number })[]> {
    const { term, before = Number.MAX_SAFE_INTEGER, after, limit } = range;
    const source = term === undefined ? "history WHERE" : "terms JOIN history USING (seq) WHERE term = ? AND";
    const order = after === undefined ? "DESC" : "ASC";
    return this.#db.all<{ seq: number; decision: string }>(
      `SELECT seq, decision FROM ${source} seq > ? AND seq < ? ORDER BY seq ${order} LIMIT ?`,
      ...term === undefined ? [] : [term],
      after ?? 0,
      before,
      limit,
    ).map(({ seq, decision }) => ({ seq, ...JSON.parse(decision) }));
  }

  forget(lines: { seq: number; terms: string[] }[]): Promise<void> {
    return this.#writer.forget(lines);
  }

  async counters(): Promise<Record<string, number>> {
    const rows = this.#db.all<{ name: string; sum: number }>("SELECT name, sum FROM counters");
    return Object.fromEntries(rows.map(({ name, sum }) => [name, sum]));
  }

  dropCounters(names: string[]): Promise<void> {
    return this.#writer.dropCounters(names);
  }
}
