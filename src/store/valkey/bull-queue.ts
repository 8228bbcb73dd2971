import type { Redis } from "ioredis";
import { DAY, SECOND, systemClock } from "../../system/clock.ts";
import {
  KEPT_DAYS,
  type Message,
  type Queue,
  type QueueNews,
  type QueueState,
  type QueueStatus,
} from "../queue.ts";
import {
  ADMITS,
  DELAY_SCALE,
  FORGET,
  INSPECT,
  NEWS,
  NEWS_PAGE,
  PAUSE,
  RECOVER_STALLED,
  RESTORE,
  RESUME,
} from "./bull-scripts.ts";
import { BULL, jobKey, lockKey, QUEUE_NAME } from "./keys.ts";
import { lastSeen } from "./last-seen.ts";
import type { Pipeline } from "./pipeline.ts";
import { defineScript, type Script } from "./script.ts";

/** BullMQ knows its workers by the names of their connections. */
const WORKER_NAME = `bull:${btoa(QUEUE_NAME)}`;
const WORKER = new RegExp(` name=${WORKER_NAME}( |:w:)`);
/** Shorter than the connection's limit for a command. */
const LONGEST_BLOCK = 4 * SECOND;
/** A busy queue has events all the time, and a busy worker need not hear of each. */
const SHORTEST_GAP_MS = 20;
const IDS_PER_SCRIPT = 1000;

const keysFor = (ids: string[]): string[] => [...Object.values(BULL), ...ids.map(jobKey)];
const numberIn = (text: string | null): number | undefined => text === null ? undefined : Number(text);

/** Anybody may have written it, and one job that cannot be read must not stop the others. */
function parsed(data: string): Message["data"] {
  try {
    return JSON.parse(data);
  } catch {
    return { kind: "unknown" };
  }
}

/** pi-dispatch's queue. Jobs enter it and move in it through the store's commits. */
export class BullQueue implements Queue {
  readonly destination: string;
  readonly joinsCommit = true;
  #redis: Redis;
  #pipeline: Pipeline;
  #news: Script<[read: number, first: string, last: string, ...ids: string[]]>;
  #inspect: Script<[QueueStatus["state"], ...(string | null)[]][]>;
  #admits: Script<number>;
  #pause: Script<void>;
  #resume: Script<void>;
  #recoverStalled: Script<void>;
  #restore: Script<void>;
  #forget: Script<void>;

  constructor(redis: Redis, pipeline: Pipeline, label: string) {
    this.destination = `BullMQ queue ${QUEUE_NAME} at ${label}`;
    this.#redis = redis;
    this.#pipeline = pipeline;
    this.#news = defineScript(redis, NEWS);
    this.#inspect = defineScript(redis, INSPECT);
    this.#admits = defineScript(redis, ADMITS);
    this.#pause = defineScript(redis, PAUSE);
    this.#resume = defineScript(redis, RESUME);
    this.#recoverStalled = defineScript(redis, RECOVER_STALLED);
    this.#restore = defineScript(redis, RESTORE);
    this.#forget = defineScript(redis, FORGET);
  }

  async state(): Promise<QueueState> {
    const [length, oldestPaused, oldest, paused, clients] = await Promise.all([
      this.#lengths(),
      this.#redis.lindex(BULL.paused, -1),
      this.#redis.lindex(BULL.wait, -1),
      this.isPaused(),
      // Some hosted servers forbid this command.
      this.#redis.client("LIST").then(String, () => undefined),
    ]);
    return {
      waiting: length.inLine,
      oldest: oldestPaused ?? oldest ?? undefined,
      paused,
      workers: clients?.split("\n").filter((client) => WORKER.test(client)).length,
    };
  }

  async admits(): Promise<boolean> {
    return await this.#admits([BULL.meta, BULL.active, BULL.limiter, BULL.recovering], []) === 1;
  }

  async pause(): Promise<void> {
    await this.#pause(keysFor([]), []);
  }

  async resume(): Promise<void> {
    await this.#resume(keysFor([]), []);
  }

  async isPaused(): Promise<boolean> {
    return await this.#redis.hexists(BULL.meta, "paused") === 1;
  }

  async size(): Promise<number> {
    const { inLine, deferred } = await this.#lengths();
    return inLine + deferred;
  }

  async message(id: string): Promise<Message | undefined> {
    const data = await this.#pipeline<string | null>("hget", jobKey(id), "data");
    return data === null ? undefined : { id, data: parsed(data) };
  }

  async hasNews(cursor?: string): Promise<boolean> {
    const [newest] = await this.#redis.xrevrange(BULL.events, "+", "-", "COUNT", 1);
    return newest?.[0] !== cursor;
  }

  async news(cursor?: string): Promise<QueueNews> {
    const [read, first, last, ...ids] = await this.#news([BULL.events], [cursor ?? "-"]);
    if (!read) return { ids: [], incomplete: cursor !== undefined };
    // BullMQ trims its events. And versions 5 and 6 together can drop jobs at a pause or a resume.
    const incomplete = first !== cursor || ids.includes("");
    return { ids: [...new Set(ids)].filter(Boolean), cursor: last, incomplete, more: read === NEWS_PAGE };
  }

  async census(): Promise<{ waiting: string[]; running: string[] }> {
    const [paused, wait, prioritized, delayed, running] = await Promise.all([
      this.#redis.lrange(BULL.paused, 0, -1),
      this.#redis.lrange(BULL.wait, 0, -1),
      this.#redis.zrangebyscore(BULL.prioritized, "-inf", "+inf"),
      this.#redis.zrangebyscore(BULL.delayed, "-inf", "+inf"),
      this.#redis.lrange(BULL.active, 0, -1),
    ]);
    return { waiting: delayed.concat(paused.reverse(), wait.reverse(), prioritized), running };
  }

  async inspect(ids: string[]): Promise<QueueStatus[]> {
    const rows = await this.#inspect(keysFor(ids), ids);
    return rows.map(([state, delay, failedAt, children, ...fields]) => {
      const [attempts, finished, queuedAt, startedAt, endedAt, error, repeats, parent, deferredFailure] =
        fields;
      return {
        state,
        attempts: Number(attempts),
        finished: Number(finished),
        queuedAt: numberIn(queuedAt),
        startedAt: numberIn(startedAt),
        endedAt: numberIn(endedAt),
        notBefore: Math.floor(Number(delay) / DELAY_SCALE),
        error: error ?? undefined,
        deferredFailure: deferredFailure ?? undefined,
        retriable: failedAt !== null,
        special: Boolean(repeats || parent || children),
      };
    });
  }

  lastSeen(ids: string[]): Promise<Map<string, QueueStatus>> {
    return lastSeen(this.#redis, ids);
  }

  async recoverStalled(): Promise<void> {
    const active = await this.#redis.lrange(BULL.active, 0, -1);
    while (active.length) {
      const some = active.splice(0, IDS_PER_SCRIPT);
      await this.#recoverStalled([...keysFor(some), ...some.map(lockKey)], some);
    }
  }

  async restore(ids: string[]): Promise<void> {
    const newestFirst = ids.toReversed();
    while (newestFirst.length) {
      const some = newestFirst.splice(0, IDS_PER_SCRIPT);
      await this.#restore(keysFor(some), some);
    }
  }

  async attend(name: string, wake: () => void, signal: AbortSignal): Promise<void> {
    if (signal.aborted) return;
    const listener = this.#redis.duplicate({ connectionName: `${WORKER_NAME}:w:${name}` });
    // The store's own connection reports outages.
    listener.on("error", () => {}).on("ready", wake);
    signal.addEventListener("abort", () => listener.disconnect());
    while (!signal.aborted) {
      try {
        const [newest] = await listener.xrevrange(BULL.events, "+", "-", "COUNT", 1);
        wake();
        const after = newest?.[0] ?? "0";
        while (!await listener.xread("COUNT", 1, "BLOCK", LONGEST_BLOCK, "STREAMS", BULL.events, after));
        wake();
        await systemClock.sleep(SHORTEST_GAP_MS, signal);
      } catch {
        await systemClock.sleep(SECOND / 10, signal);
      }
    }
  }

  /** A job stays in BullMQ until it starts. */
  async giveBack(): Promise<void> {}

  /** BullMQ's workers delete old jobs as they finish new ones. This does the same for those that postern ended. */
  async expire(now: number): Promise<void> {
    const before = now - KEPT_DAYS * DAY;
    for (;;) {
      const ids = await this.#redis.zrangebyscore(BULL.ended, "-inf", before, "LIMIT", 0, IDS_PER_SCRIPT);
      if (!ids.length) return;
      await this.#forget(keysFor(ids), [before, ...ids]);
    }
  }

  async #lengths(): Promise<{ inLine: number; deferred: number }> {
    const [wait, paused, delayed, prioritized] = await Promise.all([
      this.#redis.llen(BULL.wait),
      this.#redis.llen(BULL.paused),
      this.#redis.zcard(BULL.delayed),
      this.#redis.zcard(BULL.prioritized),
    ]);
    return { inLine: wait + paused, deferred: delayed + prioritized };
  }
}
