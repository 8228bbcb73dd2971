import { Face } from "../contract/face.ts";
import { TestClock } from "../support/clock.ts";
import { faults } from "../support/github/mod.ts";
import { Dice } from "./dice.ts";
import { FORGES } from "./forges.ts";
import { Instance } from "./instance.ts";
import { Scheduler } from "./scheduler.ts";
import { chooseSetup } from "./setup.ts";

const ERRORS = [() => faults.serverError(500), () => faults.serverError(502), faults.disconnect];
const MOST_DRIFT = 15_000;

/** Everything one seed runs on: a clock, a faulty forge, and postern instances that are replaced as they die. */
export class Run {
  /** The right time, which the forge has. */
  clock = new TestClock();
  /** How far postern's clocks are ahead of it. */
  clockError = 0;
  /** Faults strike only in a storm. */
  storm = true;
  /** Whether an instance that starts now may have the narrower rules or scope. */
  mayBeNarrow = false;
  faults = [];
  counts = {};
  lines = [];
  /** By job id: its `place` among all that were queued, `at` what time, and `before` which act. */
  queued = new Map();
  #instances = [];
  #started = 0;
  #tracing;
  #repoNames;

  /** `tracing` lists the kinds of line to keep; `sabotage` gets each instance's parts. */
  constructor(seed, { tracing = [], sabotage, setup: given }) {
    const dice = this.dice = new Dice(seed);
    const setup = this.setup = chooseSetup(dice, given);
    const forge = this.forge = FORGES[setup.forge];
    this.sabotage = sabotage;
    this.#tracing = tracing;
    this.scheduler = new Scheduler(dice);
    this.face = new Face(setup.forge, {
      now: this.clock.now,
      random: dice.next,
      log: false,
      app: setup.app,
      quirks: setup.quirks,
      lag: () => dice.chance(0.4) ? dice.below(setup.lag) : 0,
      intercept: ({ url }) => {
        this.server.maxPageSize = forge.pageSize(url.pathname, setup.pageSize);
        if (this.strikes("error")) return dice.pick(ERRORS)();
        if (this.strikes("limit")) return dice.pick(forge.limits)();
      },
    });
    this.server = this.face.server;
    this.repos = Array.from({ length: setup.repos }, (_, i) => this.server.createRepo(`repo-${i}`));
    this.#repoNames = this.repos.map((repo) => repo.fullName);
    this.stepClock();
  }

  can = (what) => !this.forge.cannot.includes(what);

  /** An instance's settings and flags. */
  configuration(isNarrow) {
    const { face, setup, server: { app } } = this;
    const { flows, scope } = isNarrow ? setup.narrow : {};
    const triggers = setup.rules.filter(({ run }) => flows?.includes(run.flow) ?? true)
      .map(({ on, run }) => face.rule(on, run.flow, run));
    const repos = scope ? this.#repoNames.slice(-1) : this.#repoNames;
    const env = {
      ...face.settings({ repos: setup.app ? [] : repos, webhook: setup.hooks }),
      POSTERN_TRIGGERS: JSON.stringify({ triggers }),
      POSTERN_MAX_JOBS_PER_ITEM: String(setup.maxJobsPerItem),
      ...setup.ownToken && { POSTERN_SELF: "none" },
      ...setup.app && {
        GITHUB_PAT: undefined,
        GITHUB_APP_ID: String(app.id),
        GITHUB_APP_INSTALLATION_ID: String(app.installation.id),
        GITHUB_APP_PRIVATE_KEY: app.privateKey,
      },
    };
    return { env, flags: scope ? { repos } : {} };
  }

  strikes(fault, factor = 1) {
    const strikes = this.storm && this.dice.chance(this.setup.faults[fault] * factor);
    if (strikes && fault !== "crash") this.count(fault);
    return strikes;
  }

  stepClock() {
    this.clockError = this.dice.pick([-1, 0, 1]) * this.setup.skew;
    this.trace(() => `postern's clock is ${this.clockError} ms ahead`);
  }

  /** A live instance, started now if need be. */
  instance(place = this.dice.below(this.setup.instances)) {
    if (this.#instances[place]?.dead === false) return this.#instances[place];
    const isNarrow = !!this.setup.narrow && (place > 0 || this.mayBeNarrow) && this.dice.chance(0.6);
    const name = `${isNarrow ? "narrow" : "postern"}-${++this.#started}`;
    const drift = place * Math.min(this.setup.skew, MOST_DRIFT);
    const instance = this.#instances[place] = new Instance(this, name, { isNarrow, drift });
    instance.start();
    return instance;
  }

  get living() {
    return this.#instances.filter((instance) => !instance.dead);
  }

  noteQueued(messages) {
    const moment = { at: this.clock.now(), before: this.story.acts.length };
    for (const { id } of messages) this.queued.getOrInsert(id, { place: this.queued.size, ...moment });
  }

  count(what) {
    this.counts[what] = (this.counts[what] ?? 0) + 1;
  }

  trace(line, kind = "story") {
    if (!this.#tracing.includes(kind)) return;
    this.lines.push(`${new Date(this.clock.now()).toISOString().slice(8, 23)} ${line()}`);
  }
}
