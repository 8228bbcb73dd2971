import type { Buffer } from "node:buffer";
import { systemClock } from "../../system/clock.ts";
import { nextVersion, type Version } from "../store.ts";
import type { SqliteConnection } from "./connection.ts";
import type { EncodedChange } from "./encode.ts";
import { idOf } from "./lines.ts";
import { Messages, placeOf } from "./messages.ts";
import type { QueueFile } from "./queue-file.ts";

const LINES_PER_TURN = 500;

/** Every write to the embedded store. It takes and gives only plain data, so it can run on another thread. */
export class StoreWriter {
  #db: SqliteConnection;
  #file: QueueFile;
  #messages: Messages;

  constructor(db: SqliteConnection, file: QueueFile) {
    this.#db = db;
    this.#file = file;
    this.#messages = new Messages(db, file);
  }

  /** A `withdraw` or an `again` changes the queue file in its own way, and so comes only with its like. */
  async apply(changes: EncodedChange[]): Promise<(Version | undefined)[]> {
    const startsFromFile = ({ move }: EncodedChange): boolean =>
      move?.step === "start" && placeOf(this.#db, move.id) === "file";
    if (changes.some(startsFromFile) && !this.#file.isPaused) {
      await this.#db.transaction((commit) => this.#messages.setAside(commit, Date.now()));
    }
    return await this.#db.transaction((commit) => {
      const withdrawn = changes.flatMap((change) =>
        change.move?.step === "withdraw" && this.#isMet(change) ? change.move.id : []
      );
      this.#messages.takeOutOfFile(withdrawn);
      const versions = changes.map((change) => this.#applyRows(change));
      const applied = changes.filter((_, i) => versions[i]);
      this.#record(applied);
      const retried = applied.flatMap(({ move }) => move?.step === "again" ? move.id : []);
      const messages = applied.flatMap((change) => change.enqueue);
      if (retried.length) this.#messages.resend(retried, commit);
      else this.#messages.add(messages, applied.some((change) => change.resend), commit);
      return versions;
    });
  }

  claim(by: number, until: number, limit: number): Promise<string[]> {
    const due = "SELECT key FROM rows WHERE shelf = 'waiting' AND rank <= ? ORDER BY rank LIMIT ?";
    return this.#db.transaction(() => {
      const keys = this.#db.all<{ key: string }>(due, by, limit).map((row) => row.key);
      for (const key of keys) this.#db.run("UPDATE rows SET rank = ? WHERE key = ?", until, key);
      return keys;
    });
  }

  async expire(now: number): Promise<void> {
    await this.#db.transaction(() => {
      this.#db.run("DELETE FROM rows WHERE expires <= ?", now);
      // Entries expire in about the order of their coming, which spares an index.
      const firstKept = "SELECT seq FROM lists WHERE expires > ? ORDER BY seq LIMIT 1";
      this.#db.run(`DELETE FROM lists WHERE seq < coalesce((${firstKept}), 1e18)`, now);
      this.#messages.expire(now);
    });
    // A queue file that cannot be written shows in the next append, and must not stop pruning.
    await this.#db.transaction(() => this.#file.tidy(!this.#db.size("rows", "waiting"))).catch(() => {});
  }

  /** Resolves to the ids in the queue file. An older postern may have left very many, so those come a few at a time. */
  async survey(): Promise<string[]> {
    const { ids, unexpected } = await this.#db.transaction(() => this.#messages.survey(Date.now()));
    if (!unexpected.size) return ids;
    const lines: Buffer[] = [];
    const adoptLines = (): Promise<void> =>
      this.#db.transaction(() => lines.forEach((line) => this.#messages.adopt(line)));
    for (const line of this.#file.lines()) {
      if (unexpected.delete(idOf(line))) lines.push(line);
      if (lines.length < LINES_PER_TURN) continue;
      await adoptLines();
      lines.length = 0;
      await systemClock.sleep(1);
    }
    await adoptLines();
    return ids;
  }

  giveBack(): Promise<void> {
    return this.#db.transaction(() => this.#messages.giveBack());
  }

  forget(lines: { seq: number; terms: string[] }[]): Promise<void> {
    return this.#db.transaction(() => {
      for (const { seq, terms } of lines) {
        this.#db.run("DELETE FROM history WHERE seq = ?", seq);
        for (const term of terms) this.#db.run("DELETE FROM terms WHERE term = ? AND seq = ?", term, seq);
      }
    });
  }

  dropCounters(names: string[]): Promise<void> {
    return this.#db.transaction(() => {
      for (const name of names) this.#db.run("DELETE FROM counters WHERE name = ?", name);
    });
  }

  close(): Promise<void> {
    return Promise.resolve(this.#db.close());
  }

  #versionOf(key: string): Version | undefined {
    return this.#db.first<{ version: Version }>("SELECT version FROM rows WHERE key = ?", key)?.version;
  }

  #isMet({ expect = [] }: EncodedChange): boolean {
    return expect.every(([key, version]) => this.#versionOf(key) === version);
  }

  #applyRows(change: EncodedChange): Version | undefined {
    const { put, remove = [], append = [], move } = change;
    if (!this.#isMet(change)) return undefined;
    if (move && !this.#messages.move(move)) return undefined;
    const version = nextVersion();
    for (const key of remove) this.#db.run("DELETE FROM rows WHERE key = ?", key);
    for (const { key, value, expires = null, place, ifAbsent } of put) {
      if (ifAbsent && this.#versionOf(key)) continue;
      const sql = "INSERT OR REPLACE INTO rows VALUES (?, ?, ?, ?, ?, ?)";
      this.#db.run(sql, key, value, version, expires, place?.shelf ?? null, place?.rank ?? null);
    }
    for (const { list, member, expires } of append) {
      this.#db.run("INSERT INTO lists (list, member, expires) VALUES (?, ?, ?)", list, member, expires);
    }
    return version;
  }

  #record(changes: EncodedChange[]): void {
    for (const { value, terms } of changes.flatMap((change) => change.record)) {
      const seq = this.#db.run("INSERT INTO history (decision) VALUES (?)", value);
      for (const term of terms) this.#db.run("INSERT OR IGNORE INTO terms VALUES (?, ?)", term, seq);
    }
    const sums = new Map<string, number>();
    for (const [name, amount] of changes.flatMap((change) => Object.entries(change.count ?? {}))) {
      sums.set(name, (sums.get(name) ?? 0) + amount);
    }
    const add = "INSERT INTO counters VALUES (?, ?) ON CONFLICT DO UPDATE SET sum = sum + excluded.sum";
    for (const [name, sum] of sums) this.#db.run(add, name, sum);
  }
}

export type Writes = Pick<StoreWriter, keyof StoreWriter>;
