// How postern is doing: what `postern status` prints, the page shows and /api/webhook/status answers.
import { FORGE_KINDS } from "../forges/registry.ts";
import type { Entry } from "../intake/entry.ts";
import type { Instance } from "../health/heartbeat.ts";
import { type Outcome, outcomeTerm, type Recorded } from "../history/decision.ts";
import { readHistory } from "../history/history.ts";
import type { QueueState } from "../store/queue.ts";
import { shelved, type Store } from "../store/store.ts";
import { DAY } from "../system/clock.ts";
import { type Activity, BOTH_DOORS, lastDay, sum } from "./activity.ts";
import { type PolledRepo, type Presence, readPresence } from "./presence.ts";
import { type Problem, problemsOf } from "./problems.ts";
import { tell, type Told } from "./sentences.ts";
import { type HeldEvent, heldEvent } from "./unsettled.ts";

/** Repositories that only send webhooks, and the time to the queue, are taken from this many lines. */
const SAMPLE = 200;
const MOST_LISTED = 20;

export type RepoStatus = Partial<PolledRepo> & { name: string; forge: string; lastEventAt?: number };

export interface Readings {
  at: number;
  /** Webhook deliveries and polled events, ever. */
  totalDeliveries: number;
  lastDeliveryAt: number | null;
  /** From arrival to the first decision. */
  averageLatencyMs: number | null;
  errors24h: number;
  recent: (Told<Recorded> & { status: Outcome })[];
  /** `onlyPolled` is null where GitHub's webhooks are not received. */
  day: Omit<Activity, "onlyPolled"> & { onlyPolled: number | null };
  /** From arrival to the queue, over the day's latest jobs. */
  latency: { jobs: number; medianMs: number; p95Ms: number } | null;
  queue: QueueState & { destination: string; oldestAt?: number };
  /** `failure` is what one of the waiting events last met. */
  inbox: { waiting: number; held: number; failure?: string };
  /** The oldest of them. */
  held: HeldEvent[];
  instances: Pick<Instance, "mode" | "version" | "startedAt">[];
  /** Failing ones first, then those with recent events. */
  repos: RepoStatus[];
  /** Of each forge, by its name. */
  titles: Record<string, string>;
}

export type Status =
  & { health: "ok" | "attention" | "stopped"; headline: string; problems: Problem[] }
  & Readings
  & Omit<Presence, "instances" | "repos">;

const HEADLINES = { ok: "All is well", attention: "Needs attention", stopped: "Not running" };

export async function readStatus(store: Store, now: number): Promise<Status> {
  const [presence, counters, recent, queued, queue, inbox, held] = await Promise.all([
    readPresence(store, now),
    store.history.counters(),
    readHistory(store, { limit: SAMPLE }),
    readHistory(store, { term: outcomeTerm("queued"), limit: SAMPLE }),
    readQueue(store),
    readInbox(store),
    shelved<Entry>(store, "held", MOST_LISTED),
  ]);
  const day = lastDay(counters, now);
  const total = sum(counters, ["all"], BOTH_DOORS, "seen");
  const readings: Readings = {
    at: now,
    totalDeliveries: total,
    titles: Object.fromEntries(FORGE_KINDS.map(({ dialect, title }) => [dialect.name, title])),
    lastDeliveryAt: recent.find((line) => !line.again)?.at ?? null,
    averageLatencyMs: total ? Math.round(10 * sum(counters, ["all"], BOTH_DOORS, "ms") / total) / 10 : null,
    errors24h: day.outcomes.error,
    recent: recent.slice(0, 10).map((line) => ({ status: line.outcome, ...tell(line) })),
    day: { ...day, onlyPolled: presence.receives.includes("github") ? day.onlyPolled : null },
    latency: spread(queued.filter(({ at }) => now - at < DAY).map(({ ms }) => ms)),
    queue,
    inbox,
    held: held.map(heldEvent),
    instances: presence.instances.map(({ mode, version, startedAt }) => ({ mode, version, startedAt })),
    repos: reposOf(presence.repos, recent),
  };
  const lastJob = queued.find(({ forge }) => forge === "github");
  const problems = [...problemsOf(readings, presence, recent, lastJob)];
  const health = !presence.instances.length ? "stopped" : problems.length ? "attention" : "ok";
  return { health, headline: HEADLINES[health], problems, ...presence, ...readings };
}

async function readQueue(store: Store): Promise<Readings["queue"]> {
  const state = await store.queue.state();
  const [first] = state.oldest ? await readHistory(store, { term: state.oldest, after: 0, limit: 1 }) : [];
  return { destination: store.queue.destination, ...state, oldestAt: first?.at };
}

async function readInbox(store: Store): Promise<Readings["inbox"]> {
  const [waiting, held, next] = await Promise.all([
    store.count("waiting"),
    store.count("held"),
    shelved<Entry>(store, "waiting", MOST_LISTED),
  ]);
  return { waiting, held, failure: next.find((row) => row.value.failure)?.value.failure?.message };
}

function spread(times: number[]): Readings["latency"] {
  if (!times.length) return null;
  const sorted = times.toSorted((a, b) => a - b);
  const rank = (share: number): number => sorted[Math.ceil(share * sorted.length) - 1];
  return { jobs: times.length, medianMs: rank(0.5), p95Ms: rank(0.95) };
}

function reposOf(polled: PolledRepo[], recent: Recorded[]): RepoStatus[] {
  const keyOf = (forge: string, name: string): string => `${forge} ${name.toLowerCase()}`;
  const repos = new Map<string, RepoStatus>(
    polled.map((repo) => [keyOf("github", repo.renamedTo ?? repo.name), { forge: "github", ...repo }]),
  );
  for (const { forge, repo: name, at } of recent) {
    if (name) repos.getOrInsert(keyOf(forge, name), { forge, name }).lastEventAt ??= at;
  }
  return [...repos.values()].sort((a, b) =>
    +!!b.failing - +!!a.failing || +!!b.lastEventAt - +!!a.lastEventAt || (a.name < b.name ? -1 : 1)
  );
}
