// Many repositories on a simulated GitHub that charges time, polled on a clock that skips every wait.
import { setImmediate } from "node:timers/promises";
import { Poller } from "../../src/doors/poll/poller.ts";
import { Intake } from "../../src/intake/intake.ts";
import { DAY, HOUR, MINUTE } from "../../src/system/clock.ts";
import { ASSUMED_TIMES } from "../support/github/limits.ts";
import { Rig } from "../support/rig.ts";

/** The requests that people make, each with the flow of the job that it is to become. */
const REQUESTS = [
  ["reply", ({ issue }) => (issue.comment("@agent go"), issue)],
  ["review", ({ pull }) => (pull.push(), pull)],
  ["address", ({ pull }) => (pull.review({ state: "approved", body: "Good" }), pull)],
  ["fix", ({ issue }) => {
    const { item } = issue.repo.openIssue();
    item.label("agent");
    return item;
  }],
];

export class TimedFleet {
  /** Each with its issue and a pull request. */
  repos = [];
  /** Those that have become jobs: `{ ms, cycles, active }`. */
  served = [];
  /** By `repo#number flow`. */
  pending = new Map();
  #poller;
  #intake;
  #storeCalls = 0;
  #agenda = [];
  #cycles = 0;
  #nextCycle = 0;
  #made = 0;

  /** `github` is further options for the simulator; the rest of `options` goes to the rig. */
  static async start({ repos, pulls = 1, github = {}, ...options }) {
    const fleet = new TimedFleet();
    const limits = { times: ASSUMED_TIMES, ...github.limits };
    const rig = fleet.rig = await Rig.start({ ...options, github: { log: false, ...github, limits } });
    rig.github.sleep = rig.clock.sleep;
    rig.github.ago(DAY, () => {
      for (let i = 0; i < repos; i++) {
        const repo = i ? rig.github.createRepo(`r${i}`) : rig.repo;
        const [pull] = Array.from({ length: pulls }, () => repo.openPull().item);
        fleet.repos.push({ name: repo.fullName, pull, issue: repo.openIssue().item, askedAt: -Infinity });
      }
    });
    if (!github.app) rig.env.POLL_REPOS = fleet.repos.map(({ name }) => name).join();
    await fleet.restart();
    return fleet;
  }

  async restart() {
    const { rig } = this;
    await rig.restart();
    const store = this.#watched(rig.store);
    this.#intake = new Intake(store, rig.plan.rulebook, rig.plan.forges, rig.system);
    this.#poller = new Poller({ ...rig.parts, store, intake: this.#intake }, rig.plan.pollInterval);
  }

  /** Somebody will ask for something in `repo`, `after` so many ms from now. */
  request(repo, after = 0) {
    this.#agenda.push({ repo, at: this.rig.clock.real() + Math.round(after) });
    this.#agenda.sort((a, b) => a.at - b.at);
  }

  /** The next cycle, an interval after the last began. */
  async cycle(options) {
    const { clock, github, plan } = this.rig;
    this.#advance(Math.max(this.#nextCycle - clock.real(), 0));
    this.#nextCycle = clock.real() + plan.pollInterval;
    this.#cycles++;
    const before = github.traffic.total;
    const { scheduler } = this.#intake;
    await this.#drive(scheduler.sweep("due"));
    const watch = await this.#drive(this.#poller.cycle(options));
    return { ...watch, requests: github.traffic.total - before };
  }

  async cycles(count) {
    const all = [];
    while (all.length < count) all.push(await this.cycle());
    return all;
  }

  /** Cycles for `minutes`, while requests come at random times in `among`, `perMinute` of them. */
  async *busy({ minutes, perMinute, among, random }) {
    for (let minute = 0; minute < minutes; minute++) {
      const ahead = Math.max(0, this.#nextCycle - this.rig.clock.real());
      for (let i = 0; i < perMinute; i++) {
        this.request(among[Math.floor(random() * among.length)], ahead + random() * MINUTE);
      }
      yield await this.cycle();
    }
  }

  get limitsHit() {
    const { primary, secondary } = this.rig.github.traffic.limited;
    return primary + secondary;
  }

  async [Symbol.asyncDispose]() {
    await this.#intake.journal.flush();
    await this.rig[Symbol.asyncDispose]();
  }

  /** Moves the clock to the next sleeper whenever `work` waits for nothing else. */
  async #drive(work) {
    let done = false;
    work.finally(() => done = true).catch(() => {});
    while (!done) {
      await setImmediate();
      const [next] = this.rig.clock.sleeps;
      if (!done && !this.#storeCalls && next !== undefined) this.#advance(next);
    }
    return await work;
  }

  #advance(ms) {
    const { clock } = this.rig;
    const until = clock.real() + ms;
    while (this.#agenda[0]?.at <= until) {
      const { repo, at } = this.#agenda.shift();
      clock.advance(Math.max(0, at - clock.real()));
      this.#make(repo);
    }
    clock.advance(until - clock.real());
  }

  #make(repo) {
    const at = this.rig.clock.real();
    let [flow, act] = REQUESTS[this.#made++ % REQUESTS.length];
    // Polling sees only the latest head, so a second push would hide the first.
    if (flow === "review" && this.pending.has(`${repo.name}#${repo.pull.number} review`)) {
      [flow, act] = REQUESTS[0];
    }
    const key = `${repo.name}#${act(repo).number} ${flow}`;
    // Active means that a request there has been found which will still be under an hour old in the next cycle.
    const active = at - repo.askedAt < HOUR - 2 * MINUTE;
    this.pending.getOrInsert(key, []).push({ repo, at, cycle: this.#cycles, active });
  }

  #serve({ repo: name, target, flow }) {
    const key = `${name}#${target.number} ${flow}`;
    const { repo, at, cycle, active } = this.pending.get(key).shift();
    if (!this.pending.get(key).length) this.pending.delete(key);
    const now = this.rig.clock.real();
    repo.askedAt = Math.max(repo.askedAt, at);
    this.served.push({ ms: now - at, cycles: this.#cycles - cycle, active });
  }

  /** The store answers in real time, during which the clock has to stand still. */
  #watched(store) {
    const call = async (name, args) => {
      this.#storeCalls++;
      try {
        const result = await store[name](...args);
        if (name === "commit" && result) args[0].enqueue?.forEach(({ data }) => this.#serve(data));
        return result;
      } finally {
        this.#storeCalls--;
      }
    };
    return new Proxy(store, {
      get: (_, name) => typeof store[name] === "function" ? (...args) => call(name, args) : store[name],
    });
  }
}
