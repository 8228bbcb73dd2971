import type { Budget } from "../../forges/budget.ts";

/**
 * Why a list is read, the most pressing first. When the budget is short, they give way from the last.
 * - `news`: it has moved, or the time is up in which a row of it could still show late.
 * - `unknown`: the hint did not say whether it has moved, or the last read failed.
 * - `overdue`: its turn in the sweep has been put off for hours.
 * - `recheck`: it moved a moment ago, and a row may show late.
 * - `firstLook`: the feed asks for it, to have something to compare with.
 * - `sweep`: it is its turn.
 */
export const READ_REASONS = ["news", "unknown", "overdue", "recheck", "firstLook", "sweep"] as const;
export type ReadReason = typeof READ_REASONS[number];

/** Shares of the quota. An outage leaves thousands of lists unknown, and reading them must leave some for news. */
const UNKNOWN_SHARE = 0.75;
/** First looks are soon over, so they need not be spread over the hour as the sweep is. */
const FIRST_LOOK_SHARE = 0.3;

export function affords(budget: Budget, reason: ReadReason): boolean {
  const within = (share: number): boolean => budget.hasTime && budget.usedShare < share;
  switch (reason) {
    case "news":
      return budget.aboveReserve;
    case "unknown":
    case "recheck":
      return within(UNKNOWN_SHARE);
    case "firstLook":
      return within(FIRST_LOOK_SHARE) || budget.spare;
    case "overdue":
    case "sweep":
      return budget.spare;
  }
}
