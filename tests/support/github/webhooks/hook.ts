import { type Delivery, signedRequest } from "./delivery.ts";

export type Send = (request: Request) => Response | Promise<Response>;
/** `status` is 0 when no answer came. */
export type Attempt = { id: bigint; delivery: Delivery; at: number; status: number; redelivery: boolean };

// Real delivery ids are too large for a JavaScript number.
const FIRST_ATTEMPT_ID = 3804004623172239366n;
const DEADLINE_MS = 10_000;

/** A webhook of a repository, an organisation or the App, with GitHub's defaults. */
export class Hook {
  active = true;
  byOAuth = false;
  events = ["push"];
  config: Record<string, string> = { content_type: "form", insecure_ssl: "0" };
  /** Oldest first. */
  attempts: Attempt[] = [];

  constructor(public id: number, settings) {
    this.update(settings);
  }

  update({ active = this.active, events = this.events, add_events = [], remove_events = [], config }) {
    this.active = active;
    this.events = [...new Set([...events, ...add_events])].filter((event) => !remove_events.includes(event));
    // A new `config` replaces the old one, so a secret that is not sent again is removed.
    if (config) this.config = { content_type: "form", insecure_ssl: "0", ...config };
  }

  wants(event: string) {
    const subscribed = event === "ping" || this.events.includes(event) || this.events.includes("*");
    return this.active && this.config.url !== undefined && subscribed;
  }

  /** Without `send`, the delivery is lost on the way. */
  async attempt(delivery: Delivery, send?: Send, redelivery = false) {
    const { url, secret, content_type } = this.config;
    let status = 0;
    try {
      const response = await send?.(signedRequest(url, delivery, { secret, form: content_type !== "json" }));
      status = response?.status ?? 0;
      await response?.body?.cancel();
    } catch {
      // GitHub only records that the receiver was out of reach.
    }
    const id = FIRST_ATTEMPT_ID + BigInt(this.id * 1_000_000 + this.attempts.length);
    const attempt = { id, delivery, at: delivery.repo.world.now(), status, redelivery };
    this.attempts.push(attempt);
    return attempt;
  }
}

/** Hook URLs come from the code under test, so nothing is sent beyond this machine. */
export function sendOnLoopback(request: Request) {
  if (!["127.0.0.1", "localhost", "[::1]"].includes(new URL(request.url).hostname)) {
    throw new Error(`The simulator delivers only to loopback: got ${request.url}`);
  }
  return fetch(request, { redirect: "manual", signal: AbortSignal.timeout(DEADLINE_MS) });
}
