import { ForgeError, TokenFailure, Unavailable } from "../../forges/forge.ts";
import { stillWatched } from "../../forges/polling/cursor.ts";
import type { Failure, Feed, Hint, Listed, Watched } from "../../forges/polling/source.ts";
import type { Event } from "../../gate/event.ts";
import { messageOf } from "../../system/errors.ts";
import { sameName } from "../../system/text.ts";
import { failedAgain } from "./failure.ts";
import { RepoRecord, type Watching } from "./record.ts";
import type { RepoHealth } from "./watch.ts";

const GAP = "the forge does not list as far back as the last read, so older requests here were missed";

/** What the repositories of one cycle share. */
export interface Cycle extends Watching {
  interval: number;
  /** Resolves once the events are durable. */
  admit(events: Event[]): Promise<void>;
  counts: { fetched: number; notModified: number };
}

/** One repository during one cycle. */
export class PolledRepo {
  readonly name: string;
  #cycle: Cycle;
  #hint?: Hint;
  #record: RepoRecord;

  constructor(cycle: Cycle, name: string) {
    this.#cycle = cycle;
    this.name = name;
    this.#record = new RepoRecord(cycle, name);
  }

  get #watched(): Watched | undefined {
    return this.#record.watched;
  }

  get id(): string | undefined {
    return this.#watched?.id;
  }

  /** When its least recently read list was read. */
  get sweptAt(): number {
    return Math.min(...this.#readyLists().map((list) => this.#watched!.state.cursors[list.name]!.readAt));
  }

  load({ ids }: Listed, hint?: Hint): Promise<void> {
    this.#hint = hint;
    return this.#record.load(hint?.ids ?? ids);
  }

  /** Whether there is reason to read it now, as opposed to its turn in the sweep. */
  get urgent(): boolean {
    if (this.#needsResolving()) return true;
    if (!this.#watched) return false;
    const { state } = this.#watched;
    return this.#readyLists().some((list) => this.#mayHaveNews(list)) ||
      this.#readyFollowers().some((feed) => feed.isDue?.(state));
  }

  /** Reads the feeds that may have news, or with `sweep` all of them. Throws if the cycle cannot go on. */
  async visit(sweep: boolean): Promise<void> {
    if (this.#needsResolving()) await this.#resolve();
    if (!this.#watched) return;
    const lists = this.#readyLists().filter((list) => sweep || this.#mayHaveNews(list));
    const events: Event[] = [];
    try {
      const reads = await Promise.allSettled(lists.map((list) => this.#read(list, events)));
      for (const read of reads) if (read.status === "rejected") throw read.reason;
      for (const feed of this.#readyFollowers()) await this.#read(feed, events);
    } finally {
      await this.#cycle.admit(events.sort((a, b) => a.at - b.at));
      await this.#record.saveState();
    }
  }

  health(): RepoHealth {
    const state = this.#watched?.state;
    const failures = Object.entries(
      this.#record.named.failure ? { repository: this.#record.named.failure } : state?.failures ?? {},
    );
    const read = Object.values(state?.cursors ?? {}).flatMap((cursor) =>
      cursor?.mark === undefined ? [] : cursor
    );
    return {
      name: this.name,
      renamedTo: state && !sameName(state.name, this.name) ? state.name : undefined,
      since: this.#record.named.since,
      readAt: read.length ? Math.max(...read.map((cursor) => cursor.readAt)) : undefined,
      failing: failures.length
        ? failures.map(([feed, { reason, since, retryAt }]) => ({ feed, reason, since, retryAt }))
        : undefined,
    };
  }

  async #read(feed: Feed, events: Event[]): Promise<void> {
    const { log, counts } = this.#cycle;
    const { failures } = this.#watched!.state;
    try {
      const result = await feed.read(this.#watched!);
      for (const event of result.events) events.push(event);
      if (!feed.follows) counts[result.notModified ? "notModified" : "fetched"]++;
      if (result.gap) log.warn("poll_events_gap", { repo: this.name, endpoint: feed.name, message: GAP });
      if (result.error) throw result.error;
      delete failures[feed.name];
    } catch (error) {
      failures[feed.name] = this.#failed(feed.name, error, failures[feed.name]);
    }
  }

  #failed(endpoint: string, error: unknown, before?: Failure): Failure {
    if (error instanceof Unavailable) throw error;
    // Every other repository would answer the same, and a forge may lock out those who keep trying.
    if (error instanceof ForgeError && error.status === 401) throw new TokenFailure(error.message);
    const { budget, log, interval } = this.#cycle;
    log.warn("poll_repo_failed", { repo: this.name, endpoint, reason: messageOf(error) });
    return failedAgain(before, error, budget.now(), interval);
  }

  #isReady(failure?: Failure): boolean {
    return !failure || failure.retryAt <= this.#cycle.budget.now();
  }

  #readyFeeds(): Feed[] {
    const state = this.#watched?.state;
    if (!state) return [];
    return this.#cycle.source.feeds.filter((feed) =>
      feed.isArmed(state) && this.#isReady(state.failures[feed.name])
    );
  }

  #readyLists(): Feed[] {
    return this.#readyFeeds().filter((feed) => !feed.follows);
  }

  #readyFollowers(): Feed[] {
    return this.#readyFeeds().filter(({ follows }) => follows && !this.#watched?.state.failures[follows]);
  }

  #mayHaveNews(list: Feed): boolean {
    const { state } = this.#watched!;
    const { readAt, unfinished } = state.cursors[list.name]!;
    if (!this.#hint || unfinished || state.failures[list.name] || list.isDue?.(state)) return true;
    return stillWatched(this.#hint.movedAt[list.name], readAt);
  }

  #needsResolving(): boolean {
    if (this.#hint || !this.#isReady(this.#record.named.failure)) return false;
    const state = this.#watched?.state;
    if (!state || this.#record.named.failure || this.#record.nameIsOld) return true;
    const lists = this.#readyLists();
    // When every list fails, the repository may have been deleted and made again.
    return lists.length > 0 && Object.keys(state.cursors).every((list) => list in state.failures);
  }

  async #resolve(): Promise<void> {
    const ids = await this.#cycle.source.resolve(this.name).catch((error) => {
      this.#record.named.failure = this.#failed("repository", error, this.#record.named.failure);
    });
    await (ids ? this.#record.bind(ids) : this.#record.saveName());
  }
}
