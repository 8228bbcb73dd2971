import { fingerprintOf } from "../config/rulebook.ts";
import { WebhookDoor } from "../doors/webhook/door.ts";
import { FeedbackLoop } from "../feedback/loop.ts";
import type { Connection } from "../forges/forge.ts";
import { sharePause } from "../forges/shared-pause.ts";
import { ConnectionMonitor } from "../health/connection-monitor.ts";
import type { Evidence } from "../health/evidence.ts";
import { BEAT_EVERY, Heartbeat } from "../health/heartbeat.ts";
import { rulesEvidence } from "../health/rules-evidence.ts";
import { Intake } from "../intake/intake.ts";
import { Tracker } from "../jobs/tracker.ts";
import type { Store } from "../store/store.ts";
import { Chores } from "../system/chores.ts";
import { MINUTE, SECOND } from "../system/clock.ts";
import { droppedLogLines } from "../system/log.ts";
import type { System } from "../system/system.ts";
import { VERSION } from "../version.ts";
import { announceIdentity, announceRules } from "./announce.ts";
import { Identities } from "./identity.ts";
import type { Plan } from "./plan.ts";
import { prune } from "./upkeep.ts";

const TICK = SECOND / 4;
/** For chores that look at a remote store. */
const REMOTE_TICK = SECOND;
const PRUNE_EVERY = 15 * SECOND;

/** One running postern: the doors, the settling loop and their upkeep. The caller owns the store and the port. */
export class Service {
  readonly intake: Intake;
  readonly door: WebhookDoor;
  readonly heartbeat: Heartbeat;
  readonly tracker: Tracker;
  readonly feedback: FeedbackLoop;
  #plan: Plan;
  #store: Store;
  #system: System;
  #startedAt: number;
  readonly monitors: Map<Connection, ConnectionMonitor>;
  #identities: Identities;
  #chores?: Chores;

  constructor(plan: Plan, store: Store, system: System) {
    const { mode, rulebook, forges, connections } = plan;
    const { clock } = system;
    this.#plan = plan;
    this.#store = store;
    this.#system = system;
    this.#startedAt = clock.now();
    this.intake = new Intake(store, rulebook, forges, system);
    this.tracker = new Tracker({ store, journal: this.intake.journal, clock });
    this.feedback = new FeedbackLoop({
      mode: plan.feedback,
      forges,
      rulebook,
      store,
      journal: this.intake.journal,
      system,
    });
    this.heartbeat = new Heartbeat(store, clock, () => this.#evidence());
    this.door = new WebhookDoor(forges, this.intake, () => this.heartbeat.isReady(), system);
    this.monitors = new Map(
      connections.map((connection) => [connection, new ConnectionMonitor(connection, clock)]),
    );
    // A single cycle does not wait for one forge while it has another.
    const patience = mode === "once" && connections.length > 1 ? 0 : plan.identityPatience;
    this.#identities = new Identities(this.intake.lookups, this.monitors, patience, system);
  }

  /** Works until `stop` aborts, or for one cycle in `once` mode. Rejects if it cannot go on. */
  async run(stop: AbortSignal): Promise<void> {
    const { mode, connections, historyLimit } = this.#plan;
    const ended = new AbortController();
    const signal = AbortSignal.any([stop, ended.signal]);
    signal.addEventListener("abort", () => connections.forEach(({ budget }) => budget.stop()));

    const chores = this.#chores = new Chores(this.#system, signal);
    const { isRemote, losses } = this.#store;
    losses.listen(() => signal.aborted || this.heartbeat.beat().catch(() => {}));
    try {
      chores.every(TICK, "rules", () => this.#reloadRules());
      chores.every(SECOND, "bodies", () => this.door.bodies.expire());
      chores.every(MINUTE, "rejections", () => this.door.reportRejections());
      chores.every(BEAT_EVERY, "heartbeat", () => this.heartbeat.beat());
      // These two come before any request: a pause holds across restarts, and an expired cursor is not read.
      await chores.every(isRemote ? BEAT_EVERY : SECOND, "pause", () => this.#sharePauses());
      await chores.every(
        PRUNE_EVERY,
        "prune",
        () => prune(this.#store, historyLimit, this.#system.clock.now()),
      );
      chores.every(isRemote ? REMOTE_TICK : 2 * TICK, "jobs", () => this.tracker.catchUpIfDue());

      if (mode === "once") return await this.#runOnce(signal);
      let which: "all" | "due" = "all";
      chores.every(
        isRemote ? REMOTE_TICK : TICK,
        "settle",
        () => this.intake.scheduler.sweep(which).then(() => which = "due"),
      );
      chores.every(TICK, "feedback", () => this.feedback.tick());
      for (const monitor of this.monitors.values()) chores.every(BEAT_EVERY, "probe", () => monitor.check());
      await Promise.all([
        ...connections.map((connection) => this.#serve(connection, signal)),
        chores.ended(),
      ]);
    } finally {
      ended.abort();
      await chores.ended();
    }
  }

  /** Finishes the events in hand and signs off. Call it once the port is closed. */
  async finish(): Promise<void> {
    await this.intake.scheduler.idle();
    await this.feedback.finish();
    await Promise.allSettled([this.intake.journal.flush(), this.#sharePauses(), this.heartbeat.stop()]);
  }

  /** Signs in on every connection, as `run` does before it polls. */
  async identify(signal: AbortSignal): Promise<void> {
    await Promise.all(
      this.#plan.connections.map((connection) => this.#identities.find(connection, false, signal)),
    );
  }

  async #runOnce(signal: AbortSignal): Promise<void> {
    await Promise.all(this.#plan.connections.map((connection) => this.#serve(connection, signal)));
    await this.intake.scheduler.idle();
    await this.tracker.catchUp();
    await this.intake.journal.flush();
    await this.feedback.drain(signal);
  }

  /** Signs in, and then polls if the connection is polled. */
  async #serve(connection: Connection, signal: AbortSignal): Promise<void> {
    const { mode, rulebook, connections, pollInterval } = this.#plan;
    const once = mode === "once";
    // Requests count from now, however long signing in takes.
    const wantedSince = this.#system.clock.monotonic();
    // A paused credential could not even ask who it is, and the next run will come by itself.
    if (!(once && connection.budget.paused)) {
      const identity = await this.#identities.find(connection, !once, signal);
      if (!identity) return;
      announceIdentity(connection, identity, rulebook.policy, this.#system.log);
      await this.heartbeat.beat().catch(() => {});
    }
    if (!connection.polling) return;

    const [{ PollLoop }, source] = await Promise.all([
      import("../doors/poll/loop.ts"),
      connection.polling.open(),
    ]);
    const shared = { store: this.#store, intake: this.intake, rulebook, system: this.#system };
    const parts = { ...shared, connection, source, wantedSince, alone: connections.length === 1 };
    const loop = new PollLoop(parts, pollInterval);
    await (once ? loop.once(signal) : loop.forever(signal));
  }

  #evidence(): Evidence {
    const { mode, forges, rulebook } = this.#plan;
    return {
      mode,
      version: VERSION,
      startedAt: this.#startedAt,
      forges: forges.map(({ name, webUrl, connections }) => ({
        name,
        webUrl,
        webhooks: this.door.monitors.get(name)?.evidence(),
        connections: connections.flatMap((connection) => this.monitors.get(connection)?.evidence() ?? []),
      })),
      rules: rulesEvidence(rulebook),
      pollInterval: this.#plan.connections.some(({ polling }) => polling)
        ? this.#plan.pollInterval
        : undefined,
      fingerprint: fingerprintOf(rulebook.policy),
      feedback: this.feedback.evidence,
      storeLostAt: this.#store.losses.latest,
      droppedLogLines: droppedLogLines(),
      // If this report is stored, the heartbeat has mended.
      failingChores: [...this.#chores?.failing ?? []].filter(({ chore }) => chore !== "heartbeat"),
    };
  }

  async #sharePauses(): Promise<void> {
    await Promise.all(
      this.#plan.connections.map(({ budget }) => sharePause(this.#store, budget, this.#system.clock)),
    );
  }

  async #reloadRules(): Promise<void> {
    const { rulebook } = this.#plan;
    const { invalid } = rulebook;
    const changed = rulebook.reload(this.#system.log);
    if (changed) announceRules(this.#plan, this.#system.log);
    if (changed || invalid !== rulebook.invalid) await this.heartbeat.beat();
  }
}
