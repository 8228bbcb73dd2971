import { commandOf } from "../../health/evidence.ts";
import { SPENDING_DAYS, type Spent } from "../../jobs/spending.ts";
import type { RepoStatus } from "../../reports/repos.ts";
import { readStatus, type Status } from "../../reports/status.ts";
import { ago, describeSpent, dollars, duration, fromNow, grouped } from "../../reports/units.js";
import { paint } from "../../system/stdio.ts";
import { plural, printable } from "../../system/text.ts";
import type { Args } from "../command.ts";
import { withStore } from "../existing-store.ts";
import { hanging, print, printJson, table } from "../print.ts";
import { jobLines, noteLines } from "./terminal.ts";

const MOST_ROWS = 10;
const MOST_SUMS = 5;
const LABEL_WIDTH = 12;
const STYLES = { ok: "green", starting: "cyan", attention: "yellow", stopped: "red" } as const;

export async function status(args: Args): Promise<void> {
  const report = await withStore(async (store) => {
    const status = await readStatus(store, Date.now());
    // A damaged store takes no heartbeat, so the postern on it cannot report the damage.
    if (!status.instances.length && await store.count("instances")) await store.verify();
    return status;
  });
  if (args.has("json")) return printJson(report);

  const { at, health, headline, problems, held, inbox, repos } = report;
  const heldRows = held.map((one) => [one.item ?? "", one.reason ?? "", ago(one.at, at), one.release]);
  const isMixed = new Set(repos.map(({ forge }) => forge)).size > 1;
  const repoRows = repos.map((repo) => [...isMixed ? [report.titles[repo.forge]] : [], ...repoRow(repo, at)]);
  print([
    paint(STYLES[health], `● ${headline}`),
    ...problems.length
      ? ["", ...problems.flatMap((problem) => noteLines(problem, paint("yellow", "!")))]
      : [],
    "",
    ...Object.entries(facts(report)).flatMap(([label, parts]) => {
      const text = parts.filter(Boolean).join("; ");
      return text ? hanging(paint("dim", label.padEnd(LABEL_WIDTH)), LABEL_WIDTH, text) : [];
    }),
    ...jobsSection(report),
    ...section("Held", heldRows, inbox.held, "postern release --all --dry-run"),
    ...section("Repositories", repoRows, repos.length, "postern status --json"),
  ]);
}

/** Each label's clauses; a falsy one is left out. */
function facts(report: Status): Record<string, unknown[]> {
  const { at, instances, connections, rules, polling, day, latency, queue, inbox, jobs, allowances } = report;
  // These are lines of history, and one that says `running` tells of a start.
  const outcomes = Object.entries(day.outcomes).filter(([, count]) => count)
    .map(([outcome, count]) => `${grouped(count)} ${outcome === "running" ? "started" : outcome}`);
  const feedback = instances[0]?.feedback;
  return {
    Running: instances.map(({ mode, version, startedAt }) =>
      `${commandOf(mode)} ${version}, started ${ago(startedAt, at)}`
    ),
    "Signed in": connections.map(({ title, login }) => login && `to ${title} as ${login}`),
    Rules: [
      rules && `${rules.count} from ${rules.source}`,
      ...allowances.map(({ rule, flow, left, maxPerDay }) =>
        `triggers[${rule}]${flow ? ` (${flow})` : ""} has ${left} of ${plural(maxPerDay, "job")} a day left`
      ),
    ],
    Webhooks: webhookFacts(report),
    Polling: [
      polling ? `every ${duration(polling.interval)}, last ${ago(polling.at, at)}` : "no cycle so far",
      polling?.delay &&
      `the API budget is short, so a request waits up to ${duration(polling.delay.active)} ` +
        `in an active repository and ${duration(polling.delay.dormant)} in a dormant one`,
      polling && !polling.delay && !polling.overdue && !polling.interrupted && !polling.unread &&
      `a request waits up to ${duration(polling.interval)}`,
      day.onlyPolled && `${plural(day.onlyPolled, "job")} that only polling caught`,
    ],
    "24 hours": [
      outcomes.join(", ") || "no events",
    ],
    "In all": [
      report.lastDeliveryAt &&
      `${grouped(report.totalDeliveries)} seen, the latest ${ago(report.lastDeliveryAt, at)}`,
    ],
    Latency: [
      latency &&
      `${duration(latency.medianMs)} from arrival to queue (median), ${
        duration(latency.p95Ms)
      } (95th percentile)`,
    ],
    Inbox: [
      inbox.waiting && `${plural(inbox.waiting, "event")} being decided`,
      inbox.watching && `watching the checks of ${plural(inbox.watching, "commit")}`,
    ],
    Queue: [
      `${grouped(queue.waiting)} waiting in ${queue.destination}`,
      queue.paused && "paused",
      queue.workers !== undefined && plural(queue.workers, "worker"),
    ],
    Jobs: [
      Object.entries(jobs.counts).filter(([, count]) => count).map(([state, count]) =>
        `${grouped(count)} ${state}`
      ).join(", "),
    ],
    ...spendingFacts(report),
    Feedback: [
      feedback?.mode,
      ...feedback?.backlogs?.map(({ forge, requests }) =>
        `up to ${grouped(requests)} answers owed on ${report.titles[forge]}`
      ) ?? [],
      ...feedback?.failures.map(({ forge, forbidden }) =>
        forbidden && `the credential may not write on ${report.titles[forge]}`
      ) ?? [],
    ],
    "API quota": quotaFacts(report),
  };
}

function spendingFacts({ at, spending }: Status): Record<string, unknown[]> {
  const { today, total, days, repos, flows, budget } = spending;
  const first = <T extends Spent>(rows: T[], name: keyof T): unknown[] =>
    total.usd
      ? [
        ...rows.slice(0, MOST_SUMS).map((row) => printable(`${row[name] || "(none)"} ${dollars(row.usd)}`)),
        rows.length > MOST_SUMS && `${grouped(rows.length - MOST_SUMS)} more in --json`,
      ]
      : [];
  return {
    "Spent": days.length
      ? [`${describeSpent(today)} today`, `${describeSpent(total)} in ${SPENDING_DAYS} days`]
      : [],
    " by day": first(days, "day"),
    " by repo": first(repos, "repo"),
    " by flow": first(flows, "flow"),
    "Budget": [
      budget && `${dollars(budget.maxUsdPerDay)} a day`,
      budget?.stoppedUntil &&
      `spent, which stops ${budget.stoppedWorkers} of ${
        plural(budget.workers, "worker")
      } until midnight UTC, ${fromNow(budget.stoppedUntil, at)}`,
    ],
  };
}

function webhookFacts({ at, instances, webhooks, rejected, day, titles }: Status): unknown[] {
  const turnedAway = Object.values(rejected).reduce((total, count) => total + count, 0);
  return [
    instances.length && !webhooks.length && "off",
    ...webhooks.map(({ forge, verifiedAt }) =>
      `from ${titles[forge]}${verifiedAt ? `, the latest ${ago(verifiedAt, at)}` : ""}`
    ),
    (webhooks.length || day.seen.webhook) && `${grouped(day.seen.webhook)} in 24 hours`,
    turnedAway && `${plural(turnedAway, "unverified request")} turned away`,
  ];
}

function quotaFacts({ at, connections, quota: least }: Status): unknown[] {
  const quotas = connections.length > 1 ? connections : [{ title: undefined, quota: least }];
  return quotas.map(({ title, quota }) =>
    quota && `${grouped(quota.remaining)} of ${grouped(quota.limit)} left${title ? ` on ${title}` : ""}, ` +
      `resets ${fromNow(quota.resetAt, at)}`
  );
}

const repoRow = (
  { name, renamedTo, failing, polledAt, lastEventAt, since }: RepoStatus,
  now: number,
): string[] => [
  renamedTo ? `${name} (now ${renamedTo})` : name,
  failing ? "failing" : polledAt ? `polled ${ago(polledAt, now)}` : since ? "not read yet" : "webhooks only",
  failing?.[0].reason ?? (lastEventAt ? `last event ${ago(lastEventAt, now)}` : ""),
];

/** What runs, what is between attempts, and what has failed. */
function jobsSection({ at, jobs: { latest, failures, failureCount } }: Status): string[] {
  const underWay = latest.filter(({ state, dueAt }) => state === "running" || dueAt);
  const shown = [...underWay, ...failures].slice(0, MOST_ROWS);
  if (!shown.length) return [];
  const more = underWay.length + failureCount - shown.length;
  return [
    "",
    paint("bold", "Jobs"),
    ...shown.flatMap((job) => jobLines(job, at)),
    ...more
      ? [
        paint("dim", `  and ${grouped(more)} more: postern jobs --state running,waiting,failed --limit 1000`),
      ]
      : [],
  ];
}

function section(heading: string, rows: string[][], total: number, forTheRest: string): string[] {
  if (!total) return [];
  const rest = total > MOST_ROWS
    ? [paint("dim", `and ${grouped(total - MOST_ROWS)} more: ${forTheRest}`)]
    : [];
  return [
    "",
    paint("bold", heading),
    ...[...table(rows.slice(0, MOST_ROWS)), ...rest].map((row) => `  ${row}`),
  ];
}
