import type { Store } from "../../store/store.ts";
import { type Clock, MINUTE, SECOND } from "../../system/clock.ts";
import type { JobRecord } from "../record.ts";
import { idIn, listsOf, shelfOf } from "../rows.ts";

const PAGE = 200;
const MOST_REPLICAS = 3;
/** A pass reads again every job that could not start, so the more there are, the longer until the next pass. */
const REST_MS = { passedOver: 5, otherFlow: 0.1 };

/** The waiting jobs in order, for one worker. It goes through them once, follows new ones, and now and then starts over. */
export class WaitingJobs {
  #store: Store;
  #clock: Clock;
  #ahead: string[] = [];
  #after?: number;
  #passStarted = -Infinity;
  /** When a job that was passed over is due, on the monotonic clock. */
  #due = Infinity;
  #passedOver = 0;
  /** By item, the jobs whose turn had not come. */
  #blocked = new Map<string, Set<string>>();
  /** Jobs of other flows, seen in this pass and in the last. They are not read again. */
  #otherFlows = new Set<string>();
  #otherFlowsBefore = new Set<string>();

  constructor(store: Store, clock: Clock) {
    this.#store = store;
    this.#clock = clock;
  }

  /** How long until a job that was passed over deserves another look. */
  get nextPassIn(): number {
    const rest = Math.min(
      this.#passedOver * REST_MS.passedOver + this.#otherFlows.size * REST_MS.otherFlow,
      MINUTE,
    );
    const wanted = Math.min(this.#passStarted + SECOND, this.#due);
    return Math.max(wanted, this.#passStarted + rest) - this.#clock.monotonic();
  }

  /** Like `nextPassIn`, when nothing has happened: only a job that is due calls for a pass. */
  get dueIn(): number {
    return Math.max(this.#due - this.#clock.monotonic(), this.nextPassIn);
  }

  /** The next `count` jobs to try, or fewer if there are no more. */
  async next(count: number): Promise<string[]> {
    for (let more = true; more && this.#ahead.length < count;) more = await this.#readPage();
    return this.#ahead.splice(0, count);
  }

  startOver(): void {
    this.#ahead = [];
    this.#after = undefined;
    this.#passStarted = this.#clock.monotonic();
    this.#due = Infinity;
    this.#passedOver = 0;
    this.#blocked.clear();
    if (this.#otherFlows.size) this.#otherFlowsBefore = this.#otherFlows;
    this.#otherFlows = new Set();
  }

  skipOtherFlow(id: string): void {
    this.#otherFlows.add(id);
  }

  passOver(wait: number = Infinity): void {
    this.#passedOver++;
    this.#due = Math.min(this.#due, this.#clock.monotonic() + wait);
  }

  markBlocked(job: JobRecord): void {
    const blocked = this.#blocked.getOrInsert(itemOf(job), new Set());
    if (!blocked.has(job.id)) this.#passedOver++;
    blocked.add(job.id);
  }

  markUnblocked(job: JobRecord): void {
    const blocked = this.#blocked.get(itemOf(job));
    if (blocked?.delete(job.id)) this.#passedOver--;
  }

  /** Brings forward what waited for `job`: enough for the next request and its replicas. */
  ended(job: JobRecord): void {
    this.bringForward(this.#blocked.get(itemOf(job))?.values().take(MOST_REPLICAS) ?? []);
  }

  waitsFor(job: JobRecord): boolean {
    return Boolean(this.#blocked.get(itemOf(job))?.size);
  }

  bringForward(ids: Iterable<string>): void {
    this.#ahead = [...new Set([...ids, ...this.#ahead])];
  }

  /** Tells whether there may be more. */
  async #readPage(): Promise<boolean> {
    const page = await this.#store.ranks(shelfOf("waiting"), { after: this.#after, limit: PAGE });
    for (const { key, rank } of page) {
      const id = idIn(key);
      if (this.#otherFlowsBefore.has(id)) this.#otherFlows.add(id);
      else this.#ahead.push(id);
      this.#after = rank;
    }
    return page.length === PAGE;
  }
}

const itemOf = ({ origin }: JobRecord): string => listsOf(origin).at(-1) ?? "";
