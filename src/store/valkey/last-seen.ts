// A job that was deleted leaves only its events behind, until BullMQ trims those too.
import type { Redis } from "ioredis";
import type { QueueStatus } from "../queue.ts";
import { BULL } from "./keys.ts";

const PAGE = 500;

/** Where each event leaves a job. The other events do not move it. */
const STATE_AFTER = new Map<string, QueueStatus["state"]>([
  ["added", "waiting"],
  ["waiting", "waiting"],
  ["delayed", "waiting"],
  ["active", "running"],
  ["completed", "succeeded"],
  ["failed", "failed"],
]);

export async function lastSeen(redis: Redis, ids: string[]): Promise<Map<string, QueueStatus>> {
  const sought = new Set(ids);
  const found = new Map<string, QueueStatus>();
  for (let from = "+"; sought.size;) {
    const events = await redis.xrevrange(BULL.events, from, "-", "COUNT", PAGE);
    for (const [eventId, [, event, , id, field, value]] of events) {
      from = `(${eventId}`;
      const state = STATE_AFTER.get(event);
      if (!state || !sought.delete(id)) continue;
      // An event's id begins with its time.
      found.set(id, {
        state,
        endedAt: parseInt(eventId),
        error: field === "failedReason" ? value : undefined,
      });
    }
    if (events.length < PAGE) break;
  }
  return found;
}
