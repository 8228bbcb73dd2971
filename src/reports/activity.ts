// The store's counters, read back. `tally` names them.
import type { Door } from "../gate/event.ts";
import { hourOf, type Outcome, OUTCOMES } from "../history/decision.ts";
import { HOUR } from "../system/clock.ts";

export interface Counts {
  /** Webhook deliveries and polled events. */
  seen: Record<Door, number>;
  outcomes: Record<Outcome, number>;
}

export interface Activity extends Counts {
  /** Jobs that polling started and that no webhook followed. */
  onlyPolled: number;
  /** Oldest first. The last is the hour under way. */
  hours: (Counts & { at: number })[];
}

type Counters = Record<string, number>;
type Period = "all" | number;

export const sum = (counters: Counters, periods: Period[], doors: Door[], what: string): number =>
  periods.flatMap((period) => doors.map((door) => counters[`${period} ${door} ${what}`] ?? 0))
    .reduce((total, count) => total + count, 0);

export const BOTH_DOORS: Door[] = ["webhook", "poll"];

const countsOf = (counters: Counters, periods: Period[]): Counts => ({
  seen: {
    webhook: sum(counters, periods, ["webhook"], "seen"),
    poll: sum(counters, periods, ["poll"], "seen"),
  },
  outcomes: Object.fromEntries(
    OUTCOMES.map((outcome) => [outcome, sum(counters, periods, BOTH_DOORS, outcome)]),
  ) as Counts["outcomes"],
});

export function lastDay(counters: Counters, now: number): Activity {
  const hours = Array.from({ length: 24 }, (_, i) => hourOf(now) - 23 + i);
  const polled = sum(counters, hours, ["poll"], "queued");
  return {
    ...countsOf(counters, hours),
    onlyPolled: Math.max(0, polled - sum(counters, hours, ["webhook"], "late")),
    hours: hours.map((hour) => ({ at: hour * HOUR, ...countsOf(counters, [hour]) })),
  };
}
