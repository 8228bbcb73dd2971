import type { Budget } from "../../forges/budget.ts";
import type { Failure, RepoIds, RepoState, Source, Watched } from "../../forges/polling/source.ts";
import { REMEMBERED } from "../../intake/ledger.ts";
import type { Change, Store, Version } from "../../store/store.ts";
import { HOUR, wholeSecond } from "../../system/clock.ts";
import type { Log } from "../../system/log.ts";

/** A name can pass to another repository. Without a hint, it is looked up again this often. */
const NAME_LASTS = 6 * HOUR;

export interface Watching {
  source: Source;
  budget: Budget;
  store: Store;
  log: Log;
  feeds: Set<string>;
  /** Where anything newly watched starts from. */
  floor: number;
}

/** State is kept by repository id, so that it survives a rename. This row leads there from a name. */
interface Name {
  /** When the name was first watched, in case its repository cannot be reached at first. */
  since: number;
  ids?: RepoIds;
  checkedAt: number;
  failure?: Failure;
}

/** What the store has on one watched name. Makes no request. */
export class RepoRecord {
  named!: Name;
  /** Absent until the name has led to a repository. */
  watched?: Watched;
  #watching: Watching;
  #name: string;
  #version?: Version;

  constructor(watching: Watching, name: string) {
    this.#watching = watching;
    this.#name = name;
  }

  get nameIsOld(): boolean {
    return this.#now() - this.named.checkedAt > NAME_LASTS;
  }

  /** Also fixes the starting point of whatever is new. `told` is where the forge has just said the name leads. */
  async load(told?: RepoIds): Promise<void> {
    const { store, floor } = this.#watching;
    const row = await store.read<Name>(this.#nameKey());
    this.named = row?.value ?? { since: floor, checkedAt: 0 };
    if (told && (told.id !== this.named.ids?.id || this.nameIsOld || this.named.failure)) {
      await this.bind(told);
    } else if (!row) await this.saveName();
    else if (this.named.ids) await this.#loadState(floor);
  }

  async bind(ids: RepoIds): Promise<void> {
    const { floor } = this.#watching;
    const before = this.named;
    const since = before.ids && before.ids.id !== ids.id ? floor : before.since;
    this.named = { since, ids, checkedAt: this.#now() };
    // The state first: a name that leads to none would start its feeds from a later cycle.
    if (ids.id !== this.watched?.id) await this.#loadState(before.ids ? floor : since);
    await this.saveName();
  }

  async saveName(): Promise<void> {
    await this.#save(this.#nameKey(), this.named);
  }

  /** If another poller has saved meanwhile, its position stands; the ledger absorbs what both have read. */
  async saveState(): Promise<void> {
    const key = this.#key("repo", this.watched!.id);
    this.#version = await this.#save(key, this.watched!.state, [[key, this.#version]]) ?? this.#version;
  }

  async #loadState(floor: number): Promise<void> {
    const { source, store, feeds, log } = this.#watching;
    const ids = this.named.ids!;
    const row = await store.read<RepoState>(this.#key("repo", ids.id));
    const state = row?.value ?? source.newState(this.#name);
    const changed = source.feeds.filter((feed) => feeds.has(feed.name) !== feed.isArmed(state));
    for (const feed of changed) {
      delete state.failures[feed.name];
      feed.arm(state, feeds.has(feed.name) ? wholeSecond(floor) : undefined);
    }
    const armed = changed.map((feed) => feed.name);
    this.#version = row?.version;
    this.watched = { ...ids, listedAs: this.#name, state, armed };
    if (!armed.length) return;
    await this.saveState();
    const started = armed.filter((feed) => feeds.has(feed));
    if (started.length) log.info("poll_armed", { repo: this.#name, endpoint: started.join(",") });
  }

  #save(key: string, value: unknown, expect?: Change["expect"]): Promise<Version | undefined> {
    return this.#watching.store.commit({ expect, put: [{ key, value, expires: this.#now() + REMEMBERED }] });
  }

  #now(): number {
    return this.#watching.budget.now();
  }

  #nameKey(): string {
    return this.#key("name", this.#name.toLowerCase());
  }

  #key(kind: string, name: string): string {
    return `poll:${this.#watching.source.host}:${kind}:${name}`;
  }
}
