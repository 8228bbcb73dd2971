// Format 2 kept an index of the history in rows that never expire.
import type { Store } from "../store/store.ts";

/** Its row says which segments exist: those from `first` up to, but not including, `end`. */
const INDEX_KEY = "history-index";
const COLUMNS = ["what", "repo", "actor", "number", "ids"];
const SUFFIXES = ["", ":sketch", ...COLUMNS.flatMap((name) => [`:${name}:values`, `:${name}:codes`])];

export async function removeOldIndex(store: Store): Promise<void> {
  const row = await store.read<{ first: number; end: number }>(INDEX_KEY);
  if (!row) return;
  for (let segment = row.value.first; segment < row.value.end; segment++) {
    await store.commit({ remove: SUFFIXES.map((suffix) => `${INDEX_KEY}:${segment}${suffix}`) });
  }
  // Last, so that a removal that was interrupted is done again.
  await store.commit({ expect: [[INDEX_KEY, row.version]], remove: [INDEX_KEY] });
}
