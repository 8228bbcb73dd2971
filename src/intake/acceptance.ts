// Accepting an event, and handing its jobs to the queue.
import { flowOf } from "../gate/match.ts";
import type { Policy } from "../gate/rule.ts";
import type { Accept } from "../gate/verdict.ts";
import type { Decision } from "../history/decision.ts";
import { queueing } from "../jobs/queueing.ts";
import type { Version } from "../store/store.ts";
import { describe, type Entry, inboxKey, type InboxRow, LEASE, waiting } from "./entry.ts";
import { ending, type LedgerReading } from "./ledger.ts";
import { orderKey } from "./order.ts";
import type { IntakeParts } from "./parts.ts";
import type { Slot } from "./slot.ts";

/** What a verdict rests on. */
export interface Grounds {
  entry: Entry;
  /** Where the entry is stored, unless it has yet to be. */
  stored?: { key: string; version: Version };
  ledger: LedgerReading;
  /** The version of its item's `Order`, if that was found to exist. */
  order?: Version;
  policy: Policy;
  /** On the forge's clock. */
  now: number;
}

/** Its jobs are in the queue, or else frozen in its entry until `handOver` has put them there. */
export type Acceptance = { queued: Decision } | { frozen: InboxRow };

/**
 * Enters the event in the ledger under the name that the forge gave it, in one commit. `undefined` if anything
 * that the verdict rested on has changed. That commit can `queue` the jobs too, or else `freeze` them in the entry.
 */
export async function accept(
  { journal, ledgers, clock }: IntakeParts,
  verdict: Accept,
  { entry, stored, ledger, order, policy, now: forgeNow }: Grounds,
  jobsTo: "queue" | "freeze",
): Promise<Acceptance | undefined> {
  const { event, match, jobs } = verdict;
  const now = clock.now();
  const key = inboxKey(event);
  const put = ledger.acceptance(verdict, policy, now, forgeNow);
  const expect = ledger.expecting(put);
  expect.push([orderKey(event), order]);
  if (stored) expect.push([stored.key, stored.version]);
  if (stored?.key !== key) expect.push([key, undefined]);
  const ids = jobs.map((job) => job.id);
  for (const id of [event.covers ?? []].flat()) put.push(ending({ ...event, id }, now, ids));
  const remove = stored && [stored.key];

  // The jobs have the texts.
  const bare = { ...event, item: { ...event.item, body: null }, comment: undefined, review: undefined };
  const accepted = { jobs, rule: match.rule.index, flow: flowOf(match) };
  const { received, recorded, heldAs } = entry;
  const value: Entry = { event: bare, received, recorded, heldAs, byWriter: true, accepted };
  if (jobsTo === "freeze") {
    const version = await journal.commit({ expect, remove, put: [...put, waiting(key, value, now + LEASE)] });
    if (version) ledgers.wrote(put, version);
    return version ? { frozen: { key, value, version } } : undefined;
  }
  const queued = describe(value, now, queuedAs(accepted));
  const handing = queueing(jobs, queued);
  const version = await journal.commit(
    { ...handing, expect, remove, put: [...put, ...handing.put] },
    queued,
  );
  if (version) ledgers.wrote(put, version);
  return version ? { queued } : undefined;
}

type Frozen = NonNullable<Entry["accepted"]>;

const queuedAs = ({ jobs, rule, flow }: Frozen): Pick<Decision, "outcome" | "rule" | "flow" | "jobs"> => (
  { outcome: "queued", rule, flow, jobs: jobs.map((job) => job.id) }
);

/** `resend` if an earlier try may have queued some of the jobs. */
export async function handOver(
  slot: Slot,
  accepted: Frozen,
  { resend }: { resend: boolean },
): Promise<Decision> {
  const decision = slot.describe(queuedAs(accepted));
  await slot.commit({ ...queueing(accepted.jobs, decision), resend, remove: [slot.row.key] }, decision);
  return decision;
}
