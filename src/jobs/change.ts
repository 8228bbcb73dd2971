import type { Decision, JobOutcome } from "../history/decision.ts";
import { readHistory } from "../history/history.ts";
import type { Journal } from "../history/journal.ts";
import type { Move } from "../store/queue.ts";
import type { Put, Row, Store } from "../store/store.ts";
import type { Clock } from "../system/clock.ts";
import { refunds } from "./daily-limit.ts";
import type { JobReason, JobRecord, Origin } from "./record.ts";
import { originOf } from "./queueing.ts";
import { jobKey, jobRow, joining } from "./rows.ts";
import { countSpending } from "./spending.ts";

/** What it takes to change a job's record. */
export interface JobStore {
  store: Store;
  journal: Journal;
  clock: Clock;
}

export interface JobChange {
  to: Partial<JobRecord>;
  /** The lines of history that tell of it. */
  outcomes: JobOutcome[];
  /** What must happen in the queue with it. */
  step?: Move["step"];
  /** Other rows to write with it. */
  put?: Put[];
}

/** Why nothing but `postern retry` may start `job` again, if that is so. Whoever removed a job may add it again. */
export const banOn = ({ state, reason, withdrawn }: JobRecord): JobReason | undefined =>
  state === "cancelled" && reason !== "removed" ? reason : withdrawn;

/** Changes the row, the history and the queue together. `undefined` if the row or the queue has moved on. */
export async function changeJob(
  { store, journal, clock }: JobStore,
  { value: before, version }: Row<JobRecord>,
  { to, outcomes, step, put = [] }: JobChange,
): Promise<Row<JobRecord> | undefined> {
  const now = clock.now();
  const after = { ...before, origin: await bestOrigin(store, before), ...to };
  const { job, count } = countSpending(before, after, now);
  const at = step === "postpone" ? job.notBefore ?? now : now;
  const hasNeverRun = step === "withdraw" && before.state === "waiting" && !before.attempts;
  const written = await journal.commit({
    expect: [[jobKey(job.id), version]],
    put: [jobRow(job, now), ...put],
    count,
    append: [
      ...job.retries === before.retries ? [] : joining(job, now),
      ...hasNeverRun && before.counted ? refunds(before.counted, now) : [],
    ],
    move: step &&
      { id: job.id, step, at, reason: job.detail ?? job.reason, ban: banOn(job), attempts: job.attempts },
  }, ...outcomes.map((outcome) => lineAbout(job, outcome, now)));
  return written ? { value: job, version: written } : undefined;
}

/** The history may know more of an adopted job than its data said. */
async function bestOrigin(store: Store, { id, adopted, origin }: JobRecord): Promise<Origin> {
  if (!adopted || origin.request) return origin;
  const lines = await readHistory(store, { term: id, after: 0, limit: 20 });
  const queued = lines.find(({ outcome }) => outcome === "queued");
  return queued ? originOf(queued) : origin;
}

function lineAbout(job: JobRecord, outcome: JobOutcome, now: number): Decision {
  const wentWrong = outcome === "failed" || outcome === "retrying" || outcome === "cancelled" ||
    outcome === "taken";
  return {
    at: now,
    ...job.origin,
    outcome,
    ms: Math.max(0, Math.round(now - job.queuedAt)),
    jobs: [job.id],
    replicas: job.replicas,
    attempt: job.attempts || undefined,
    reason: wentWrong ? job.reason : undefined,
    detail: wentWrong ? job.detail : undefined,
    again: true,
  };
}
