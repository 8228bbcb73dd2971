// How often repositories are looked at. The door keeps to this, and the doctor forecasts from it.
import { HOUR, MINUTE } from "../../system/clock.ts";
import type { Delay } from "./watch.ts";

/** Up to this many repositories are simply all read each cycle: a 304 costs no quota, and a hint does. */
export const HANDFUL = 10;
/** Hints have blind spots, so every list is read this often anyway, budget allowing. */
export const SWEEP_PERIOD = 30 * MINUTE;
/** A repository in which nothing has moved for this long is dormant. */
export const ACTIVE_FOR = HOUR;
/** Active repositories go first, but never leave the others less than this share of the hints. */
const DORMANT_SHARE = 0.25;

const GOLDEN = (Math.sqrt(5) - 1) / 2;

/** A place between 0 and 1. Those of successive numbers fall evenly. */
export const spread = (number: number): number => number * GOLDEN % 1;

export interface Counts {
  active: number;
  dormant: number;
}

/** How many of each kind to ask about in a cycle that has `room` for only so many. */
export function shareOut(room: number, { active, dormant }: Counts): Counts {
  const keptForDormant = Math.min(dormant, Math.ceil(room * DORMANT_SHARE));
  const forActive = Math.min(active, room - keptForDormant);
  return { active: forActive, dormant: Math.min(dormant, room - forActive) };
}

/** The delay that results, if there is not room for all. */
export function delayWith(room: number, counts: Counts, interval: number): Delay | undefined {
  if (counts.active + counts.dormant <= room) return undefined;
  const asked = shareOut(room, counts);
  const round = (kind: keyof Counts): number =>
    interval * (counts[kind] ? Math.ceil(counts[kind] / asked[kind]) : 1);
  return { active: round("active"), dormant: Math.max(round("active"), round("dormant")) };
}
