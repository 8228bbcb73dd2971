import { ForgeError } from "../../forges/forge.ts";
import { TokenFailure } from "../../forges/github/api.ts";
import { Unavailable } from "../../forges/github/limits.ts";
import type { Event } from "../../gate/event.ts";
import { messageOf } from "../../system/errors.ts";
import { sameName } from "../../system/text.ts";
import { failedAgain, type Failure } from "./failure.ts";
import { readComments } from "../../forges/github/poll/comments.ts";
import { readEvents } from "../../forges/github/poll/events.ts";
import type { Feed, Source } from "../../forges/github/poll/feed.ts";
import { readPulls } from "../../forges/github/poll/pulls.ts";
import { hasMovedPulls, readReviews } from "../../forges/github/poll/reviews.ts";
import type { Hint } from "../../forges/github/poll/hint.ts";
import { RepoRecord, type Watching } from "./record.ts";
import { type Listed, resolveName } from "./roster.ts";
import { type FeedName, type ListName, LISTS, stillWatched } from "../../forges/github/poll/state.ts";
import type { RepoHealth } from "./watch.ts";

const FEEDS: Record<FeedName, Feed> = {
  events: readEvents,
  comments: readComments,
  pulls: readPulls,
  reviews: readReviews,
};
const GAP = "GitHub does not list as far back as the last read, so older requests here were missed";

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

  get #source(): Source | undefined {
    return this.#record.source;
  }

  get id(): string | undefined {
    return this.#source?.id;
  }

  /** When its least recently read list was read. */
  get sweptAt(): number {
    return Math.min(...this.#readyLists().map((list) => this.#source!.state.cursors[list]!.readAt));
  }

  load({ ids }: Listed, hint?: Hint): Promise<void> {
    this.#hint = hint;
    return this.#record.load(hint ? { id: String(hint.databaseId), nodeId: hint.id } : ids);
  }

  /** Whether there is reason to read it now, as opposed to its turn in the sweep. */
  get urgent(): boolean {
    if (this.#needsResolving()) return true;
    if (!this.#source) return false;
    const { state } = this.#source;
    return this.#readyLists().some((list) => this.#mayHaveNews(list)) ||
      (this.#isReady(state.failures.reviews) && !state.failures.pulls && hasMovedPulls(state));
  }

  /** Reads the feeds that may have news, or with `sweep` all of them. Throws if the cycle cannot go on. */
  async visit(sweep: boolean): Promise<void> {
    if (this.#needsResolving()) await this.#resolve();
    if (!this.#source) return;
    const { state } = this.#source;
    const lists = this.#readyLists().filter((list) => sweep || this.#mayHaveNews(list));
    const events: Event[] = [];
    try {
      const reads = await Promise.allSettled(lists.map((list) => this.#read(list, events)));
      for (const read of reads) if (read.status === "rejected") throw read.reason;
      if (
        state.reviewsFloor !== undefined && this.#isReady(state.failures.reviews) && !state.failures.pulls
      ) {
        await this.#read("reviews", events);
      }
    } finally {
      await this.#cycle.admit(events.sort((a, b) => a.at - b.at));
      await this.#record.saveState();
    }
  }

  health(): RepoHealth {
    const state = this.#source?.state;
    const failures = Object.entries(
      this.#record.named.failure ? { repository: this.#record.named.failure } : state?.failures ?? {},
    );
    const read = Object.values(state?.cursors ?? {}).filter((cursor) => cursor.mark !== undefined);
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

  async #read(feed: FeedName, events: Event[]): Promise<void> {
    const { log, counts } = this.#cycle;
    const { failures } = this.#source!.state;
    try {
      const result = await FEEDS[feed](this.#source!);
      for (const event of result.events) events.push(event);
      if (feed !== "reviews") counts[result.notModified ? "notModified" : "fetched"]++;
      if (result.gap) log.warn("poll_events_gap", { repo: this.name, endpoint: feed, message: GAP });
      if (result.error) throw result.error;
      delete failures[feed];
    } catch (error) {
      failures[feed] = this.#failed(feed, error, failures[feed]);
    }
  }

  #failed(endpoint: string, error: unknown, before?: Failure): Failure {
    if (error instanceof Unavailable) throw error;
    // Every other repository would answer the same, and GitHub locks out those who keep trying.
    if (error instanceof ForgeError && error.status === 401) throw new TokenFailure(error.message);
    const { api, log, interval } = this.#cycle;
    log.warn("poll_repo_failed", { repo: this.name, endpoint, reason: messageOf(error) });
    return failedAgain(before, error, api.limits.now(), interval);
  }

  #isReady(failure?: Failure): boolean {
    return !failure || failure.retryAt <= this.#cycle.api.limits.now();
  }

  #readyLists(): ListName[] {
    const state = this.#source?.state;
    return LISTS.filter((list) => state?.cursors[list] && this.#isReady(state.failures[list]));
  }

  #mayHaveNews(list: ListName): boolean {
    const { state } = this.#source!;
    const { readAt, unfinished } = state.cursors[list]!;
    if (!this.#hint || unfinished || state.failures[list]) return true;
    const { issues, pullRequests } = this.#hint;
    if (list !== "pulls") return stillWatched(Math.max(issues, pullRequests), readAt);
    // The first look is what later heads are compared with.
    return state.pullsListedAt === undefined || stillWatched(pullRequests, readAt);
  }

  #needsResolving(): boolean {
    if (this.#hint || !this.#isReady(this.#record.named.failure)) return false;
    const state = this.#source?.state;
    if (!state || this.#record.named.failure || this.#record.nameIsOld) return true;
    const lists = this.#readyLists();
    // When every list fails, the repository may have been deleted and made again.
    return lists.length > 0 && Object.keys(state.cursors).every((list) => list in state.failures);
  }

  async #resolve(): Promise<void> {
    const ids = await resolveName(this.#cycle.api, this.name).catch((error) => {
      this.#record.named.failure = this.#failed("repository", error, this.#record.named.failure);
    });
    await (ids ? this.#record.bind(ids) : this.#record.saveName());
  }
}
