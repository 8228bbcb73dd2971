import { shelved, type Store } from "../store/store.ts";
import { type Clock, DAY, SECOND } from "../system/clock.ts";
import type { Evidence } from "./evidence.ts";

export const BEAT_EVERY = 5 * SECOND;
/** An instance that has been silent this long is gone. */
export const SILENT_AFTER = 4 * BEAT_EVERY;

/** One that did not sign off is missed for this long, or until another starts. */
const MISSED_FOR = DAY;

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

/** `silent` are those that did not sign off, as when they are killed or cannot write. */
export async function readInstances(
  store: Store,
  now: number,
): Promise<{ live: Instance[]; silent: Instance[] }> {
  const all = (await shelved<Instance>(store, "instances")).map((row) => row.value);
  return {
    // A heartbeat of format 1 holds no evidence.
    live: all.filter((one) => one.forges && !isSilent(one, now)),
    silent: all.filter((one) => isSilent(one, now)),
  };
}

export const liveInstances = async (store: Store, now: number): Promise<Instance[]> =>
  (await readInstances(store, now)).live;

const isSilent = ({ beatAt }: Instance, now: number): boolean => now - beatAt >= SILENT_AFTER;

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
    const lasts = evidence.mode !== "once";
    const isFirst = !this.#last;
    const value = this.#last = { ...evidence, host: Deno.env.get("HOSTNAME"), beatAt, droppedAt };
    const expires = beatAt + (lasts ? MISSED_FOR : SILENT_AFTER);
    await this.#store.commit({ put: [{ key: this.#key, value, expires, place }, { key: LAST_KEY, value }] });
    if (isFirst && lasts) await this.#forgetSilent(beatAt);
  }

  async #forgetSilent(now: number): Promise<void> {
    const rows = await shelved<Instance>(this.#store, "instances");
    const remove = rows.filter(({ value }) => isSilent(value, now)).map(({ key }) => key);
    if (remove.length) await this.#store.commit({ remove });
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
