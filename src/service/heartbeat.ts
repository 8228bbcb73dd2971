import type { Quota } from "../forges/budget.ts";
import type { Store } from "../store/store.ts";
import { type Clock, SECOND } from "../system/clock.ts";
import type { Mode } from "./plan.ts";

export const BEAT_EVERY = 5 * SECOND;
/** An instance that has been silent this long is gone. */
export const SILENT_AFTER = 4 * BEAT_EVERY;

/** One row on the `instances` shelf for each running postern. */
export interface Instance {
  mode: Mode;
  version: string;
  /** `HOSTNAME`, which container engines set, so that a health check can find its own container's postern. */
  host?: string;
  startedAt: number;
  beatAt: number;
  /** The forges whose webhooks it receives. */
  receives: string[];
  /** Requests turned away unverified since it started, by status. */
  rejected: Record<number, number>;
  quota?: Quota;
  pausedUntil?: number;
}

/** Tells the store that this instance is alive, which is also how it knows that the store can be written. */
export class Heartbeat {
  #key = `instance:${crypto.randomUUID()}`;
  #store: Store;
  #clock: Clock;
  #describe: () => Omit<Instance, "beatAt">;
  #probe?: { at: number; ready: Promise<boolean> };

  constructor(store: Store, clock: Clock, describe: () => Omit<Instance, "beatAt">) {
    this.#store = store;
    this.#clock = clock;
    this.#describe = describe;
  }

  async beat(): Promise<void> {
    const beatAt = this.#clock.now();
    const place = { shelf: "instances", rank: beatAt } as const;
    const value: Instance = { ...this.#describe(), host: Deno.env.get("HOSTNAME"), beatAt };
    await this.#store.commit({ put: [{ key: this.#key, value, expires: beatAt + SILENT_AFTER, place }] });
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
