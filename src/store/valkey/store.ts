import type { Redis } from "ioredis";
import type { ValkeyAddress } from "../../config/storage.ts";
import { batched } from "../../system/batch.ts";
import { messageOf, UsageError } from "../../system/errors.ts";
import type { System } from "../../system/system.ts";
import { BullQueue } from "./bull-queue.ts";
import {
  type Change,
  checkFormat,
  nextVersion,
  type Row,
  type Shelf,
  SHELVES,
  type Store,
  type Version,
} from "../store.ts";
import { connectValkey } from "./connection.ts";
import { ValkeyHistory } from "./history.ts";
import { CLAIM, COMMIT, EXPIRE, KEYS, unpack } from "./scripts.ts";

type Scripted = Redis & {
  commitChanges(outline: string, lines: string): Promise<number[]>;
  claimDue(lowest: number, highest: number, score: number, limit: number): Promise<string[]>;
  expireRows(now: number): Promise<number>;
};

/** Each shelf has its own band of scores in one sorted set, so a row is never on two. */
const BAND = 1e13;
const score = (shelf: Shelf, rank: number): number =>
  SHELVES.indexOf(shelf) * BAND + Math.min(rank, BAND - 1);

/** Lua refuses half a surrogate pair, and the whole batch with it. */
const wellFormed = (text: string): string => text.toWellFormed();

/** The arguments of the COMMIT script. Rows and history go as lines, as JSON inside JSON is slow to escape. */
function encode(changes: Change[], versions: Version[]): [outline: string, lines: string] {
  let lines = "";
  const outline = changes.map(({ expect = [], put = [], remove = [], record = [], count = {} }, i) => {
    for (const { value } of put) lines += `${versions[i]} ${JSON.stringify(value)}\n`;
    for (const { value } of record) lines += `${JSON.stringify(value)}\n`;
    return [
      expect.map(([key, expected]) => [key, expected ?? ""]),
      remove,
      put.map((
        { key, expires, place },
      ) => [key, `${expires ?? ""}`, place ? `${score(place.shelf, place.rank)}` : ""]),
      record.map(({ terms }) => terms.map(wellFormed)),
      count,
    ];
  });
  return [JSON.stringify(outline), lines];
}

/** State in Valkey, jobs in BullMQ. */
export class ValkeyStore implements Store {
  readonly history: ValkeyHistory;
  readonly queue: BullQueue;
  #redis: Scripted;
  #label: string;

  #read = batched((keys: string[]) => this.#redis.hmget(KEYS.rows, ...keys).catch(this.#explain));
  #commit = batched(async (changes: Change[]) => {
    const versions = changes.map(nextVersion);
    const applied = await this.#redis.commitChanges(...encode(changes, versions)).catch(this.#explain);
    return applied.map((yes, i) => yes ? versions[i] : undefined);
  });
  /** The client's own words for a lost connection are about its options. */
  #explain = (error: unknown): never => {
    const away = this.#redis.status !== "ready" || !this.#redis.stream.writable;
    const reason = away ? "not connected" : messageOf(error).replace(/ script: .*/, "");
    throw new Error(`Valkey at ${this.#label}: ${reason}`);
  };

  /** Waits up to `patience` for the server. */
  static async open(address: ValkeyAddress, patience: number, system: System): Promise<ValkeyStore> {
    const redis = await connectValkey(address, patience, system);
    try {
      checkFormat(Number(await redis.get(KEYS.format)), `Valkey at ${address.label}`);
    } catch (error) {
      redis.disconnect();
      if (!messageOf(error).startsWith("NOPERM")) throw error;
      throw new UsageError(
        `Valkey at ${address.label} must allow the keys postern:* and bull:* (${messageOf(error)})`,
      );
    }
    return new ValkeyStore(redis, address.label);
  }

  private constructor(redis: Redis, label: string) {
    for (
      const [name, lua] of Object.entries({ commitChanges: COMMIT, claimDue: CLAIM, expireRows: EXPIRE })
    ) {
      redis.defineCommand(name, { numberOfKeys: 0, lua });
    }
    this.#redis = redis as Scripted;
    this.#label = label;
    this.history = new ValkeyHistory(redis);
    this.queue = new BullQueue(redis, label);
  }

  async read<T>(key: string): Promise<Row<T> | undefined> {
    const text = await this.#read(key);
    return text === null ? undefined : unpack(text);
  }

  commit(change: Change): Promise<Version | undefined> {
    return change.enqueue
      ? this.queue.add(change.enqueue).then(() => this.#commit(change), this.#explain)
      : this.#commit(change);
  }

  claim(by: number, until: number, limit: number): Promise<string[]> {
    return this.#redis.claimDue(score("waiting", 0), score("waiting", by), score("waiting", until), limit)
      .catch(this.#explain);
  }

  keys(shelf: Shelf, limit: number = -1): Promise<string[]> {
    return this.#redis.zrangebyscore(
      KEYS.shelves,
      score(shelf, 0),
      score(shelf, Infinity),
      "LIMIT",
      0,
      limit,
    );
  }

  count(shelf: Shelf): Promise<number> {
    return this.#redis.zcount(KEYS.shelves, score(shelf, 0), score(shelf, Infinity));
  }

  async expire(now: number): Promise<void> {
    while (await this.#redis.expireRows(now).catch(this.#explain));
  }

  close(): Promise<void> {
    return Promise.resolve(this.#redis.disconnect());
  }
}
