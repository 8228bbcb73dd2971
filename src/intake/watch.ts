// How the watch on an agent's commit begins, for `run.untilGreen`. The worker that pushed the commit stores it.
import type { ConfirmedEvent } from "../gate/event.ts";
import { REMEMBERED } from "../gate/facts.ts";
import { rulesOf } from "../gate/match.ts";
import type { Accept } from "../gate/verdict.ts";
import type { Put, Store } from "../store/store.ts";
import {
  type Accepted,
  baseOf,
  type EntryBase,
  entryRow,
  firstRequestOf,
  inboxKey,
  type Watch,
  type Watching,
} from "./entry.ts";
import { FIRST_LOOK } from "./waits.ts";

/** What a job's watch needs to know of its request, which has left the inbox by then. */
type Asked = EntryBase & Pick<Watch, "rules">;

const askedKey = (job: string): string => `asked:${job}`;

/** A row for each accepted job that is to be followed until its checks pass. */
export function askedRows(entry: Accepted, { match }: Accept, now: number): Put[] {
  const value: Asked = { ...baseOf(entry), rules: rulesOf(match).map(({ id }) => id) };
  return entry.jobs.filter(({ data }) => data.untilGreen)
    .map(({ id }) => ({ key: askedKey(id), value, expires: now + REMEMBERED }));
}

/** The entry that watches a commit on the pull request `number`. There is none for a job that no rule made. */
export async function watchRows(
  store: Store,
  watch: Omit<Watch, "rules">,
  number: number,
  now: number,
): Promise<Put[]> {
  const asked = (await store.read<Asked>(askedKey(watch.pushedBy)))?.value;
  if (!asked) return [];
  const event: ConfirmedEvent = {
    ...asked.event as ConfirmedEvent,
    id: watch.followUp.id,
    covers: undefined,
    presumed: undefined,
    item: { type: "pull_request", number, title: asked.event.item.title, body: null },
  };
  const entry: Watching = {
    state: "watching",
    event,
    received: now,
    policy: asked.policy,
    reported: { hasLine: true, byWriter: true, first: firstRequestOf(asked) },
    watch: { ...watch, rules: asked.rules },
    wait: { reason: "checks_running", tries: 0, waited: {} },
  };
  return [{ ...entryRow(inboxKey(event), entry, now + FIRST_LOOK), ifAbsent: true }];
}
