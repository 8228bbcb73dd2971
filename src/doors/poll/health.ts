// What a watch says about the repositories.
import type { Failure } from "../../forges/polling/source.ts";
import type { RepoHealth, Watch } from "../../forges/polling/watch.ts";
import { sameName } from "../../system/text.ts";
import type { PolledRepo } from "./repo.ts";
import type { Roster, Sought } from "./roster.ts";

export function healthOf({ repos, sought, unmatched }: Roster): Pick<Watch, "repos" | "absent"> {
  const { here = [], elsewhere = [] } = Object.groupBy(
    repos,
    ({ record }) => record.named.absent ? "elsewhere" : "here",
  );
  const absent = [...unmatched, ...elsewhere.map(({ name }) => name)];
  return {
    repos: [...here.map(ofRepo), ...sought.flatMap(ofWildcard)],
    absent: absent.length ? absent : undefined,
  };
}

function ofRepo({ name, record: { named, watched }, movement }: PolledRepo): RepoHealth {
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
    hintedAt: movement.hintedAt,
    failing: failing(named.failure ? { repository: named.failure } : state?.failures ?? {}),
  };
}

function ofWildcard({ listing: { entry }, failure }: Sought): RepoHealth[] {
  if (!entry || !failure) return [];
  return [{ name: entry, since: failure.since, failing: failing({ repositories: failure }) }];
}

function failing(failures: Record<string, Failure>): RepoHealth["failing"] {
  const all = Object.entries(failures).map(([feed, { reason, since, retryAt }]) => ({
    feed,
    reason,
    since,
    retryAt,
  }));
  return all.length ? all : undefined;
}
