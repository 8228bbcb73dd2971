import type { Store, Version } from "../../store/store.ts";
import { type Clock, DAY, SECOND } from "../../system/clock.ts";

export const RENEW_EVERY = 3 * SECOND;
const LASTS = 4 * RENEW_EVERY;

interface Holder {
  id: string;
  until: number;
}

/** Lets one instance poll a set of repositories. It only saves requests: two pollers would still double nothing. */
export class Lease {
  /** Changes whenever the holder renews, which shows that it is alive. */
  version?: Version;
  #key: string;
  #store: Store;
  #clock: Clock;
  #id = crypto.randomUUID();

  constructor(set: string, store: Store, clock: Clock) {
    this.#key = `lease:${set}`;
    this.#store = store;
    this.#clock = clock;
  }

  /** Takes or renews the lease, unless another instance has it. */
  async acquire(): Promise<boolean> {
    const key = this.#key;
    const row = await this.#store.read<Holder>(key);
    const now = this.#clock.now();
    this.version = row?.version;
    if (row && row.value.id !== this.#id && row.value.until > now) return false;
    const put = [{ key, value: { id: this.#id, until: now + LASTS }, expires: now + DAY }];
    return !!await this.#store.commit({ expect: [[key, row?.version]], put });
  }

  async release(): Promise<void> {
    const row = await this.#store.read<Holder>(this.#key);
    if (row?.value.id === this.#id) {
      await this.#store.commit({ expect: [[this.#key, row.version]], remove: [this.#key] });
    }
  }
}
