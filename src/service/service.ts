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
    const { mode, rulebook, forges, github } = plan;
    const startedAt = system.clock.now();
    this.intake = new Intake(store, rulebook, forges, system);
    this.door = new WebhookDoor(forges, this.intake, () => this.#heartbeat.isReady(), system);
    this.#heartbeat = new Heartbeat(store, system.clock, () => ({
      mode,
      version: VERSION,
      startedAt,
      receives: forges.filter((forge) => forge.receiver).map((forge) => forge.name),
      rejected: this.door.rejected,
      quota: github?.api.limits.quota,
      pausedUntil: github?.api.limits.paused ? github.api.limits.pause.until : undefined,
    }));
  }

  /** Works until `stop` aborts, or for one cycle in `once` mode. Rejects if it cannot go on. */
  async run(stop: AbortSignal): Promise<void> {
    const { mode, github, historyLimit } = this.#plan;
    const { settler } = this.intake;
    const ended = new AbortController();
    const signal = AbortSignal.any([stop, ended.signal]);
    signal.addEventListener("abort", () => github?.api.limits.stop());
    const polling = await this.#pollLoop();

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
        if (!github!.api.limits.paused) await this.#identify(signal);
        return await polling!.once(signal);
      }
      let which: "all" | "due" = "all";
      chores.every(TICK, "settle", () => settler.sweep(which).then(() => which = "due"));
      await this.#identify(signal);
      await (polling?.forever(signal) ?? chores.ended());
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

  async #pollLoop(): Promise<PollLoop | undefined> {
    const { poll, github, rulebook } = this.#plan;
    if (!poll) return undefined;
    const { PollLoop } = await import("../doors/poll/loop.ts");
    return new PollLoop({
      api: github!.api,
      store: this.#store,
      intake: this.intake,
      rulebook,
      system: this.#system,
    }, poll);
  }

  async #identify(signal: AbortSignal): Promise<void> {
    const { forges, identityPatience, rulebook } = this.#plan;
    await Promise.all(forges.map(async ({ name }) => {
      const identity = await awaitIdentity(name, this.intake.lookups, identityPatience, this.#system, signal);
      if (identity) announceIdentity(name, identity, rulebook.policy, this.#system.log);
    }));
  }

  async #sharePause(): Promise<void> {
    if (this.#plan.github) await sharePause(this.#store, this.#plan.github.api);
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
