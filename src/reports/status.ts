// How postern is doing: the one verdict behind `status`, `doctor`, the page and `postern_healthy`.
import type { Quota } from "../forges/budget.ts";
import { FORGE_KINDS } from "../forges/registry.ts";
import type { Instance } from "../health/heartbeat.ts";
import { outcomeTerm } from "../history/decision.ts";
import { readHistory } from "../history/history.ts";
import type { Store } from "../store/store.ts";
import { type Allowance, readAllowances } from "./allowances.ts";
import { type Figures, readFigures } from "./figures.ts";
import {
  type LastCycle,
  type LiveConnection,
  type LiveDoor,
  type Presence,
  readPresence,
} from "./presence.ts";
import { feedbackBacklog, overdueAnswers } from "./problems/feedback.ts";
import { outputProblems } from "./problems/instances.ts";
import { obstaclesOf, withoutRepeats } from "./problems/obstacles.ts";
import { gapProblems, repoProblems } from "./problems/polling.ts";
import type { Problem } from "./problems/problem.ts";
import { missedWebhooks, workProblems } from "./problems/work.ts";
import { type RepoStatus, repoStatuses } from "./repos.ts";

/** Repositories that only send webhooks, and the time to the queue, are taken from this many lines. */
const SAMPLE = 200;

const HEADLINES = {
  ok: "All is well",
  starting: "Starting",
  attention: "Needs attention",
  stopped: "Not running",
};
export type Health = keyof typeof HEADLINES;

/** What is running, and how each part of it last fared. */
interface Running {
  instances: Pick<Instance, "mode" | "version" | "startedAt" | "feedback">[];
  connections: Pick<LiveConnection, "forge" | "id" | "title" | "login" | "answeredAt" | "quota">[];
  webhooks: LiveDoor[];
  /** The forges whose webhooks a running instance receives. */
  receives: string[];
  /** Requests that the running instances turned away unverified, by status. */
  rejected: Record<string, number>;
  /** The latest cycle, with the longest `delay` of any. */
  polling?: Pick<LastCycle, "at" | "interval" | "deferred" | "unread" | "delay" | "interrupted" | "overdue">;
  /** The one with the least left. */
  quota?: Quota;
  pausedUntil?: number;
  rules?: { source: string; count: number };
}

export interface Status extends Figures, Running {
  health: Health;
  headline: string;
  /** Worst first. Empty only when `health` is `ok`. */
  problems: Problem[];
  repos: RepoStatus[];
  allowances: Allowance[];
  /** Of each forge, by its name. */
  titles: Record<string, string>;
}

export async function readStatus(store: Store, now: number): Promise<Status> {
  const [presence, recent, queued] = await Promise.all([
    readPresence(store, now),
    readHistory(store, { limit: SAMPLE }),
    readHistory(store, { term: outcomeTerm("queued"), limit: SAMPLE }),
  ]);
  const [figures, obstacles, allowances] = await Promise.all([
    readFigures(store, presence, recent, queued),
    obstaclesOf(store, presence),
    readAllowances(store, presence),
  ]);
  const problems = withoutRepeats([
    ...obstacles,
    ...repoProblems(presence),
    ...gapProblems(presence),
    ...missedWebhooks(figures, presence, queued),
    ...workProblems(figures),
    ...presence.instances.flatMap((instance) => [...outputProblems(instance)]),
    ...feedbackBacklog(presence),
    ...overdueAnswers(presence),
  ]);
  const health = healthOf(problems);
  return {
    health,
    headline: HEADLINES[health],
    problems,
    ...whatRuns(presence),
    ...figures,
    repos: repoStatuses(presence, obstacles, recent),
    allowances,
    titles: Object.fromEntries(FORGE_KINDS.map(({ dialect, title }) => [dialect.name, title])),
  };
}

function healthOf(problems: Problem[]): Health {
  if (problems.some(({ code }) => code === "not-running")) return "stopped";
  if (!problems.length) return "ok";
  return problems.every(({ code }) => code === "starting") ? "starting" : "attention";
}

function whatRuns({ now, instances, connections, doors, cycles, config: { rules } }: Presence): Running {
  const rejected: Running["rejected"] = {};
  for (const { status, total } of doors.flatMap(({ rejections }) => rejections)) {
    rejected[status] = (rejected[status] ?? 0) + total;
  }
  const current = (quota?: Quota): Quota | undefined => quota && quota.resetAt > now ? quota : undefined;
  const quotas = [...connections, ...cycles].flatMap(({ quota }) => current(quota) ?? []);
  const named = new Map(
    connections.map((
      { forge, id, title, login, answeredAt, quota },
    ) => [title, { forge, id, title, login, answeredAt, quota: current(quota) }]),
  );
  return {
    instances: instances.map(({ mode, version, startedAt, feedback }) => (
      { mode, version, startedAt, feedback }
    )),
    connections: [...named.values()],
    webhooks: doors,
    receives: doors.map(({ forge }) => forge),
    rejected,
    polling: latestCycle(cycles),
    quota: quotas.sort((a, b) => a.remaining - b.remaining)[0],
    pausedUntil: Math.max(0, ...connections.map(({ pausedUntil }) => pausedUntil ?? 0)) || undefined,
    rules: rules && { source: rules.source, count: rules.inForce.length },
  };
}

function latestCycle(cycles: LastCycle[]): Running["polling"] {
  const latest = cycles.at(-1);
  if (!latest) return undefined;
  const { at, interval, deferred, unread, interrupted, overdue } = latest;
  const [delay] = cycles.flatMap(({ delay }) => delay ?? []).sort((a, b) => b.dormant - a.dormant);
  return { at, interval, deferred, unread, delay, interrupted, overdue };
}
