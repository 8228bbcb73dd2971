import { LRUCache } from "lru-cache";
import type { Later } from "../gate/judge.ts";
import { type Clock, MINUTE, SECOND, stopwatch } from "../system/clock.ts";

const LASTS = MINUTE;
/** After this many noes in a row, each further question waits twice as long as the last, up to `LASTS`. */
const FREE_NOES = 5;
const NOES_LAST = 10 * MINUTE;
/** Times from the forge are this far from exact. */
const CLOCK_ERROR = 6 * SECOND;
const MOST_KEPT = 20_000;

/** When an event was first in hand, and when it arrived on the forge's clock. */
export interface Arrival {
  /** From `AccessCache.mark`. */
  mark: number;
  at: number;
}

interface Lookup {
  pending: Promise<boolean>;
  yes?: boolean;
  age(): number;
  asked: Arrival;
  /** How many noes in a row came before it. */
  noes: number;
}

/** Marks order what one turn saw. An event that has had to wait has a new mark, and goes by the time. */
const isAfter = (a: Arrival, b: Arrival): boolean => a.mark > b.mark || a.at > b.at + CLOCK_ERROR;

/** Recent answers to whether somebody may do something. Events that ask the same thing share one request. */
export class AccessCache {
  #clock: Clock;
  #answers = new LRUCache<string, Lookup>({ max: MOST_KEPT });
  #marks = 0;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** A number above all before it, which orders arrivals and questions without a clock. */
  mark(): number {
    return ++this.#marks;
  }

  isKnownYes(question: string): boolean {
    const answer = this.#answers.get(question);
    return !!answer?.yes && answer.age() < LASTS;
  }

  /** A refusal is final, so a no counts only if it was asked after `arrival`: access may be that new. */
  async get(
    question: string,
    arrival: Arrival,
    forgeNow: number,
    ask: () => Promise<boolean>,
  ): Promise<boolean | Later> {
    let last = this.#answers.get(question);
    while (last && last.age() < LASTS) {
      if (await last.pending) return true;
      if (isAfter(last.asked, arrival)) return false;
      // Another event may have asked again meanwhile.
      const latest = this.#answers.get(question);
      if (latest === last) break;
      last = latest;
    }

    const noes = last?.yes === false && last.age() < NOES_LAST ? last.noes + 1 : 0;
    const gap = noes < FREE_NOES ? 0 : Math.min(SECOND * 2 ** (noes - FREE_NOES), LASTS);
    if (last && last.age() < gap) return { kind: "later", reason: "asked_recently", delay: gap - last.age() };

    const asked = { mark: this.mark(), at: forgeNow };
    const answer: Lookup = { pending: ask(), age: stopwatch(this.#clock), asked, noes };
    this.#answers.set(question, answer);
    try {
      return answer.yes = await answer.pending;
    } catch (error) {
      if (this.#answers.get(question) === answer) {
        // The count of noes outlasts a failure.
        if (last?.yes === false) this.#answers.set(question, last);
        else this.#answers.delete(question);
      }
      throw error;
    }
  }
}
