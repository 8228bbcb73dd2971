import { type Recorded, REQUEST_TERM } from "../history/decision.ts";
import { readHistory } from "../history/history.ts";
import type { Store } from "../store/store.ts";

const PAGE = 100;

/** The history at one moment. Connections that have read as far as each other share the next read. */
export class HistorySnapshot {
  /** The `seq` of the newest line. */
  readonly end: number;
  /** Differs once there is a new line, even if the store went back and used the same `seq` again. */
  readonly fingerprint: string;
  #store: Store;
  #pages = new Map<number, Promise<Recorded[]>>();

  static async read(store: Store): Promise<HistorySnapshot> {
    const [newest] = await readHistory(store, { limit: 1 });
    return new HistorySnapshot(store, newest);
  }

  constructor(store: Store, newest?: Recorded) {
    this.#store = store;
    this.end = newest?.seq ?? 0;
    this.fingerprint = JSON.stringify(newest ?? null);
  }

  /** The next few lines about writers' requests, oldest first. The many others are never read. */
  async after(seq: number): Promise<{ lines: Recorded[]; isLast: boolean }> {
    const lines = seq >= this.end ? [] : await this.#pages.getOrInsertComputed(
      seq,
      () => readHistory(this.#store, { term: REQUEST_TERM, after: seq, limit: PAGE }),
    );
    return { lines, isLast: lines.length < PAGE };
  }

  /** The `seq` of the last line about a request from before `time`. */
  async lastBefore(time: number): Promise<number> {
    for (let before = this.end + 1;;) {
      const lines = await readHistory(this.#store, { term: REQUEST_TERM, before, limit: PAGE });
      const older = lines.find(({ at }) => at < time);
      if (older || lines.length < PAGE) return older?.seq ?? 0;
      before = lines[PAGE - 1].seq;
    }
  }
}
