import type { Redis } from "ioredis";
import type { History, HistoryRange } from "../history.ts";
import { KEYS, padded, SEQ_DIGITS, unpack } from "./keys.ts";
import { defineScript, type Script } from "./script.ts";

/** The lines that a range of the terms leads to. A command for each would cost the client more than the lines do. */
const LINES_BY_TERM = `
local lines = {}
for _, entry in ipairs(redis.call("ZRANGE", "${KEYS.terms}", unpack(ARGV))) do
  local seq = string.sub(entry, -${SEQ_DIGITS})
  lines[#lines + 1] = redis.call("ZRANGE", "${KEYS.history}", seq, seq, "BYSCORE")[1]
end
return lines`;

export class ValkeyHistory implements History {
  #redis: Redis;
  #linesByTerm: Script<string[]>;

  constructor(redis: Redis) {
    this.#redis = redis;
    this.#linesByTerm = defineScript(redis, LINES_BY_TERM);
  }

  async read<T>(wanted: HistoryRange): Promise<(T & { seq: number })[]> {
    const { term, before = Number.MAX_SAFE_INTEGER, after, limit } = wanted;
    const range = (by: string, prefix: string): (string | number)[] => {
      const [low, high] = [after ?? 0, before].map((seq) => `(${prefix}${padded(seq)}`);
      const bounds = after === undefined ? [high, low, by, "REV"] : [low, high, by];
      return [...bounds, "LIMIT", 0, limit];
    };
    const lines = term === undefined
      ? await this.#redis.call("ZRANGE", KEYS.history, ...range("BYSCORE", "")) as string[]
      : await this.#linesByTerm([KEYS.terms, KEYS.history], range("BYLEX", `${term}\n`));
    return lines.map(unpack<T>).map(({ version, value }) =>
      Object.assign(value as T & object, { seq: Number(version) })
    );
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
