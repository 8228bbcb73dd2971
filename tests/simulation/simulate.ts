// One seed: storms of acts and faults, each followed by a calm and an audit against the model.
import { followAdvice } from "./advice.ts";
import { compare, unexplained } from "./inspect.ts";
import { HOUR, MINUTE, SECOND } from "./model/past.ts";
import { NO_REQUEST } from "./model/verdict.ts";
import { Run } from "./run.ts";
import { Story } from "./story.ts";
import { Traffic } from "./traffic.ts";

const ROUNDS = 2;
const STEPS = 22;
const FLOOD = 25;
const GAPS = [0, 0, 300, SECOND, 4 * SECOND, 20 * SECOND, MINUTE, 4 * MINUTE, 12 * MINUTE];
/** A request is overdue after this, unless only a sweep can find it. */
const PATIENCE = 10 * MINUTE;

/** Resolves to the `faults` found, `counts` of what happened, and the `lines` of the trace. */
export async function simulate(seed, stores, options = {}) {
  const run = new Run(seed, options);
  await using opened = await stores.open(run.setup.store);
  run.store = opened.store;
  run.trace(() => `seed ${seed} ${JSON.stringify(run.setup)}`);
  const simulation = new Simulation(run, opened);
  await simulation.begin();
  let cases;
  for (let round = 0; round < ROUNDS && !run.faults.length; round++) {
    await simulation.storm();
    await simulation.askHowItIs();
    await simulation.calm();
    cases = await simulation.audit();
  }
  if (!run.faults.length) {
    await simulation.end();
    cases = await simulation.audit();
  }
  if (!run.faults.length) await followAdvice(run);
  await simulation.stop();
  for (const { act, job, why, jobs } of cases ?? []) {
    if (why !== NO_REQUEST) run.count(job);
    run.count(`${job}: ${why}`);
    if (jobs.length) [`jobs of ${job}`, `jobs for ${act.kind}`].forEach((what) => run.count(what));
    if (jobs[0]?.withdrawn) run.count("withdrawn");
  }
  return run;
}

class Simulation {
  #run;
  #opened;
  #traffic;
  #story;
  #watchedFrom = Infinity;

  constructor(run, opened) {
    this.#run = run;
    this.#opened = opened;
    this.#traffic = new Traffic(run);
    this.#story = run.story = new Story(run, (act) => {
      run.trace(() => describe(act));
      if (act.at < this.#watchedFrom) return;
      this.#traffic.post(act);
      this.#traffic.notePolled();
    });
  }

  /** Some items exist before postern does. Watching begins with the first cycle that ends, whatever it read. */
  async begin() {
    const run = this.#run;
    const { clock, dice, setup, scheduler } = run;
    // No stale read reaches back to before the people had their access.
    clock.advance(MINUTE);
    for (let steps = dice.below(8); steps > 0; steps--) {
      this.#step();
      clock.advance(SECOND + dice.pick(GAPS));
    }
    for (let tries = 0, armed = !setup.polls; !armed; tries++) {
      run.storm = tries < 3;
      run.instance(0);
      await scheduler.run();
      armed = await scheduler.finish(this.#traffic.poll(run.instance(0)));
      clock.advance(armed ? SECOND : MINUTE);
    }
    this.#watchedFrom = clock.now();
  }

  async storm() {
    const run = this.#run;
    const { clock, dice, setup, scheduler } = run;
    run.storm = run.mayBeNarrow = true;
    const outageFrom = !setup.steady && dice.chance(0.08) ? dice.below(STEPS) : Infinity;
    const floodFrom = setup.hostile ? dice.below(2 * STEPS) : Infinity;
    const pollChance = dice.pick([0.05, 0.2, 0.4]);
    for (let step = 0; step < STEPS; step++) {
      if (step === outageFrom) await this.#outage();
      if (step === floodFrom) await this.#flood();
      if (setup.skew && run.strikes("clockStep")) run.stepClock();
      if (setup.narrow && dice.chance(0.15)) run.instance().kill("to change its rules");
      this.#step();
      const old = dice.pick(this.#story.acts);
      if (old?.deliveries.length && old.firstHook < Infinity && run.strikes("double", 0.3)) {
        this.#traffic.send(old);
      }
      this.#traffic.deliver();
      if (setup.polls && dice.chance(pollChance)) this.#traffic.poll();
      run.instance().keepUp();
      // After a short gap, the next act finds postern in the middle of its work.
      const gap = dice.pick(GAPS);
      await scheduler.run(gap <= SECOND ? dice.below(25) : Infinity);
      clock.advance(gap);
    }
  }

  /** An operator looks, at the height of the storm. */
  async askHowItIs() {
    const run = this.#run;
    for (const instance of run.living) instance.keepUp();
    await run.scheduler.run();
    for (const instance of run.living) await run.scheduler.finish(instance.report());
    await this.#checkHealth((await compare(run, this.#opened, this.#watchedFrom)).cases);
  }

  async #checkHealth(cases) {
    const run = this.#run;
    const patience = Math.max(...this.#sweeps(), 0) + PATIENCE;
    for await (const fault of unexplained(run, cases, patience)) run.faults.push(fault);
  }

  /** Faults end, the full rules are back, and postern gets the time that the design allows it. */
  async calm() {
    const run = this.#run;
    const { clock, scheduler, store } = run;
    run.storm = run.mayBeNarrow = false;
    if (run.instance(0).isNarrow) run.instance(0).kill("to get all its rules back");
    run.instance(0);
    this.#traffic.deliver(Infinity);
    await scheduler.run();
    for (const wait of [MINUTE, 4 * MINUTE, 11 * MINUTE, ...this.#sweeps(), 6 * MINUTE]) {
      await this.#tick(wait);
    }
    // Each doubt about what the forge shows takes an event one more wait.
    for (let waits = 0; waits < 3 && await store.count("waiting"); waits++) await this.#tick(6 * MINUTE);
    for (const act of this.#story.acts) {
      act.settledBy = Math.min(act.settledBy, clock.now());
      act.lastChance ??= clock.now();
    }
    clock.advance(SECOND);
  }

  /** A day later nothing may be left waiting. */
  async end() {
    await this.#tick(25 * HOUR + 2 * this.#run.setup.skew);
    await this.#tick(11 * MINUTE);
    if (await this.#run.store.count("waiting")) this.#run.faults.push("stuck: an event is still waiting");
  }

  async audit() {
    const { faults, cases } = await compare(this.#run, this.#opened, this.#watchedFrom);
    this.#run.faults.push(...faults);
    await this.#checkHealth(cases);
    return cases;
  }

  /** Leaves no timer behind. */
  async stop() {
    const { living, scheduler } = this.#run;
    for (const instance of living) await scheduler.finish(instance.flushNotes());
  }

  /** How long polling may take where the forge gives no sign of a change. */
  #sweeps() {
    const { repos, polls, quirks } = this.#run.setup;
    const isDeep = quirks.reviewsKeepUpdatedAt || quirks.pushesKeepUpdatedAt;
    return polls ? [...repos > 10 ? [30 * MINUTE] : [], ...isDeep ? [6 * HOUR] : []] : [];
  }

  async #outage() {
    const { clock, dice, scheduler, living } = this.#run;
    for (const instance of living) instance.kill("in an outage");
    await scheduler.run();
    for (let steps = 0; steps < 6; steps++) {
      this.#step();
      clock.advance(dice.pick([MINUTE, HOUR, 4 * HOUR, 10 * HOUR]));
    }
    if (dice.chance(0.5)) this.#traffic.lose();
  }

  /** Each comment is dealt with before the next comes, so that no two can share a lookup. */
  async #flood() {
    const run = this.#run;
    run.count("floods");
    for (let comments = 0; comments < FLOOD; comments++) {
      this.#story.heckle();
      this.#traffic.deliver();
      await run.scheduler.run();
      run.clock.advance(200);
    }
  }

  async #tick(wait) {
    const run = this.#run;
    run.clock.advance(wait);
    await run.store.expire(run.clock.now() + run.clockError);
    for (const instance of run.living) instance.keepUp();
    await run.scheduler.run(run.dice.pick([5, Infinity]));
    if (run.setup.polls) this.#traffic.poll(run.setup.narrow ? run.instance(0) : run.dice.pick(run.living));
    await run.scheduler.run();
  }

  #step() {
    const aside = this.#story.step();
    if (aside) this.#run.trace(() => aside);
  }
}

function describe({ n, by, kind, item, label, invited, verdict, text, asks, of, name, state }) {
  const target = `${item.isPull ? "pull" : "issue"} ${item.repo.names[0]}#${item.number}`;
  const details = [
    label ?? invited ?? verdict,
    text && JSON.stringify(text.slice(-50)),
    asks && "(asks)",
    of && `of act ${of.n}`,
    name?.slice(0, 12),
    state.sha?.slice(0, 7),
    state.draft && "draft",
  ];
  return `ACT ${n}: ${by.login} ${kind} ${target} ${details.filter(Boolean).join(" ")} [${state.labels}]`;
}
