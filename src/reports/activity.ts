// The store's counters, read back. `tally` names them.
import type { Door } from "../gate/event.ts";
import { hourOf, type Outcome, OUTCOMES } from "../history/decision.ts";
import { HOUR } from "../system/clock.ts";

export interface Traffic {
  /** Webhook deliveries and polled events. */
  seen: Record<"webhook" | "poll", number>;
  outcomes: Record<Outcome, number>;
}

export interface Activity extends Traffic {
  /** Oldest first. The last is the hour under way. */
  hours: (Traffic & { at: number })[];
}

export type Counters = Record<string, number>;
type Period = "all" | number;

export const sum = (counters: Counters, periods: Period[], doors: Door[], what: string): number =>
  periods.flatMap((period) => doors.map((door) => counters[`${period} ${door} ${what}`] ?? 0))
    .reduce((total, count) => total + count, 0);

export const DELIVERY_DOORS: Door[] = ["webhook", "poll"];
/** With `postern request`, which brings no delivery. */
export const ALL_DOORS: Door[] = [...DELIVERY_DOORS, "command"];

const countsOf = (counters: Counters, periods: Period[]): Traffic => ({
  seen: {
    webhook: sum(counters, periods, ["webhook"], "seen"),
    poll: sum(counters, periods, ["poll"], "seen"),
  },
  outcomes: Object.fromEntries(
    OUTCOMES.map((outcome) => [outcome, sum(counters, periods, ALL_DOORS, outcome)]),
  ) as Traffic["outcomes"],
});

const hoursOfDay = (now: number): number[] => Array.from({ length: 24 }, (_, i) => hourOf(now) - 23 + i);

export function lastDay(counters: Counters, now: number): Activity {
  const hours = hoursOfDay(now);
  return {
    ...countsOf(counters, hours),
    hours: hours.map((hour) => ({ at: hour * HOUR, ...countsOf(counters, [hour]) })),
  };
}

/** The day's jobs on `forges` that polling started and that no webhook followed. */
export function onlyPolled(counters: Counters, forges: string[], now: number): number {
  const hours = hoursOfDay(now);
  const missed = (forge: string): number =>
    sum(counters, hours, ["poll"], `queued ${forge}`) - sum(counters, hours, ["webhook"], `late ${forge}`);
  return forges.reduce((total, forge) => total + Math.max(0, missed(forge)), 0);
}
