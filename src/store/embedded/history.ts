// deno-lint-ignore-file require-await -- SQLite is synchronous; `async` turns its errors into rejections.
import type { History, HistoryRange } from "../history.ts";
import type { Change } from "../store.ts";
import type { SqliteConnection } from "./connection.ts";

export class SqliteHistory implements History {
  #db: SqliteConnection;

  constructor(db: SqliteConnection) {
    this.#db = db;
  }

  /** Runs inside the transaction that applies `changes`. */
  record(changes: Change[]): void {
    for (const { value, terms } of changes.flatMap((change) => change.record ?? [])) {
      const seq = this.#db.run("INSERT INTO history (decision) VALUES (?)", JSON.stringify(value));
      for (const term of terms) this.#db.run("INSERT OR IGNORE INTO terms VALUES (?, ?)", term, seq);
    }
    const sums = new Map<string, number>();
    for (const [name, amount] of changes.flatMap((change) => Object.entries(change.count ?? {}))) {
      sums.set(name, (sums.get(name) ?? 0) + amount);
    }
    const add = "INSERT INTO counters VALUES (?, ?) ON CONFLICT DO UPDATE SET sum = sum + excluded.sum";
    for (const [name, sum] of sums) this.#db.run(add, name, sum);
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
    return this.#db.transaction(() => {
      for (const { seq, terms } of lines) {
        this.#db.run("DELETE FROM history WHERE seq = ?", seq);
        for (const term of terms) this.#db.run("DELETE FROM terms WHERE term = ? AND seq = ?", term, seq);
      }
    });
  }

  async counters(): Promise<Record<string, number>> {
    const rows = this.#db.all<{ name: string; sum: number }>("SELECT name, sum FROM counters");
    return Object.fromEntries(rows.map(({ name, sum }) => [name, sum]));
  }

  dropCounters(names: string[]): Promise<void> {
    return this.#db.transaction(() => {
      for (const name of names) this.#db.run("DELETE FROM counters WHERE name = ?", name);
    });
  }
}
