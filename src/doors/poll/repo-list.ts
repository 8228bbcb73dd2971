import { OVERLAP } from "../../forges/polling/cursor.ts";
import { distinct, type Listing, unfold } from "../../forges/polling/listing.ts";
import { entriesFor } from "../../forges/polling/settings.ts";
import type { Failure, Listed, Wanted } from "../../forges/polling/source.ts";
import { SECOND } from "../../system/clock.ts";
import { messageOf, UsageError } from "../../system/errors.ts";
import { digest } from "../../system/text.ts";
import { failedAgain, mayRetry } from "./failure.ts";
import { RepoRecord } from "./record.ts";
import { PolledRepo } from "./repo.ts";
import { expiringRow, type PollContext } from "./context.ts";

const RELIST_EVERY = 10;

/** `since` is when to watch it from, should it be new. */
type ListedRepo = Listed & { since?: number };

/** The row that says from when a listing's new repositories count. */
interface ListingRow {
  wantedSince: number;
  listedAt?: number;
}

/** One listing, and how asking for it has gone. */
export interface ListingState {
  listing: Listing;
  repos?: ListedRepo[];
  failure?: Failure;
  cyclesLeft: number;
  /** Its row as last read, in case the store loses that. */
  row?: ListingRow;
}

/** The repositories to poll: those named, and those that the forge lists. It keeps them between cycles. */
export class RepoList {
  repos: PolledRepo[] = [];
  readonly listings: ListingState[];
  /** The configured entries that match nothing listed here. */
  unmatched: string[] = [];
  #context: PollContext;
  #wanted: Wanted;
  #named: Listed[];
  #loaded = false;
  /** The names that the log has given as left out. */
  #leftOut = new Set<string>();

  constructor(context: PollContext, wanted: Wanted) {
    const { named, listings } = unfold(wanted, context.source);
    this.#context = context;
    this.#wanted = wanted;
    this.#named = named;
    this.listings = listings.map((listing) => ({ listing, cyclesLeft: 0 }));
  }

  /** Drops what was read from the store, which may have changed, or may lack what was read from the forge. */
  forget(): void {
    this.repos = [];
    this.#loaded = false;
  }

  /** Called once a cycle. Throws if the store fails, or while a grant has never been listed. */
  async update(): Promise<void> {
    for (const state of this.listings) state.cyclesLeft--;
    const due = this.listings.filter(({ cyclesLeft, failure }) =>
      cyclesLeft <= 0 && mayRetry(failure, this.#context)
    );
    const listed = (await Promise.all(due.map((state) => this.#list(state)))).flat();
    if (this.#loaded && !listed.length) return;

    await this.#load();
    // Only now, or a crash would leave a new repository to be watched from a later time.
    const put = listed.map(({ key, value }) => expiringRow(this.#context, key, value));
    if (put.length) await this.#context.store.commit({ put });
  }

  /** Gives the row to save once the repositories are recorded, or nothing if the forge did not list them. */
  async #list(state: ListingState): Promise<{ key: string; value: ListingRow }[]> {
    const { store, budget, prefix, log, source } = this.#context;
    const { listing } = state;
    const key = `${prefix}:listing:${digest(listing.id)}`;
    const row = await store.read<ListingRow>(key);
    state.row = row?.value ?? state.row ?? { wantedSince: this.#context.floor() };
    const { wantedSince, listedAt } = state.row;
    if (!row) await store.commit({ put: [expiringRow(this.#context, key, state.row)] });

    const askedAt = budget.now();
    const found = await this.#ask(state);
    if (!found) return [];
    if (!found.length && !this.#wanted.repos && !state.repos) {
      throw new UsageError(source.grant?.whenEmpty ?? "");
    }
    if (found.length) log.info("poll_repos_discovered", { repos: found.length, of: listing.entry });
    else if (!this.#wanted.shared) log.warn("poll_discovery_empty", { of: listing.entry });

    // One that was moved here or granted has a past that nobody asked postern to look at; one made since has not.
    const startOf = ({ createdAt = 0 }: Listed): number | undefined => {
      if (listedAt === undefined) return wantedSince;
      return createdAt > listedAt - OVERLAP ? Math.max(createdAt - SECOND, wantedSince) : undefined;
    };
    state.repos = found.map((repo) => ({ ...repo, since: startOf(repo) }));
    state.failure = undefined;
    state.cyclesLeft = RELIST_EVERY;
    return [{ key, value: { wantedSince, listedAt: Math.min(askedAt, budget.now()) } }];
  }

  async #ask(state: ListingState): Promise<Listed[] | undefined> {
    const { entry, list } = state.listing;
    try {
      const listed = await list();
      for (const { name, leftOut: reason } of listed) {
        if (!reason || this.#leftOut.has(name)) continue;
        this.#leftOut.add(name);
        this.#context.log.warn("poll_repo_left_out", { repo: name, of: entry, reason });
      }
      return listed.filter(({ leftOut }) => !leftOut);
    } catch (error) {
      this.#context.log.warn("poll_discovery_failed", { of: entry, reason: messageOf(error) });
      if (!entry && !state.repos) throw error;
      state.failure = failedAgain(state.failure, error, this.#context);
    }
  }

  async #load(): Promise<void> {
    const found = distinct<ListedRepo>([...this.#named, ...this.listings.flatMap(({ repos = [] }) => repos)]);
    const known = new Map(this.repos.map((repo) => [repo.name, repo]));
    this.repos = await Promise.all(found.map(async ({ name, ids, since = Infinity }) => {
      const from = Math.min(since, this.#context.floor());
      const repo = known.get(name) ??
        new PolledRepo(this.#context, name, await RepoRecord.load(this.#context, name, from, ids));
      if (ids && repo.record.isWorthSaving(ids)) await repo.leadsTo(ids, from);
      return repo;
    }));
    this.#loaded = true;

    const { repos: entries = [] } = this.#wanted;
    const standingFor = entriesFor(entries);
    const matched = new Set(found.flatMap(({ name }) => standingFor(name)));
    const unknown = this.listings.filter(({ repos }) => !repos).map(({ listing }) => listing.entry);
    this.unmatched = entries.filter((entry) => !matched.has(entry) && !unknown.includes(entry));
  }
}
