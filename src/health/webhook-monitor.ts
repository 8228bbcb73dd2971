import { type Clock, HOUR } from "../system/clock.ts";
import type { Rejections, WebhookEvidence } from "./evidence.ts";

/** Counts what arrives at one forge's webhook door. Its size is fixed, whatever strangers send. */
export class WebhookMonitor {
  #clock: Clock;
  #verifiedAt?: number;
  #rejections = new Map<number, Rejections>();

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  verified(at: number): void {
    this.#verifiedAt = at;
    for (const rejections of this.#rejections.values()) rejections.sinceVerified = 0;
  }

  /** `reason` must be postern's own words, with nothing of the request in them. */
  rejected(status: number, reason: string): void {
    const at = this.#clock.now();
    const { at: lastAt = at, total = 0, sinceVerified = 0, relapses = 0 } = this.#rejections.get(status) ??
      {};
    const isRelapse = total > 0 && sinceVerified === 0;
    this.#rejections.set(status, {
      status,
      reason,
      at,
      total: total + 1,
      sinceVerified: sinceVerified + 1,
      relapses: at - lastAt > HOUR ? 0 : relapses + Number(isRelapse),
    });
  }

  evidence(): WebhookEvidence {
    return { verifiedAt: this.#verifiedAt, rejections: [...this.#rejections.values()] };
  }
}
