// What a timeline's entries amount to. Both doors go through here, so they name an event alike.
import type { Event } from "../../gate/event.ts";
import type { Kind } from "../../gate/kinds.ts";
import type { TimelineStep } from "../../gate/timeline.ts";
import { MINUTE, SECOND } from "../../system/clock.ts";
import { hasName, sameName } from "../../system/text.ts";
import { ids } from "./rows.ts";
import type { Entry } from "./timeline.ts";

/** A new pull request gets its labels first, and its last entry once its branch has been tested. */
export const LONGEST_ACT = MINUTE;

/** One thing that somebody did. */
export interface Act extends Partial<Event> {
  id: string;
  kind: Kind;
  at: number;
  /** The last entry that it made. */
  entry: number;
}

const PLAIN_KINDS: Kind[] = ["closed", "reopened", "ready", "assigned", "reviewRequested"];

export const actOf = ({ id: entry, at, actor }: Entry, kind: Kind, id: string): Act => (
  { id, kind, at, actor, entry }
);

/** The act of an entry that is a whole act by itself. `repoName` tells whose team it may name. */
export function plainAct(entry: Entry, repoName: string): Act | undefined {
  const kind = PLAIN_KINDS.find((kind) => kind === entry.kind);
  return kind && { ...actOf(entry, kind, ids.entry(entry.id)), invited: invitedBy(entry, repoName) };
}

function invitedBy({ invitee }: Entry, repoName: string): string | undefined {
  return invitee && invitee.id === undefined ? `${repoName.split("/")[0]}/${invitee.login}` : invitee?.login;
}

/** One change is an entry for each label, and may run into the next second. Latest first. */
export function labelChanges(entries: Entry[]): Entry[][] {
  const changes: Entry[][] = [];
  const latestBy = new Map<unknown, Entry[]>();
  for (const entry of entries.filter(({ label }) => label).reverse()) {
    const change = latestBy.get(entry.actor?.id);
    if (change && entry.at >= change[0].at - SECOND) {
      change.push(entry);
    } else {
      const started = [entry];
      latestBy.set(entry.actor?.id, started);
      changes.push(started);
    }
  }
  return changes;
}

/** What one of `labelChanges` added, and what it removed. */
export function labelActs(change: Entry[]): Act[] {
  const [last] = change;
  const labelsOf = (kind: Kind): string[] => [
    ...new Set(change.toReversed().flatMap((entry) => entry.kind === kind && entry.label || [])),
  ];
  const [added, removed] = [labelsOf("labeled"), labelsOf("unlabeled")];
  const acts: Act[] = [];
  if (removed.length) acts.push({ ...actOf(last, "unlabeled", ids.removal(last.id)), removed });
  if (added.length) acts.push({ ...actOf(last, "labeled", ids.entry(last.id)), added });
  return acts;
}

/** The steps after `event`, whose last entry is `entry`. One change of labels may add one and remove it again. */
export function stepsAfter(event: Event, entry: number, entries: Entry[]): TimelineStep[] {
  const { kind, added, removed, repo } = event;
  function ownEntryFor({ label }: Entry): number {
    if (!label || !hasName(added ?? removed ?? [], label)) return entry;
    const isOwn = (own: Entry): boolean =>
      own.id <= entry && own.kind === kind && sameName(own.label ?? "", label);
    return entries.findLast(isOwn)?.id ?? entry;
  }
  return entries.filter((other) => other.id > ownEntryFor(other))
    .map((other) => ({ ...other, invited: invitedBy(other, repo.name) }));
}
