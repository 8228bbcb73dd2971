// A repository keeps its id when it is renamed, so its lines can be found under every name it has had.
import { readHistory } from "../history/history.ts";
import type { Store } from "../store/store.ts";
import { hasName } from "../system/text.ts";
import { buildColumn, findRepos, SEGMENT } from "./index/columns.ts";
import { readIndexed, readPart } from "./index/segments.ts";
import type { PolledStatus } from "./presence.ts";
import { newestSeq } from "./search.ts";
import type { Subject } from "./subject.ts";

/** Of the newest lines, which the index lacks. */
const MOST_READ = SEGMENT + 1000;

export async function withRenames(
  store: Store,
  subject: Subject,
  polled: PolledStatus[] = [],
): Promise<Subject> {
  if ("id" in subject) return subject;
  const moved = polled.flatMap(({ name, renamedTo }) => renamedTo ? [[name, renamedTo]] : [])
    .filter((names) => names.some((name) => hasName(subject.repos, name)));
  const known = [...subject.repos, ...moved.flat()];
  const columns = await repoColumns(store);
  // A name can pass to another repository, and then means the one that had it last.
  const repo = columns.values().flatMap((column) => known.flatMap((name) => findRepos(column, name)))
    .find(({ id, name }) => id && hasName(known, name));
  const others = !repo ? [] : columns.flatMap((column) => findRepos(column, repo.id))
    .filter(({ forge, id, name }) => forge === repo.forge && id === repo.id && !hasName(known, name));
  return { ...subject, repos: [...new Set([...known, ...others.map(({ name }) => name)])] };
}

/** The values of each, newest first. */
async function repoColumns(store: Store): Promise<string[]> {
  const { first, end } = await readIndexed(store);
  const limit = Math.min(await newestSeq(store) - end * SEGMENT, MOST_READ);
  const unindexed = limit > 0 ? await readHistory(store, { limit }) : [];
  const indexed = Array.from(
    { length: end - first },
    (_, i) => readPart(store, end - 1 - i, "repo", "values"),
  );
  return [buildColumn("repo", unindexed).values, ...await Promise.all(indexed)];
}
