import { ACTIVE_FOR, delayWith, shareOut, spread } from "../../forges/polling/schedule.ts";
import type { Delay } from "../../forges/polling/watch.ts";
import type { PolledRepo } from "./repo.ts";

/** Chooses whom the hints ask about, when they cannot ask about all. */
export class HintScheduler {
  #interval: number;
  #round = 0;
  #askedIn = new WeakMap<PolledRepo, number>();

  constructor(interval: number) {
    this.#interval = interval;
  }

  /** At most `room` of them: the active ones, and of the others those that have waited longest. */
  choose(repos: PolledRepo[], room: number, now: number): { asked: PolledRepo[]; delay?: Delay } {
    const choice = repos.length <= room ? { asked: repos } : this.#chooseSome(repos, room, now);
    this.#round++;
    for (const repo of choice.asked) this.#askedIn.set(repo, this.#round);
    return choice;
  }

  #chooseSome(repos: PolledRepo[], room: number, now: number): { asked: PolledRepo[]; delay?: Delay } {
    // Where webhooks arrive, polling only makes up for a lost one, so it can wait.
    const isActive = (repo: PolledRepo): boolean =>
      now - repo.activeAt < ACTIVE_FOR && !repo.record.watched?.state.byWebhook;
    // Among those never asked the clock picks the start, so that a process that keeps restarting gets round too.
    // Neighbours in the list tend to be busy together, so they are spread over the cycles.
    const start = Math.floor(now / this.#interval);
    const firstTurn = (place: number): number => -spread(start + place);
    const inTurn = repos.map((repo, place) => ({ repo, round: this.#askedIn.get(repo) ?? firstTurn(place) }))
      .sort((a, b) => a.round - b.round)
      .map(({ repo }) => repo);
    const [active, dormant] = [inTurn.filter(isActive), inTurn.filter((repo) => !isActive(repo))];

    const counts = { active: active.length, dormant: dormant.length };
    const share = shareOut(room, counts);
    return {
      asked: [...active.slice(0, share.active), ...dormant.slice(0, share.dormant)],
      delay: delayWith(room, counts, this.#interval),
    };
  }
}
