// Who is running, and what each of their connections and doors last showed.
import type { RepoHealth, Watch } from "../forges/polling/watch.ts";
import { FORGE_NAMES, kindNamed } from "../forges/registry.ts";
import { type ConnectionEvidence, type Rejections, watchName } from "../health/evidence.ts";
import { type Instance, readInstances } from "../health/heartbeat.ts";
import { shelved, type Store } from "../store/store.ts";
import { MINUTE, SECOND } from "../system/clock.ts";
import { type RunningConfig, runningConfigOf } from "./running-config.ts";

export interface LiveConnection extends ConnectionEvidence {
  forge: string;
  /** Such as `GitLab`, or `GitHub installation 42` for one of several. */
  title: string;
  instance: Instance;
  /** The latest over its repositories. */
  cycle?: LastCycle;
}

/** A forge whose webhooks some running instance receives. */
export interface LiveDoor {
  forge: string;
  verifiedAt?: number;
  rejections: Rejections[];
}

export interface LastCycle extends Watch {
  forge: string;
  /** Its `watchName`. */
  name: string;
  /** The next should have ended by now. */
  overdue: boolean;
}

export type PolledStatus = RepoHealth & { forge: string; polledAt?: number; cycle: LastCycle };

export interface Presence {
  now: number;
  instances: Instance[];
  /** Those that fell silent without signing off. */
  silent: Instance[];
  config: RunningConfig;
  connections: LiveConnection[];
  doors: LiveDoor[];
  /** The latest of each set of repositories that is polled, oldest first. */
  cycles: LastCycle[];
  repos: PolledStatus[];
}

export async function readPresence(store: Store, now: number): Promise<Presence> {
  const [{ live: instances, silent }, rows] = await Promise.all([
    readInstances(store, now),
    shelved<Watch>(store, "watches"),
  ]);
  const published = rows.map((row) => cycleOf(redated(row.value, instances, now), now));
  const connections = instances.flatMap((instance) => connectionsOf(instance, published));
  const cycles = currentCycles(published, connections);
  const config = await runningConfigOf(store, instances);
  return {
    now,
    instances,
    silent,
    config,
    connections,
    doors: doorsOf(instances),
    cycles,
    repos: reposOf(cycles),
  };
}

function connectionsOf(instance: Instance, cycles: LastCycle[]): LiveConnection[] {
  return instance.forges.flatMap(({ name: forge, connections }) =>
    connections.map((connection) => {
      const { title } = kindNamed(forge);
      const which = connections.length > 1 ? ` installation ${connection.id}` : "";
      const alike = cycles.filter(({ name }) => name === connection.watch);
      // Rules that have just been edited have no cycle yet.
      const cycle = alike.find(({ rules }) => rules === instance.fingerprint) ?? alike.at(-1);
      return { ...connection, forge, title: title + which, instance, cycle };
    })
  );
}

function doorsOf(instances: Instance[]): LiveDoor[] {
  const open = instances.flatMap(({ forges }) => forges).filter(({ webhooks }) => webhooks);
  return [...Map.groupBy(open, ({ name }) => name)].map(([forge, doors]) => ({
    forge,
    verifiedAt: Math.max(...doors.map(({ webhooks }) => webhooks?.verifiedAt ?? 0)) || undefined,
    rejections: doors.flatMap(({ webhooks }) => webhooks?.rejections ?? []),
  }));
}

const overdueAt = ({ at, interval, summary }: Watch): number => at + 3 * Math.max(interval, summary.ms);

/** A clock that was set back since would make a cycle look more recent than it is. */
function redated(watch: Watch, instances: Instance[], now: number): Watch {
  // One that lies ahead vouches for nothing anyway.
  if (watch.at > now + MINUTE) return watch;
  const own = instances.flatMap(({ forges }) => forges).flatMap(({ connections }) => connections)
    .find(({ lastCycle }) => lastCycle?.at === watch.at)?.lastCycle;
  return own && own.correctedAt < watch.at - SECOND ? { ...watch, at: own.correctedAt } : watch;
}

function cycleOf(watch: Watch, now: number): LastCycle {
  const { forge = FORGE_NAMES[0], connection, wanted } = watch;
  return { ...watch, forge, name: watchName(forge, connection, wanted), overdue: now > overdueAt(watch) };
}

/** A change of settings leaves the old set's row behind. Where no poller runs, the latest rows are the best guess. */
function currentCycles(cycles: LastCycle[], connections: LiveConnection[]): LastCycle[] {
  const latestAt = cycles.at(-1)?.at ?? 0;
  return cycles.filter((cycle) => {
    const pollers = connections.filter(({ forge, watch }) => watch && forge === cycle.forge);
    return pollers.length ? pollers.some((poller) => poller.cycle === cycle) : overdueAt(cycle) > latestAt;
  });
}

export const repoKey = (forge: string, name: string): string => `${forge} ${name.toLowerCase()}`;

function reposOf(cycles: LastCycle[]): PolledStatus[] {
  const repos = new Map<string, PolledStatus>();
  for (const cycle of cycles) {
    const { forge, at, deferred, delay, interrupted } = cycle;
    for (const repo of cycle.repos) {
      const mayBeSkipped = repo.failing || deferred || delay || interrupted;
      const polledAt = mayBeSkipped ? Math.max(repo.readAt ?? 0, repo.hintedAt ?? 0) || undefined : at;
      const key = repoKey(forge, repo.name);
      if (!repos.get(key)?.failing) repos.set(key, { ...repo, forge, polledAt, cycle });
    }
  }
  return [...repos.values()];
}
