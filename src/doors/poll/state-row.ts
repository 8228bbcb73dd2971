// Instances with different rules may poll one repository. Each skips what its rules do not match, so each set of
// rules has a position of its own. Edited rules go on from where the old ones stopped, and others from the latest.
import type { RepoState } from "../../forges/polling/source.ts";
import { REMEMBERED } from "../../gate/facts.ts";
import type { Version } from "../../store/store.ts";
import { expiringRow, type PollContext } from "./context.ts";

const WENT_BACK =
  "the store has gone back; polling goes on from where it was, and does not queue lost jobs again";

/** Absent in a row of format 1. */
interface Stamp {
  rules: string;
  /** When this position branched off another. */
  since: number;
  savedAt: number;
  /** How often the row has been saved. It falls only if the store goes back. Absent in a row of format 2. */
  saves?: number;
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
  #saves = 0;

  constructor(context: PollContext, repoId: string) {
    this.#context = context;
    this.repoId = repoId;
  }

  /** The saved state, or nothing if it is as this last read or saved it. What is `borrowed` is not yet its own. */
  async load(): Promise<{ state?: RepoState; borrowed: boolean; fromOthers: boolean } | undefined> {
    const { store, budget, rules } = this.#context;
    const own = await store.read<Stamped>(this.#keyOf(rules));
    if (own && own.version === this.#version) return undefined;
    this.#saves = own?.value.stamp?.saves ?? 0;
    const lost = this.#lostByStore();
    if (lost) {
      this.#version = own?.version;
      this.#since = lost.stamp?.since ?? 0;
      this.#saves = lost.stamp?.saves ?? 0;
      return { state: lost, borrowed: true, fromOthers: false };
    }
    const former = await this.#former();
    const borrowed = !own || wasPutBack(own.value.stamp, former?.stamp);
    const saved = borrowed ? former ?? (await store.read<Stamped>(this.#latestKey))?.value : own.value;
    this.#version = own?.version;
    this.#since = borrowed ? budget.now() : saved?.stamp?.since ?? 0;
    if (!borrowed) this.#keep(own.value);
    return { state: saved, borrowed, fromOthers: !own && !former && !!saved };
  }

  /** If another poller with these rules has saved meanwhile, its position stands. The ledger absorbs what both read. */
  async save(state: Stamped): Promise<void> {
    const context = this.#context;
    const { store, budget, rules, rulesFile } = context;
    state.stamp = { rules, since: this.#since, savedAt: budget.now(), saves: this.#saves + 1 };
    const key = this.#keyOf(rules);
    const put = [expiringRow(context, key, state), expiringRow(context, this.#latestKey, state)];
    if (rulesFile) put.push(expiringRow(context, this.#keyOf(rulesFile), rules));
    const version = await store.commit({ expect: [[key, this.#version]], put });
    if (!version) return;
    this.#version = version;
    this.#saves++;
    this.#keep(state);
  }

  #keep(state: Stamped): void {
    const { positions, rules } = this.#context;
    positions.set(this.repoId, { key: this.#keyOf(rules), saves: this.#saves, state: JSON.stringify(state) });
  }

  /**
   * The position that this process knows, if the store has come back with an older one or with none. The ledger has
   * gone back with it, so to read from there would repeat jobs, and to start afresh would skip requests.
   */
  #lostByStore(): Stamped | undefined {
    const { positions, rules, budget, forge, log } = this.#context;
    const kept = positions.get(this.repoId);
    if (kept?.key !== this.#keyOf(rules) || kept.saves <= this.#saves) return undefined;
    const state: Stamped = JSON.parse(kept.state);
    const hasExpired = budget.now() - (state.stamp?.savedAt ?? 0) >= REMEMBERED;
    if (hasExpired) return undefined;
    log.warn("poll_position_restored", { forge, repo: state.name, message: WENT_BACK });
    return state;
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
