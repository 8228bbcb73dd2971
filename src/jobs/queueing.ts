import type { Decision } from "../history/decision.ts";
import type { Message } from "../store/queue.ts";
import type { Change } from "../store/store.ts";
import type { Life, Origin } from "./life.ts";
import { joining, lifeRow } from "./rows.ts";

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

/** The part of a change that queues the jobs of one request, and starts their lives. `queued` is its line. */
export function queueing(
  jobs: Message[],
  queued: Decision,
): Required<Pick<Change, "enqueue" | "put" | "append">> {
  const origin = originOf(queued);
  const replicas = jobs.length > 1 ? jobs.map(({ id }) => id) : undefined;
  const lives = jobs.map(({ id }): Life => ({
    id,
    state: "waiting",
    origin,
    replicas,
    attempts: 0,
    queuedAt: queued.at,
  }));
  return {
    enqueue: jobs,
    // After a crash the queue may have a job already, and a worker may have started it.
    put: lives.map((life) => ({ ...lifeRow(life, queued.at), ifAbsent: true })),
    append: lives.flatMap((life) => joining(life, queued.at)),
  };
}
