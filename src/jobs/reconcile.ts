// What the queue's account of a job means for its record.
import type { JobOutcome } from "../history/decision.ts";
import type { Message, QueueStatus } from "../store/queue.ts";
import { banOn, type JobChange } from "./change.ts";
import { cancellation, requeued } from "./control.ts";
import { isUnfinished, type JobReason, type JobRecord, type JobState } from "./record.ts";

const LONGEST_DETAIL = 300;

/** The fields of a job that say where it came from. Anybody may have queued it, so none is certain. */
interface JobData {
  kind?: unknown;
  repo?: unknown;
  flow?: unknown;
  replicas?: unknown;
  target?: { type?: unknown; number?: unknown };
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
      type: target?.type === "issue" || target?.type === "pull_request" ? target.type : undefined,
      number: countIn(target?.number),
      flow: textIn(flow),
    },
    replicas: request && length ? Array.from({ length }, (_, i) => request + (i + 1)) : undefined,
    attempts: 0,
    queuedAt,
    notBefore: notBefore || undefined,
    adopted: true,
  };
}

/** The change that brings `job` in step with the queue, if it is not. `reconcileGone` is for a deleted job. */
export function reconcile(job: JobRecord, status: QueueStatus, now: number): JobChange | undefined {
  // Its `postern-work` answers for it.
  if (job.worker || status.state === "gone") return undefined;
  const ban = banOn(job);
  return ban ? enforce(ban, job, status, now) : failIfDeferred(job, status, now) ?? follow(job, status, now);
}

/** How an unfinished job ended, which another client has deleted. `last` is the latest news of it, if any is left. */
export function reconcileGone(job: JobRecord, last: QueueStatus | undefined, now: number): JobChange {
  if (last?.state === "waiting") return { to: cancellation("removed", now), outcomes: ["cancelled"] };
  if (!last || last.state === "running") {
    return { to: { ...cancellation("outcome-unknown", now), state: "taken" }, outcomes: ["taken"] };
  }
  if (job.withdrawn && last.error === job.withdrawn) {
    return { to: cancellation(job.withdrawn, now), outcomes: ["cancelled"] };
  }
  const attempts = job.state === "waiting" ? job.attempts + 1 : job.attempts;
  return moved(job, { ...last, attempts }, now);
}

/** An attempt that is under way is followed to its end. Otherwise the job is put out of other clients' reach. */
function enforce(ban: JobReason, job: JobRecord, status: QueueStatus, now: number): JobChange | undefined {
  const { state, deferredFailure, retriable, error } = status;
  const hasEnded = !isUnfinished(job);
  const wasTurnedDown = state === "failed" && error === ban;
  if (!hasEnded && wasTurnedDown) {
    return { to: cancellation(ban, now), outcomes: ["cancelled"], step: "stay" };
  }
  if (hasEnded && state === "waiting") return { to: {}, outcomes: [], step: "withdraw" };
  if (hasEnded && state === "running" && deferredFailure) return undefined;
  if (hasEnded && state === "failed") return retriable ? { to: {}, outcomes: [], step: "stay" } : undefined;
  const change = follow(job, status, now);
  return change && { ...change, step: "stay" };
}

/** The next BullMQ worker would fail it without an attempt, and there may be none. */
function failIfDeferred(job: JobRecord, status: QueueStatus, now: number): JobChange | undefined {
  if (status.state !== "waiting" || !status.deferredFailure) return undefined;
  return {
    ...moved(job, { ...status, state: "failed", error: status.deferredFailure }, now),
    step: "withdraw",
  };
}

function follow(job: JobRecord, status: QueueStatus, now: number): JobChange | undefined {
  const { state, attempts = job.attempts, notBefore = job.notBefore } = status;
  // The queue counts a cancelled job as failed.
  const agrees = state === job.state || (state === "failed" && job.state === "cancelled");
  if (!agrees || attempts > job.attempts) return moved(job, status, now);
  const ifAhead = (time = 0): number | undefined => time > now ? time : undefined;
  const wasRescheduled = ifAhead(notBefore) !== ifAhead(job.notBefore);
  return wasRescheduled ? { to: { notBefore: ifAhead(notBefore) }, outcomes: [] } : undefined;
}

function moved(job: JobRecord, status: QueueStatus, now: number): JobChange {
  const { attempts = job.attempts } = status;
  const state = status.state as JobState;
  const started = attempts > job.attempts;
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
    notBefore: status.notBefore || undefined,
    reason: attemptFailed ? "worker-failed" : putOff,
    detail: attemptFailed ? status.error?.slice(0, LONGEST_DETAIL) : undefined,
  };
  return { to, outcomes };
}
