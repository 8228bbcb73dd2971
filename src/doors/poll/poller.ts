import { fingerprintOf } from "../../config/rulebook.ts";
import { TokenFailure, Unavailable } from "../../forges/forge.ts";
import type { Summary, Watch } from "../../forges/polling/watch.ts";
import { HOUR } from "../../system/clock.ts";
import { messageOf, UsageError } from "../../system/errors.ts";
import { digest } from "../../system/text.ts";
import { Cycle } from "./cycle.ts";
import { EventBatch, type Settling } from "./event-batch.ts";
import { lastAskToRetry } from "./failure.ts";
import { RepoList } from "./repo-list.ts";
import { HintScheduler } from "./hint-scheduler.ts";
import { TimeBudget } from "./time-budget.ts";
import { lastWatch, reposIn, saveWatch } from "./watch.ts";
import { type PollContext, pollContextFor, type PollParts, siteOf } from "./context.ts";

export interface CycleOptions {
  /** Ends the cycle after the visits under way. */
  signal?: AbortSignal;
  /** No cycle follows, so it leaves nothing for later to save time, and waits for the forge's limits instead. */
  unhurried?: boolean;
  /** Tries that the caller has begun, which count in the summary. */
  earlier?: Settling[];
}

type CycleResult = Pick<Watch, "repos" | "absent" | "deferred" | "unread" | "delay" | "interrupted"> & {
  counts: Pick<Summary, "fetched" | "notModified">;
};

/** The poll door: one cycle at a time over one set of repositories. */
export class Poller {
  /** Names the set of repositories. */
  #set: string;
  #id = crypto.randomUUID().slice(0, 8);
  #parts: PollParts;
  #context: PollContext;
  #repoList: RepoList;
  #hintScheduler: HintScheduler;
  #timeBudget: TimeBudget;
  /** Since when whatever is new has been wanted. Like the next two, on the monotonic clock. */
  #wantedSince: number;
  #editedAt?: number;
  #warnedAt = -Infinity;
  /** Whether the last cycle got as far as recording what was new to it. */
  #caughtUp = false;
  /** Why the forge rejects the credential, for as long as it does. */
  #rejection?: string;

  constructor(parts: PollParts, interval: number) {
    const { connection: { id, budget, polling }, source, system: { clock } } = parts;
    const { repos, shared = false } = polling ?? {};
    const scope = repos?.map((name) => name.toLowerCase()).sort() ?? source.grant?.id;
    this.#set = digest(`${siteOf(parts)} ${scope}${repos && shared ? ` ${id}` : ""}`);
    this.#parts = parts;
    this.#wantedSince = parts.wantedSince ?? clock.monotonic();
    const floor = (): number => budget.now() - Math.ceil(clock.monotonic() - this.#wantedSince);
    this.#context = pollContextFor(parts, interval, floor);
    this.#repoList = new RepoList(this.#context, { repos, shared });
    this.#hintScheduler = new HintScheduler(interval);
    this.#timeBudget = new TimeBudget(budget, interval);
  }

  /** The same in every poller that would do just what this one does. */
  get task(): string {
    return `${this.#set}:${fingerprintOf(this.#parts.rulebook.policy)}`;
  }

  /** Reads what is due, settles what it finds, and publishes how that went, also if it throws. */
  async cycle(options: CycleOptions = {}): Promise<Watch> {
    const { store, intake, system: { clock, log } } = this.#parts;
    const began = { at: clock.now(), monotonic: clock.monotonic() };
    if (this.#caughtUp) this.#wantedSince = this.#editedAt ?? began.monotonic;
    this.#editedAt = undefined;
    this.#caughtUp = false;
    this.#takeRules();
    const last = await lastWatch(store, this.#set, this.#context.rules);
    const elapsed = last ? began.at - last.at : 0;

    const batch = new EventBatch(intake);
    for (const settling of options.earlier ?? []) batch.follow(settling);
    let result: CycleResult;
    try {
      // The last cycle's clock may have been ahead of this one's.
      result = await this.#read(batch, elapsed < 0 ? this.#context.interval : elapsed, options);
    } catch (error) {
      // Positions may have moved in memory past events that were not stored.
      this.#repoList.forget();
      const { repos = [], absent } = last ?? {};
      const counts = { fetched: 0, notModified: 0 };
      const failed = { repos, absent, counts, deferred: 0, interrupted: messageOf(error) };
      await this.#publish(failed, batch, began, last).catch(() => {});
      throw error;
    } finally {
      this.#timeBudget.end();
      this.#context.beforeEdit = undefined;
    }
    const watch = await this.#publish(result, batch, began, last);
    log.info("poll_cycle", { ...watch.summary, forge: watch.forge, connection: watch.connection });
    return watch;
  }

  /** Another instance has the lease. While that one is `alive`, it is the one that records what is new. */
  standBy(alive: boolean): void {
    this.#repoList.forget();
    this.#caughtUp = false;
    if (!alive) return;
    this.#wantedSince = this.#parts.system.clock.monotonic();
    this.#context.positions.clear();
  }

  /** Call it at least `every` ms, so that a list which an edit of the rules adds is read from the edit on. */
  lookForEdit(every: number): void {
    const { rulebook, system: { clock } } = this.#parts;
    if (this.#context.rules !== fingerprintOf(rulebook.policy)) this.#editedAt ??= clock.monotonic() - every;
  }

  #takeRules(): void {
    const { connection: { forge }, source, rulebook } = this.#parts;
    const context = this.#context;
    if (context.rules !== fingerprintOf(rulebook.policy)) {
      const watched = this.#repoList.repos.flatMap(({ record }) => record.watched ?? []);
      context.beforeEdit = new Map(watched.map(({ id, state }) => [id, state]));
      context.rules = fingerprintOf(rulebook.policy);
      this.#repoList.forget();
    }
    context.topics = rulebook.topics(forge);
    context.feeds = source.feedsFor(context.topics);
  }

  async #read(batch: EventBatch, elapsed: number, { signal, unhurried }: CycleOptions): Promise<CycleResult> {
    const { source, system: { clock, log } } = this.#parts;
    const hintTime = unhurried ? Infinity : this.#timeBudget.begin(elapsed);
    this.#context.round = `${this.#id} ${await lastAskToRetry(this.#parts.store) ?? ""}`;
    await this.#repoList.update();
    this.#caughtUp = true;
    const cycle = new Cycle(this.#context, this.#repoList.repos, batch, clock, signal);
    const room = unhurried ? undefined : source.hintsPer?.(this.#context.interval, hintTime);
    await cycle.askHints(this.#hintScheduler, room ?? Infinity);

    const { news = [], others = [] } = Object.groupBy(
      cycle.plan(elapsed),
      ({ reasons }) => reasons[0] === "news" ? "news" : "others",
    );
    await this.#timeBudget.readingNews(() => cycle.visit(news));
    this.#timeBudget.reserveFor(batch.count);
    await cycle.visit(others);
    await batch.store();

    const { obstacle, counts, delay, deferred, hintsRefused } = cycle;
    if (obstacle && !(obstacle instanceof Unavailable)) throw obstacle;
    const setback = obstacle ?? hintsRefused;
    this.#rejection = setback instanceof TokenFailure
      ? this.#rejection ?? await this.#askWhyRejected()
      : undefined;
    const reason = setback && (this.#rejection ?? messageOf(setback));
    if (setback instanceof TokenFailure) log.warn("poll_token_failed", { reason });
    if (deferred.length) this.#warnOfShortage(deferred.length);
    const unlisted = this.#repoList.listings.find(({ listing }) => !listing.entry)?.failure;
    return {
      ...reposIn(this.#repoList),
      counts,
      delay,
      deferred: deferred.length,
      unread: deferred.filter((reason) => reason === "news" || reason === "unknown").length,
      interrupted: reason ?? unlisted?.reason,
    };
  }

  /** Signing in names the setting that holds the credential. */
  #askWhyRejected(): Promise<string | undefined> {
    return this.#parts.connection.identify()
      .then(() => undefined, (error) => error instanceof UsageError ? error.message : undefined);
  }

  /** At most hourly, since with very many repositories the sweep is always behind. */
  #warnOfShortage(deferred: number): void {
    const { connection: { forge, budget }, system: { clock, log } } = this.#parts;
    if (clock.monotonic() - this.#warnedAt < HOUR) return;
    this.#warnedAt = clock.monotonic();
    const message = `the API's limits are near, so ${deferred} repositories wait for a later cycle`;
    log.warn("poll_sweep_slowed", { message, forge, deferred, remaining: budget.quota?.remaining });
  }

  async #publish(
    { counts, ...result }: CycleResult,
    batch: EventBatch,
    { at, monotonic }: { at: number; monotonic: number },
    last?: Watch,
  ): Promise<Watch> {
    const { connection: { forge, id, budget, polling }, store, system: { clock } } = this.#parts;
    const summary: Summary = {
      repos: result.repos.length,
      ...counts,
      enqueued: await batch.queued(),
      failing: result.repos.filter((repo) => repo.failing).length,
      waiting: await store.count("waiting"),
      held: await store.count("held"),
      ms: Math.round(clock.monotonic() - monotonic),
    };
    const watch: Watch = {
      forge,
      connection: id,
      wanted: polling?.repos,
      rules: this.#context.rules,
      at,
      interval: this.#context.interval,
      summary,
      quota: budget.quota,
      ...result,
      interruptedSince: result.interrupted ? last?.interruptedSince ?? at : undefined,
    };
    await saveWatch(store, this.#set, watch, clock.now());
    if (polling) polling.lastCycle = { at, age: () => clock.monotonic() - monotonic };
    return watch;
  }
}
