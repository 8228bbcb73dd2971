import { Settings } from "../../src/config/settings.ts";
import { Poller } from "../../src/doors/poll/poller.ts";
import { githubSource } from "../../src/forges/github/poll/source.ts";
import { readPlan } from "../../src/service/plan.ts";
import { Service } from "../../src/service/service.ts";
import { signedRequest } from "../support/github/mod.ts";
import { SECRET } from "../support/site.ts";

const OPERATIONS = ["read", "commit", "claim", "keys", "count", "expire"];

/** One postern, assembled as `postern run` does it, whose every store operation and request waits for a turn. */
export class Instance {
  dead = false;
  polling = false;
  #run;
  #name;

  constructor(run, name) {
    this.#run = run;
    this.#name = name;
    const note = (event, fields) =>
      this.dead || run.trace(() => `${name} ${event} ${JSON.stringify(fields)}`);
    const system = { clock: run.clock, log: { info: note, warn: note }, fetch: this.#fetch };
    const settings = new Settings(run.env);
    const plan = readPlan("run", settings, system);
    settings.check();
    const store = Object.fromEntries(
      OPERATIONS.map((operation) => [operation, (...args) => this.#operate(operation, args)]),
    );
    const [connection] = plan.connections;
    const { api } = connection;
    this.service = new Service(plan, store, system);
    this.parts = {
      api,
      store,
      connection,
      source: githubSource(api),
      intake: this.service.intake,
      rulebook: plan.rulebook,
      system,
    };
    this.poller = new Poller(this.parts, plan.pollInterval);

    // Signing an App's JWT happens on another thread, so the turn has to span it.
    const send = api.send.bind(api);
    api.send = (target, options) =>
      options?.asApp ? this.#turn(() => send(target, options)) : send(target, options);
    run.sabotage?.(this.parts);
  }

  /** Resolves to whether the delivery was acknowledged. */
  async receive(delivery) {
    const request = signedRequest("http://127.0.0.1/api/webhook/github", delivery, { secret: SECRET });
    return (await this.service.door.app.fetch(request)).ok && !this.dead;
  }

  /** Resolves to whether the cycle ran to its end. */
  async poll() {
    this.polling = true;
    this.retry("due");
    const watch = await this.poller.cycle().catch((error) => this.#failed(error));
    this.polling = false;
    return Boolean(watch);
  }

  retry(which) {
    this.service.intake.settler.sweep(which).catch((error) => this.#failed(error));
  }

  kill(when) {
    this.dead = true;
    this.#run.count("crashes");
    this.#run.trace(() => `${this.#name} dies ${when}`);
  }

  #failed(error) {
    if (error instanceof TypeError || error instanceof RangeError) {
      this.#run.faults.push(`threw: ${error.stack}`);
    }
    this.parts.system.log.warn("failed", { reason: error.message });
  }

  #fetch = (url, init) => {
    const ask = async () => {
      const response = await this.#run.github.fetch(url, init);
      this.#run.trace(() => `${this.#name} ${response.status} ${new URL(url).pathname}`, "requests");
      // Read now, since a stream would deliver it outside the turn.
      const text = await response.text();
      return { status: response.status, headers: response.headers, text: () => Promise.resolve(text) };
    };
    return new URL(url).pathname.startsWith("/app") ? ask() : this.#turn(ask);
  };

  #turn(operation) {
    const refuse = () => Promise.reject(new Error("the instance is dead"));
    return this.dead ? refuse() : this.#run.scheduler.turn(() => this.dead ? refuse() : operation());
  }

  #operate(operation, args) {
    const { store, dice } = this.#run;
    const [change] = args;
    // Notes are written behind on a real timer, and decide nothing.
    if (operation === "commit" && Object.keys(change).join() === "record,count") {
      return Promise.resolve("noted");
    }
    return this.#turn(async () => {
      // Handing jobs over is rare, and the worst moment to die.
      const crashes = this.#run.strikes("crash", change?.enqueue ? 8 : 1);
      if (!crashes && !this.#run.strikes("storeError")) return await store[operation](...args);
      const when = dice.pick(["before", "after", ...change?.enqueue ? ["in the middle of"] : []]);
      if (when === "after") await store[operation](...args);
      else if (when !== "before") {
        await store.commit({ enqueue: change.enqueue.slice(0, 1 + dice.below(2)), resend: true });
      }
      if (crashes) this.kill(`${when} a ${operation}`);
      throw new Error(`the store failed ${when} a ${operation}`);
    });
  }
}
