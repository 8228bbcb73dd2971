// The chores of a running instance, apart from settling and polling.
import type { Budget, Pause } from "../forges/budget.ts";
import { pruneHistory } from "../history/history.ts";
import { REMEMBERED } from "../intake/ledger.ts";
import type { Store } from "../store/store.ts";

/** Deletes expired rows, and history that is too old or beyond `limit` lines. The inbox is never pruned. */
export async function prune(store: Store, limit: number, now: number): Promise<void> {
  await store.expire(now);
  await pruneHistory(store, limit, now - REMEMBERED, now);
}

/** A rate limit pauses the credential, so every process that uses it has to know. */
export async function sharePause(store: Store, budget: Budget): Promise<void> {
  const key = `pause:${budget.key}`;
  const shared = (await store.read<Pause>(key))?.value;
  if (shared) budget.extend(shared);
  const { pause } = budget;
  if (budget.paused && pause.until > (shared?.until ?? 0)) {
    await store.commit({ put: [{ key, value: pause, expires: pause.until }] });
  }
}
