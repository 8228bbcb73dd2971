import type { Message } from "../../store/queue.ts";
import type { Row } from "../../store/store.ts";
import type { JobStore } from "../change.ts";
import type { JobRecord } from "../record.ts";
import { readJobRow } from "../read.ts";
import { WaitingJobs } from "./waiting-jobs.ts";
import { ItemOrder } from "./item-order.ts";

const MOST_AHEAD = 32;

/** A job that may start. The commit that starts it fails if it has changed since. */
export interface Startable {
  row: Row<JobRecord>;
  message: Message;
}

/** Chooses the jobs that a worker starts next. While its starts succeed it reads ahead, which saves round trips. */
export class Picker {
  readonly waiting: WaitingJobs;
  #jobStore: JobStore;
  #flows?: string[];
  #order: ItemOrder;
  #ready: Startable[] = [];
  #ahead = 0;

  constructor(jobStore: JobStore, flows?: string[]) {
    this.waiting = new WaitingJobs(jobStore.store, jobStore.clock);
    this.#jobStore = jobStore;
    this.#flows = flows;
    this.#order = new ItemOrder(jobStore.store);
  }

  /** Up to `count` jobs, perhaps none while others remain. `undefined` when none remains. */
  async pick(count: number): Promise<Startable[] | undefined> {
    if (this.waiting.nextPassIn <= 0) this.startOver();
    if (!this.#ready.length) {
      const ids = await this.waiting.next(count + this.#ahead);
      if (!ids.length) return undefined;
      const examined = await Promise.all(ids.map((id) => this.#examine(id)));
      this.#ready = examined.filter((job) => job !== undefined);
      this.#ahead = Math.min(2 * this.#ahead + 1, MOST_AHEAD);
    }
    return this.#ready.splice(0, count);
  }

  /** Whether the next job is at hand, and would be the next even once `job` has ended. */
  isReadyWithout(job: JobRecord): boolean {
    return this.#ready.length > 0 && !this.waiting.waitsFor(job);
  }

  /** Another worker was quicker, so what was read ahead is likely gone too. */
  refused(): void {
    this.waiting.passOver();
    this.#forgetReady();
  }

  ended(job: JobRecord): void {
    if (!this.waiting.waitsFor(job)) return;
    this.#forgetReady();
    this.waiting.ended(job);
  }

  startOver(): void {
    this.#ready = [];
    this.waiting.startOver();
  }

  #forgetReady(): void {
    this.waiting.bringForward(this.#ready.splice(0).map(({ message }) => message.id));
    this.#ahead = 0;
  }

  async #examine(id: string): Promise<Startable | undefined> {
    const { store, clock } = this.#jobStore;
    const row = await readJobRow(store, id);
    if (!row) return undefined;
    const { value: job } = row;
    const wait = (job.notBefore ?? 0) - clock.now();
    if (job.state !== "waiting") return void this.waiting.markUnblocked(job);
    if (this.#flows && !this.#flows.includes(job.origin.flow ?? "")) {
      return void this.waiting.skipOtherFlow(id);
    }
    if (wait > 0) return void this.waiting.passOver(wait);

    // Noted first, as the job before it may end while its turn is being looked up.
    this.waiting.markBlocked(job);
    const [itsTurn, message] = await Promise.all([this.#order.isTurnOf(job), store.queue.message(id)]);
    if (!itsTurn) return undefined;
    this.waiting.markUnblocked(job);
    return message && { row, message };
  }
}
