import type { Budget } from "../../forges/budget.ts";

/**
 * Why a list is read, the most pressing first. When the budget is short, they give way from the last.
 * - `news`: it has moved or failed, or the time is up in which a row of it could still show late.
 * - `unhinted`: the hint did not say whether it has moved.
 * - `overdue`: its turn in the sweep has been put off for hours.
 * - `recheck`: it moved a moment ago, and a row may show late.
 * - `firstLook`: the feed asks for it, to have something to compare with.
 * - `sweep`: it is its turn.
 */
export const NEEDS = ["news", "unhinted", "overdue", "recheck", "firstLook", "sweep"] as const;
export type Need = typeof NEEDS[number];

export function affords(budget: Budget, need: Need): boolean {
  switch (need) {
    case "news":
      return budget.aboveReserve;
    case "unhinted":
    case "recheck":
      return budget.aboveReserve && budget.hasTime;
    case "firstLook":
      return budget.affordsFirstLook;
    case "overdue":
    case "sweep":
      return budget.spare;
  }
}
