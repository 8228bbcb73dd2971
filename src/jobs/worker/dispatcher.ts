import { SECOND } from "../../system/clock.ts";
import { messageOf } from "../../system/errors.ts";
import type { Log } from "../../system/log.ts";
import type { JobStore } from "../change.ts";
import type { WorkerRecord } from "../consumers.ts";
import { Tracker } from "../tracker.ts";
import type { DailyBudget } from "./budget.ts";
import { CHECK_EVERY, DeathWatch, releaseJobs, runningJobs } from "./deaths.ts";
import type { CleanupProcess } from "./cleanup-process.ts";
import { Picker } from "./picker.ts";
import type { Runner } from "./runner.ts";
import { Runs } from "./runs.ts";

const FOLLOW_EVERY = SECOND / 2;
/** What an event leads to may show a moment later, or only in the next pass over the waiting jobs. */
const ALERT_FOR = 2 * SECOND;
/** Between rounds when nothing happens on a remote store, whose queue wakes the worker for each event. */
const LONGEST_NAP = 5 * SECOND;

/** Starts jobs whenever a worker has room for them. */
export class Dispatcher {
  readonly runs: Runs;
  #jobStore: JobStore;
  #self: WorkerRecord;
  #picker: Picker;
  #tracker: Tracker;
  #deaths: DeathWatch;
  #budget: DailyBudget;
  #nap = new AbortController();
  #checkedAt = -Infinity;
  #followedAt = -Infinity;
  #alertUntil = -Infinity;
  #storeWentBack = false;

  constructor(
    jobStore: JobStore,
    self: WorkerRecord,
    runner: Runner,
    cleanup: CleanupProcess,
    budget: DailyBudget,
  ) {
    this.#jobStore = jobStore;
    this.#self = self;
    this.#picker = new Picker(jobStore, self.flows);
    this.#tracker = new Tracker(jobStore);
    this.#deaths = new DeathWatch(jobStore, self);
    this.#budget = budget;
    jobStore.store.losses.listen(() => {
      this.#storeWentBack = true;
      this.#wake();
    });
    this.runs = new Runs(jobStore, self, runner, cleanup, {
      exited: (job) => {
        // Under a budget, the next start must see what this job has cost.
        const early = !this.#budget.isSet && this.#picker.isReadyWithout(job);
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
        this.#stayAlert();
        this.#picker.startOver();
      }
      await clock.sleep(Math.max(1, this.#napLength(stop)), this.#nap.signal);
    }
    await attending;
  }

  get #room(): number {
    return this.#budget.isSpent ? 0 : this.#self.concurrency - this.runs.busy;
  }

  #napLength(stop: AbortSignal): number {
    const { store, clock } = this.#jobStore;
    const { nextPassIn, dueIn } = this.#picker.waiting;
    const isQuiet = store.isRemote && clock.monotonic() >= this.#alertUntil;
    const [longest, nextPass] = isQuiet ? [LONGEST_NAP, dueIn] : [FOLLOW_EVERY, nextPassIn];
    return this.#room && !stop.aborted ? Math.min(longest, nextPass) : longest;
  }

  async #round(stop: AbortSignal): Promise<void> {
    const { clock } = this.#jobStore;
    if (this.#storeWentBack) await this.#recover();
    const started = await this.#fill(stop);
    // A job that somebody else queued has no record until the queue is followed.
    const idle = !started && this.#room && !this.#nap.signal.aborted;
    if (idle || clock.monotonic() - this.#followedAt >= FOLLOW_EVERY) {
      this.#followedAt = clock.monotonic();
      await this.#tracker.catchUpIfDue();
      await this.#fill(stop);
    }
    const sinceCheck = clock.monotonic() - this.#checkedAt;
    if (sinceCheck < CHECK_EVERY) return;
    this.#checkedAt = clock.monotonic();
    const running = await runningJobs(this.#jobStore);
    // A start that got no answer may have been made all the same, and a store that went back may lack an end.
    const notInHand = running.filter(({ id, worker }) => worker === this.#self.id && !this.runs.has(id));
    await this.runs.restoreOutcomes(notInHand.map(({ id }) => id));
    await releaseJobs(this.#jobStore, this.#self.id, notInHand, this.#self);
    if (await this.#deaths.check(running, Math.min(sinceCheck, LONGEST_NAP))) this.#wake();
  }

  async #recover(): Promise<void> {
    this.#picker.startOver();
    await this.runs.checkWithStore();
    await this.runs.restoreOutcomes();
    this.#storeWentBack = false;
  }

  /** Starts jobs until there is no room or no job left, and tells whether it started any. */
  async #fill(stop: AbortSignal): Promise<boolean> {
    const { store, clock } = this.#jobStore;
    const until = clock.monotonic() + CHECK_EVERY;
    let startedAny = false;
    while (this.#room > 0 && !stop.aborted) {
      const jobs = await this.#picker.pick(this.#room);
      if (!jobs) break;
      if (jobs.length && !await this.#budget.allowsStart()) {
        this.#picker.startOver();
        break;
      }
      const starts = jobs.map((job) => this.runs.start(job));
      // Every start must have ended before an error is passed on, or one could outlast its round.
      await Promise.allSettled(starts);
      const started = await Promise.all(starts);
      startedAny ||= started.includes(true);
      if (started.includes(false)) {
        this.#picker.refused();
        if (!await store.queue.admits()) {
          this.#picker.startOver();
          // A resume is an event, and the end of a limit is not.
          if (!await store.queue.isPaused()) this.#stayAlert();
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

  #stayAlert(): void {
    this.#alertUntil = this.#jobStore.clock.monotonic() + ALERT_FOR;
  }

  #wake = (): void => {
    this.#stayAlert();
    // With a reason, since making the default one costs a stack trace.
    this.#nap.abort("woken");
  };
}
