// Deliveries of a type that can never be a request, such as a check's or a push's. They are most of what a busy
// repository sends, so they are only counted: a line for each would push the requests out of the history.
import { type Decision, hourOf, tally } from "./decision.ts";

/** Each type has a counter for good, and a sender with the secret chooses the names. */
const MOST_TYPES = 200;

export type Noise = Pick<Decision, "at" | "forge" | "event" | "ms">;

export class NoiseCounter {
  #groups = new Map<string, { first: Noise; count: number; ms: number }>();
  #types = new Set<string>();

  get isEmpty(): boolean {
    return !this.#groups.size;
  }

  add(noise: Noise): void {
    if (this.#types.size < MOST_TYPES) this.#types.add(noise.event);
    const event = this.#types.has(noise.event) ? noise.event : "other";
    const key = `${hourOf(noise.at)} ${noise.forge} ${event}`;
    const group = this.#groups.getOrInsertComputed(
      key,
      () => ({ first: { ...noise, event }, count: 0, ms: 0 }),
    );
    group.count++;
    group.ms += noise.ms;
  }

  /** Empties it. Gives what as many ignored lines would add to the counters, and `noise <forge> <type>`. */
  take(): Record<string, number> {
    const sums: Record<string, number> = {};
    const add = (name: string, amount: number): void => {
      sums[name] = (sums[name] ?? 0) + amount;
    };
    for (const { first, count, ms } of this.#groups.values()) {
      const ofOne = tally([{ ...first, door: "webhook", delivery: "", outcome: "ignored" }]);
      for (const name in ofOne) add(name, name.endsWith(" ms") ? ms : count);
      add(`noise ${first.forge} ${first.event}`, count);
    }
    this.#groups.clear();
    return sums;
  }
}
