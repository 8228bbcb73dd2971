// What has arrived, what was decided, and what is still to do.
import type { Outcome, Recorded } from "../history/decision.ts";
import type { Entry } from "../intake/entry.ts";
import { shelvedEntries } from "../intake/inbox.ts";
import { isFailure } from "../gate/reasons.ts";
import type { Store } from "../store/store.ts";
import { DAY, SECOND } from "../system/clock.ts";
import { type Activity, DELIVERY_DOORS, lastDay, onlyPolled, sum } from "./activity.ts";
import { tellChanges, type ToldChanges } from "./changes.ts";
import { readWork, type Work } from "./jobs.ts";
import type { Presence } from "./presence.ts";
import { type ExplainedLine, tell } from "./sentences.ts";
import { type HeldEvent, heldEvent } from "./unsettled.ts";

const MOST_LISTED = 20;
/** Of the entries that wait, in the order of their next tries. */
const MOST_EXAMINED = 100;
const LONGEST_TEXT = 2000;

export interface Figures extends Work {
  at: number;
  /** Webhook deliveries and polled events, ever. */
  totalDeliveries: number;
  lastDeliveryAt: number | null;
  /** From arrival to the first decision. */
  averageLatencyMs: number | null;
  errors24h: number;
  recent: (ExplainedLine<Recorded> & { status: Outcome })[];
  /** `onlyPolled` is null while no webhooks are received. */
  day: Activity & { onlyPolled: number | null };
  /** From arrival to the queue, over the day's latest jobs. */
  latency: { jobs: number; medianMs: number; p95Ms: number } | null;
  /**
   * `failure` is what one of the next events in line last met, and `oldestAt` when the oldest of them came.
   * `watching` are commits whose checks are followed. That may take hours, so each counts from its latest look.
   */
  inbox: { waiting: number; watching: number; held: number; failure?: string; oldestAt?: number };
  /** The oldest of them. */
  held: (HeldEvent & { changes?: ToldChanges })[];
}

/** `recent` is the newest lines, and `queued` the newest of that outcome. */
export async function readFigures(
  store: Store,
  { now, config, doors }: Presence,
  recent: Recorded[],
  queued: Recorded[],
): Promise<Figures> {
  const [counters, work, inbox, held] = await Promise.all([
    store.history.counters(),
    readWork(store, config, now),
    readInbox(store, now),
    shelvedEntries(store, "held", MOST_LISTED),
  ]);
  const day = lastDay(counters, now);
  const total = sum(counters, ["all"], DELIVERY_DOORS, "seen");
  // Only the doors know of a delivery that was counted and got no line.
  const lastLineAt = recent.find((line) => !line.again)?.at ?? 0;
  return {
    at: now,
    totalDeliveries: total,
    lastDeliveryAt: Math.max(lastLineAt, ...doors.map(({ verifiedAt = 0 }) => verifiedAt)) || null,
    averageLatencyMs: total
      ? Math.round(10 * sum(counters, ["all"], DELIVERY_DOORS, "ms") / total) / 10
      : null,
    errors24h: day.outcomes.error,
    recent: recent.slice(0, 10).map((line) => ({ status: line.outcome, ...tell(line, config) })),
    day: {
      ...day,
      onlyPolled: doors.length ? onlyPolled(counters, doors.map(({ forge }) => forge), now) : null,
    },
    latency: latencyOf(queued.filter(({ at }) => now - at < DAY).map(({ ms }) => ms)),
    ...work,
    inbox,
    held: held.map((row) => ({
      ...heldEvent(row, config),
      changes: tellChanges(row.value, LONGEST_TEXT),
    })),
  };
}

async function readInbox(store: Store, now: number): Promise<Figures["inbox"]> {
  const [waiting, held, rows] = await Promise.all([
    store.count("waiting"),
    store.count("held"),
    shelvedEntries(store, "waiting", MOST_EXAMINED),
  ]);
  const next = rows.map((row) => row.value);
  const oldestAt = next.length ? Math.min(...next.map((entry) => askedAt(entry, now))) : undefined;
  const waits = next.flatMap((entry) => entry.state !== "held" && entry.wait || []);
  const watching = next.filter(({ state }) => state === "watching").length;
  return {
    waiting: Math.max(0, waiting - watching),
    watching,
    held,
    failure: waits.find(({ reason }) => isFailure(reason))?.detail,
    oldestAt,
  };
}

/** A request that reached postern late has waited since it was made. */
function askedAt(entry: Entry, now: number): number {
  const { event, received } = entry;
  if (entry.state !== "undecided" || entry.released || !event.id) return received;
  // A try is dated by the forge's clock, as the event is. Without one, the two clocks have to be taken to agree.
  const triedAt = entry.wait?.triedAt;
  if (triedAt) return Math.min(received, now - (triedAt - event.at));
  return now - received > SECOND ? Math.min(received, event.at) : received;
}

function latencyOf(times: number[]): Figures["latency"] {
  if (!times.length) return null;
  const sorted = times.toSorted((a, b) => a - b);
  const rank = (share: number): number => sorted[Math.ceil(share * sorted.length) - 1];
  return { jobs: times.length, medianMs: rank(0.5), p95Ms: rank(0.95) };
}
