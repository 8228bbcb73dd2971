import { Hono } from "hono/tiny";
import { type Delivery, type Forge, type Receiver, Rejection, type Verified } from "../../forges/forge.ts";
import { FORGE_KINDS } from "../../forges/registry.ts";
import type { Event } from "../../gate/event.ts";
import { WebhookMonitor } from "../../health/webhook-monitor.ts";
import type { Finish } from "../../intake/entry.ts";
import type { Admission, Intake } from "../../intake/intake.ts";
import { Deadlines } from "../../system/deadlines.ts";
import { messageOf } from "../../system/errors.ts";
import type { System } from "../../system/system.ts";
import { Bodies } from "./body.ts";
import { Groups } from "./groups.ts";

/** Leaves time to say 503 within two seconds. */
const STORE_DEADLINE_MS = 1500;

/** Deno is quicker to make a 200 if no status is given. */
const ignored = (reason: string): Response => Response.json({ status: "ignored", reason });

const json = (status: number, body: object, headers?: HeadersInit): Response =>
  Response.json(body, { status, headers });

/** The public port: each forge's webhooks, `/healthz` and `/readyz`. */
export class WebhookDoor {
  readonly app = new Hono({ strict: false });
  /** By forge, for those whose webhooks are received. */
  readonly monitors = new Map<string, WebhookMonitor>();
  readonly bodies: Bodies;
  #intake: Intake;
  #system: System;
  /** Requests turned away unverified, by status. They are only counted, so they cannot fill a store or a log. */
  readonly rejected: Record<number, number> = {};
  #unreported = 0;
  #storeDeadlines = new Deadlines(STORE_DEADLINE_MS);
  #groups = new Groups();
  /** `app`, as a server should call it. */
  readonly fetch = this.#groups.byTurn(this.app.fetch);

  constructor(forges: Forge[], intake: Intake, isReady: () => Promise<boolean>, system: System) {
    this.#intake = intake;
    this.#system = system;
    this.bodies = new Bodies(system.clock);
    this.app.get("/healthz", () => json(200, { status: "ok" }));
    this.app.get(
      "/readyz",
      async () =>
        await isReady()
          ? json(200, { status: "ready" })
          : json(503, { error: "the store cannot be written" }),
    );
    // A handler that answers ends the search, so the forge that takes every other path goes last.
    for (const { route, dialect: { name } } of FORGE_KINDS.toSorted((a, b) => +!a.route - +!b.route)) {
      const receiver = forges.find((forge) => forge.name === name)?.receiver;
      if (receiver) this.monitors.set(name, new WebhookMonitor(system.clock));
      this.app.all(route ?? "*", (context) => this.#answer(name, receiver, context.req.raw));
    }
  }

  /** Logs how many requests were turned away since the last call. */
  reportRejections(): void {
    const count = this.#unreported;
    if (count) this.#system.log.warn("requests_rejected", { count, sinceStart: this.rejected });
    this.#unreported = 0;
  }

  async #answer(forge: string, receiver: Receiver | undefined, request: Request): Promise<Response> {
    const { clock, log } = this.#system;
    const received = clock.now();
    const monitor = this.monitors.get(forge);
    const note = ({ id, name }: Verified, finish: Finish): void => {
      const at = clock.now();
      const ms = at - received;
      this.#intake.journal.note({
        at,
        door: "webhook",
        forge,
        delivery: id,
        event: name,
        ms,
        ...finish,
      });
    };
    try {
      if (!receiver) throw new Rejection(404, `${forge} webhooks are not configured`);
      if (request.method !== "POST") throw new Rejection(405, "method not allowed");
      const delivery = receiver(request.headers)(await this.bodies.read(request));
      monitor?.verified(received);
      if (typeof delivery.events === "string") {
        const { name: event, isNoise, about } = delivery;
        if (isNoise) this.#intake.journal.count({ at: received, forge, event, ms: clock.now() - received });
        else note(delivery, { outcome: "ignored", reason: delivery.events, ...about });
        return ignored(delivery.events);
      }
      await this.#groups.waitForOthers();
      const admission = await this.#admit(delivery, delivery.events, received);
      return admission.stored ? json(202, { status: "accepted" }) : ignored(admission.reason);
    } catch (error) {
      if (!(error instanceof Rejection)) {
        log.warn("verify_handler_error", { forge, reason: messageOf(error) });
        return json(500, { error: "internal error" });
      }
      const { status, message, delivery, cause = message } = error;
      if (delivery) {
        monitor?.verified(received);
        note(delivery, { outcome: "error", detail: messageOf(cause) });
      } else {
        monitor?.rejected(status, message);
        this.rejected[status] = (this.rejected[status] ?? 0) + 1;
        this.#unreported++;
      }
      return json(status, { error: message }, status === 405 ? { allow: "POST" } : undefined);
    }
  }

  async #admit(delivery: Delivery, events: Event[], received: number): Promise<Admission> {
    const { promise, resolve, reject } = Promise.withResolvers<Admission[]>();
    const expire = (): void => reject("the store did not answer in time");
    this.#storeDeadlines.start(expire);
    Promise.all(events.map((event) => this.#intake.admit(event, received))).then(resolve, reject);
    try {
      const admissions = await promise;
      return admissions.find((admission) => admission.stored) ?? admissions[0];
    } catch (cause) {
      throw Object.assign(new Rejection(503, "enqueue-failed", delivery), { cause });
    } finally {
      this.#storeDeadlines.cancel(expire);
    }
  }
}
