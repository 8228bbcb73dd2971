/** A clock that moves only when a test moves it. */
export class TestClock {
  #now;
  #stepped = 0;
  #sleepers = new Set();

  constructor(now = Date.parse("2027-01-04T09:00:00Z")) {
    this.#now = now;
  }

  now = () => this.#now + this.#stepped;
  monotonic = () => this.#now;
  /** The right time, which a step does not change. */
  real = () => this.#now;

  /** Sets the time of day off by a further `ms`, as a wrong or a corrected clock does. */
  step(ms) {
    this.#stepped += ms;
  }

  sleep = (ms, signal) =>
    new Promise((resolve) => {
      if (signal?.aborted) return resolve();
      const sleeper = {
        until: this.#now + ms,
        wake: () => {
          this.#sleepers.delete(sleeper);
          signal?.removeEventListener("abort", sleeper.wake);
          resolve();
        },
      };
      this.#sleepers.add(sleeper);
      signal?.addEventListener("abort", sleeper.wake);
    });

  /** How long each pending sleep has left, shortest first. */
  get sleeps() {
    return [...this.#sleepers].map(({ until }) => until - this.#now).sort((a, b) => a - b);
  }

  advance(ms) {
    this.#now += ms;
    for (const sleeper of this.#sleepers) if (sleeper.until <= this.#now) sleeper.wake();
  }
}
