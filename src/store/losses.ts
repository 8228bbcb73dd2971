/** Tells of the times that the store went back: it came up empty, or from a copy that lacked its latest writes. */
export class Losses {
  #listeners = new Set<() => void>();
  #latest?: number;

  /** When any process last noticed one, as of this process's latest commit. */
  get latest(): number | undefined {
    return this.#latest;
  }

  /** Calls `listener` after each, so that it can drop what it remembers of the store or write it again. */
  listen(listener: () => void): void {
    this.#listeners.add(listener);
  }

  note(latest: number): void {
    if (latest === this.#latest) return;
    this.#latest = latest;
    for (const listener of this.#listeners) listener();
  }
}
