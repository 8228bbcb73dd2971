// What the queue's account of a job means for its record.
import type { ItemType } from "../gate/event.ts";
import type { JobOutcome } from "../history/decision.ts";
import type { Message, QueueStatus } from "../store/queue.ts";
import type { JobChange } from "./change.ts";
import { cancellation, requeued } from "./control.ts";
import { isUnfinished, type JobRecord } from "./record.ts";

const LONGEST_DETAIL = 300;

/** The fields of a job that say where it came from. Anybody may have queued it, so none is certain. */
interface JobData {
  kind?: unknown;
  repo?: unknown;
  flow?: unknown;
  replicas?: unknown;
  target?: { type?: ItemType; number?: unknown };
  trigger?: { event?: unknown; action?: unknown; deliveryId?: unknown };
}

const textIn = (value: unknown): string | undefined => typeof value === "string" ? value : undefined;
const countIn = (value: unknown): number | undefined =>
  Number.isSafeInteger(value) ? Number(value) : undefined;

/** The record of a job that an older postern, or something else, put in the queue. */
export function adopt({ id, data }: Message, queuedAt: number, notBefore?: number): JobRecord {
  const { kind, repo, flow, replicas, target, trigger } = (data ?? {}) as JobData;
  const delivery = textIn(trigger?.deliveryId) ?? id;
  const request = /^(.*-r)\d$/.exec(id)?.[1];
  const length = Math.min(countIn(replicas) ?? 0, 9);
  return {
    id,
    state: "waiting",
    origin: {
      door: delivery.startsWith("poll-") ? "poll" : "webhook",
      forge: textIn(kind) ?? "unknown",
      delivery,
      event: [trigger?.event, trigger?.action].filter(textIn).join(".") || "unknown",
      repo: textIn(repo),
      type: target?.type,
      number: countIn(target?.number),
      flow: textIn(flow),
    },
    replicas: request && length ? Array.from({ length }, (_, i) => request + (i + 1)) : undefined,
    attempts: 0,
    queuedAt,
    notBefore,
    adopted: true,
  };
}

/** The change that brings `job` in step with the queue, if it is not. */
export function reconcile(job: JobRecord, status: QueueStatus, now: number): JobChange | undefined {
  // Its `postern-work` answers for it.
  if (job.worker) return undefined;
  if (status.state === "gone") {
    return isUnfinished(job) ? { to: cancellation("removed", now), outcomes: ["cancelled"] } : undefined;
  }
  const { state, attempts = job.attempts } = status;
  const started = attempts > job.attempts;
  // The queue files a cancelled job among the failed.
  const agrees = state === job.state || (state === "failed" && job.state === "cancelled");
  if (agrees && !started) {
    const { notBefore = now } = status;
    const delayed = notBefore > now && notBefore !== job.notBefore;
    return delayed ? { to: { notBefore }, outcomes: [] } : undefined;
  }

  const wasRetried = !isUnfinished(job);
  const cameBack = state === "waiting" && (started || job.state === "running");
  const attemptFailed = state === "failed" || (cameBack && (status.finished ?? 0) > (job.failures ?? 0));
  const putOff = cameBack ? "put-off" : undefined;
  const outcomes: JobOutcome[] = [];
  if (wasRetried) outcomes.push("retried");
  if (started || state === "running") outcomes.push("running");
  if (cameBack) outcomes.push("retrying");
  if (state !== "waiting" && state !== "running") outcomes.push(state);
  const to: Partial<JobRecord> = {
    ...wasRetried && requeued(job, now),
    state,
    attempts,
    failures: state === "succeeded" ? job.failures : status.finished || undefined,
    startedAt: status.startedAt ?? job.startedAt,
    endedAt: state === "waiting" || state === "running" ? undefined : status.endedAt ?? now,
    notBefore: status.notBefore,
    reason: attemptFailed ? "worker-failed" : putOff,
    detail: attemptFailed ? status.error?.slice(0, LONGEST_DETAIL) : undefined,
  };
  return { to, outcomes };
}
