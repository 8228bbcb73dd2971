import { Counter, Gauge, Registry } from "prom-client";
import { FORGE_NAMES } from "../forges/registry.ts";
import type { Door } from "../gate/event.ts";
import { OUTCOMES } from "../history/decision.ts";
import { SPENDING_DAYS, type Spent } from "../jobs/spending.ts";
import { ALL_DOORS, type Counters, DELIVERY_DOORS, sum } from "../reports/activity.ts";
import type { Problem } from "../reports/problems/problem.ts";
import type { RepoStatus } from "../reports/repos.ts";
import { readStatus, type Status } from "../reports/status.ts";
import type { Store } from "../store/store.ts";
import { SECOND } from "../system/clock.ts";

type Value = number | null | undefined;
type Sample = [labels: Record<string, string>, value: Value];
type Metric = [name: string, help: string, samples: Sample[] | Value];

/** Read from the store, so they cover every instance that shares it and survive restarts. */
export async function metrics(store: Store, now: number): Promise<Response> {
  const all = await Promise.all([readStatus(store, now), store.history.counters()]).then(
    (
      [status, counters],
    ) => [...totals(counters), ...verdict(status.problems), ...gauges(status), ...money(status)],
    // An alert on `postern_healthy` has to fire now above all.
    () => verdict([{ code: "store-unreadable" }]),
  );
  const registry = new Registry();
  for (const metric of all) register(registry, metric);
  return new Response(await registry.metrics(), { headers: { "content-type": registry.contentType } });
}

/** A metric with no value is left out, rather than reported as zero. */
function register(registry: Registry, [name, help, given]: Metric): void {
  const samples: Sample[] = Array.isArray(given) ? given : [[{}, given]];
  const known = samples.flatMap(([labels, value]) => typeof value === "number" ? [{ labels, value }] : []);
  if (!known.length) return;
  const labelNames = [...new Set(known.flatMap(({ labels }) => Object.keys(labels)))];
  const options = { name: `postern_${name}`, help, labelNames, registers: [registry] };
  if (name.endsWith("_total")) {
    const counter = new Counter(options);
    for (const { labels, value } of known) counter.inc(labels, value);
  } else {
    const gauge = new Gauge(options);
    for (const { labels, value } of known) gauge.set(labels, value);
  }
}

function totals(counters: Counters): Metric[] {
  const byDoor = (doors: Door[], what: string, unit: number = 1): Sample[] =>
    doors.map((door) => [{ door }, sum(counters, ["all"], [door], what) / unit]);
  const ofForge = (forge: string, door: string, what: string): number =>
    counters[`forge ${forge} ${door} ${what}`] ?? 0;
  const forges = FORGE_NAMES.filter((forge) => ALL_DOORS.some((door) => ofForge(forge, door, "seen")));
  const byForge = (doors: Door[], what: string, labels: Sample[0] = {}): Sample[] =>
    doors.flatMap((door): Sample[] => {
      const counts = forges.map((forge) => ofForge(forge, door, what));
      // A store of format 1 did not count by forge.
      const unlabelled = counts.reduce((rest, count) => rest - count, sum(counters, ["all"], [door], what));
      return [
        ...counts.map((count, i): Sample => [{ door, ...labels, forge: forges[i] }, count]),
        [{ door, ...labels }, unlabelled || !forges.length ? unlabelled : undefined],
      ];
    });
  const byFlow = Object.entries(counters).flatMap(([name, count]): Sample[] => {
    const [kind, forge, state, ...flow] = name.split(" ");
    return kind === "flow" ? [[{ forge, flow: flow.join(" "), state }, count]] : [];
  });
  const noise = Object.entries(counters).flatMap(([name, count]): Sample[] => {
    const [kind, forge, ...type] = name.split(" ");
    return kind === "noise" ? [[{ forge, type: type.join(" ") }, count]] : [];
  });
  return [
    ["deliveries_total", "Webhook deliveries and polled events.", byForge(DELIVERY_DOORS, "seen")],
    ["noise_total", "Webhooks of a type that can never be a request, which are only counted.", noise],
    [
      "delivery_seconds_total",
      "Time from arrival to the first decision.",
      byDoor(DELIVERY_DOORS, "ms", SECOND),
    ],
    [
      "decisions_total",
      "Decisions by outcome.",
      OUTCOMES.flatMap((outcome) => byForge(ALL_DOORS, outcome, { outcome })),
    ],
    ["queued_seconds_total", "Time from arrival to the queue.", byDoor(ALL_DOORS, "queued-ms", SECOND)],
    ["late_total", "Events whose job the other door had already started.", byDoor(DELIVERY_DOORS, "late")],
    ["jobs_total", "Jobs queued, and jobs ended by how they ended.", byFlow],
  ];
}

const verdict = (problems: Pick<Problem, "code" | "forge">[]): Metric[] => [
  ["healthy", "1 when postern status says that all is well.", Number(!problems.length)],
  [
    "problem",
    "1 for each thing that needs attention.",
    problems.map(({ code, forge }) => [{ code, ...forge && { forge } }, 1]),
  ],
];

function money({ spending: { today, total, days, repos, flows, budget } }: Status): Metric[] {
  const samples = <T extends Spent>(rows: T[]): Sample[] =>
    rows.map(({ usd, jobsWithoutCost: _, ...labels }) => [labels as Sample[0], usd]);
  const period = `in the last ${SPENDING_DAYS} days`;
  return [
    ["spent_today_usd", "What jobs have cost since midnight UTC.", today.usd],
    ["spent_by_day_usd", `What jobs cost on each day ${period}.`, samples(days)],
    ["spent_by_repository_usd", `What each repository's jobs cost ${period}.`, samples(repos)],
    ["spent_by_flow_usd", `What each flow's jobs cost ${period}.`, samples(flows)],
    ["jobs_without_cost", `Jobs that reported no cost ${period}.`, total.jobsWithoutCost],
    ["daily_budget_usd", "The workers' lowest POSTERN_MAX_USD_PER_DAY.", budget?.maxUsdPerDay],
  ];
}

function gauges(status: Status): Metric[] {
  const { queue, inbox, polling, jobs, allowances, connections, webhooks } = status;
  const seconds = (ms: Value): Value => ms && ms / SECOND;
  const reposByForge = (counts: (repo: RepoStatus) => unknown): Sample[] =>
    [...Map.groupBy(status.repos, ({ forge }) => forge)].map((
      [forge, repos],
    ) => [{ forge }, repos.filter(counts).length]);
  const quotas = (part: "remaining" | "limit"): Sample[] =>
    connections.map(({ forge, id, quota }) => [{ forge, ...id && { connection: id } }, quota?.[part]]);
  const rejected = webhooks.flatMap(({ forge, rejections }) =>
    [...Map.groupBy(rejections, ({ status }) => String(status))].map(([status, some]): Sample => [
      { status, forge },
      some.reduce((count, { total }) => count + total, 0),
    ])
  );
  return [
    ["instances", "Running instances.", status.instances.length],
    ["only_polled_jobs", "Jobs in 24 hours that no webhook brought.", status.day.onlyPolled],
    ["rejected_requests", "Unverified requests that the running instances turned away.", rejected],
    ["waiting_events", "Events stored and not yet decided.", inbox.waiting],
    ["held_events", "Events held for an operator.", inbox.held],
    ["queue_jobs", "Jobs waiting in the queue.", queue.waiting],
    ["queue_paused", "1 while the queue is paused.", Number(!!queue.paused)],
    ["queue_workers", "Connected workers.", queue.workers],
    [
      "jobs",
      "Jobs that postern still keeps, by state.",
      Object.entries(jobs.counts).map(([state, count]) => [{ state }, count]),
    ],
    [
      "rule_jobs_left",
      "What is left of a rule's on.maxPerDay.",
      allowances.map(({ rule, flow = "", left }) => [{ rule: String(rule), flow }, left]),
    ],
    ["polled_repositories", "Repositories polled.", reposByForge(({ since }) => since)],
    ["failing_repositories", "Repositories that cannot be polled.", reposByForge(({ failing }) => failing)],
    [
      "poll_delay_seconds",
      "The longest that a request waits to be polled.",
      seconds(polling?.delay?.dormant ?? polling?.interval),
    ],
    ["last_poll_timestamp_seconds", "When the last poll cycle began.", seconds(polling?.at)],
    ["last_delivery_timestamp_seconds", "When the last event arrived.", seconds(status.lastDeliveryAt)],
    ["api_quota_remaining", "API requests left until the quota resets.", quotas("remaining")],
    ["api_quota_limit", "API requests that the quota allows.", quotas("limit")],
  ];
}
