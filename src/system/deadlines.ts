/** A time limit for many operations on one timer: setting a timer for each costs more than most of them take. */
export class Deadlines {
  #limit: number;
  /** Soonest first. */
  #running = new Map<() => void, number>();
  #timer?: ReturnType<typeof setTimeout>;

  constructor(limit: number) {
    this.#limit = limit;
  }

  /** Calls `expire` when the limit has passed, unless it is cancelled first. */
  start(expire: () => void): void {
    this.#running.set(expire, performance.now() + this.#limit);
    this.#timer ??= setTimeout(() => this.#check(), this.#limit);
  }

  cancel(expire: () => void): void {
    this.#running.delete(expire);
  }

  #check(): void {
    this.#timer = undefined;
    for (const [expire, due] of this.#running) {
      const left = due - performance.now();
      if (left > 0) return void (this.#timer ??= setTimeout(() => this.#check(), left));
      this.#running.delete(expire);
      expire();
    }
  }
}
