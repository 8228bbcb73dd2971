// Where a request stands now, according to the history.
import type { Outcome, Recorded, Request } from "../history/decision.ts";
import { readHistory } from "../history/history.ts";
import type { Store } from "../store/store.ts";

/** Replicas share one answer: the first of these that any of them is in. */
const JOB_STATES = ["running", "queued", "failed", "succeeded", "taken", "cancelled"] as const;
type JobState = typeof JOB_STATES[number];

export type State = JobState | "held" | "released" | "dropped";

export interface Standing {
  request: Request;
  state: State;
  reason?: string;
  /** Each of its jobs, once it has any. */
  jobs: { id: string; state: JobState; reason?: string }[];
  /** Of the latest line that changed it. */
  seq: number;
}

const JOB_STATE_AFTER: Partial<Record<Outcome, JobState>> = {
  queued: "queued",
  retrying: "queued",
  retried: "queued",
  running: "running",
  succeeded: "succeeded",
  failed: "failed",
  cancelled: "cancelled",
  taken: "taken",
};

/** These end a request that was held. One that never was has had no answer, and gets none. */
const ENDINGS: Outcome[] = ["discarded", "refused", "ignored", "coalesced"];

const MOST_LINES = 500;

/** Whether a line may change what its requester should see. */
export const isNews = ({ outcome }: Recorded): boolean =>
  outcome in JOB_STATE_AFTER || outcome === "held" || outcome === "released" || ENDINGS.includes(outcome);

/** `undefined` when there is nothing to tell. */
export async function standingOf(store: Store, key: string, delivery: string): Promise<Standing | undefined> {
  const lines = await readHistory(store, { term: delivery, limit: MOST_LINES });
  let standing: Standing | undefined;
  for (const line of lines.toReversed()) {
    if (line.request?.key === key) standing = after(standing, line, line.request);
  }
  return standing;
}

function after(before: Standing | undefined, line: Recorded, request: Request): Standing | undefined {
  const { outcome, reason, seq } = line;
  const jobState = JOB_STATE_AFTER[outcome];
  if (jobState) {
    const jobs = new Map(before?.jobs.map((job) => [job.id, job]));
    for (const id of line.replicas ?? []) jobs.getOrInsert(id, { id, state: "queued" });
    for (const id of line.jobs ?? []) jobs.set(id, { id, state: jobState, reason });
    const all = [...jobs.values()];
    const [leading] = JOB_STATES.flatMap((state) => all.filter((job) => job.state === state));
    return leading && { request, state: leading.state, reason: leading.reason, jobs: all, seq };
  }
  if (before?.jobs.length) return before;
  if (outcome === "held" || outcome === "released") return { request, state: outcome, reason, jobs: [], seq };
  return before && ENDINGS.includes(outcome) ? { request, state: "dropped", jobs: [], seq } : before;
}
