import type { Decision } from "../history/decision.ts";
import type { Message } from "../store/queue.ts";
import type { Change } from "../store/store.ts";
import type { Counted } from "./daily-limit.ts";
import type { JobRecord, Origin } from "./record.ts";
import { jobRow, joining } from "./rows.ts";

export function originOf(line: Decision): Origin {
  const { door, forge, delivery, event, kind, doneAt, repo, repoId, connection, type, number } = line;
  const { actor, rule, flow, request } = line;
  return {
    door,
    forge,
    delivery,
    event,
    kind,
    doneAt,
    repo,
    repoId,
    connection,
    type,
    number,
    actor,
    rule,
    flow,
    request,
  };
}

/** The part of a change that queues the jobs of one request, and creates their records. `queued` is its line. */
export function queueing(
  jobs: Message[],
  queued: Decision,
  counted?: Counted,
): Required<Pick<Change, "enqueue" | "put" | "append">> {
  const origin = originOf(queued);
  const replicas = jobs.length > 1 ? jobs.map(({ id }) => id) : undefined;
  const records = jobs.map(({ id }): JobRecord => ({
    id,
    state: "waiting",
    origin,
    replicas,
    attempts: 0,
    queuedAt: queued.at,
    counted,
  }));
  return {
    enqueue: jobs,
    // After a crash the queue may have a job already, and a worker may have started it.
    put: records.map((job) => ({ ...jobRow(job, queued.at), ifAbsent: true })),
    append: records.flatMap((job) => joining(job, queued.at)),
  };
}
