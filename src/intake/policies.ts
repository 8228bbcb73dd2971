import { fingerprintOf, type Rulebook } from "../config/rulebook.ts";
import { FORGE_KINDS } from "../forges/registry.ts";
import { type Policy, type Rule, topicsOf } from "../gate/rule.ts";
import type { Store } from "../store/store.ts";

type StoredPolicy = Omit<Policy, "rules"> & { rules: Omit<Rule, "dialect" | "topics">[] };

const keyOf = (fingerprint: string): string => `policy:${fingerprint}`;

/**
 * The policies that entries were taken in under. Each is stored once and kept, and an entry names its own, so any
 * instance decides it the same way at any later time.
 */
export class Policies {
  #store: Store;
  #rulebook: Rulebook;
  /** Those that have been saved or read. */
  #known = new Map<string, Policy>();
  /** The fingerprints of those that the store has, unless it has gone back unnoticed. */
  #stored = new Set<string>();

  constructor(store: Store, rulebook: Rulebook) {
    this.#store = store;
    this.#rulebook = rulebook;
    store.losses.listen(() => {
      this.#stored.clear();
      // An entry that names one may just have been stored. If this fails, the next arrival tries again.
      for (const policy of this.#known.values()) this.save(policy).catch(() => {});
    });
  }

  has(policy: Policy): boolean {
    return this.#stored.has(fingerprintOf(policy));
  }

  async save(policy: Policy): Promise<void> {
    const fingerprint = fingerprintOf(policy);
    const rules = policy.rules.map(({ index, id, on, run }) => ({ index, id, on, run }));
    const value: StoredPolicy = { ...policy, rules };
    await this.#store.commit({ put: [{ key: keyOf(fingerprint), value, ifAbsent: true }] });
    this.#known.set(fingerprint, policy);
    this.#stored.add(fingerprint);
  }

  /** An entry of an older format names none, and gets the one in force. */
  async get(fingerprint: string | undefined): Promise<Policy> {
    if (!fingerprint) return this.#rulebook.policy;
    const known = this.#known.get(fingerprint);
    if (known) return known;
    const row = await this.#store.read<StoredPolicy>(keyOf(fingerprint));
    if (!row) return this.#rulebook.policy;
    const rules = row.value.rules.flatMap((rule) => {
      const dialect = FORGE_KINDS.find(({ dialect }) => dialect.name === rule.run.kind)?.dialect;
      return dialect ? { ...rule, dialect, topics: topicsOf(rule.on, dialect) } : [];
    });
    return this.#known.getOrInsert(fingerprint, { ...row.value, rules });
  }
}
