import { LRUCache } from "lru-cache";
import type { Event } from "../gate/event.ts";
import type { Put, Row, Store, Version } from "../store/store.ts";
import { EMPTY_ITEM, type ItemRecord, itemRecordKey } from "./item.ts";
import { upgradeItem } from "./upgrade.ts";

/** Counted in the members of their lists. */
const MOST_RECALLED = 20_000;

type RowSource = (key: string) => Row<unknown> | undefined | Promise<Row<unknown> | undefined>;

/** The rows that one decision about one item rests on. Its commit expects every one of them unchanged. */
export class Snapshot {
  #source: RowSource;
  #rows = new Map<string, Row<unknown> | undefined>();
  #item?: Promise<ItemRecord>;

  constructor(source: RowSource) {
    this.#source = source;
  }

  /** A row that is at hand is given at once, as most are, and a promise for each would add up. */
  read<T>(key: string): T | undefined | Promise<T | undefined> {
    const keep = (row?: Row<unknown>): T | undefined => {
      this.#rows.set(key, row);
      return row?.value as T | undefined;
    };
    const row = this.#rows.has(key) ? this.#rows.get(key) : this.#source(key);
    return row instanceof Promise ? row.then(keep) : keep(row);
  }

  item(event: Event): Promise<ItemRecord> {
    return this.#item ??= Promise.resolve(this.read<ItemRecord>(itemRecordKey(event)))
      .then((item) => item ? upgradeItem(item) : EMPTY_ITEM);
  }

  expectationsBesides(own: string): [string, Version | undefined][] {
    return [...this.#rows].filter(([key]) => key !== own).map(([key, row]) => [key, row?.version]);
  }
}

/** Takes snapshots, and recalls the items and limits that this process last saw. */
export class Snapshots {
  #store: Store;
  #recalled = new LRUCache<string, Row<unknown>>({ maxSize: MOST_RECALLED, sizeCalculation: sizeOf });

  constructor(store: Store) {
    this.#store = store;
  }

  read(): Snapshot {
    return new Snapshot(async (key) => this.#recall(key, await this.#store.read(key)));
  }

  /**
   * Reads nothing: a row is as last seen, or else absent. Most events are new and alone on their item, so the guess
   * is mostly right, and the commit that expects it proves that.
   */
  guess(): Snapshot {
    return new Snapshot((key) => this.#recalled.get(key));
  }

  /** Notes the rows that a commit has put. */
  wrote(put: Put[], version: Version): void {
    for (const { key, value } of put) this.#recall(key, { value, version });
  }

  #recall(key: string, row?: Row<unknown>): Row<unknown> | undefined {
    const isItemOrLimit = key.startsWith("spent:") || key.startsWith("daily:");
    if (isItemOrLimit) this.#recalled.set(key, row);
    return row;
  }
}

function sizeOf({ value }: Row<unknown>): number {
  const lists = Array.isArray(value) ? [value] : Object.values(value as ItemRecord);
  return lists.reduce((sum, list) => sum + list.length, 1);
}
