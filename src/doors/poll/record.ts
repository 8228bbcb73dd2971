import { CLOCK_TOLERANCE } from "../../forges/budget.ts";
import type { Failure, Feed, RepoIds, Watched } from "../../forges/polling/source.ts";
import { HOUR, wholeSecond } from "../../system/clock.ts";
import { RepoStateRow } from "./state-row.ts";
import { expiringRow, type PollContext } from "./context.ts";

/** A name can pass to another repository, so it is looked up again this often. */
const NAME_LASTS = 6 * HOUR;

/** State is kept by repository id, so that it survives a rename. This row leads there from a name. */
interface NameRow {
  /** When the name was first watched, in case its repository cannot be reached at first. */
  since: number;
  ids?: RepoIds;
  checkedAt: number;
  failure?: Failure;
  /** The failure is no fault: the name is one that another connection may have. */
  absent?: boolean;
}

/** What the store has on one watched name. Makes no request. */
export class RepoRecord {
  named: NameRow;
  /** Absent until the name has led to a repository. */
  watched?: Watched;
  #context: PollContext;
  #name: string;
  #stateRow?: RepoStateRow;

  private constructor(context: PollContext, name: string, named: NameRow) {
    this.#context = context;
    this.#name = name;
    this.named = named;
  }

  /** Also fixes the starting point of whatever is new: `since` for a new name, and the floor for a new feed. */
  static async load(context: PollContext, name: string, since: number, told?: RepoIds): Promise<RepoRecord> {
    const row = await context.store.read<NameRow>(nameKey(context, name));
    const record = new RepoRecord(context, name, row?.value ?? { since, checkedAt: 0 });
    const { ids } = record.named;
    if (told && told.id !== ids?.id) await record.bind(told, since);
    else if (ids) await record.#loadState(ids, context.floor());
    else await record.saveName();
    return record;
  }

  get nameIsOld(): boolean {
    return Math.abs(this.#context.budget.now() - this.named.checkedAt) > NAME_LASTS;
  }

  /** Whether it would be worth saving that the name leads to `ids`. */
  isWorthSaving(ids: RepoIds): boolean {
    return ids.id !== this.named.ids?.id || this.nameIsOld || this.named.failure !== undefined;
  }

  /** The name leads to `ids`. If it led elsewhere before, it is watched anew from `floor`. */
  async bind(ids: RepoIds, floor: number = this.#context.floor()): Promise<void> {
    const before = this.named;
    const passedOn = before.ids !== undefined && before.ids.id !== ids.id;
    const since = passedOn ? floor : Math.min(before.since, floor);
    this.named = { since, ids, checkedAt: this.#context.budget.now() };
    // The state first: a name that leads to none would start its feeds from a later cycle.
    if (ids.id !== this.watched?.id) await this.#loadState(ids, since);
    await this.saveName();
  }

  async saveName(): Promise<void> {
    const context = this.#context;
    const put = [expiringRow(context, nameKey(context, this.#name), this.named)];
    const key = wantedSinceKey(context, this.#name);
    const wantedSince = {
      ...expiringRow(context, key, Math.max(this.named.since, context.floor())),
      ifAbsent: true,
    };
    await context.store.commit(this.named.ids ? { put, remove: [key] } : { put: [...put, wantedSince] });
  }

  /** Takes in what another poller of the same repository has saved. */
  async refresh(): Promise<void> {
    if (this.named.ids) await this.#loadState(this.named.ids, this.#context.floor());
  }

  async saveState(): Promise<void> {
    if (this.watched) await this.#stateRow?.save(this.watched.state);
  }

  /** Until the forge has answered, a clock that jumped ahead passes for a sleep. This takes back what it stamped. */
  rewind({ state }: Watched): void {
    const { source, budget } = this.#context;
    const now = budget.now();
    const startsLater = ({ name, follows }: Feed): boolean =>
      (state.cursors[follows ?? name]?.floor ?? now) > now + CLOCK_TOLERANCE;
    for (const feed of source.feeds.filter((feed) => feed.isArmed(state) && startsLater(feed))) {
      feed.arm(state, wholeSecond(this.#context.floor()));
    }
    for (const cursor of Object.values(state.cursors)) {
      if (cursor) cursor.readAt = Math.min(cursor.readAt, now);
    }
  }

  async #loadState(ids: RepoIds, floor: number): Promise<void> {
    const { forge, source, store, feeds, log } = this.#context;
    if (this.#stateRow?.repoId !== ids.id) this.#stateRow = new RepoStateRow(this.#context, ids.id);
    const loaded = await this.#stateRow.load();
    if (!loaded) return;

    // Other rules may have got there first, and skipped what these have been waiting for.
    const wantedSince = loaded.fromOthers
      ? await store.read<number>(wantedSinceKey(this.#context, this.#name))
      : undefined;
    const state = !wantedSince && loaded.state || source.newState(this.#name);
    const from = wholeSecond(wantedSince?.value ?? floor);
    const changed = source.feeds.filter((feed) => feeds.has(feed.name) !== feed.isArmed(state));
    for (const feed of changed) {
      delete state.failures[feed.name];
      feed.arm(state, feeds.has(feed.name) ? from : undefined);
    }
    const armed = changed.map((feed) => feed.name);
    this.watched = { ...ids, listedAs: this.#name, state, armed };
    if (armed.length || loaded.borrowed) await this.saveState();
    const started = armed.filter((feed) => feeds.has(feed));
    if (started.length) log.info("poll_armed", { forge, repo: this.#name, endpoint: started.join(",") });
  }
}

const nameKey = ({ prefix }: PollContext, name: string): string => `${prefix}:name:${name.toLowerCase()}`;

/** Since when these rules have wanted a name that has yet to lead to a repository. */
const wantedSinceKey = (context: PollContext, name: string): string =>
  `${nameKey(context, name)}:${context.rules}`;
