// Where a request stands now, according to the history.
import type { Kind } from "../gate/kinds.ts";
import type { Refusal } from "../gate/reasons.ts";
import type { Rule } from "../gate/rule.ts";
import { itemTerm, type Outcome, type Recorded, type Request } from "../history/decision.ts";
import { readHistory } from "../history/history.ts";
import type { Store } from "../store/store.ts";
import { reactionPlaceOf } from "./steps.ts";

/** Replicas share one answer: the first of these that any of them is in. */
const JOB_STATES_BY_PRECEDENCE = ["running", "queued", "failed", "succeeded", "taken", "cancelled"] as const;
type ShownJobState = typeof JOB_STATES_BY_PRECEDENCE[number];

/** A request is `served` by another's job, and `dropped` when it was held and then ended with none. */
export type RequestState = ShownJobState | "held" | "released" | "refused" | "served" | "dropped";

export interface RequestStatus {
  request: Request;
  state: RequestState;
  reason?: string;
  /** Each of its own jobs, once it has any. */
  jobs: { id: string; state: ShownJobState; reason?: string }[];
  servedBy?: string[];
  /** The index of the rule that it asked for. */
  rule?: number;
  /** Of its first line, and of the latest that changed it. */
  firstSeq: number;
  seq: number;
}

const JOB_STATE_AFTER: Partial<Record<Outcome, ShownJobState>> = {
  queued: "queued",
  retrying: "queued",
  retried: "queued",
  running: "running",
  succeeded: "succeeded",
  failed: "failed",
  cancelled: "cancelled",
  taken: "taken",
};

const STATE_AFTER: Partial<Record<Outcome, RequestState>> = {
  held: "held",
  released: "released",
  refused: "dropped",
  coalesced: "served",
  duplicate: "served",
  discarded: "dropped",
  ignored: "dropped",
};

/** The refusals that a writer cannot foresee. */
const UNFORESEEN: Refusal[] = ["actor-not-listed", "flow-not-allowed"];
const isUnforeseen = (reason?: string): boolean => UNFORESEEN.some((one) => one === reason);

/** Like a phrase, these ask for something. Whoever pushes or closes may know nothing of the rules. */
const ASKING: Kind[] = ["labeled", "assigned", "reviewRequested"];

const MOST_LINES = 500;

/** Whether a line may change what its requester should see. */
export const affectsStatus = ({ outcome }: Recorded): boolean =>
  outcome in JOB_STATE_AFTER || outcome in STATE_AFTER;

/** Whether a job in this state, or after this outcome, may have a result. */
export const hasEnded = (state: ShownJobState | Outcome): boolean =>
  state === "succeeded" || state === "failed";

/** `undefined` when there is nothing to tell. */
export async function readRequestStatus(
  store: Store,
  { key, delivery }: { key: string; delivery: string },
  rules: Rule[],
): Promise<RequestStatus | undefined> {
  const lines = await readHistory(store, { term: delivery, limit: MOST_LINES });
  return statusAfter(lines.filter(({ request }) => request?.key === key), rules);
}

/** `own`, and every other request whose reactions go in the same place. */
export async function readStatusesBeside(
  store: Store,
  own: RequestStatus,
  rules: Rule[],
): Promise<RequestStatus[]> {
  const { repo, number, anchor } = own.request;
  if (anchor !== undefined) return [own];
  const lines = await readHistory(store, { term: itemTerm(repo.name, number), limit: MOST_LINES });
  const beside = lines.filter(({ request }) =>
    request && reactionPlaceOf(request) === reactionPlaceOf(own.request)
  );
  const arrivals = Map.groupBy(beside, ({ request, delivery }) => `${request?.key} ${delivery}`);
  const statuses = [own, ...arrivals.values().flatMap((ofOne) => [statusAfter(ofOne, rules) ?? []].flat())];
  const oldestFirst = statuses.sort((a, b) => a.seq - b.seq);
  return [...new Map(oldestFirst.map((status) => [status.request.key, status])).values()];
}

function statusAfter(newestFirst: Recorded[], rules: Rule[]): RequestStatus | undefined {
  let status: RequestStatus | undefined;
  for (const line of newestFirst.toReversed()) {
    if (line.request && (status || opensAnswer(line, rules))) status = applyLine(status, line, line.request);
  }
  return status;
}

/** Other lines only bring an answer up to date. */
function opensAnswer({ outcome, reason, kind, rule }: Recorded, rules: Rule[]): boolean {
  if (outcome === "coalesced") return reason !== "one-act";
  if (outcome !== "refused") {
    return outcome in JOB_STATE_AFTER || outcome === "held" || outcome === "released";
  }
  const asked = ASKING.some((one) => one === kind) ||
    rules.some(({ index, on }) => index === rule && on.phrase);
  return asked && isUnforeseen(reason);
}

function applyLine(
  before: RequestStatus | undefined,
  line: Recorded,
  request: Request,
): RequestStatus | undefined {
  const { outcome, reason, seq } = line;
  const known = { request, rule: line.rule ?? before?.rule, firstSeq: before?.firstSeq ?? seq, seq };
  const jobState = JOB_STATE_AFTER[outcome];
  if (jobState) {
    const jobs = new Map(before?.jobs.map((job) => [job.id, job]));
    for (const id of line.replicas ?? []) jobs.getOrInsert(id, { id, state: "queued" });
    for (const id of line.jobs ?? []) jobs.set(id, { id, state: jobState, reason });
    return withJobs(known, [...jobs.values()]);
  }
  const state = outcome === "refused" && isUnforeseen(reason) ? "refused" : STATE_AFTER[outcome];
  if (!state) return before;
  if (before?.jobs.length) {
    // A follow-up may be held, and the request then stands so until that is released or ends.
    if (state === "held") return { ...known, state, reason, jobs: before.jobs };
    return before.state === "held" && state !== "served" ? withJobs(known, before.jobs) : before;
  }
  // It may be a duplicate of a request that got no job either.
  if (state === "served" && !line.jobs) return { ...known, state: "dropped", jobs: [] };
  return { ...known, state, reason, jobs: [], servedBy: line.jobs };
}

function withJobs(
  known: Omit<RequestStatus, "state" | "jobs">,
  jobs: RequestStatus["jobs"],
): RequestStatus | undefined {
  const [leading] = JOB_STATES_BY_PRECEDENCE.flatMap((state) => jobs.filter((job) => job.state === state));
  return leading && { ...known, state: leading.state, reason: leading.reason, jobs };
}
