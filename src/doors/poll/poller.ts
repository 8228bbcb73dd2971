import { TokenFailure, Unavailable } from "../../forges/forge.ts";
import type { Summary, Watch } from "../../forges/polling/watch.ts";
import { HOUR } from "../../system/clock.ts";
import { messageOf } from "../../system/errors.ts";
import { digest } from "../../system/text.ts";
import { Cycle } from "./cycle.ts";
import { Harvest, type Settling } from "./harvest.ts";
import { Roster } from "./roster.ts";
import { Rota } from "./rota.ts";
import { TimeShare } from "./time-share.ts";
import { lastWatch, reposIn, saveWatch } from "./watch.ts";
import { type PollParts, siteOf, type Watching, watchingFor } from "./watching.ts";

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
  #parts: PollParts;
  #watching: Watching;
  #roster: Roster;
  #rota: Rota;
  #timeShare: TimeShare;
  /** Since when whatever is new has been wanted. Like the next two, on the monotonic clock. */
  #wantedSince: number;
  #editedAt?: number;
  #warnedAt = -Infinity;
  /** Whether the last cycle got as far as recording what was new to it. */
  #caughtUp = false;

  constructor(parts: PollParts, interval: number) {
    const { connection: { id, budget, polling }, source, system: { clock } } = parts;
    const { repos, shared = false } = polling ?? {};
    const scope = repos?.map((name) => name.toLowerCase()).sort() ?? source.grant?.id;
    this.#set = digest(`${siteOf(parts)} ${scope}${repos && shared ? ` ${id}` : ""}`);
    this.#parts = parts;
    this.#wantedSince = parts.wantedSince ?? clock.monotonic();
    const floor = (): number => budget.now() - Math.ceil(clock.monotonic() - this.#wantedSince);
    this.#watching = watchingFor(parts, interval, floor);
    this.#roster = new Roster(this.#watching, { repos, shared });
    this.#rota = new Rota(interval);
    this.#timeShare = new TimeShare(budget, interval);
  }

  /** The same in every poller that would do just what this one does. */
  get task(): string {
    return `${this.#set}:${this.#parts.intake.peers.fingerprint}`;
  }

  /** Reads what is due, settles what it finds, and publishes how that went, also if it throws. */
  async cycle(options: CycleOptions = {}): Promise<Watch> {
    const { store, intake, system: { clock, log } } = this.#parts;
    const began = { at: clock.now(), monotonic: clock.monotonic() };
    if (this.#caughtUp) this.#wantedSince = this.#editedAt ?? began.monotonic;
    this.#editedAt = undefined;
    this.#caughtUp = false;
    this.#takeRules();
    const last = await lastWatch(store, this.#set, this.#watching.rules);
    const elapsed = last ? began.at - last.at : 0;

    const harvest = new Harvest(intake);
    for (const settling of options.earlier ?? []) harvest.follow(settling);
    let result: CycleResult;
    try {
      // The last cycle's clock may have been ahead of this one's.
      result = await this.#read(harvest, elapsed < 0 ? this.#watching.interval : elapsed, options);
    } catch (error) {
      // Positions may have moved in memory past events that were not stored.
      this.#roster.forget();
      const { repos = [], absent } = last ?? {};
      const counts = { fetched: 0, notModified: 0 };
      const failed = { repos, absent, counts, deferred: 0, interrupted: messageOf(error) };
      await this.#publish(failed, harvest, began, last).catch(() => {});
      throw error;
    } finally {
      this.#timeShare.end();
      this.#watching.beforeEdit = undefined;
    }
    const watch = await this.#publish(result, harvest, began, last);
    log.info("poll_cycle", { ...watch.summary, forge: watch.forge, connection: watch.connection });
    return watch;
  }

  /** Another instance has the lease. While that one is `alive`, it is the one that records what is new. */
  standBy(alive: boolean): void {
    this.#roster.forget();
    this.#caughtUp = false;
    if (alive) this.#wantedSince = this.#parts.system.clock.monotonic();
  }

  /** Call it at least `every` ms, so that a list which an edit of the rules adds is read from the edit on. */
  lookForEdit(every: number): void {
    const { intake: { peers }, system: { clock } } = this.#parts;
    if (this.#watching.rules !== peers.fingerprint) this.#editedAt ??= clock.monotonic() - every;
  }

  #takeRules(): void {
    const { connection: { forge }, source, rulebook, intake: { peers } } = this.#parts;
    const watching = this.#watching;
    if (watching.rules !== peers.fingerprint) {
      const watched = this.#roster.repos.flatMap(({ record }) => record.watched ?? []);
      watching.beforeEdit = new Map(watched.map(({ id, state }) => [id, state]));
      watching.rules = peers.fingerprint;
      this.#roster.forget();
    }
    watching.topics = rulebook.topics(forge);
    watching.feeds = source.feedsFor(watching.topics);
  }

  async #read(harvest: Harvest, elapsed: number, { signal, unhurried }: CycleOptions): Promise<CycleResult> {
    const { source, system: { clock, log } } = this.#parts;
    const hintTime = unhurried ? Infinity : this.#timeShare.begin(elapsed);
    await this.#roster.update();
    this.#caughtUp = true;
    const cycle = new Cycle(this.#watching, this.#roster.repos, harvest, clock, signal);
    const room = unhurried ? undefined : source.hintsPer?.(this.#watching.interval, hintTime);
    await cycle.askHints(this.#rota, room ?? Infinity);

    const { news = [], others = [] } = Object.groupBy(
      cycle.plan(elapsed),
      ({ needs }) => needs[0] === "news" ? "news" : "others",
    );
    await this.#timeShare.readingNews(() => cycle.visit(news));
    this.#timeShare.reserveFor(harvest.count);
    await cycle.visit(others);
    await harvest.store();

    const { obstacle, counts, delay, deferred, hintsRefused } = cycle;
    if (obstacle && !(obstacle instanceof Unavailable)) throw obstacle;
    const setback = obstacle ?? hintsRefused;
    if (setback instanceof TokenFailure) log.warn("poll_token_failed", { reason: setback.message });
    if (deferred.length) this.#warnOfShortage(deferred.length);
    const unlisted = this.#roster.sought.find(({ listing }) => !listing.entry)?.failure;
    return {
      ...reposIn(this.#roster),
      counts,
      delay,
      deferred: deferred.length,
      unread: deferred.filter((need) => need === "news" || need === "unknown").length,
      interrupted: setback ? messageOf(setback) : unlisted?.reason,
    };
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
    harvest: Harvest,
    { at, monotonic }: { at: number; monotonic: number },
    last?: Watch,
  ): Promise<Watch> {
    const { connection: { forge, id, budget, polling }, store, system: { clock } } = this.#parts;
    const summary: Summary = {
      repos: result.repos.length,
      ...counts,
      enqueued: await harvest.queued(),
      failing: result.repos.filter((repo) => repo.failing).length,
      waiting: await store.count("waiting"),
      held: await store.count("held"),
      ms: Math.round(clock.monotonic() - monotonic),
    };
    const watch: Watch = {
      forge,
      connection: id,
      wanted: polling?.repos,
      rules: this.#watching.rules,
      at,
      interval: this.#watching.interval,
      summary,
      quota: budget.quota,
      ...result,
      interruptedSince: result.interrupted ? last?.interruptedSince ?? at : undefined,
    };
    await saveWatch(store, this.#set, watch, clock.now());
    return watch;
  }
}
