// A repository keeps its id when it is renamed, so its lines can be found under every name it has had.
import type { Store } from "../store/store.ts";
import { hasName } from "../system/text.ts";
import type { PolledStatus } from "./presence.ts";
import { newestSeq, pagesBetween } from "./search.ts";
import type { Subject } from "./subject.ts";

interface RepoName {
  forge: string;
  id: string;
  /** In lower case. */
  name: string;
  /** Of the newest line that uses it. */
  seq: number;
}

/** The dashboard asks every few seconds, so each line is read only once. */
const alreadyRead = new WeakMap<Store, { head: number; names: Map<string, RepoName> }>();

export async function withRenames(
  store: Store,
  subject: Subject,
  polled: PolledStatus[] = [],
): Promise<Subject> {
  if ("id" in subject) return subject;
  const moved = polled.flatMap(({ name, renamedTo }) => renamedTo ? [[name, renamedTo]] : [])
    .filter((names) => names.some((name) => hasName(subject.repos, name)));
  const known = [...subject.repos, ...moved.flat()];
  const names = await namesInHistory(store);
  // A name can pass to another repository, and then means the one that had it last.
  const repo = names.find(({ name }) => hasName(known, name));
  const others = names.filter(({ forge, id, name }) =>
    forge === repo?.forge && id === repo.id && !hasName(known, name)
  );
  return { ...subject, repos: [...new Set([...known, ...others.map(({ name }) => name)])] };
}

/** Every name that a repository has had, the most recently used first. */
async function namesInHistory(store: Store): Promise<RepoName[]> {
  const head = await newestSeq(store);
  const last = alreadyRead.get(store);
  // A history that has become shorter belongs to a store that was emptied.
  const earlier = last && last.head <= head ? last : undefined;
  const names = new Map(earlier?.names);
  for await (const page of pagesBetween(store, earlier?.head ?? 0, head + 1)) {
    for (const { forge, repoId: id, repo, seq } of page) {
      if (!id || !repo) continue;
      const name = repo.toLowerCase();
      const key = `${forge} ${id} ${name}`;
      if (seq > (names.get(key)?.seq ?? 0)) names.set(key, { forge, id, name, seq });
    }
  }
  alreadyRead.set(store, { head, names });
  return [...names.values()].sort((a, b) => b.seq - a.seq);
}
