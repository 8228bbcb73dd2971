import type { Redis } from "ioredis";
import type { History, HistoryRange } from "../history.ts";
import { KEYS, padded, SEQ_DIGITS, unpack } from "./keys.ts";

export class ValkeyHistory implements History {
  #redis: Redis;

  constructor(redis: Redis) {
    this.#redis = redis;
  }

  async read<T>(wanted: HistoryRange): Promise<(T & { seq: number })[]> {
    const { term, before = Number.MAX_SAFE_INTEGER, after, limit } = wanted;
    const range = (key: string, by: string, prefix: string): Promise<string[]> => {
      const [low, high] = [after ?? 0, before].map((seq) => `(${prefix}${padded(seq)}`);
      const bounds = after === undefined ? [high, low, by, "REV"] : [low, high, by];
      return this.#redis.call("ZRANGE", key, ...bounds, "LIMIT", 0, limit) as Promise<string[]>;
    };
    const line = (entry: string): Promise<string[]> =>
      this.#redis.zrangebyscore(KEYS.history, entry.slice(-SEQ_DIGITS), entry.slice(-SEQ_DIGITS));
    const lines = term === undefined
      ? await range(KEYS.history, "BYSCORE", "")
      : (await Promise.all((await range(KEYS.terms, "BYLEX", `${term}\n`)).map(line))).flat();
    return lines.map(unpack<T>).map(({ version, value }) => ({ ...value, seq: Number(version) }));
  }

  async forget(lines: { seq: number; terms: string[] }[]): Promise<void> {
    const entries = lines.flatMap(({ seq, terms }) => terms.map((term) => `${term}\n${padded(seq)}`));
    await this.#redis.zrem(KEYS.terms, ...entries);
    await this.#redis.zremrangebyscore(KEYS.history, lines[0].seq, lines[lines.length - 1].seq);
  }

  async counters(): Promise<Record<string, number>> {
    const sums = Object.entries(await this.#redis.hgetall(KEYS.counters));
    return Object.fromEntries(sums.map(([name, sum]) => [name, Number(sum)]));
  }

  async dropCounters(names: string[]): Promise<void> {
    await this.#redis.hdel(KEYS.counters, ...names);
  }
}
