// Every name under which the history has a repository. One row sums up the lines that were there when it was last
// saved, so a reader has only the newer ones to go through.
import { setImmediate } from "node:timers/promises";
import type { Store } from "../store/store.ts";
import { readHistory } from "./history.ts";

const KEY = "history-repo-names";
const PAGE = 1024;

export interface RepoName {
  forge: string;
  /** Survives renames. */
  id?: string;
  name: string;
  /** Of the newest line that uses it. */
  seq: number;
  at: number;
}

interface RepoNames {
  /** The `seq` of the last line that was read. */
  upTo: number;
  names: RepoName[];
}

const readSaved = async (store: Store): Promise<RepoNames> =>
  (await store.read<RepoNames>(KEY))?.value ?? { upTo: 0, names: [] };

/** The most recently used first. */
export const readRepoNames = async (store: Store): Promise<RepoName[]> =>
  (await withNewerLines(store, await readSaved(store))).names;

async function withNewerLines(store: Store, { upTo, names }: RepoNames): Promise<RepoNames> {
  const keyOf = ({ forge, id, name }: RepoName): string => `${forge} ${id} ${name.toLowerCase()}`;
  const byKey = new Map(names.map((name) => [keyOf(name), name]));
  while (true) {
    const page = await readHistory(store, { after: upTo, limit: PAGE });
    for (const { forge, repoId: id, repo, seq, at } of page) {
      const name = repo && { forge, id, name: repo, seq, at };
      if (name) byKey.set(keyOf(name), name);
      upTo = seq;
    }
    if (page.length < PAGE) return { upTo, names: [...byKey.values()].sort((a, b) => b.seq - a.seq) };
    // The embedded store is synchronous: let webhooks in between pages.
    await setImmediate();
  }
}

/** Brings the row up to date, and drops the names that have not been used after `until`. */
export async function saveRepoNames(store: Store, until: number): Promise<void> {
  const saved = await readSaved(store);
  const { upTo, names } = await withNewerLines(store, saved);
  if (upTo === saved.upTo) return;
  await store.commit({ put: [{ key: KEY, value: { upTo, names: names.filter(({ at }) => at > until) } }] });
}
