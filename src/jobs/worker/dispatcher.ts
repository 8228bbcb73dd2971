import { SECOND } from "../../system/clock.ts";
import { messageOf } from "../../system/errors.ts";
import type { Log } from "../../system/log.ts";
import type { JobStore } from "../change.ts";
import type { WorkerRecord } from "../consumers.ts";
import { Tracker } from "../tracker.ts";
import { CHECK_EVERY, DeathWatch, releaseJobs, runningJobs } from "./deaths.ts";
import type { Keeper } from "./keeper.ts";
import { Picker } from "./picker.ts";
import { type Program, Runs } from "./runs.ts";

const FOLLOW_EVERY = SECOND / 2;

/** Starts jobs whenever a worker has room for them. */
export class Dispatcher {
  readonly runs: Runs;
  #jobStore: JobStore;
  #self: WorkerRecord;
  #picker: Picker;
  #tracker: Tracker;
  #deaths: DeathWatch;
  #nap = new AbortController();
  #checkedAt = -Infinity;
  #followedAt = -Infinity;

  constructor(jobStore: JobStore, self: WorkerRecord, program: Program, keeper: Keeper) {
    this.#jobStore = jobStore;
    this.#self = self;
    this.#picker = new Picker(jobStore, self.flows);
    this.#tracker = new Tracker(jobStore);
    this.#deaths = new DeathWatch(jobStore, self);
    this.runs = new Runs(jobStore, self, program, keeper, {
      exited: (job) => {
        const early = this.#picker.isReadyWithout(job);
        if (early) this.#wake();
        return early;
      },
      ended: (job) => {
        this.#picker.ended(job);
        this.#wake();
      },
    });
  }

  /** Resolves when `stop` has aborted and the jobs in hand have ended. */
  async run(stop: AbortSignal, log: Log): Promise<void> {
    const { store, clock } = this.#jobStore;
    stop.addEventListener("abort", this.#wake);
    const attending = store.queue.attend(this.#self.id, () => this.#room > 0 && this.#wake(), stop);
    let failing = false;
    while (!stop.aborted || this.runs.size) {
      if (this.#nap.signal.aborted) this.#nap = new AbortController();
      try {
        if (!stop.aborted) await this.#round(stop);
        failing = false;
      } catch (error) {
        if (!failing) log.warn("work_failed", { reason: messageOf(error) });
        failing = true;
        this.#picker.startOver();
      }
      const nextPass = this.#room && !stop.aborted ? this.#picker.backlog.nextPassIn : Infinity;
      await clock.sleep(Math.max(1, Math.min(FOLLOW_EVERY, nextPass)), this.#nap.signal);
    }
    await attending;
  }

  get #room(): number {
    return this.#self.concurrency - this.runs.busy;
  }

  async #round(stop: AbortSignal): Promise<void> {
    const { clock } = this.#jobStore;
    const started = await this.#fill(stop);
    // A job that somebody else queued has no record until the queue is followed.
    const idle = !started && this.#room && !this.#nap.signal.aborted;
    if (idle || clock.monotonic() - this.#followedAt >= FOLLOW_EVERY) {
      this.#followedAt = clock.monotonic();
      await this.#tracker.catchUp();
      await this.#fill(stop);
    }
    if (clock.monotonic() - this.#checkedAt < CHECK_EVERY) return;
    this.#checkedAt = clock.monotonic();
    const running = await runningJobs(this.#jobStore);
    // A start that got no answer may have been made all the same.
    await releaseJobs(
      this.#jobStore,
      this.#self.id,
      running.filter(({ id }) => !this.runs.has(id)),
      this.#self,
    );
    if (await this.#deaths.check(running)) this.#wake();
  }

  /** Starts jobs until there is no room or no job left, and tells whether it started any. */
  async #fill(stop: AbortSignal): Promise<boolean> {
    const { store, clock } = this.#jobStore;
    const until = clock.monotonic() + CHECK_EVERY;
    let startedAny = false;
    while (this.#room > 0 && !stop.aborted) {
      const jobs = await this.#picker.pick(this.#room);
      if (!jobs) break;
      const starts = jobs.map((job) => this.runs.start(job));
      // Every start must have ended before an error is passed on, or one could outlast its round.
      await Promise.allSettled(starts);
      const started = await Promise.all(starts);
      startedAny ||= started.includes(true);
      if (started.includes(false)) {
        this.#picker.refused();
        if (!await store.queue.admits()) {
          this.#picker.startOver();
          break;
        }
      }
      if (clock.monotonic() >= until) {
        this.#wake();
        break;
      }
    }
    return startedAny;
  }

  /** With a reason, since making the default one costs a stack trace. */
  #wake = (): void => this.#nap.abort("woken");
}
