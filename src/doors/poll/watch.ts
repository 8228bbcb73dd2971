// Publishing how a cycle went: one row for each `set` of repositories and each set of rules that it is polled with.
import type { Failure } from "../../forges/polling/source.ts";
import type { RepoHealth, Watch } from "../../forges/polling/watch.ts";
import { REMEMBERED } from "../../gate/facts.ts";
import { liveInstances } from "../../health/heartbeat.ts";
import type { Store } from "../../store/store.ts";
import { sameName } from "../../system/text.ts";
import type { PolledRepo } from "./repo.ts";
import type { ListingState, RepoList } from "./repo-list.ts";

const keysOf = async (store: Store, set: string): Promise<string[]> =>
  (await store.keys("watches")).filter((key) => key.startsWith(`watch:${set}`));

const keyFor = (set: string, rules?: string): string => `watch:${set}:${rules}`;

/** Of these rules, or else of any. */
export async function lastWatch(store: Store, set: string, rules: string): Promise<Watch | undefined> {
  const keys = await keysOf(store, set);
  const key = keys.includes(keyFor(set, rules)) ? keyFor(set, rules) : keys.at(-1);
  return key ? (await store.read<Watch>(key))?.value : undefined;
}

/** Also drops the rows of rules that no running postern has. */
export async function saveWatch(store: Store, set: string, watch: Watch, now: number): Promise<void> {
  const key = keyFor(set, watch.rules);
  const others = (await keysOf(store, set)).filter((other) => other !== key);
  const running = others.length ? await liveInstances(store, now) : [];
  await store.commit({
    put: [{ key, value: watch, expires: watch.at + REMEMBERED, place: { shelf: "watches", rank: watch.at } }],
    remove: others.filter((other) => !running.some(({ fingerprint }) => other === keyFor(set, fingerprint))),
  });
}

export function reposIn({ repos, listings, unmatched }: RepoList): Pick<Watch, "repos" | "absent"> {
  const { here = [], elsewhere = [] } = Object.groupBy(
    repos,
    ({ record }) => record.named.absent ? "elsewhere" : "here",
  );
  const absent = [...unmatched, ...elsewhere.map(({ name }) => name)];
  return {
    repos: [...here.map(ofRepo), ...listings.flatMap(ofWildcard)],
    absent: absent.length ? absent : undefined,
  };
}

function ofRepo({ name, record: { named, watched }, hints }: PolledRepo): RepoHealth {
  const state = watched?.state;
  const reads = Object.values(state?.cursors ?? {}).flatMap((cursor) =>
    cursor?.mark === undefined ? [] : cursor.readAt
  );
  return {
    name,
    id: watched?.id,
    renamedTo: state && !sameName(state.name, name) ? state.name : undefined,
    since: named.since,
    readAt: reads.length ? Math.max(...reads) : undefined,
    hintedAt: hints.hintedAt,
    gapAt: state?.gapAt,
    failing: failing(named.failure ? { repository: named.failure } : state?.failures ?? {}),
  };
}

function ofWildcard({ listing: { entry }, failure }: ListingState): RepoHealth[] {
  if (!entry || !failure) return [];
  return [{ name: entry, since: failure.since, failing: failing({ repositories: failure }) }];
}

function failing(failures: Record<string, Failure>): RepoHealth["failing"] {
  const all = Object.entries(failures).map(([feed, { reason, since, retryAt, passing }]) => (
    { feed, reason, since, retryAt, passing }
  ));
  return all.length ? all : undefined;
}
