// Who is running, and what polling last found.
import type { Quota } from "../forges/budget.ts";
import type { RepoHealth, Watch } from "../doors/poll/watch.ts";
import { type Instance, liveInstances } from "../health/heartbeat.ts";
import { shelved, type Store } from "../store/store.ts";

export type PolledRepo = RepoHealth & { polledAt?: number };

export interface Presence {
  instances: Instance[];
  /** The forges whose webhooks a running instance receives. */
  receives: string[];
  /** Requests that the running instances turned away unverified, by status. */
  rejected: Record<string, number>;
  /** The latest cycle. `overdue` means that the next should have ended by now. */
  polling?: Pick<Watch, "at" | "interval" | "deferred" | "interrupted"> & { overdue: boolean };
  repos: PolledRepo[];
  quota?: Quota;
  pausedUntil?: number;
}

const overdueAt = ({ at, interval, summary }: Watch): number => at + 3 * Math.max(interval, summary.ms);

export async function readPresence(store: Store, now: number): Promise<Presence> {
  const [instances, rows] = await Promise.all([liveInstances(store, now), shelved<Watch>(store, "watches")]);
  const latest = rows.at(-1)?.value;
  // A change of POLL_REPOS leaves the old set's row behind.
  const watches = rows.map((row) => row.value).filter((watch) => overdueAt(watch) > latest!.at);
  const repos = new Map(
    watches.flatMap(({ at, repos, deferred, interrupted }) =>
      repos.map((repo): [string, PolledRepo] => {
        const mayBeSkipped = repo.failing || deferred || interrupted;
        return [repo.name.toLowerCase(), { ...repo, polledAt: mayBeSkipped ? repo.readAt : at }];
      })
    ),
  );

  const rejected: Presence["rejected"] = {};
  for (const [status, count] of instances.flatMap((instance) => Object.entries(instance.rejected ?? {}))) {
    rejected[status] = (rejected[status] ?? 0) + count;
  }
  const quotas = [...instances, ...watches].flatMap(({ quota }) => quota && quota.resetAt > now ? quota : []);
  const pausedUntil = Math.max(...instances.map((instance) => instance.pausedUntil ?? 0));
  return {
    instances,
    receives: [...new Set(instances.flatMap((instance) => instance.receives ?? []))],
    rejected,
    polling: latest && {
      at: latest.at,
      interval: latest.interval,
      deferred: latest.deferred,
      interrupted: latest.interrupted,
      overdue: now > overdueAt(latest),
    },
    repos: [...repos.values()],
    quota: quotas.sort((a, b) => a.remaining - b.remaining)[0],
    pausedUntil: pausedUntil > now ? pausedUntil : undefined,
  };
}
