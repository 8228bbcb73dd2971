// Instances with different rules may poll one repository. Each skips what its rules do not match, so each set of
// rules has a position of its own. Edited rules go on from where the old ones stopped, and others from the latest.
import type { RepoState } from "../../forges/polling/source.ts";
import type { Version } from "../../store/store.ts";
import { expiringRow, type PollContext } from "./context.ts";

/** Absent in a row of format 1. */
interface Stamp {
  rules: string;
  /** When this position branched off another. */
  since: number;
  savedAt: number;
}

type Stamped = RepoState & { stamp?: Stamp };

/** Whether the rules were edited into `former` and then put back. What was skipped in between stays skipped. */
const wasPutBack = (own?: Stamp, former?: Stamp): boolean =>
  !!own && !!former && former.since >= own.savedAt && former.savedAt > own.savedAt;

/** Where one poller's state of one repository is kept. */
export class RepoStateRow {
  readonly repoId: string;
  #context: PollContext;
  #version?: Version;
  #since = 0;

  constructor(context: PollContext, repoId: string) {
    this.#context = context;
    this.repoId = repoId;
  }

  /** The saved state, or nothing if it is as this last read or saved it. What is `borrowed` is not yet its own. */
  async load(): Promise<{ state?: RepoState; borrowed: boolean; fromOthers: boolean } | undefined> {
    const { store, budget, rules } = this.#context;
    const own = await store.read<Stamped>(this.#keyOf(rules));
    if (own && own.version === this.#version) return undefined;
    const former = await this.#former();
    const borrowed = !own || wasPutBack(own.value.stamp, former?.stamp);
    const saved = borrowed ? former ?? (await store.read<Stamped>(this.#latestKey))?.value : own.value;
    this.#version = own?.version;
    this.#since = borrowed ? budget.now() : saved?.stamp?.since ?? 0;
    return { state: saved, borrowed, fromOthers: !own && !former && !!saved };
  }

  /** If another poller with these rules has saved meanwhile, its position stands. The ledger absorbs what both read. */
  async save(state: Stamped): Promise<void> {
    const context = this.#context;
    const { store, budget, rules, rulesFile } = context;
    state.stamp = { rules, since: this.#since, savedAt: budget.now() };
    const key = this.#keyOf(rules);
    const put = [expiringRow(context, key, state), expiringRow(context, this.#latestKey, state)];
    if (rulesFile) put.push(expiringRow(context, this.#keyOf(rulesFile), rules));
    this.#version = await store.commit({ expect: [[key, this.#version]], put }) ?? this.#version;
  }

  /** The position of the rules that the file held before. Its own row names those, for a process that is new. */
  async #former(): Promise<Stamped | undefined> {
    const { store, rules, beforeEdit, rulesFile } = this.#context;
    if (!rulesFile || beforeEdit?.has(this.repoId)) return beforeEdit?.get(this.repoId);
    const former = (await store.read<string>(this.#keyOf(rulesFile)))?.value;
    if (!former || former === rules) return undefined;
    return (await store.read<Stamped>(this.#keyOf(former)))?.value;
  }

  get #latestKey(): string {
    return `${this.#context.prefix}:repo:${this.repoId}`;
  }

  #keyOf(name: string): string {
    return `${this.#latestKey}:${name}`;
  }
}
