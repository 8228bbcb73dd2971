import type { Row, Store, Version } from "../../store/store.ts";
import { type Clock, DAY, HOUR, SECOND } from "../../system/clock.ts";

export const RENEW_EVERY = 3 * SECOND;
const LASTS = 3 * RENEW_EVERY;
/** Instances' clocks are taken to agree this well, and no better. */
const WORST_SKEW = 2 * HOUR;

interface Holder {
  id: string;
  /** On the holder's clock. */
  until: number;
}

/** Lets one instance do a polling task at a time. Two would double no job, but would spend the quota twice. */
export class Lease {
  /** Whether another holder has been seen to renew, which shows that it is alive. */
  contested = false;
  #task: () => string;
  #store: Store;
  #clock: Clock;
  #id = crypto.randomUUID();
  /** The other holder's row, and since when it has not changed, on the monotonic clock. */
  #seen?: { version: Version; since: number };

  constructor(task: () => string, store: Store, clock: Clock) {
    this.#task = task;
    this.#store = store;
    this.#clock = clock;
  }

  get #key(): string {
    return `lease:${this.#task()}`;
  }

  /** Takes or renews the lease, unless another instance has it. */
  async acquire(): Promise<boolean> {
    const key = this.#key;
    const row = await this.#store.read<Holder>(key);
    if (row && row.value.id !== this.#id && !this.#isAbandoned(row)) return false;
    const now = this.#clock.now();
    const put = [{ key, value: { id: this.#id, until: now + LASTS }, expires: now + DAY }];
    return await this.#store.commit({ expect: [[key, row?.version]], put }) !== undefined;
  }

  async release(): Promise<void> {
    const row = await this.#store.read<Holder>(this.#key);
    if (row?.value.id === this.#id) {
      await this.#store.commit({ expect: [[this.#key, row.version]], remove: [this.#key] });
    }
  }

  /** Goes by how long this instance has seen no renewal, since the holder's clock may be wrong, or its own. */
  #isAbandoned({ value, version }: Row<Holder>): boolean {
    const now = this.#clock.monotonic();
    if (this.#seen?.version !== version) {
      this.contested = this.#seen !== undefined;
      this.#seen = { version, since: now };
    }
    const longOver = !this.contested && this.#clock.now() - value.until > WORST_SKEW;
    return longOver || now - this.#seen.since >= LASTS;
  }
}
