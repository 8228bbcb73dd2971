import { Settings } from "../../src/config/settings.ts";
import { Poller } from "../../src/doors/poll/poller.ts";
import { readPlan } from "../../src/service/plan.ts";
import { Service } from "../../src/service/service.ts";
import { faultyStore } from "./faulty-store.ts";
import { MINUTE } from "./model/past.ts";

/** However much a stranger writes. */
const MOST_NOES_A_MINUTE = 12;

/** One postern, assembled as `postern run` does it, whose every store operation and request waits for a turn. */
export class Instance {
  dead = false;
  #run;
  #stop = new AbortController();
  #polling = false;
  #poller;
  #interval;
  #noes = new Map();

  /** `drift` is how far its clock is from that of the run's other instances. */
  constructor(run, name, { isNarrow, drift }) {
    this.#run = run;
    this.name = name;
    this.isNarrow = isNarrow;
    const note = (event, fields) =>
      this.dead || run.trace(() => `${name} ${event} ${JSON.stringify(fields)}`);
    const { monotonic, sleep } = run.clock;
    const clock = { now: () => run.clock.now() + run.clockError + drift, monotonic, sleep };
    const system = { clock, log: { info: note, warn: note }, fetch: this.#fetch };
    const { env, flags } = run.configuration(isNarrow);
    const settings = new Settings(env);
    const plan = readPlan(run.setup.polls ? "run" : "serve", settings, system, flags);
    settings.check();
    const store = faultyStore(run, { turn: (work) => this.#turn(work), kill: (when) => this.kill(when) });
    const [connection] = plan.connections;
    this.service = new Service(plan, store, system);
    const { intake } = this.service;
    this.parts = { store, connection, intake, rulebook: plan.rulebook, system };
    this.#interval = plan.pollInterval;

    // Notes are written behind on a real timer. Here they go with the next decision, or with `report`.
    this.flushNotes = intake.journal.flush.bind(intake.journal);
    intake.journal.flush = () => Promise.resolve();
    if (run.setup.app) this.#giveTurnsToRequestsOf(connection.api);
    this.#countNoes(connection);
    run.sabotage?.(this.parts);
  }

  get mayPoll() {
    return !!this.#poller && !this.#polling;
  }

  start() {
    this.#signIn().catch(() => this.dead || this.kill("as the forge will not say who it is"));
    this.keepUp("all");
  }

  /** Resolves to whether the delivery was acknowledged. */
  async receive(delivery) {
    return (await this.service.door.app.fetch(this.#run.face.request(delivery))).ok && !this.dead;
  }

  /** Resolves to its report, if the cycle ran to its end. */
  async poll() {
    this.#polling = true;
    const watch = await this.#poller.cycle().catch(this.#failed);
    this.#polling = false;
    return watch;
  }

  /** The chores that bear on requests, once each. */
  keepUp(which = "due") {
    this.service.intake.scheduler.sweep(which).catch(this.#failed);
  }

  /** Writes what reports read. */
  async report() {
    await this.flushNotes();
    for (const monitor of this.service.monitors.values()) await monitor.check();
    await this.service.heartbeat.beat().catch(this.#failed);
  }

  kill(when) {
    this.dead = true;
    this.#stop.abort();
    this.#run.count("crashes");
    this.#run.trace(() => `${this.name} dies ${when}`);
  }

  async #signIn() {
    await this.service.identify(this.#stop.signal);
    const { polling } = this.parts.connection;
    // Opening it loads modules, which has to happen within a turn.
    const source = polling && await this.#turn(() => polling.open());
    if (source) this.#poller = new Poller({ ...this.parts, source }, this.#interval);
  }

  /** An App loads a library and signs on another thread, so the turn has to span its whole request. */
  #giveTurnsToRequestsOf(api) {
    const send = api.send.bind(api);
    api.send = (target, options) =>
      target.endsWith("/access_tokens") ? send(target, options) : this.#turn(() => send(target, options));
  }

  #countNoes(connection) {
    const run = this.#run;
    const hasWrite = connection.hasWrite.bind(connection);
    connection.hasWrite = async (event, actor) => {
      if (await hasWrite(event, actor)) return true;
      const times = this.#noes.getOrInsert(`${event.repo.id} ${actor.id} ${run.clockError}`, []);
      times.push(run.clock.now());
      if (times.at(-1) - times.at(-1 - MOST_NOES_A_MINUTE) < MINUTE) {
        run.faults.push(`unbounded: ${this.name} keeps asking about ${actor.login}`);
      }
      return false;
    };
  }

  #failed = (error) => {
    if (error instanceof TypeError || error instanceof RangeError) {
      this.#run.faults.push(`threw: ${error.stack}`);
    }
    this.parts.system.log.warn("failed", { reason: error.message });
  };

  #fetch = (url, init) => {
    const ask = async () => {
      const response = await this.#run.server.fetch(url, init);
      const { pathname, search } = new URL(url);
      this.#run.trace(() => `${this.name} ${response.status} ${pathname}${search}`, "requests");
      // Read now, since a stream would deliver it outside the turn.
      const text = await response.text();
      return { status: response.status, headers: response.headers, text: () => Promise.resolve(text) };
    };
    return this.#run.setup.app ? ask() : this.#turn(ask);
  };

  #turn(operation) {
    const refuse = () => Promise.reject(new Error("the instance is dead"));
    return this.dead ? refuse() : this.#run.scheduler.turn(() => this.dead ? refuse() : operation());
  }
}
