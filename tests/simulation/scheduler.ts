import { setImmediate } from "node:timers";

const PATIENCE = 10_000;

const quiet = () => new Promise((resolve) => setImmediate(resolve));

/**
 * Every store operation and request waits here for its turn. Turns go one at a time, in seeded order, so a run
 * explores interleavings and yet repeats exactly, however fast the store answers.
 */
export class Scheduler {
  #dice;
  #waiting = [];

  constructor(dice) {
    this.#dice = dice;
  }

  turn(operation) {
    return new Promise((resolve, reject) => this.#waiting.push(() => operation().then(resolve, reject)));
  }

  /** Gives out up to `turns` turns, and by default all that are wanted. */
  async run(turns = Infinity) {
    for (await quiet(); turns-- > 0 && this.#waiting.length > 0; await quiet()) {
      await this.#waiting.splice(this.#dice.below(this.#waiting.length), 1)[0]();
    }
  }

  /** Gives out turns until `work` is done, also if it stops to load a module. Nothing else may be under way. */
  async finish(work) {
    let isDone = false;
    const result = Promise.resolve(work).finally(() => isDone = true);
    for (const deadline = Date.now() + PATIENCE; !isDone; await this.run()) {
      if (Date.now() > deadline) throw new Error("postern waits for something that never comes");
    }
    return await result;
  }
}
