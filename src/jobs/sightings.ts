// What the queue's account of a job means for its life.
import type { ItemType } from "../gate/event.ts";
import type { LifeOutcome } from "../history/decision.ts";
import type { Message, Sighting } from "../store/queue.ts";
import type { LifeChange } from "./change.ts";
import { cancellation, revival } from "./control.ts";
import { isUnfinished, type Life } from "./life.ts";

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

/** The life of a job that an older postern, or something else, put in the queue. */
export function adopt({ id, data }: Message, queuedAt: number, notBefore?: number): Life {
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

/** The change that brings `life` in step with the queue, if it is not. */
export function reconcile(life: Life, seen: Sighting, now: number): LifeChange | undefined {
  // Its `postern-work` answers for it.
  if (life.worker) return undefined;
  if (seen.state === "gone") {
    return isUnfinished(life) ? { to: cancellation("removed", now), outcomes: ["cancelled"] } : undefined;
  }
  const { state, attempts = life.attempts } = seen;
  const started = attempts > life.attempts;
  // The queue files a cancelled job among the failed.
  const agrees = state === life.state || (state === "failed" && life.state === "cancelled");
  if (agrees && !started) {
    const { notBefore = now } = seen;
    const delayed = notBefore > now && notBefore !== life.notBefore;
    return delayed ? { to: { notBefore }, outcomes: [] } : undefined;
  }

  const revived = !isUnfinished(life);
  const cameBack = state === "waiting" && (started || life.state === "running");
  const attemptFailed = state === "failed" || (cameBack && (seen.finished ?? 0) > (life.failures ?? 0));
  const putOff = cameBack ? "put-off" : undefined;
  const outcomes: LifeOutcome[] = [];
  if (revived) outcomes.push("retried");
  if (started || state === "running") outcomes.push("running");
  if (cameBack) outcomes.push("retrying");
  if (state !== "waiting" && state !== "running") outcomes.push(state);
  const to: Partial<Life> = {
    ...revived && revival(life, now),
    state,
    attempts,
    failures: state === "succeeded" ? life.failures : seen.finished || undefined,
    startedAt: seen.startedAt ?? life.startedAt,
    endedAt: state === "waiting" || state === "running" ? undefined : seen.endedAt ?? now,
    notBefore: seen.notBefore,
    reason: attemptFailed ? "worker-failed" : putOff,
    detail: attemptFailed ? seen.error?.slice(0, LONGEST_DETAIL) : undefined,
  };
  return { to, outcomes };
}
