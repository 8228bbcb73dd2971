import { Intake } from "../intake/intake.ts";
import type { PollLoop } from "../doors/poll/loop.ts";
import type { Store } from "../store/store.ts";
import { MINUTE, SECOND } from "../system/clock.ts";
import type { System } from "../system/system.ts";
import { VERSION } from "../version.ts";
import { WebhookDoor } from "../doors/webhook/door.ts";
import { announceIdentity, announceRules } from "./announce.ts";
import { Chores } from "./chores.ts";
import { BEAT_EVERY, Heartbeat } from "./heartbeat.ts";
import { awaitIdentity } from "./identity.ts";
import type { Plan } from "./plan.ts";
import { prune, sharePause } from "./upkeep.ts";

const TICK = SECOND / 4;
const PRUNE_EVERY = 15 * SECOND;

/** One running postern: the doors, the settling loop and their upkeep. The caller owns the store and the port. */
export class Service {
  readonly intake: Intake;
  readonly door: WebhookDoor;
  #plan: Plan;
  #store: Store;
  #system: System;
  #heartbeat: Heartbeat;
  #rejectedBefore = 0;

  constructor(plan: Plan, store: Store, system: System) {
    this.#plan = plan;
    this.#store = store;
    this.#system = system;
    const { mode, rulebook, forges, connections } = plan;
    const startedAt = system.clock.now();
    this.intake = new Intake(store, rulebook, forges, system);
    this.door = new WebhookDoor(forges, this.intake, () => this.#heartbeat.isReady(), system);
    this.#heartbeat = new Heartbeat(store, system.clock, () => ({
      mode,
      version: VERSION,
      startedAt,
      receives: forges.filter((forge) => forge.receiver).map((forge) => forge.name),
      rejected: this.door.rejected,
      quota: connections[0].budget.quota,
      pausedUntil: connections[0].budget.paused ? connections[0].budget.pause.until : undefined,
    }));
  }

  /** Works until `stop` aborts, or for one cycle in `once` mode. Rejects if it cannot go on. */
  async run(stop: AbortSignal): Promise<void> {
    const { mode, connections, historyLimit } = this.#plan;
    const { settler } = this.intake;
    const ended = new AbortController();
    const signal = AbortSignal.any([stop, ended.signal]);
    signal.addEventListener("abort", () => connections.forEach(({ budget }) => budget.stop()));
    const loops = await this.#pollLoops();

    const chores = new Chores(this.#system, signal);
    try {
      chores.every(TICK, "rules", () => this.#reloadRules());
      chores.every(SECOND, "bodies", () => this.door.bodies.expire());
      chores.every(MINUTE, "rejections", () => this.#reportRejections());
      chores.every(BEAT_EVERY, "heartbeat", () => this.#heartbeat.beat());
      // These two come before any request: a pause holds across restarts, and an expired cursor is not read.
      await chores.every(SECOND, "pause", () => this.#sharePause());
      await chores.every(
        PRUNE_EVERY,
        "prune",
        () => prune(this.#store, historyLimit, this.#system.clock.now()),
      );

      if (mode === "once") {
        // A paused credential could not even ask who it is, and the next run will come by itself.
        if (!connections.some(({ budget }) => budget.paused)) await this.#identify(signal);
        return void await Promise.all(loops.map((loop) => loop.once(signal)));
      }
      let which: "all" | "due" = "all";
      chores.every(TICK, "settle", () => settler.sweep(which).then(() => which = "due"));
      await this.#identify(signal);
      await Promise.all([...loops.map((loop) => loop.forever(signal)), chores.ended()]);
    } finally {
      ended.abort();
      await chores.ended();
    }
  }

  /** Finishes the events in hand and signs off. Call it once the port is closed. */
  async finish(): Promise<void> {
    await this.intake.settler.idle();
    await Promise.allSettled([this.intake.journal.flush(), this.#sharePause(), this.#heartbeat.stop()]);
  }

  async #pollLoops(): Promise<PollLoop[]> {
    const { connections, rulebook, pollInterval } = this.#plan;
    const loops: PollLoop[] = [];
    for (const connection of connections) {
      if (!connection.polling) continue;
      const { PollLoop } = await import("../doors/poll/loop.ts");
      const source = await connection.polling.open();
      const parts = {
        connection,
        source,
        store: this.#store,
        intake: this.intake,
        rulebook,
        system: this.#system,
      };
      loops.push(new PollLoop(parts, pollInterval));
    }
    return loops;
  }

  async #identify(signal: AbortSignal): Promise<void> {
    const { connections, identityPatience, rulebook } = this.#plan;
    await Promise.all(connections.map(async (connection) => {
      const identity = await awaitIdentity(
        connection,
        this.intake.lookups,
        identityPatience,
        this.#system,
        signal,
      );
      if (identity) announceIdentity(connection.forge, identity, rulebook.policy, this.#system.log);
    }));
  }

  async #sharePause(): Promise<void> {
    await Promise.all(this.#plan.connections.map(({ budget }) => sharePause(this.#store, budget)));
  }

  #reloadRules(): void {
    if (this.#plan.rulebook.reload(this.#system.log)) announceRules(this.#plan, this.#system.log);
  }

  #reportRejections(): void {
    const total = Object.values(this.door.rejected).reduce((sum, count) => sum + count, 0);
    const count = total - this.#rejectedBefore;
    if (count) this.#system.log.warn("requests_rejected", { count, sinceStart: this.door.rejected });
    this.#rejectedBefore = total;
  }
}
