// One seed: storms of acts and faults, each followed by a calm and an audit against the model.
import { readHistory } from "../../src/history/history.ts";
import { shelved } from "../../src/store/store.ts";
import { audit } from "./model/audit.ts";
import { HOUR, MINUTE, SECOND } from "./model/past.ts";
import { NO_REQUEST } from "./model/verdict.ts";
import { Run } from "./run.ts";
import { Story } from "./story.ts";
import { Traffic } from "./traffic.ts";

const ROUNDS = 2;
const STEPS = 22;
const GAPS = [0, 0, 300, SECOND, 4 * SECOND, 20 * SECOND, MINUTE, 4 * MINUTE, 12 * MINUTE];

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
    await simulation.calm();
    cases = await simulation.audit();
  }
  if (!run.faults.length) {
    await simulation.end();
    cases = await simulation.audit();
  }
  for (const { job, why, jobs } of cases ?? []) {
    if (why !== NO_REQUEST) run.count(job);
    run.count(`${job}: ${why}`);
    if (jobs.length) run.count(`jobs of ${job}`);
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
    this.#story = new Story(run.github, run.repos, run.setup, run.dice, (act) => {
      run.trace(() => describe(act));
      if (act.at < this.#watchedFrom) return;
      this.#traffic.post(act);
      this.#traffic.notePolled();
    });
  }

  /** Some items exist before postern does. Watching begins with the first cycle that ends, whatever it read. */
  async begin() {
    const { clock, dice, setup, scheduler } = this.#run;
    for (let steps = dice.below(8); steps > 0; steps--) {
      this.#step();
      clock.advance(SECOND + dice.pick(GAPS));
    }
    for (let tries = 0, armed = !setup.polls; !armed; tries++) {
      this.#run.storm = tries < 3;
      [armed] = await Promise.all([this.#traffic.poll(), scheduler.run()]);
      clock.advance(armed ? SECOND : MINUTE);
    }
    this.#watchedFrom = clock.now();
  }

  async storm() {
    const run = this.#run;
    const { clock, dice, setup, scheduler } = run;
    run.storm = true;
    const outageFrom = dice.chance(0.08) ? dice.below(STEPS) : Infinity;
    const pollChance = dice.pick([0.05, 0.2, 0.4]);
    for (let step = 0; step < STEPS; step++) {
      if (step === outageFrom) await this.#outage();
      this.#step();
      const old = dice.pick(this.#story.acts);
      if (old?.firstHook < Infinity && run.strikes("double", 0.3)) this.#traffic.send(old);
      this.#traffic.deliver();
      if (setup.polls && dice.chance(pollChance)) this.#traffic.poll();
      run.instance().retry("due");
      // After a short gap, the next act finds postern in the middle of its work.
      const gap = dice.pick(GAPS);
      await scheduler.run(gap <= SECOND ? dice.below(25) : Infinity);
      clock.advance(gap);
    }
  }

  /** Faults end, and postern gets the time that the design allows it. */
  async calm() {
    const { setup: { repos, quirks }, clock } = this.#run;
    this.#run.storm = false;
    this.#traffic.deliver(Infinity);
    await this.#run.scheduler.run();
    const unhinted = quirks.labelsKeepUpdatedAt || quirks.pushesKeepUpdatedAt;
    const sweeps = [
      ...unhinted && repos > 10 ? [30 * MINUTE] : [],
      ...quirks.reviewsKeepUpdatedAt || quirks.pushesKeepUpdatedAt ? [6 * HOUR] : [],
    ];
    for (const wait of [MINUTE, 4 * MINUTE, 11 * MINUTE, ...sweeps, 6 * MINUTE]) await this.#tick(wait);
    // Each doubt about what GitHub shows takes an event one more wait.
    for (let waits = 0; waits < 3 && await this.#run.store.count("waiting"); waits++) {
      await this.#tick(6 * MINUTE);
    }
    for (const act of this.#story.acts) {
      act.settledBy = Math.min(act.settledBy, clock.now());
      act.lastChance ??= clock.now();
    }
    clock.advance(SECOND);
  }

  /** A day later nothing may be left waiting. */
  async end() {
    await this.#tick(25 * HOUR);
    await this.#tick(11 * MINUTE);
    if (await this.#run.store.count("waiting")) this.#run.faults.push("stuck: an event is still waiting");
  }

  async audit() {
    const { setup, store, faults } = this.#run;
    const { acts, people } = this.#story;
    const held = (await shelved(store, "held")).map(({ value }) => value.event);
    const story = {
      ...setup,
      acts,
      watchedFrom: this.#watchedFrom,
      self: setup.ownToken ? undefined : setup.app ? people.bots.at(-1) : people.agent,
      credential: setup.app ? people.bots.at(-1) : people.agent,
      lag: setup.lag + setup.late,
      blindToPushes: setup.quirks.activityForbidden,
    };
    const heldActs = new Set(acts.filter((act) => held.some((event) => isEventOf(event, act))));
    const result = audit(story, await this.#opened.jobs(), heldActs);
    // BullMQ ignores a repeated id, which must not be all that prevents a double.
    const handed = (await readHistory(store, { after: 0, limit: 10_000 }))
      .filter(({ outcome }) => outcome === "queued").map(({ jobs }) => jobs[0]);
    if (new Set(handed).size < handed.length) faults.push("doubled: a job was handed to the queue twice");
    faults.push(...result.faults);
    return result.cases;
  }

  async #outage() {
    const { clock, dice, scheduler } = this.#run;
    this.#run.killAll("in an outage");
    await scheduler.run();
    for (let steps = 0; steps < 6; steps++) {
      this.#step();
      clock.advance(dice.pick([MINUTE, HOUR, 4 * HOUR, 10 * HOUR]));
    }
    if (dice.chance(0.5)) this.#traffic.lose();
  }

  async #tick(wait) {
    const run = this.#run;
    run.clock.advance(wait);
    await run.store.expire(run.clock.now());
    if (run.setup.polls) this.#traffic.poll();
    else run.instance().retry("due");
    await run.scheduler.run();
  }

  #step() {
    const aside = this.#story.step();
    if (aside) this.#run.trace(() => aside);
  }
}

function isEventOf({ id, delivery, repo, item }, act) {
  if (repo.id !== String(act.item.source.repo.id) || item.number !== act.item.number) return false;
  const name = { opened: "opened", synchronize: act.state.sha }[act.kind] ?? act.id;
  return delivery.startsWith(act.delivery.guid) || Boolean(name && id?.endsWith(name));
}

function describe({ n, by, kind, item, label, verdict, text, of, id, state }) {
  const target = `${item.isPull ? "pull" : "issue"} ${item.repo.names[0]}#${item.number}`;
  const details = [
    label,
    verdict,
    text && JSON.stringify(text),
    of && `of act ${of.n}`,
    id,
    state.sha?.slice(0, 7),
  ];
  return `ACT ${n}: ${by.login} ${kind} ${target} ${details.filter(Boolean).join(" ")} [${state.labels}]`;
}
