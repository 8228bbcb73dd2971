import type { Rulebook } from "../config/rulebook.ts";
import { type Forge, nameOf } from "../forges/forge.ts";
import type { Policy } from "../gate/rule.ts";
import { liveInstances } from "../health/heartbeat.ts";
import type { Store } from "../store/store.ts";
import { type Clock, SECOND, stopwatch } from "../system/clock.ts";
import { digest } from "../system/text.ts";

/** Tells this postern from others on the same store that would decide differently. */
export class Peers {
  #store: Store;
  #rulebook: Rulebook;
  #clock: Clock;
  #connections: string[];
  #fingerprints = new WeakMap<Policy, string>();
  #running?: { age(): number; fingerprints: Promise<string[]> };

  constructor(store: Store, rulebook: Rulebook, forges: Forge[], clock: Clock) {
    this.#store = store;
    this.#rulebook = rulebook;
    this.#clock = clock;
    this.#connections = forges.flatMap(({ host, connections }) =>
      connections.map((one) => `${host} ${nameOf(one)}`)
    );
  }

  /** Stands for everything here that a refusal may depend on. */
  get fingerprint(): string {
    return this.#fingerprints.getOrInsertComputed(this.#rulebook.policy, ({ rules, repos, self }) => {
      const written = rules.map(({ on, run }) => [on, run]);
      return digest(JSON.stringify([written, repos, self, this.#connections])).slice(0, 10);
    });
  }

  /** Whether a running postern has a fingerprint other than these. */
  async anyBesides(fingerprints: string[]): Promise<boolean> {
    if (!this.#running || this.#running.age() > SECOND) {
      const instances = liveInstances(this.#store, this.#clock.now());
      this.#running = {
        age: stopwatch(this.#clock),
        fingerprints: instances.then((all) => all.flatMap(({ fingerprint }) => fingerprint ?? [])),
      };
    }
    return (await this.#running.fingerprints).some((other) => !fingerprints.includes(other));
  }
}
