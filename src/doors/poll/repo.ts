import { ForgeError, TokenFailure, Unavailable } from "../../forges/forge.ts";
import { type Cursor, OVERLAP } from "../../forges/polling/cursor.ts";
import { isMissing } from "../../forges/polling/listing.ts";
import type { Failure, Feed, Hint, RepoIds, Watched } from "../../forges/polling/source.ts";
import type { Summary } from "../../forges/polling/watch.ts";
import type { Event } from "../../gate/event.ts";
import { messageOf } from "../../system/errors.ts";
import { failedAgain, mayRetry } from "./failure.ts";
import { HintedChanges } from "./hinted-changes.ts";
import { affords, READ_REASONS, type ReadReason } from "./read-reason.ts";
import type { RepoRecord } from "./record.ts";
import type { PollContext } from "./context.ts";

const GAP = "the forge does not list as far back as the last read, so older requests here were missed";
const SKIPPED = "the forge listed a row that postern cannot read; if it was a request, ask again";

/** What decides a repository's reasons to be read in one cycle. */
export interface VisitOptions {
  /** There are hints, or else everything is read. */
  hinting: boolean;
  /** Set if it is this repository's turn in the sweep. */
  sweep?: "sweep" | "overdue";
}

/** Where a visit puts what it finds. */
export interface Findings {
  events: Event[];
  counts: Pick<Summary, "fetched" | "notModified">;
}

interface ArmedList {
  feed: Feed;
  cursor: Cursor;
}

/** One watched name: what there is reason to read in it, and the reading. */
export class PolledRepo {
  readonly name: string;
  readonly record: RepoRecord;
  hints = new HintedChanges();
  #context: PollContext;

  constructor(context: PollContext, name: string, record: RepoRecord) {
    this.#context = context;
    this.name = name;
    this.record = record;
  }

  /** When the list was read that the sweep has left alone for longest. `Infinity` if it has none to read. */
  get sweptAt(): number {
    return Math.min(...this.#lists().map(({ feed, cursor }) => feed.hintSuffices ? Infinity : cursor.readAt));
  }

  /** How far back a hint has to reach. */
  get hintFrom(): number {
    const readAt = Math.min(...this.#lists().map(({ cursor }) => cursor.readAt));
    return Math.max(readAt, this.hints.hintedAt ?? -Infinity) - OVERLAP;
  }

  /** When anything in it last moved, as far as is known. */
  get activeAt(): number {
    if (this.hints.hintedAt !== undefined) return this.hints.activeAt;
    return Math.max(...this.#lists().map(({ cursor: { mark = 0, floor } }) => mark > floor ? mark : 0));
  }

  /** The forge has just said where the name leads. */
  async leadsTo(ids: RepoIds, floor?: number): Promise<void> {
    if (this.record.watched && this.record.watched.id !== ids.id) this.hints = new HintedChanges();
    await this.record.bind(ids, floor);
  }

  async applyHint(hint: Hint, since: number, askedAt: number): Promise<void> {
    if (hint.ids && this.record.isWorthSaving(hint.ids)) await this.leadsTo(hint.ids);
    this.hints.applyHint(hint, [...this.#context.feeds], since, askedAt);
  }

  /** The reasons to visit it, the most pressing first. */
  reasons(options: VisitOptions): ReadReason[] {
    const reasons = this.#lists().flatMap((list) => this.#reasonsToRead(list, options));
    reasons.push(this.#reasonToResolve(options));
    const state = this.record.watched?.state;
    for (const feed of this.#followers()) {
      if (state?.failures[feed.name]) reasons.push("unknown");
      if (state && feed.isDue?.(state)) reasons.push("recheck");
    }
    if (!options.hinting && reasons.some(Boolean)) return ["news"];
    return READ_REASONS.filter((reason) => reasons.includes(reason));
  }

  /** Reads what there is reason and budget for. Throws if the cycle cannot go on; what it found is still good. */
  async visit(options: VisitOptions, findings: Findings): Promise<void> {
    await this.record.refresh();
    if (this.#reasonToResolve(options)) await this.#resolve();
    const { watched } = this.record;
    if (!watched) return;

    const { budget } = this.#context;
    const due = this.#lists().filter((list) =>
      this.#reasonsToRead(list, options).some((reason) => reason && affords(budget, reason))
    );
    try {
      const reads = await Promise.allSettled(due.map(({ feed }) => this.#read(feed, watched, findings)));
      for (const read of reads) if (read.status === "rejected") throw read.reason;
      for (const feed of this.#followers()) await this.#read(feed, watched, findings);
      if (due.length) this.hints.unhinted = false;
      watched.armed = [];
    } finally {
      this.record.rewind(watched);
    }
  }

  #reasonsToRead({ feed, cursor }: ArmedList, { hinting, sweep }: VisitOptions): (ReadReason | undefined)[] {
    const state = this.record.watched?.state;
    if (!hinting || cursor.unfinished) return ["news"];
    const hinted = this.hints.readReason(feed.name, cursor, this.#context.budget.now());
    const firstLook = state && feed.isDue?.(state) ? "firstLook" : undefined;
    const failed = state?.failures[feed.name] ? "unknown" : undefined;
    return [hinted, failed, firstLook, feed.hintSuffices ? undefined : sweep];
  }

  /** Why to look up where the name leads. A hint that tells it saves that. */
  #reasonToResolve({ hinting, sweep }: VisitOptions): ReadReason | undefined {
    const { named, watched, nameIsOld } = this.record;
    if (!mayRetry(named.failure, this.#context)) return undefined;
    // When every list fails, the repository may have been deleted and made again.
    const allFail = watched !== undefined && this.#lists().length > 0 &&
      Object.keys(watched.state.cursors).every((list) => list in watched.state.failures);
    if (watched && !named.failure && !allFail && !nameIsOld) return undefined;
    if (!hinting) return "news";
    if (this.hints.unhinted) return "unknown";
    if (this.hints.hintedAt === undefined) return undefined;
    if (named.failure || allFail) return "unknown";
    return watched ? sweep : "news";
  }

  async #resolve(): Promise<void> {
    const { named } = this.record;
    let ids: RepoIds;
    try {
      ids = await this.#context.source.resolve(this.name);
    } catch (error) {
      named.absent = this.#context.shared && !named.ids && isMissing(error);
      named.failure = named.absent
        ? failedAgain(named.failure, error, this.#context)
        : this.#failed("repository", error, named.failure);
      return await this.record.saveName();
    }
    const isAnother = ids.id !== this.record.watched?.id;
    await this.leadsTo(ids);
    // A hint that was given without the repository's id may not have been about it.
    if (isAnother) this.hints.unhinted = true;
  }

  async #read(feed: Feed, watched: Watched, { events, counts }: Findings): Promise<void> {
    const { failures } = watched.state;
    try {
      const result = await feed.read(watched, this.#context.topics);
      for (const event of result.events) events.push(event);
      if (!feed.follows) counts[result.notModified ? "notModified" : "fetched"]++;
      if (result.gap) {
        watched.state.gapAt = this.#context.budget.now();
        this.#context.log.warn("poll_events_gap", { repo: this.name, endpoint: feed.name, message: GAP });
      }
      if (result.skipped) {
        this.#context.log.warn("poll_row_skipped", {
          repo: this.name,
          endpoint: feed.name,
          message: SKIPPED,
        });
      }
      if (result.error) throw result.error;
      this.hints.hasRead(feed.name);
      delete failures[feed.name];
    } catch (error) {
      failures[feed.name] = this.#failed(feed.name, error, failures[feed.name]);
    }
  }

  #failed(endpoint: string, error: unknown, before?: Failure): Failure {
    if (error instanceof Unavailable) throw error;
    // Every other repository would answer the same, and a forge may lock out those who keep trying.
    if (error instanceof ForgeError && error.status === 401) throw new TokenFailure(error.message);
    const { forge, log } = this.#context;
    log.warn("poll_repo_failed", { forge, repo: this.name, endpoint, reason: messageOf(error) });
    return failedAgain(before, error, this.#context);
  }

  /** The lists that are armed and not backing off. */
  #lists(): ArmedList[] {
    const state = this.record.watched?.state;
    const lists: ArmedList[] = [];
    for (const feed of this.#context.source.feeds) {
      const cursor = feed.follows ? undefined : state?.cursors[feed.name];
      if (cursor && mayRetry(state?.failures[feed.name], this.#context)) lists.push({ feed, cursor });
    }
    return lists;
  }

  #followers(): Feed[] {
    const state = this.record.watched?.state;
    if (!state) return [];
    return this.#context.source.feeds.filter((feed) =>
      feed.follows && feed.isArmed(state) && !state.failures[feed.follows] &&
      mayRetry(state.failures[feed.name], this.#context)
    );
  }
}
