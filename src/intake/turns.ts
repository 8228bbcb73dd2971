/** A place in a line. */
export interface Turn extends Disposable {
  /** Resolves when everyone who joined before has left. Absent if there was nobody. */
  readonly comes?: Promise<unknown>;
}

/** Lines that are served in the order of joining, by name. */
export class Turns {
  #last = new Map<string, Promise<unknown>>();

  /** Dispose of the result to leave, whether or not the turn has come. */
  join(line: string): Turn {
    const comes = this.#last.get(line);
    const { promise: left, resolve: leave } = Promise.withResolvers<void>();
    const done = comes ? comes.then(() => left) : left;
    this.#last.set(line, done);
    done.then(() => this.#last.get(line) === done && this.#last.delete(line));
    return { comes, [Symbol.dispose]: leave };
  }
}
