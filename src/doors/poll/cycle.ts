import { Unavailable } from "../../forges/forge.ts";
import { HANDFUL, SWEEP_PERIOD } from "../../forges/polling/schedule.ts";
import type { Hint } from "../../forges/polling/source.ts";
import type { Delay } from "../../forges/polling/watch.ts";
import type { Event } from "../../gate/event.ts";
import { type Clock, DAY, SECOND } from "../../system/clock.ts";
import { messageOf } from "../../system/errors.ts";
import type { EventBatch } from "./event-batch.ts";
import { affords, READ_REASONS, type ReadReason } from "./read-reason.ts";
import type { PolledRepo, VisitOptions } from "./repo.ts";
import type { HintScheduler } from "./hint-scheduler.ts";
import type { PollContext } from "./context.ts";

const REPOS_AT_ONCE = 16;
const SWEEP_OVERDUE = 4 * SWEEP_PERIOD;
const PROGRESS_EVERY = 5 * SECOND;
/** What is found waits no longer than this for a sweep that may find something older. */
const SWEEP_HOLDS_UP = 15 * SECOND;

export interface Visit {
  repo: PolledRepo;
  /** At least one, the most pressing first. */
  reasons: ReadReason[];
  options: VisitOptions;
}

/** The reading of one cycle: hints, then visits to the repositories, the most pressing first. */
export class Cycle {
  readonly counts = { fetched: 0, notModified: 0 };
  /** The visits that the budget did not allow. */
  readonly deferred: ReadReason[] = [];
  delay?: Delay;
  /** Why there are no hints, if the forge is not to be asked for now. */
  hintsRefused?: Unavailable;
  /** What ended the visits early. */
  obstacle?: unknown;
  #context: PollContext;
  #repos: PolledRepo[];
  #batch: EventBatch;
  #clock: Clock;
  #signal?: AbortSignal;
  #storedAt = 0;
  #progress: { done: number; of: number; reportedAt: number };

  constructor(
    context: PollContext,
    repos: PolledRepo[],
    batch: EventBatch,
    clock: Clock,
    signal?: AbortSignal,
  ) {
    this.#context = context;
    this.#repos = repos;
    this.#batch = batch;
    this.#clock = clock;
    this.#signal = signal;
    this.#progress = { done: 0, of: 0, reportedAt: clock.monotonic() };
    if (context.budget.paused) this.obstacle = context.budget.limited();
  }

  get #hinting(): boolean {
    const { source, feeds } = this.#context;
    return source.hints !== undefined && feeds.size > 0 && this.#repos.length > HANDFUL;
  }

  /** Asks which repositories have moved, for as many as there is `room`. */
  async askHints(hintScheduler: HintScheduler, room: number): Promise<void> {
    const { source, budget, log } = this.#context;
    if (!this.#hinting || this.obstacle) return;
    const { asked, delay } = hintScheduler.choose(this.#repos, room, budget.now());
    this.delay = delay;

    const started = this.#clock.monotonic();
    const needed = asked.reduce((since, repo) => Math.min(since, repo.hintFrom), budget.now());
    const since = Math.max(needed, budget.now() - DAY);
    let hints: Map<string, Hint> | undefined;
    try {
      hints = await source.hints?.(
        asked.map(({ name, record }) => ({ name, ids: record.named.ids })),
        since,
        log,
      );
    } catch (error) {
      if (error instanceof Unavailable) return void (this.hintsRefused = error);
      log.warn("poll_hint_failed", { unanswered: asked.length, reason: messageOf(error) });
    }
    // Worked out afterwards, as the answers may have put the forge's time right.
    const askedAt = budget.now() - Math.ceil(this.#clock.monotonic() - started);
    await Promise.all(asked.map(async (repo) => {
      const hint = hints?.get(repo.name);
      if (hint) await repo.applyHint(hint, since, askedAt);
      else repo.hints.unhinted = true;
    }));
  }

  /** The repositories that there is reason to visit: by reason, and for each the longest unread first. */
  plan(elapsed: number): Visit[] {
    const { budget, interval } = this.#context;
    // An old and a new name may both be listed.
    const byId = new Map<string, PolledRepo>();
    for (const repo of this.#repos) byId.getOrInsert(repo.record.watched?.id ?? repo.name, repo);
    const repos = [...byId.values()].map((repo) => ({ repo, sweptAt: repo.sweptAt }))
      .sort((a, b) => a.sweptAt - b.sweptAt || 0);

    // A turn that comes up just after a cycle waits for the next, which under `--once` may be long in coming.
    const untilNext = Math.max(elapsed, interval) + interval / 2;
    const period = Math.max(SWEEP_PERIOD - untilNext, interval / 2);
    const share = Math.ceil(repos.length * Math.min(elapsed, interval) / period);
    const now = budget.now();
    const visits = repos.flatMap(({ repo, sweptAt }, place) => {
      const options: VisitOptions = { hinting: this.#hinting };
      if (now - sweptAt >= SWEEP_OVERDUE) options.sweep = "overdue";
      else if (place < share || now - sweptAt >= period) options.sweep = "sweep";
      const reasons = repo.reasons(options);
      return reasons.length ? [{ repo, reasons, options }] : [];
    });
    this.#progress.of = visits.length;
    return visits.sort((a, b) => READ_REASONS.indexOf(a.reasons[0]) - READ_REASONS.indexOf(b.reasons[0]));
  }

  /** Makes those visits that the budget allows, until the signal or an obstacle ends them. */
  async visit(visits: Visit[]): Promise<void> {
    const { budget, feeds } = this.#context;
    let next = 0;
    this.#storedAt = this.#clock.monotonic();
    /** `others` is how many workers go on for longer than this one when time is short. */
    const work = async (others: number): Promise<void> => {
      while (next < visits.length && !this.#signal?.aborted && !this.obstacle) {
        // As time runs out, fewer visits are under way at once, so that together they do not overrun it.
        const isNews = visits[next].reasons[0] === "news";
        if (others && !isNews && budget.timeLeft < others * feeds.size * budget.requestTime) return;
        await this.#visitOne(visits[next++]).catch((error) => this.#stop(error));
      }
    };
    await Promise.all(Array.from({ length: REPOS_AT_ONCE }, (_, place) => work(place)));
  }

  async #visitOne({ repo, reasons, options }: Visit): Promise<void> {
    if (!reasons.some((reason) => affords(this.#context.budget, reason))) {
      return void this.deferred.push(reasons[0]);
    }
    const events: Event[] = [];
    await repo.visit(options, { events, counts: this.counts }).catch((error) => this.#stop(error));
    this.#batch.add(repo, events);
    this.#reportProgress();

    const now = this.#clock.monotonic();
    const heldUp = reasons[0] !== "news" && now - this.#storedAt >= SWEEP_HOLDS_UP;
    if (!heldUp && !this.#batch.isFull) return;
    this.#storedAt = now;
    await this.#batch.store();
  }

  /** A failure of postern's own outranks one of the forge's, as it means that something was not stored. */
  #stop(error: unknown): void {
    if (!this.obstacle || this.obstacle instanceof Unavailable && !(error instanceof Unavailable)) {
      this.obstacle = error;
    }
  }

  #reportProgress(): void {
    const progress = this.#progress;
    progress.done++;
    if (this.#clock.monotonic() - progress.reportedAt < PROGRESS_EVERY) return;
    progress.reportedAt = this.#clock.monotonic();
    this.#context.log.info("poll_progress", { done: progress.done, of: progress.of });
  }
}
