import type { Redis } from "ioredis";
import type { ValkeyAddress } from "../../config/storage.ts";
import { batched } from "../../system/batch.ts";
import { messageOf, UsageError } from "../../system/errors.ts";
import type { System } from "../../system/system.ts";
import { Losses } from "../losses.ts";
import {
  type Change,
  checkFormat,
  FORMAT,
  type ListEntry,
  type ListRange,
  nextVersion,
  type Row,
  type Shelf,
  type ShelfRange,
  type Store,
  type Version,
} from "../store.ts";
import { BullQueue } from "./bull-queue.ts";
import { COMMIT, encode, score, touchesQueue, type Writer } from "./commit.ts";
import { connectValkey } from "./connection.ts";
import { ValkeyHistory } from "./history.ts";
import { KEYS, padded, SEQ_DIGITS, unpack } from "./keys.ts";
import { type Pipeline, pipelineOn } from "./pipeline.ts";
import { defineScript, type Script } from "./script.ts";

/** Arguments: lowest score, highest score, new score, limit. */
const CLAIM = `
local keys = redis.call("ZRANGE", "${KEYS.shelves}", ARGV[1], ARGV[2], "BYSCORE", "LIMIT", 0, ARGV[4])
for _, key in ipairs(keys) do redis.call("ZADD", "${KEYS.shelves}", ARGV[3], key) end
return keys`;

/** Deletes some of what expired by the given time, and answers how many. Works on a full server. */
const EXPIRE = `
local keys = redis.call("ZRANGE", "${KEYS.expiry}", "-inf", ARGV[1], "BYSCORE", "LIMIT", 0, 1000)
if #keys > 0 then
  redis.call("HDEL", "${KEYS.rows}", unpack(keys))
  for _, set in ipairs({"${KEYS.expiry}", "${KEYS.shelves}", "${KEYS.lists}"}) do
    redis.call("ZREM", set, unpack(keys))
  end
end
return #keys`;

/** The server answered with an error, as opposed to not answering. */
const isRefusal = (error: unknown): boolean => error instanceof Error && error.name === "ReplyError";

/** State in Valkey, jobs in BullMQ. */
export class ValkeyStore implements Store {
  readonly history: ValkeyHistory;
  readonly queue: BullQueue;
  readonly losses = new Losses();
  readonly isRemote = true;
  #writer: Writer = { id: crypto.randomUUID().slice(-12), batches: 0 };
  #redis: Redis;
  #label: string;
  #pipeline: Pipeline;
  #commitScript: Script<[batches: number, lostAt: number, applied: number[]]>;
  #claimScript: Script<string[]>;
  #expireScript: Script<number>;

  #read = batched((keys: string[]) => this.#redis.hmget(KEYS.rows, ...keys).catch(this.#explain));
  /** Two at once, so that the next is written while the server applies the last. */
  #commit = batched((changes: Change[]) => this.#applyBatch(changes).catch(this.#explain), { atOnce: 2 });
  #explain = (error: unknown): never => {
    throw this.#explained(error);
  };

  /** Waits up to `patience` for the server. */
  static async open(address: ValkeyAddress, patience: number, system: System): Promise<ValkeyStore> {
    const redis = await connectValkey(address, patience, system);
    try {
      const format = Number(await redis.get(KEYS.format));
      checkFormat(format, `Valkey at ${address.label}`);
      // No key changes with the format. A server that takes no writes just now can still be read.
      if (format && format < FORMAT) await redis.set(KEYS.format, FORMAT).catch(() => {});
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
    this.#redis = redis;
    this.#label = label;
    this.#pipeline = pipelineOn(redis);
    this.#commitScript = defineScript(redis, COMMIT);
    this.#claimScript = defineScript(redis, CLAIM);
    this.#expireScript = defineScript(redis, EXPIRE);
    this.history = new ValkeyHistory(redis);
    this.queue = new BullQueue(redis, this.#pipeline, label);
    // A commit finds out whether the server that has come back still has everything.
    redis.on("ready", () => this.#writer.batches && this.commit({}).catch(() => {}));
  }

  async read<T>(key: string): Promise<Row<T> | undefined> {
    const text = await this.#read(key);
    return text === null ? undefined : unpack(text);
  }

  async commit(change: Change): Promise<Version | undefined> {
    const outcome = await this.#commit(change);
    if (outcome instanceof Error) throw outcome;
    return outcome;
  }

  async claim(by: number, until: number, limit: number): Promise<string[]> {
    const scores = [0, by, until].map((rank) => score("waiting", rank));
    // Usually nothing is due, and a script counts as two commands.
    const due = await this.#range(KEYS.shelves, scores[0], scores[1], "BYSCORE", "LIMIT", 0, 1);
    if (!due.length) return [];
    return await this.#claimScript([KEYS.shelves], [...scores, limit]).catch(this.#explain);
  }

  keys(shelf: Shelf, limit: number = -1): Promise<string[]> {
    const [low, high] = [score(shelf, 0), score(shelf, Infinity)];
    return this.#redis.zrangebyscore(KEYS.shelves, low, high, "LIMIT", 0, limit).catch(this.#explain);
  }

  async ranks(shelf: Shelf, range: ShelfRange): Promise<{ key: string; rank: number }[]> {
    const low = range.after === undefined ? score(shelf, 0) : `(${score(shelf, range.after)}`;
    const high = score(shelf, Infinity);
    const bounds = range.highestFirst ? [high, low, "BYSCORE", "REV"] : [low, high, "BYSCORE"];
    const flat = await this.#range(KEYS.shelves, ...bounds, "LIMIT", 0, range.limit, "WITHSCORES");
    return Array.from({ length: flat.length / 2 }, (_, i) => ({
      key: flat[2 * i],
      rank: Number(flat[2 * i + 1]) - score(shelf, 0),
    }));
  }

  count(shelf: Shelf): Promise<number> {
    return this.#redis.zcount(KEYS.shelves, score(shelf, 0), score(shelf, Infinity)).catch(this.#explain);
  }

  async list(name: string, { after, limit }: ListRange): Promise<ListEntry[]> {
    const low = `[${name}\n${padded((after ?? 0) + 1)}`;
    const high = `(${name}\n${padded(Number.MAX_SAFE_INTEGER)}`;
    const bounds = after === undefined ? [high, low, "BYLEX", "REV"] : [low, high, "BYLEX"];
    const entries = await this.#range(KEYS.lists, ...bounds, "LIMIT", 0, limit);
    return entries.map((entry) => entry.slice(name.length + 1))
      .map((rest) => ({ seq: Number(rest.slice(0, SEQ_DIGITS)), member: rest.slice(SEQ_DIGITS) }));
  }

  async expire(now: number): Promise<void> {
    const keys = [KEYS.rows, KEYS.expiry, KEYS.shelves, KEYS.lists];
    while (await this.#expireScript(keys, [now]).catch(this.#explain));
    await this.queue.expire(now);
  }

  /** The server checks its own files. */
  async verify(): Promise<void> {}

  close(): Promise<void> {
    if (this.#writer.batches) this.#redis.hdel(KEYS.writers, this.#writer.id).catch(() => {});
    return Promise.resolve(this.#redis.disconnect());
  }

  #range(...parts: (string | number)[]): Promise<string[]> {
    return this.#pipeline<string[]>("zrange", ...parts).catch(this.#explain);
  }

  /** A queue that refuses jobs must not stop the events in the same batch from being stored. */
  async #applyBatch(changes: Change[]): Promise<(Version | Error | undefined)[]> {
    try {
      return await this.#apply(changes);
    } catch (error) {
      const others = changes.filter((change) => !touchesQueue(change));
      if (!isRefusal(error) || !others.length || others.length === changes.length) throw error;
      const versions = await this.#apply(others);
      return changes.map((change) => touchesQueue(change) ? this.#explained(error) : versions.shift());
    }
  }

  async #apply(changes: Change[]): Promise<(Version | undefined)[]> {
    const versions = changes.map(nextVersion);
    const { keys, values } = encode(changes, versions, this.#writer);
    const [batches, lostAt, applied] = await this.#commitScript(keys, values);
    this.#writer.batches = batches;
    if (lostAt) this.losses.note(lostAt);
    return applied.map((yes, i) => yes ? versions[i] : undefined);
  }

  /** The client's own words for a lost connection are about its options. */
  #explained(error: unknown): Error {
    const away = this.#redis.status !== "ready" || !this.#redis.stream.writable;
    const reason = away ? "not connected" : messageOf(error).replace(/ script: .*/, "");
    return new Error(`Valkey at ${this.#label}: ${reason}`);
  }
}
