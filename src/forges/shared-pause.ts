// A rate limit pauses the credential, so every process that uses it has to know.
import type { Store, Version } from "../store/store.ts";
import { type Clock, HOUR } from "../system/clock.ts";
import { type Budget, CLOCK_TOLERANCE } from "./budget.ts";

interface SharedPause {
  /** On the forge's clock, the only one that the processes have in common. */
  until: number;
  primary: boolean;
  /** Bounds the wait of a process that has yet to learn the forge's time. Absent in a row of format 1. */
  length?: number;
}

/** The row that each budget has taken in or written. Taking one twice would begin its `length` anew. */
const known = new WeakMap<Budget, { version?: Version; until: number }>();

/** Takes over the pauses that other processes have met, and tells them of this one's. */
export async function sharePause(store: Store, budget: Budget, clock: Clock): Promise<void> {
  await Promise.all(budget.parts.map((part) => share(store, part, clock)));
}

async function share(store: Store, budget: Budget, clock: Clock): Promise<void> {
  const key = `pause:${budget.key}`;
  const row = await store.read<SharedPause>(key);
  if (row && row.version !== known.get(budget)?.version) {
    const { until, primary, length = HOUR } = row.value;
    budget.extend({ until: clock.now() + Math.min(until - budget.now(), length), primary });
    known.set(budget, { version: row.version, until: clock.monotonic() + budget.pausedFor });
  }

  const length = budget.pausedFor;
  const end = clock.monotonic() + length;
  if (!length || end <= (known.get(budget)?.until ?? -Infinity) + CLOCK_TOLERANCE) return;
  const value: SharedPause = { until: budget.now() + length, primary: budget.pause.primary, length };
  const version = await store.commit({ put: [{ key, value, expires: clock.now() + length }] });
  known.set(budget, { version, until: end });
}
