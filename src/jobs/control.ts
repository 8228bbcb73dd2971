// What people do to a job: withdraw, cancel and retry it.
import type { Row } from "../store/store.ts";
import { type Books, changeLife, type LifeChange } from "./change.ts";
import { silentWorkers } from "./consumers.ts";
import { isUnfinished, type JobReason, type Life } from "./life.ts";
import { readLifeRow } from "./read.ts";

export const cancellation = (reason: JobReason, now: number): Partial<Life> => ({
  state: "cancelled",
  reason,
  endedAt: now,
  detail: undefined,
  notBefore: undefined,
  worker: undefined,
  cancelling: undefined,
});

/** Cancels a job if it still waits, and tells whether it did. */
export async function withdraw(books: Books, id: string, reason: JobReason): Promise<boolean> {
  const to = cancellation(reason, books.clock.now());
  return !!await decideAndChange(books, id, ({ state }) => {
    if (state === "waiting") return { to, outcomes: ["cancelled"], step: "withdraw" };
  });
}

/**
 * Withdraws a waiting job, asks `postern-work` to stop a running one, and dismisses a failure. Gives the job as
 * that leaves it, or `undefined` if it is beyond cancelling.
 */
export async function cancel(books: Books, id: string): Promise<Life | undefined> {
  const now = books.clock.now();
  const to = cancellation("by-operator", now);
  const silent = await silentWorkers(books.store, now);
  return await decideAndChange(books, id, ({ state, worker }) => {
    if (state === "waiting") return { to, outcomes: ["cancelled"], step: "withdraw" };
    if (state === "failed") return { to, outcomes: ["cancelled"] };
    if (!worker) return undefined;
    // If it was only asleep, it stops the program when it wakes.
    if (silent.includes(worker)) return { to, outcomes: ["cancelled"], step: "fail" };
    return { to: { cancelling: true }, outcomes: [] };
  });
}

/** Sends a job that has ended to the back of the queue, with all its attempts. `undefined` if that cannot be. */
export function retry(books: Books, id: string): Promise<Life | undefined> {
  return decideAndChange(books, id, (life) => {
    if (!isUnfinished(life)) {
      return { to: revival(life, books.clock.now()), outcomes: ["retried"], step: "again" };
    }
  });
}

export const revival = ({ retries = 0 }: Life, now: number): Partial<Life> => ({
  state: "waiting",
  queuedAt: now,
  retries: retries + 1,
  failures: undefined,
  startedAt: undefined,
  endedAt: undefined,
  reason: undefined,
  detail: undefined,
});

/** Decides afresh whenever somebody else changed the job first. `undefined` if no change was made. */
export async function decideAndChange(
  books: Books,
  id: string,
  decide: (life: Life) => LifeChange | undefined,
  lastKnown?: Row<Life>,
): Promise<Life | undefined> {
  let row = lastKnown ?? await readLifeRow(books.store, id);
  while (row) {
    const change = decide(row.value);
    if (!change) return undefined;
    const changed = await changeLife(books, row, change);
    if (changed) return changed.value;
    const fresh = await readLifeRow(books.store, id);
    // If the row is as it was, it was the queue that refused.
    if (fresh?.version === row.version) return undefined;
    row = fresh;
  }
}
