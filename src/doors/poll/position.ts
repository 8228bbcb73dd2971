// Instances with different rules may poll one repository. Each skips what its rules do not match, so each needs a
// position of its own. Rules that are new to the store go on from the latest position of any.
import type { RepoState } from "../../forges/polling/source.ts";
import type { Version } from "../../store/store.ts";
import { lasting, type Watching } from "./watching.ts";

/** Absent in a row of format 1. */
interface Stamp {
  rules: string;
  rulesFile?: string;
  /** When this position branched off the latest. */
  since: number;
  savedAt: number;
}

type Saved = RepoState & { stamp?: Stamp };

/** Where one poller's state of one repository is kept. */
export class Position {
  readonly repoId: string;
  #watching: Watching;
  #version?: Version;
  #since = 0;

  constructor(watching: Watching, repoId: string) {
    this.#watching = watching;
    this.repoId = repoId;
  }

  /** The saved state, or nothing if it is as this last read or saved it. What is `borrowed` is not yet its own. */
  async load(): Promise<{ state?: RepoState; borrowed: boolean } | undefined> {
    const { store, budget } = this.#watching;
    const own = await store.read<Saved>(this.#ownKey);
    if (own && own.version === this.#version) return undefined;
    const latest = (await store.read<Saved>(this.#latestKey))?.value;
    const borrowed = !own || this.#supersedes(latest?.stamp, own.value.stamp);
    const saved = borrowed ? latest : own.value;
    this.#version = own?.version;
    this.#since = borrowed ? budget.now() : saved?.stamp?.since ?? 0;
    delete saved?.stamp;
    return { state: saved, borrowed };
  }

  /** If another poller with these rules has saved meanwhile, its position stands. The ledger absorbs what both read. */
  async save(state: RepoState): Promise<void> {
    const { store, budget, rules, rulesFile } = this.#watching;
    const value: Saved = {
      ...state,
      stamp: { rules: rules(), rulesFile, since: this.#since, savedAt: budget.now() },
    };
    const put = [this.#ownKey, this.#latestKey].map((key) => lasting(this.#watching, key, value));
    this.#version = await store.commit({ expect: [[this.#ownKey, this.#version]], put }) ?? this.#version;
  }

  /** Whether `latest` carried on from `own`, rather than going on beside it. */
  #supersedes(latest?: Stamp, own?: Stamp): boolean {
    if (!latest || !own || latest.savedAt <= own.savedAt) return false;
    const { rules, rulesFile } = this.#watching;
    // The file was edited and then put back. What was skipped in between stays skipped.
    const wasEdited = rulesFile !== undefined && latest.rulesFile === rulesFile &&
      latest.since >= own.savedAt;
    return wasEdited || latest.rules === rules();
  }

  get #latestKey(): string {
    return `${this.#watching.prefix}:repo:${this.repoId}`;
  }

  get #ownKey(): string {
    return `${this.#latestKey}:${this.#watching.firstRules}`;
  }
}
