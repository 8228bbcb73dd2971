// The totals under a list of jobs.
import type { JobRecord } from "../../jobs/record.ts";
import { type Spending, SPENDING_DAYS, type Spent } from "../../jobs/spending.ts";
import { describeSpent, dollars, fromNow } from "../../reports/units.js";
import { listed, printable } from "../../system/text.ts";

export function spendingLines({ today, total, days, repos, flows, budget }: Spending, now: number): string[] {
  if (!days.length && !budget) return [];
  const by = <T extends Spent>(title: string, parts: T[], name: (part: T) => string): string[] => {
    const paid = parts.filter(({ usd }) => usd).map((part) =>
      `${name(part) || "(none)"} ${dollars(part.usd)}`
    );
    return paid.length ? [`  by ${title}: ${listed(paid)}`] : [];
  };
  const lines = [
    `Spent today (UTC): ${describeSpent(today)}${
      budget ? `, of a budget of ${dollars(budget.maxUsdPerDay)}` : ""
    }.`,
    `Spent in ${SPENDING_DAYS} days: ${describeSpent(total)}.`,
    ...by("day", days, ({ day }) => day),
    ...by("repository", repos, ({ repo }) => repo),
    ...by("flow", flows, ({ flow }) => flow),
  ];
  if (budget?.stoppedUntil) {
    const { stoppedWorkers, workers, stoppedUntil } = budget;
    const effect = stoppedWorkers < workers
      ? `stops ${stoppedWorkers} of ${workers} workers`
      : "is spent, so jobs wait";
    lines.push(`POSTERN_MAX_USD_PER_DAY ${effect} until midnight, UTC (${fromNow(stoppedUntil, now)}).`);
  }
  return lines.map(printable);
}

export function costOfAll(jobs: JobRecord[]): string[] {
  const costs = jobs.flatMap(({ result }) => result?.costUsd ?? []);
  if (!costs.length || jobs.length < 2) return [];
  const usd = costs.reduce((sum, cost) => sum + cost);
  const jobsWithoutCost = jobs.filter(({ withoutCostAt }) => withoutCostAt !== undefined).length;
  return ["", `These cost ${describeSpent({ usd, jobsWithoutCost })}.`];
}
