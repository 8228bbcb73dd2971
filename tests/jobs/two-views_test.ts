// Clients of BullMQ 5 and 6, and postern itself, move jobs at random. Both views of every job must agree.
import * as bull6 from "bullmq";
import * as bull5 from "bullmq-5";
import { cancel, retry, withdraw } from "../../src/jobs/control.ts";
import { Dice } from "../simulation/dice.ts";
import { equal, ok } from "../support/assert.ts";
import { test } from "../support/site.ts";
import { ManualWorker, Yard } from "./support.ts";

const SEEDS = Number(Deno.env.get("SEEDS") ?? 6);
const STEPS = 250;

/** What a record may say of a job in each of BullMQ's states. `unknown` is a job in none of its sets. */
const ALLOWED = {
  waiting: ["waiting"],
  delayed: ["waiting"],
  active: ["running"],
  completed: ["succeeded"],
  failed: ["failed"],
  unknown: ["cancelled", "failed", "succeeded"],
};

/** A client is refused a move that does not suit the job's state. */
const tolerated = (move) => move?.catch(() => {});

class Game {
  ids = [];
  running = [];
  /** The jobs that must not start, until postern retries them. */
  banned = new Set();
  /** The jobs whose latest attempt lost its worker. */
  lost = new Set();
  trail = [];

  constructor(yard, dice) {
    this.yard = yard;
    this.dice = dice;
    this.queues = [bull5, bull6].map((bull) => yard.bull(bull.Queue));
    this.workers = [bull5, bull6].map((bull) => new ManualWorker(yard, bull));
  }

  async step() {
    const { yard, dice } = this;
    const [queue, worker] = [dice.pick(this.queues), dice.pick(this.workers)];
    const id = dice.pick(this.ids.slice(-8)) ?? "none";
    const job = await queue.getJob(id);
    const finish = (how) => {
      const [run] = this.running.splice(dice.below(this.running.length), 1);
      if (run && how === "lose") this.lost.add(run.job.id);
      return run && run.worker[how](run.job);
    };
    const moves = {
      queue: [5, () => yard.queue(`j${this.ids.push(`j${this.ids.length}`) - 1}`)],
      take: [10, () => this.#take(worker)],
      succeed: [2, () => finish("succeed")],
      fail: [4, () => finish("fail")],
      lose: [2, () => finish("lose")],
      checkForStalls: [1, () => worker.checkForStalls()],
      retryAll: [2, () => queue.retryJobs()],
      retryOne: [2, () => tolerated(job?.retry(dice.pick(["failed", "completed"])))],
      promote: [2, () => tolerated(job?.promote())],
      changeDelay: [1, () => tolerated(job?.changeDelay(3_600_000))],
      remove: [1, () => tolerated(job?.remove())],
      clean: [1, () => queue.clean(0, 0, dice.pick(["completed", "failed", "wait", "delayed"]))],
      drain: [0.3, () => queue.drain(dice.chance(0.5))],
      pause: [1, () => dice.pick([queue, yard.store.queue]).pause()],
      resume: [3, () => dice.pick([queue, yard.store.queue]).resume()],
      withdraw: [2, () => this.#control(id, () => withdraw(yard.jobStore, id, "closed"))],
      cancel: [1, () => this.#control(id, () => cancel(yard.jobStore, id))],
      retry: [2, () => this.#control(id, () => retry(yard.jobStore, id))],
      compare: [4, () => this.compare()],
    };
    const name = dice.weighted(Object.fromEntries(Object.entries(moves).map(([key, [odds]]) => [key, odds])));
    this.trail.push(`${name} ${id}`);
    await moves[name][1]();
  }

  async compare() {
    await this.yard.tracker.catchUp();
    for (const id of this.ids) {
      const record = await this.yard.job(id);
      const theirs = await this.queues[0].getJobState(id);
      const about = `${id} is ${theirs} and ${JSON.stringify(record)} after ${this.trail.slice(-30)}`;
      // Only a job that is deleted under a dead worker has an outcome that nobody can know.
      if (record.reason === "outcome-unknown") ok(theirs === "unknown" && this.lost.has(id), about);
      else ok(ALLOWED[theirs].includes(record.state), about);
      if (record.state === "waiting") equal(record.notBefore > Date.now(), theirs === "delayed", about);
      if (record.reason === "removed") equal(await this.queues[0].getJob(id), undefined, about);
    }
  }

  async #take(worker) {
    const job = await worker.take();
    if (!job) return;
    // As the library's own loop does.
    if (job.deferredFailure) return await worker.failForGood(job, job.deferredFailure);
    ok(!this.banned.has(job.id), `${job.id} ran after ${this.trail.slice(-30)}`);
    this.lost.delete(job.id);
    this.running.push({ job, worker });
  }

  async #control(id, act) {
    await this.yard.tracker.catchUp();
    await act();
    const { state, reason } = await this.yard.job(id) ?? {};
    if (state === "cancelled" && reason !== "removed") this.banned.add(id);
    else this.banned.delete(id);
  }
}

for (let seed = 1; seed <= SEEDS; seed++) {
  test(`postern's view follows what BullMQ's clients do (seed ${seed})`, async () => {
    await using yard = await Yard.start("valkey");
    const game = new Game(yard, new Dice(seed));
    for (let i = 0; i < STEPS; i++) await game.step();
    await game.compare();
  });
}
