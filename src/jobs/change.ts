import type { Decision, LifeOutcome } from "../history/decision.ts";
import { readHistory } from "../history/history.ts";
import type { Journal } from "../history/journal.ts";
import type { Move } from "../store/queue.ts";
import type { Row, Store } from "../store/store.ts";
import type { Clock } from "../system/clock.ts";
import type { Life, Origin } from "./life.ts";
import { originOf } from "./queueing.ts";
import { joining, lifeKey, lifeRow } from "./rows.ts";

/** What it takes to change a job's life. */
export interface Books {
  store: Store;
  journal: Journal;
  clock: Clock;
}

export interface LifeChange {
  to: Partial<Life>;
  /** The lines of history that tell of it. */
  outcomes: LifeOutcome[];
  /** What must happen in the queue with it. */
  step?: Move["step"];
}

/** Changes the row, the history and the queue together. `undefined` if the row or the queue has moved on. */
export async function changeLife(
  { store, journal, clock }: Books,
  { value: before, version }: Row<Life>,
  { to, outcomes, step }: LifeChange,
): Promise<Row<Life> | undefined> {
  const now = clock.now();
  const life = { ...before, origin: await bestOrigin(store, before), ...to };
  const at = step === "postpone" ? life.notBefore ?? now : now;
  const written = await journal.commit({
    expect: [[lifeKey(life.id), version]],
    put: [lifeRow(life, now)],
    append: life.retries === before.retries ? [] : joining(life, now),
    move: step && { id: life.id, step, at, reason: life.detail ?? life.reason },
  }, ...outcomes.map((outcome) => lineAbout(life, outcome, now)));
  return written ? { value: life, version: written } : undefined;
}

/** The history may know more of an adopted job than its data said. */
async function bestOrigin(store: Store, { id, adopted, origin }: Life): Promise<Origin> {
  if (!adopted || origin.request) return origin;
  const lines = await readHistory(store, { term: id, after: 0, limit: 20 });
  const queued = lines.find(({ outcome }) => outcome === "queued");
  return queued ? originOf(queued) : origin;
}

function lineAbout(life: Life, outcome: LifeOutcome, now: number): Decision {
  const wentWrong = outcome === "failed" || outcome === "retrying" || outcome === "cancelled";
  return {
    at: now,
    ...life.origin,
    outcome,
    ms: Math.max(0, Math.round(now - life.queuedAt)),
    jobs: [life.id],
    replicas: life.replicas,
    attempt: life.attempts || undefined,
    reason: wentWrong ? life.reason : undefined,
    detail: wentWrong ? life.detail : undefined,
    again: true,
  };
}
