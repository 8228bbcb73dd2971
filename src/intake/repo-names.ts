import { LRUCache } from "lru-cache";
import { type Event, fullName } from "../gate/event.ts";
import type { Policy } from "../gate/rule.ts";
import type { Store } from "../store/store.ts";

const MOST_KEPT = 10_000;

const idKey = ({ forge, repo }: Event): string => `repo-names:${forge}:${repo.host}:${repo.id}`;
const nameKey = ({ forge, repo }: Event, name: string): string => `repo-id:${forge}:${repo.host}:${name}`;

/** Which repository has been seen under each name that the rules spell out, so that a rename does not end its rules. */
export class RepoNames {
  #store: Store;
  #written = new WeakMap<Policy, Set<string>>();
  /** The id that the store has under a name. */
  #saved = new LRUCache<string, string>({ max: MOST_KEPT });
  /** A repository's events share a read that is under way, so that none overtakes another. */
  #reading = new Map<string, Promise<string[]>>();

  constructor(store: Store) {
    this.#store = store;
  }

  /** Remembers the event's repository under its present name. Nobody need wait for that. */
  async note(event: Event, policy: Policy): Promise<void> {
    const written = this.#namesIn(policy);
    const name = written.size ? fullName(event.repo).toLowerCase() : "";
    if (!written.has(name)) return;
    const key = nameKey(event, name);
    if (this.#saved.get(key) === event.repo.id) return;
    this.#saved.set(key, event.repo.id);
    try {
      const names = (await this.#store.read<string[]>(idKey(event)))?.value ?? [];
      const value = [...new Set([name, ...names])];
      await this.#store.commit({ put: [{ key, value: event.repo.id }, { key: idKey(event), value }] });
    } catch {
      // Its next event tries again.
      this.#saved.delete(key);
    }
  }

  /** Whether the rules spell out some names, and the event's repository goes by none of them. */
  mayBeRenamed({ repo }: Event, policy: Policy): boolean {
    const written = this.#namesIn(policy);
    return written.size > 0 && !repo.alias && !written.has(fullName(repo).toLowerCase());
  }

  /** `event` with the latest name that the rules know its repository by, unless another has taken that since. */
  async withFormerName(event: Event, policy: Policy): Promise<Event> {
    const key = idKey(event);
    const names = await this.#reading.getOrInsertComputed(
      key,
      () => this.#formerNames(event).finally(() => this.#reading.delete(key)),
    );
    const alias = names.find((name) => this.#namesIn(policy).has(name));
    return alias ? { ...event, repo: { ...event.repo, alias } } : event;
  }

  async #formerNames(event: Event): Promise<string[]> {
    const names = (await this.#store.read<string[]>(idKey(event)))?.value ?? [];
    const owners = await Promise.all(names.map((name) => this.#store.read<string>(nameKey(event, name))));
    return names.filter((_, i) => owners[i]?.value === event.repo.id);
  }

  #namesIn(policy: Policy): Set<string> {
    return this.#written.getOrInsertComputed(policy, ({ rules, repos = [] }) => {
      const entries = [...repos, ...rules.flatMap(({ on }) => on.repos ?? [])];
      return new Set(entries.filter((entry) => !entry.includes("*")).map((name) => name.toLowerCase()));
    });
  }
}
