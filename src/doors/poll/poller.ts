import pLimit from "p-limit";
import type { Rulebook } from "../../config/rulebook.ts";
import { type Connection, TokenFailure, Unavailable } from "../../forges/forge.ts";
import type { Source } from "../../forges/polling/source.ts";
import type { Intake } from "../../intake/intake.ts";
import { REMEMBERED } from "../../intake/ledger.ts";
import type { Decision } from "../../history/decision.ts";
import type { Store } from "../../store/store.ts";
import { MINUTE, SECOND } from "../../system/clock.ts";
import { messageOf } from "../../system/errors.ts";
import type { System } from "../../system/system.ts";
import { digest } from "../../system/text.ts";
import { type Cycle, PolledRepo } from "./repo.ts";
import { Roster } from "./roster.ts";
import type { Summary, Watch } from "../../forges/polling/watch.ts";

/** Up to this many repositories are simply all read each cycle: a 304 costs no quota, and a hint does. */
export const HANDFUL = 10;
export const SWEEP_PERIOD = 30 * MINUTE;
const REPOS_AT_ONCE = 16;
const PROGRESS_EVERY = 5 * SECOND;

export interface PollParts {
  connection: Connection;
  source: Source;
  store: Store;
  intake: Intake;
  rulebook: Rulebook;
  system: System;
}

/** The poll door: one cycle at a time over one set of repositories. */
export class Poller {
  /** Names the set of repositories. */
  readonly set: string;
  #parts: PollParts;
  #interval: number;
  #roster: Roster;
  /** Since when new repositories have been wanted, if no cycle has got as far as recording that. */
  #wantedSince?: number;

  constructor(parts: PollParts, interval: number) {
    const { connection, source, system } = parts;
    const repos = connection.polling?.repos;
    this.set = digest(
      `${source.host} ${repos?.map((name) => name.toLowerCase()).sort() ?? source.grant?.id}`,
    );
    this.#parts = parts;
    this.#interval = interval;
    this.#roster = new Roster(source, repos, system.log);
    this.#wantedSince = system.clock.now();
  }

  /** Reads what is due, settles what it finds, and logs a summary. `signal` ends it after the visits under way. */
  async cycle(signal?: AbortSignal): Promise<Watch> {
    const { connection: { forge, budget }, source, store, intake, rulebook, system: { clock, log } } =
      this.#parts;
    const at = clock.now();
    const floor = budget.onForge(this.#wantedSince ??= at);
    const key = `watch:${this.set}`;
    const last = (await store.read<Watch>(key))?.value;
    const settling: (Promise<Decision | undefined> | undefined)[] = await intake.settler.sweep("all");
    const cycle: Cycle = {
      source,
      budget,
      store,
      log,
      floor,
      feeds: source.feedsFor(rulebook.topics(forge)),
      interval: this.#interval,
      counts: { fetched: 0, notModified: 0 },
      async admit(events) {
        for (const admission of await Promise.all(events.map((event) => intake.admit(event)))) {
          if (admission.stored) settling.push(admission.settled);
        }
      },
    };

    const repos = await this.#load(cycle);
    this.#wantedSince = undefined;
    const { deferred, interrupted } = await this.#visit(this.#plan(repos, last ? at - last.at : 0), signal);
    const decisions = await Promise.all(settling);
    const health = repos.map((repo) => repo.health());
    const summary: Summary = {
      repos: repos.length,
      ...cycle.counts,
      enqueued: decisions.filter((decision) => decision?.outcome === "queued").length,
      failing: health.filter((repo) => repo.failing).length,
      waiting: await store.count("waiting"),
      held: await store.count("held"),
      ms: clock.now() - at,
    };
    log.info("poll_cycle", { ...summary });
    const { quota } = budget;
    const watch: Watch = {
      forge,
      connection: this.#parts.connection.id,
      at,
      interval: this.#interval,
      summary,
      repos: health,
      quota,
      deferred,
      interrupted,
    };
    await store.commit({
      put: [{ key, value: watch, expires: at + REMEMBERED, place: { shelf: "watches", rank: at } }],
    });
    return watch;
  }

  /** Another instance is polling, so what is new when this one takes over has been wanted only since now. */
  standBy(): void {
    this.#wantedSince = this.#parts.system.clock.now();
  }

  async #load(cycle: Cycle): Promise<PolledRepo[]> {
    const listed = await this.#roster.next();
    const names = listed.map(({ name }) => name);
    const hints = names.length > HANDFUL && cycle.feeds.size
      ? await cycle.source.hints?.(listed, 0)
      : undefined;
    return await Promise.all(listed.map(async (entry) => {
      const repo = new PolledRepo(cycle, entry.name);
      await repo.load(entry, hints?.get(entry.name));
      return repo;
    }));
  }

  /** The repositories with news, then this cycle's share of the sweep; in each, the longest unread first. */
  #plan(all: PolledRepo[], elapsed: number): Visit[] {
    const now = this.#parts.connection.budget.now();
    // An old and a new name may both be listed.
    const distinct = new Map(all.toReversed().map((repo) => [repo.id ?? repo.name, repo]));
    const repos = [...distinct.values()].reverse().map((repo) => ({
      repo,
      urgent: repo.urgent,
      sweptAt: repo.sweptAt,
    }))
      .sort((a, b) => a.sweptAt - b.sweptAt || 0);
    // A turn that comes up just after a cycle waits for the next, which under `--once` may be long in coming.
    const untilNext = Math.max(elapsed, this.#interval) + this.#interval / 2;
    const period = Math.max(SWEEP_PERIOD - untilNext, this.#interval / 2);
    const share = Math.ceil(repos.length * Math.min(elapsed, this.#interval) / period);
    return repos.map(({ repo, urgent, sweptAt }, place) => {
      const sweep = sweptAt < Infinity && (place < share || now - sweptAt >= period);
      return { repo, urgent, sweep };
    }).filter(({ urgent, sweep }) => urgent || sweep).sort((a, b) => +b.urgent - +a.urgent);
  }

  async #visit(visits: Visit[], signal?: AbortSignal): Promise<Pick<Watch, "deferred" | "interrupted">> {
    const { connection: { budget }, system: { clock, log } } = this.#parts;
    let [done, deferred, reportedAt] = [0, 0, clock.now()];
    let obstacle: unknown;
    await pLimit(REPOS_AT_ONCE).map(visits, async ({ repo, urgent, sweep }) => {
      if (signal?.aborted || obstacle) return;
      if (!budget.paused && !(urgent ? budget.aboveReserve : budget.spare)) return void deferred++;
      await repo.visit(sweep && budget.spare).catch((error) => obstacle ??= error);
      done++;
      if (clock.now() - reportedAt < PROGRESS_EVERY) return;
      reportedAt = clock.now();
      log.info("poll_progress", { done, of: visits.length });
    });
    if (deferred) {
      const message = `API quota is short, so ${deferred} repositories wait for a later cycle`;
      log.warn("poll_sweep_slowed", { message, deferred, remaining: budget.quota?.remaining });
    }
    if (obstacle instanceof TokenFailure) log.warn("poll_token_failed", { reason: obstacle.message });
    else if (obstacle && !(obstacle instanceof Unavailable)) throw obstacle;
    return { deferred, interrupted: obstacle ? messageOf(obstacle) : undefined };
  }
}

interface Visit {
  repo: PolledRepo;
  urgent: boolean;
  sweep: boolean;
}
