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
  #item?: ItemRecord;

  constructor(source: RowSource) {
    this.#source = source;
  }

  async read<T>(key: string): Promise<T | undefined> {
    if (!this.#rows.has(key)) this.#rows.set(key, await this.#source(key));
    return this.#rows.get(key)?.value as T | undefined;
  }

  async item(event: Event): Promise<ItemRecord> {
    return this.#item ??= upgradeItem(await this.read(itemRecordKey(event)) ?? EMPTY_ITEM);
  }

  expectationsBesides(own: string): [string, Version | undefined][] {
    return [...this.#rows].flatMap(([key, row]) => key === own ? [] : [[key, row?.version]]);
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
