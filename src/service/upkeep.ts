// The chores of a running instance, apart from settling and polling.
import { REMEMBERED } from "../gate/facts.ts";
import { pruneHistory } from "../history/history.ts";
import { removeOldIndex } from "../history/old-index.ts";
import { saveRepoNames } from "../history/repo-names.ts";
import { pruneSpending } from "../jobs/spending.ts";
import type { Store } from "../store/store.ts";

/** Deletes expired rows, and history that is too old or beyond `limit` lines. The inbox is never pruned. */
export async function prune(store: Store, limit: number, now: number): Promise<void> {
  await store.expire(now);
  await removeOldIndex(store);
  await pruneSpending(store, now);
  await saveRepoNames(store, now - REMEMBERED);
  await pruneHistory(store, limit, now - REMEMBERED, now);
}
