// Decisions in the store's history: writing them, reading them and pruning them.
import { setImmediate } from "node:timers/promises";
import type { HistoryRange } from "../store/history.ts";
import type { Change, Store } from "../store/store.ts";
import { type Decision, isOldCounter, type Recorded, tally, termsOf } from "./decision.ts";

const PRUNE_BATCH = 500;

/** The part of a change that records `decisions`. */
export const recording = (decisions: Decision[]): Pick<Change, "record" | "count"> => ({
  record: decisions.map((value) => ({ value, terms: termsOf(value) })),
  count: tally(decisions),
});

export const readHistory = (store: Store, range: HistoryRange): Promise<Recorded[]> =>
  store.history.read<Decision>(range);

/** Deletes the lines from `until` and before, those beyond `limit`, and the counters of hours long past. */
export async function pruneHistory(store: Store, limit: number, until: number, now: number): Promise<void> {
  const counters = Object.keys(await store.history.counters()).filter((name) => isOldCounter(name, now));
  if (counters.length) await store.history.dropCounters(counters);

  const [newest] = await readHistory(store, { limit: 1 });
  for (let size = 1; newest; size = PRUNE_BATCH) {
    const oldest = await readHistory(store, { after: 0, limit: size });
    const kept = oldest.findIndex(({ seq, at }) => seq > newest.seq - limit && at > until);
    const old = kept < 0 ? oldest : oldest.slice(0, kept);
    if (old.length) await store.history.forget(old.map((line) => ({ seq: line.seq, terms: termsOf(line) })));
    if (old.length < size) return;
    // The embedded store is synchronous: let webhooks in between batches.
    await setImmediate();
  }
}
