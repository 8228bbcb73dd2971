import { titlesOf } from "../../forges/registry.ts";
import { readStatus, type RepoStatus, type Status } from "../../reports/status.ts";
import { ago, duration, grouped, hence } from "../../reports/units.js";
import { paint } from "../../system/stdio.ts";
import { plural } from "../../system/text.ts";
import type { Args } from "../command.ts";
import { withStore } from "../existing-store.ts";
import { hanging, print, printJson, table } from "../print.ts";
import { noteLines } from "./terminal.ts";

const MOST_ROWS = 10;
const LABEL_WIDTH = 12;
const STYLES = { ok: "green", attention: "yellow", stopped: "red" } as const;

export async function status(args: Args): Promise<void> {
  const report = await withStore((store) => readStatus(store, Date.now()));
  if (args.has("json")) return printJson(report);

  const { at, health, headline, problems, held, inbox, repos } = report;
  const heldRows = held.map((event) => [event.item!, event.reason!, ago(event.at, at), event.release]);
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
    ...section("Held", heldRows, inbox.held, "postern release --all --dry-run"),
    ...section("Repositories", repos.map((repo) => repoRow(repo, at)), repos.length, "postern status --json"),
  ]);
}

/** Each label's clauses; a falsy one is left out. */
function facts(report: Status): Record<string, unknown[]> {
  const { at, instances, receives, rejected, polling, day, latency, queue, inbox, quota } = report;
  const outcomes = Object.entries(day.outcomes).filter(([, count]) => count);
  const turnedAway = Object.values(rejected).reduce((total, count) => total + count, 0);
  return {
    Running: instances.map(({ mode, version, startedAt }) =>
      `postern ${mode === "once" ? "poll --once" : mode} ${version}, started ${ago(startedAt, at)}`
    ),
    Webhooks: [
      receives.length ? `from ${titlesOf(receives)}` : "off",
      day.seen.webhook && `${grouped(day.seen.webhook)} in 24 hours`,
      turnedAway && `${plural(turnedAway, "unverified request")} turned away`,
    ],
    Polling: [
      polling ? `every ${duration(polling.interval)}, last ${ago(polling.at, at)}` : "no cycle so far",
      day.onlyPolled && `${plural(day.onlyPolled, "job")} that only polling caught`,
    ],
    "24 hours": [
      outcomes.map(([outcome, count]) => `${grouped(count)} ${outcome}`).join(", ") || "no events",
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
    Inbox: [inbox.waiting && `${plural(inbox.waiting, "event")} being decided`],
    Queue: [
      `${grouped(queue.waiting)} waiting in ${queue.destination}`,
      queue.workers !== undefined && plural(queue.workers, "worker"),
    ],
    "API quota": [
      quota &&
      `${grouped(quota.remaining)} of ${grouped(quota.limit)} left, resets ${hence(quota.resetAt, at)}`,
    ],
  };
}

const repoRow = (
  { name, renamedTo, failing, polledAt, lastEventAt, since }: RepoStatus,
  now: number,
): string[] => [
  renamedTo ? `${name} (now ${renamedTo})` : name,
  failing ? "failing" : polledAt ? `polled ${ago(polledAt, now)}` : since ? "not read yet" : "webhooks only",
  failing?.[0].reason ?? (lastEventAt ? `last event ${ago(lastEventAt, now)}` : ""),
];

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
