import type { Message } from "../../store/queue.ts";
import type { Row } from "../../store/store.ts";
import type { Books } from "../change.ts";
import type { Life } from "../life.ts";
import { readLifeRow } from "../read.ts";
import { Backlog } from "./backlog.ts";
import { ItemOrder } from "./item-order.ts";

const MOST_AHEAD = 32;

/** A job that may start. The commit that starts it fails if it has changed since. */
export interface Startable {
  row: Row<Life>;
  message: Message;
}

/** Chooses the jobs that a worker starts next. While its starts succeed it reads ahead, which saves round trips. */
export class Picker {
  readonly backlog: Backlog;
  #books: Books;
  #flows?: string[];
  #order: ItemOrder;
  #ready: Startable[] = [];
  #ahead = 0;

  constructor(books: Books, flows?: string[]) {
    this.backlog = new Backlog(books.store, books.clock);
    this.#books = books;
    this.#flows = flows;
    this.#order = new ItemOrder(books.store);
  }

  /** Up to `count` jobs, perhaps none while others remain. `undefined` when none remains. */
  async pick(count: number): Promise<Startable[] | undefined> {
    if (this.backlog.nextPassIn <= 0) this.startOver();
    if (!this.#ready.length) {
      const ids = await this.backlog.next(count + this.#ahead);
      if (!ids.length) return undefined;
      const examined = await Promise.all(ids.map((id) => this.#examine(id)));
      this.#ready = examined.filter((job) => job !== undefined);
      this.#ahead = Math.min(2 * this.#ahead + 1, MOST_AHEAD);
    }
    return this.#ready.splice(0, count);
  }

  /** Whether the next job is at hand, and would be the next even once `life` has ended. */
  isReadyWithout(life: Life): boolean {
    return this.#ready.length > 0 && !this.backlog.waitsFor(life);
  }

  /** Another worker was quicker, so what was read ahead is likely gone too. */
  refused(): void {
    this.backlog.notYet();
    this.#forgetReady();
  }

  ended(life: Life): void {
    if (!this.backlog.waitsFor(life)) return;
    this.#forgetReady();
    this.backlog.ended(life);
  }

  startOver(): void {
    this.#ready = [];
    this.backlog.startOver();
  }

  #forgetReady(): void {
    this.backlog.bringForward(this.#ready.splice(0).map(({ message }) => message.id));
    this.#ahead = 0;
  }

  async #examine(id: string): Promise<Startable | undefined> {
    const { store, clock } = this.#books;
    const row = await readLifeRow(store, id);
    if (!row) return undefined;
    const { value: life } = row;
    const wait = (life.notBefore ?? 0) - clock.now();
    if (life.state !== "waiting") return void this.backlog.unblocked(life);
    if (this.#flows && !this.#flows.includes(life.origin.flow ?? "")) return void this.backlog.neverMine(id);
    if (wait > 0) return void this.backlog.notYet(wait);

    // Noted first, as the job before it may end while its turn is being looked up.
    this.backlog.notItsTurn(life);
    const [itsTurn, message] = await Promise.all([this.#order.isTurnOf(life), store.queue.message(id)]);
    if (!itsTurn) return undefined;
    this.backlog.unblocked(life);
    return message && { row, message };
  }
}
