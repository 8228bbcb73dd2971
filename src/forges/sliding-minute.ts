import { type Clock, MINUTE } from "../system/clock.ts";

/** One request's part of a limit. It may be corrected once the request is over. */
export interface Charge {
  /** On the monotonic clock. */
  readonly at: number;
  amount: number;
}

/** A limit on what may be spent in any 60 seconds. */
export class SlidingMinute {
  #limit: number;
  #clock: Clock;
  #charges: Charge[] = [];

  constructor(limit: number, clock: Clock) {
    this.#limit = limit;
    this.#clock = clock;
  }

  /** How long until `amount` more fits. */
  waitFor(amount: number): number {
    const now = this.#forgetOld();
    let room = this.#limit - amount;
    for (let i = this.#charges.length - 1; i >= 0; i--) {
      room -= this.#charges[i].amount;
      if (room < 0) return this.#charges[i].at + MINUTE - now;
    }
    return 0;
  }

  spentWithin(ms: number): number {
    const from = this.#forgetOld() - ms;
    return this.#charges.reduce((sum, { at, amount }) => at > from ? sum + amount : sum, 0);
  }

  charge(amount: number): Charge {
    const charge = { at: this.#forgetOld(), amount };
    this.#charges.push(charge);
    return charge;
  }

  #forgetOld(): number {
    const now = this.#clock.monotonic();
    while (this.#charges.length && this.#charges[0].at <= now - MINUTE) this.#charges.shift();
    return now;
  }
}
