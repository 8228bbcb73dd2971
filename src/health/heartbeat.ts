import { shelved, type Store } from "../store/store.ts";
import { type Clock, SECOND } from "../system/clock.ts";
import type { Evidence } from "./evidence.ts";

export const BEAT_EVERY = 5 * SECOND;
/** An instance that has been silent this long is gone. */
export const SILENT_AFTER = 4 * BEAT_EVERY;

/** Outlives its postern, so that reports still know the rules and the forges' addresses. */
const LAST_KEY = "last-instance";

/** One row on the `instances` shelf for each running postern. */
export interface Instance extends Evidence {
  /** `HOSTNAME`, which container engines set, so that a health check can find its own container's postern. */
  host?: string;
  beatAt: number;
  /** When `droppedLogLines` last rose. */
  droppedAt?: number;
}

export async function liveInstances(store: Store, now: number): Promise<Instance[]> {
  const rows = await shelved<Instance>(store, "instances");
  // A heartbeat of format 1 holds no evidence.
  return rows.map((row) => row.value).filter(({ beatAt, forges }) => forges && now - beatAt < SILENT_AFTER);
}

/** Where none is live: whether one fell silent without signing off, as when it is killed or cannot write. */
export const hasVanished = async (store: Store): Promise<boolean> => await store.count("instances") > 0;

/** The postern that beat last, whether or not it still runs. */
export async function lastInstance(store: Store): Promise<Instance | undefined> {
  return (await store.read<Instance>(LAST_KEY))?.value;
}

/** Tells the store that this instance is alive, which is also how it knows that the store can be written. */
export class Heartbeat {
  #key = `instance:${crypto.randomUUID()}`;
  #store: Store;
  #clock: Clock;
  #describe: () => Evidence;
  #last?: Instance;
  #probe?: { at: number; ready: Promise<boolean> };

  constructor(store: Store, clock: Clock, describe: () => Evidence) {
    this.#store = store;
    this.#clock = clock;
    this.#describe = describe;
  }

  async beat(): Promise<void> {
    const beatAt = this.#clock.now();
    const place = { shelf: "instances", rank: beatAt } as const;
    const evidence = this.#describe();
    const dropping = evidence.droppedLogLines > (this.#last?.droppedLogLines ?? 0);
    const droppedAt = dropping ? beatAt : this.#last?.droppedAt;
    const value = this.#last = { ...evidence, host: Deno.env.get("HOSTNAME"), beatAt, droppedAt };
    await this.#store.commit({
      put: [{ key: this.#key, value, expires: beatAt + SILENT_AFTER, place }, { key: LAST_KEY, value }],
    });
  }

  /** Anybody may ask, so one write answers all who do within a moment. */
  isReady(): Promise<boolean> {
    const at = this.#clock.now();
    if (this.#probe && Math.abs(at - this.#probe.at) < SECOND / 4) return this.#probe.ready;
    const answered = new AbortController();
    const written = this.beat().then(() => true, () => false);
    const ready = Promise.race([written, this.#clock.sleep(SECOND, answered.signal).then(() => false)])
      .finally(() => answered.abort());
    this.#probe = { at, ready };
    return ready;
  }

  async stop(): Promise<void> {
    await this.#store.commit({ remove: [this.#key] });
  }
}
