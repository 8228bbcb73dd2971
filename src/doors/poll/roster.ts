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
import { lasting, type Watching } from "./watching.ts";

const RELIST_EVERY = 10;

/** `since` is when to watch it from, should it be new. */
type Rostered = Listed & { since?: number };

/** The row that says from when a listing's new repositories count. */
interface Listings {
  wantedSince: number;
  listedAt?: number;
}

/** One listing, and how asking for it has gone. */
export interface Sought {
  listing: Listing;
  repos?: Rostered[];
  failure?: Failure;
  cyclesLeft: number;
}

/** The repositories to poll: those named, and those that the forge lists. It keeps them between cycles. */
export class Roster {
  repos: PolledRepo[] = [];
  readonly sought: Sought[];
  /** The configured entries that match nothing listed here. */
  unmatched: string[] = [];
  #watching: Watching;
  #wanted: Wanted;
  #named: Listed[];
  #loaded = false;

  constructor(watching: Watching, wanted: Wanted) {
    const { named, listings } = unfold(wanted, watching.source);
    this.#watching = watching;
    this.#wanted = wanted;
    this.#named = named;
    this.sought = listings.map((listing) => ({ listing, cyclesLeft: 0 }));
  }

  /** Drops what was read from the store, which may have changed, or may lack what was read from the forge. */
  forget(): void {
    this.repos = [];
    this.#loaded = false;
  }

  /** Called once a cycle. Throws if the store fails, or while a grant has never been listed. */
  async update(): Promise<void> {
    for (const sought of this.sought) sought.cyclesLeft--;
    const due = this.sought.filter(({ cyclesLeft, failure }) =>
      cyclesLeft <= 0 && mayRetry(failure, this.#watching)
    );
    const listed = (await Promise.all(due.map((sought) => this.#list(sought)))).flat();
    if (this.#loaded && !listed.length) return;

    await this.#load();
    // Only now, or a crash would leave a new repository to be watched from a later time.
    const put = listed.map(({ key, value }) => lasting(this.#watching, key, value));
    if (put.length) await this.#watching.store.commit({ put });
  }

  /** Gives the row to save once the repositories are recorded, or nothing if the forge did not list them. */
  async #list(sought: Sought): Promise<{ key: string; value: Listings }[]> {
    const { store, budget, prefix, log, source } = this.#watching;
    const { listing } = sought;
    const key = `${prefix}:listing:${digest(listing.id)}`;
    const row = await store.read<Listings>(key);
    const { wantedSince, listedAt } = row?.value ?? { wantedSince: this.#watching.floor() };
    if (!row) await store.commit({ put: [lasting(this.#watching, key, { wantedSince })] });

    const askedAt = budget.now();
    const found = await this.#ask(sought);
    if (!found) return [];
    if (!found.length && !this.#wanted.repos && !sought.repos) {
      throw new UsageError(source.grant?.whenEmpty ?? "");
    }
    if (found.length) log.info("poll_repos_discovered", { repos: found.length, of: listing.entry });
    else if (!this.#wanted.shared) log.warn("poll_discovery_empty", { of: listing.entry });

    // One that was moved here or granted has a past that nobody asked postern to look at; one made since has not.
    const startOf = ({ createdAt = 0 }: Listed): number | undefined => {
      if (listedAt === undefined) return wantedSince;
      return createdAt > listedAt - OVERLAP ? Math.max(createdAt - SECOND, wantedSince) : undefined;
    };
    sought.repos = found.map((repo) => ({ ...repo, since: startOf(repo) }));
    sought.failure = undefined;
    sought.cyclesLeft = RELIST_EVERY;
    return [{ key, value: { wantedSince, listedAt: Math.min(askedAt, budget.now()) } }];
  }

  async #ask(sought: Sought): Promise<Listed[] | undefined> {
    const { entry, list } = sought.listing;
    try {
      return await list();
    } catch (error) {
      this.#watching.log.warn("poll_discovery_failed", { of: entry, reason: messageOf(error) });
      if (!entry && !sought.repos) throw error;
      sought.failure = failedAgain(sought.failure, error, this.#watching);
    }
  }

  async #load(): Promise<void> {
    const found = distinct<Rostered>([...this.#named, ...this.sought.flatMap(({ repos = [] }) => repos)]);
    const known = new Map(this.repos.map((repo) => [repo.name, repo]));
    this.repos = await Promise.all(found.map(async ({ name, ids, since = Infinity }) => {
      const from = Math.min(since, this.#watching.floor());
      const repo = known.get(name) ??
        new PolledRepo(this.#watching, name, await RepoRecord.load(this.#watching, name, from, ids));
      if (ids && repo.record.isNews(ids)) await repo.leadsTo(ids, from);
      return repo;
    }));
    this.#loaded = true;

    const { repos: entries = [] } = this.#wanted;
    const standingFor = entriesFor(entries);
    const matched = new Set(found.flatMap(({ name }) => standingFor(name)));
    const unknown = this.sought.filter(({ repos }) => !repos).map(({ listing }) => listing.entry);
    this.unmatched = entries.filter((entry) => !matched.has(entry) && !unknown.includes(entry));
  }
}
