// The budget of writes on one connection. GitHub is the strictest: a second apart, and 500 an hour, which the
// account's owner and the agent share. Times are on the forge's clock.
import { MINUTE, SECOND } from "../system/clock.ts";

export const GAP = SECOND;
/** 150 at once and 300 an hour after that, so never more than 450 in an hour. */
export const CREDIT_WRITES = 150;
export const WRITE_COST = 12 * SECOND;
const CREDIT = CREDIT_WRITES * WRITE_COST;
const REST = MINUTE;

export interface WritePace {
  nextAt: number;
  /** When the writes so far will have been earned. */
  earnedAt: number;
}

/** No wait is longer than it can have been set to be, in case a wrong clock set it. */
export function paceAt(now: number, stored: WritePace = { nextAt: 0, earnedAt: 0 }): WritePace {
  return {
    nextAt: stored.nextAt > now + 2 * REST ? now : stored.nextAt,
    earnedAt: stored.earnedAt > now + 2 * CREDIT ? now : Math.max(stored.earnedAt, now),
  };
}

/** Calls that keep failing get only half of the credit, so that they cannot starve the others. */
export const writableAt = ({ nextAt, earnedAt }: WritePace, keepsFailing: boolean): number =>
  Math.max(nextAt, earnedAt + WRITE_COST - (keepsFailing ? CREDIT / 2 : CREDIT));

export const afterWrite = ({ earnedAt }: WritePace, now: number): WritePace => (
  { nextAt: now + GAP, earnedAt: earnedAt + WRITE_COST }
);

export const afterRest = ({ earnedAt }: WritePace, now: number): WritePace => ({
  nextAt: now + REST,
  earnedAt,
});
