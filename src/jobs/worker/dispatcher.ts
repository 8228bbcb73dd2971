import { messageOf } from "../../system/errors.ts";
import { SECOND } from "../../system/clock.ts";
import type { Log } from "../../system/log.ts";
import type { Books } from "../change.ts";
import type { WorkerRecord } from "../consumers.ts";
import { readLifeRow } from "../read.ts";
import { Tracker } from "../tracker.ts";
import { Backlog } from "./backlog.ts";
import { CHECK_EVERY, DeathWatch, releaseJobs, runningJobs } from "./deaths.ts";
import type { Keeper } from "./keeper.ts";
import { type Program, Runs } from "./runs.ts";
import { Turns } from "./turns.ts";

const FOLLOW_EVERY = SECOND / 2;

/** Starts jobs whenever a worker has room for them. */
export class Dispatcher {
  readonly runs: Runs;
  #books: Books;
  #self: WorkerRecord;
  #backlog: Backlog;
  #turns: Turns;
  #tracker: Tracker;
  #deaths: DeathWatch;
  #nap = new AbortController();
  #checkedAt = -Infinity;
  #followedAt = -Infinity;

  constructor(books: Books, self: WorkerRecord, program: Program, keeper: Keeper) {
    this.#books = books;
    this.#self = self;
    this.#backlog = new Backlog(books.store, books.clock);
    this.#turns = new Turns(books.store);
    this.#tracker = new Tracker(books);
    this.#deaths = new DeathWatch(books, self);
    this.runs = new Runs(books, self, program, keeper, (life) => {
      this.#backlog.ended(life);
      this.#nap.abort();
    });
  }

  /** Resolves when `stop` has aborted and the jobs in hand have ended. */
  async run(stop: AbortSignal, log: Log): Promise<void> {
    const { store, clock } = this.#books;
    const wake = (): void => this.#nap.abort();
    stop.addEventListener("abort", wake);
    const attending = store.queue.attend(this.#self.id, () => this.#room && wake(), stop);
    let failing = false;
    while (!stop.aborted || this.runs.size) {
      if (this.#nap.signal.aborted) this.#nap = new AbortController();
      try {
        if (!stop.aborted) await this.#round(stop);
        failing = false;
      } catch (error) {
        if (!failing) log.warn("work_failed", { reason: messageOf(error) });
        failing = true;
        this.#backlog.startOver();
      }
      const nextPass = this.#room && !stop.aborted ? this.#backlog.nextPassIn : Infinity;
      await clock.sleep(Math.max(1, Math.min(FOLLOW_EVERY, nextPass)), this.#nap.signal);
    }
    await attending;
  }

  get #room(): number {
    return this.#self.concurrency - this.runs.size;
  }

  async #round(stop: AbortSignal): Promise<void> {
    const { clock } = this.#books;
    const started = await this.#fill(stop);
    // A job that somebody else queued has no life until the queue is followed.
    const idle = !started && this.#room && !this.#nap.signal.aborted;
    if (idle || clock.monotonic() - this.#followedAt >= FOLLOW_EVERY) {
      this.#followedAt = clock.monotonic();
      await this.#tracker.catchUp();
      await this.#fill(stop);
    }
    if (clock.monotonic() - this.#checkedAt < CHECK_EVERY) return;
    this.#checkedAt = clock.monotonic();
    const running = await runningJobs(this.#books);
    // A start that got no answer may have been made all the same.
    await releaseJobs(this.#books, this.#self.id, running.filter(({ id }) => !this.runs.has(id)), this.#self);
    if (await this.#deaths.check(running)) this.#nap.abort();
  }

  /** Tries jobs until there is no room or no job left, and tells whether it started any. */
  async #fill(stop: AbortSignal): Promise<boolean> {
    const until = this.#books.clock.monotonic() + CHECK_EVERY;
    let started = false;
    while (this.#room && !stop.aborted) {
      const ids = await this.#backlog.next(this.#room);
      if (!ids.length) break;
      // Every try must have ended before an error is passed on, or a start could outlast its round.
      const tries = ids.map((id) => this.#try(id));
      await Promise.allSettled(tries);
      const results = await Promise.all(tries);
      started ||= results.includes("started");
      if (results.includes("refused") && (await this.#books.store.queue.state()).paused) {
        this.#backlog.startOver();
        break;
      }
      if (this.#books.clock.monotonic() < until) continue;
      this.#nap.abort();
      break;
    }
    return started;
  }

  async #try(id: string): Promise<"started" | "refused" | "passed"> {
    const { store, clock } = this.#books;
    const row = await readLifeRow(store, id);
    if (!row) return "passed";
    const { value: life } = row;
    const { flows } = this.#self;
    const wait = (life.notBefore ?? 0) - clock.now();
    if (life.state !== "waiting") this.#backlog.unblocked(life);
    else if (flows && !flows.includes(life.origin.flow ?? "")) this.#backlog.neverMine(id);
    else if (wait > 0 || this.runs.has(id)) this.#backlog.notYet(wait);
    else {
      // Noted first, as the job before it may end while its turn is being looked up.
      this.#backlog.notItsTurn(life);
      const [hasCome, message] = await Promise.all([this.#turns.hasCome(life), store.queue.message(id)]);
      if (!hasCome) return "passed";
      this.#backlog.unblocked(life);
      if (message && await this.runs.start(row, message)) return "started";
      this.#backlog.notYet();
      return "refused";
    }
    return "passed";
  }
}
