import { Settings } from "../../src/config/settings.ts";
import { Poller } from "../../src/doors/poll/poller.ts";
import { readHistory } from "../../src/history/history.ts";
import { readPlan } from "../../src/service/plan.ts";
import { Service } from "../../src/service/service.ts";
import { openStore } from "../../src/store/open.ts";
import { systemClock } from "../../src/system/clock.ts";
import { TestClock } from "./clock.ts";
import { signedRequest } from "./github/mod.ts";
import { SECRET, Site } from "./site.ts";

/** postern inside the test's own process, on a real store and a clock that the test moves, one step at a time. */
export class Rig extends Site {
  clock = new TestClock();
  logs = [];

  /** Besides a `Site`'s options: `flags` for the rules, and `fetch` for forges other than GitHub. */
  static async start(options = {}) {
    const rig = new Rig();
    await rig.prepare({ ...options, github: { now: rig.clock.real, ...options.github } });
    const logAt = (level) => (event, fields) => rig.logs.push({ event, level, ...fields });
    const log = { info: logAt("info"), warn: logAt("warn") };
    rig.system = { clock: rig.clock, log, fetch: options.fetch ?? rig.github.fetch };
    rig.flags = options.flags;
    await rig.restart().catch(async (error) => {
      await rig[Symbol.asyncDispose]();
      throw error;
    });
    return rig;
  }

  /** Starts afresh on the same store, with the settings now in `env`. */
  async restart() {
    await this.#stop();
    const settings = new Settings({ PI_TRIGGERS_FILE: `${this.dir}/triggers.json`, ...this.env });
    const plan = this.plan = readPlan("run", settings, this.system, this.flags);
    settings.check();
    const embedded = {
      kind: "embedded",
      database: `${this.dir}/.postern/state.db`,
      queueFile: this.queueFile,
    };
    this.store = await openStore(this.valkey ? plan.storage : embedded, {
      ...this.system,
      clock: systemClock,
    });
    this.service = new Service(plan, this.store, this.system);
    this.intake = this.service.intake;
    const [connection] = plan.connections;
    this.parts = {
      api: connection.api,
      connection,
      source: await connection.polling?.open(),
      store: this.store,
      intake: this.intake,
      rulebook: plan.rulebook,
      system: this.system,
    };
    this.poller = connection.polling && new Poller(this.parts, plan.pollInterval);
  }

  /** A second postern on the same store, GitHub and clock. Dispose of it first. */
  async join({ flags = this.flags, env, system = this.system } = {}) {
    const { github, repo, clock, valkey, dir, queueFile } = this;
    const twin = Object.assign(new Rig(), {
      github,
      repo,
      clock,
      system,
      valkey,
      flags,
      env: { ...this.env, ...env },
    });
    Deno.removeSync(twin.dir);
    Object.assign(twin, { dir, queueFile, [Symbol.asyncDispose]: () => twin.#stop() });
    await twin.restart();
    return twin;
  }

  /** Sends a request to the public port, and waits for the first try at settling it. */
  async send(request) {
    const response = await this.service.door.app.fetch(request);
    await this.intake.scheduler.idle();
    return response;
  }

  /** Sends the simulator's deliveries in turn, signed. Resolves to the last status. */
  async deliver(...deliveries) {
    let response;
    for (const delivery of deliveries) {
      response = await this.send(
        signedRequest("http://127.0.0.1/api/webhook/github", delivery, { secret: SECRET }),
      );
    }
    return response.status;
  }

  /** One cycle, after `wait` ms; then a second passes, so that what the test does next is later. */
  async poll(wait = 0) {
    this.clock.advance(wait);
    await this.intake.scheduler.sweep("all");
    const watch = await this.poller.cycle();
    await this.intake.scheduler.idle();
    this.clock.advance(1000);
    return watch;
  }

  /** Lets `wait` ms pass, and tries the events whose backoff is over. */
  async retry(wait) {
    this.clock.advance(wait);
    await this.intake.scheduler.sweep("due");
    await this.intake.scheduler.idle();
  }

  /** The whole history, oldest first. */
  async history() {
    await this.intake.journal.flush();
    return await readHistory(this.store, { after: 0, limit: 100_000 });
  }

  /** The history as `outcome` or `outcome:reason`. */
  async outcomes() {
    return (await this.history()).map(({ outcome, reason }) => reason ? `${outcome}:${reason}` : outcome);
  }

  async #stop() {
    await this.service?.finish();
    await this.store?.close();
    this.service = this.store = undefined;
  }

  async [Symbol.asyncDispose]() {
    await this.#stop();
    await super[Symbol.asyncDispose]();
  }
}
