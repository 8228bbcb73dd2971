import { Settings } from "../../src/config/settings.ts";
import { Intake } from "../../src/intake/intake.ts";
import { Poller } from "../../src/doors/poll/poller.ts";
import { readPlan } from "../../src/service/plan.ts";
import { openStore } from "../../src/store/open.ts";
import type { Store } from "../../src/store/store.ts";
import { type Clock, DAY, MINUTE, systemClock } from "../../src/system/clock.ts";
import type { Item, Pull } from "../../tests/support/github/mod.ts";
import { Stage } from "../../tests/support/stage.ts";

/** Real time, except that every wait is skipped and still counts as having passed. */
class SkippingClock implements Clock {
  offset = 0;
  now = (): number => Date.now() + this.offset;
  monotonic = (): number => performance.now() + this.#skipped;
  #skipped = 0;
  #underWay = 0;
  /** A request that is under way during a skip would seem to have taken that long, so skips wait for them. */
  fetch: typeof fetch = async (input, init) => {
    this.#underWay++;
    try {
      const response = await fetch(input, init);
      return new Response(response.body && await response.text() || null, response);
    } finally {
      this.#underWay--;
    }
  };
  sleep = async (ms: number, signal?: AbortSignal): Promise<void> => {
    const until = this.now() + ms;
    do await systemClock.sleep(5); while (this.#underWay);
    if (signal?.aborted) return;
    this.skipTo(until);
  };
  skipTo(time: number): void {
    const skip = Math.max(0, time - this.now());
    this.offset += skip;
    this.#skipped += skip;
  }
}

export interface FleetOptions {
  repos: number;
  pulls: number;
  store?: "embedded" | "valkey";
  /** Starts this far in the past, so that a real process can take over. */
  ago?: number;
}

/** Many repositories on a simulated GitHub, and a poller of them in this process, over loopback. */
export class Fleet {
  clock = new SkippingClock();
  stage!: Stage;
  names: string[] = [];
  requested = 0;
  #items: { issue: Item; pull: Pull }[] = [];
  #store!: Store;
  #poller!: Poller;
  #cycleAt = -Infinity;

  static async start({ repos, pulls, store, ago = 0 }: FleetOptions): Promise<Fleet> {
    const fleet = new Fleet();
    const { clock } = fleet;
    clock.offset = -ago;
    const limits = { core: Infinity, graphql: Infinity };
    const stage = fleet.stage = await Stage.start({
      store,
      github: { now: clock.now, log: false, limits },
    });
    stage.github.ago(DAY, () => {
      for (let i = 0; i < repos; i++) {
        const repo = i ? stage.github.createRepo(`r${i}`) : stage.repo;
        const open = Array.from({ length: pulls }, () => repo.openPull().item);
        fleet.#items.push({ issue: repo.openIssue().item, pull: open[0] });
        fleet.names.push(repo.fullName);
      }
    });
    // In a file, as one variable cannot hold ten thousand names.
    delete stage.env.POLL_REPOS;
    const POLL_REPOS = fleet.names.join(",");
    Deno.writeTextFileSync(`${stage.dir}/.env`, `POLL_REPOS=${POLL_REPOS}\n`);

    const log = { info() {}, warn() {} };
    const system = { clock, log, fetch: clock.fetch };
    const settings = new Settings({
      ...stage.env,
      POLL_REPOS,
      PI_TRIGGERS_FILE: `${stage.dir}/triggers.json`,
    });
    const { storage, rulebook, forges, connections: [connection], pollInterval } = readPlan(
      "poll",
      settings,
      system,
    );
    settings.check();
    const embedded = {
      kind: "embedded",
      database: `${stage.dir}/.postern/state.db`,
      queueFile: stage.queueFile,
    } as const;
    fleet.#store = await openStore(stage.valkey ? storage : embedded, { ...system, clock: systemClock });
    const intake = new Intake(fleet.#store, rulebook, forges, system);
    fleet.#poller = new Poller({
      connection,
      source: await connection.polling!.open(),
      store: fleet.#store,
      intake,
      rulebook,
      system,
    }, pollInterval);
    return fleet;
  }

  /** A request of some kind in each of `count` repositories, spread over all of them. */
  act(count: number): void {
    for (let i = 0; i < count; i++) {
      const turn = this.requested++;
      const { issue, pull } = this.#items[turn * 7919 % this.#items.length];
      [
        () => issue.comment("@agent go"),
        () => pull.push(),
        () => pull.review({ state: "approved", body: "Good" }),
        () => issue.repo.openIssue().item.label("agent"),
      ][(turn + Math.floor(turn / this.#items.length)) % 4]();
    }
  }

  /** The next cycle, a minute after the last began. `ms` includes any wait for a secondary limit. */
  async cycle(active: number = 0): Promise<{ ms: number; requests: number }> {
    this.clock.skipTo(this.#cycleAt + MINUTE / 2);
    this.act(active);
    this.clock.skipTo(this.#cycleAt + MINUTE);
    const { traffic } = this.stage.github;
    const before = traffic.total;
    this.#cycleAt = this.clock.now();
    await this.#poller.cycle();
    return { ms: this.clock.now() - this.#cycleAt, requests: traffic.total - before };
  }

  async lost(): Promise<number> {
    return this.requested - (await this.stage.jobs()).length;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#store.close();
    await this.stage[Symbol.asyncDispose]();
  }
}
