// What a closed item or a removed label does to the requests that were settled before it was heard. Those that are
// still undecided find it in the item's record, and the gate refuses them.
import type { Event } from "../gate/event.ts";
import type { PastRequest } from "../gate/facts.ts";
import { isLater } from "../gate/judge.ts";
import {
  afterWithdrawal,
  asRequest,
  comesAfter,
  concerns,
  type ConfirmedWithdrawal,
  jobsOf,
  reasonOf,
  refusalBy,
  unwantedJobs,
} from "../gate/withdrawal.ts";
import { readJob } from "../jobs/read.ts";
import { isUnfinished, type JobRecord } from "../jobs/record.ts";
import { describe, type Held, type InboxRow, type Withdrawal } from "./entry.ts";
import type { Inquiry } from "./inquiry.ts";
import { type ItemRecord, withoutEntries } from "./item.ts";
import { endingRow } from "./ledger.ts";
import type { IntakeParts } from "./parts.ts";
import type { Snapshot } from "./snapshot.ts";
import { cancelling, type Current, end, type Transition, waitOrGiveUp } from "./transition.ts";

/** What a withdrawal bears on, whichever came first. */
export interface Affected {
  held: InboxRow<Held>[];
  /** Those with a job that has not ended. */
  requests: PastRequest[];
}

export const affectsAnything = ({ held, requests }: Affected): boolean => held.length + requests.length > 0;

export async function affectedBy(parts: IntakeParts, event: Event, item: ItemRecord): Promise<Affected> {
  const held: InboxRow<Held>[] = [];
  for await (const { key, value, version } of parts.inbox.each(item.held)) {
    if (value.state === "held" && concerns(event, asRequest(value.event, value.needsLabels))) {
      held.push({ key, value, version });
    }
  }

  const isRetriedSince = ({ retries, queuedAt }: JobRecord): boolean =>
    !!retries && parts.lookups.onForge(event, queuedAt) > event.at;
  const hasOpenJob = async (request: PastRequest): Promise<boolean> => {
    const jobs = await Promise.all(jobsOf(request).map((id) => readJob(parts.store, id)));
    // A job that has no record yet is on its way to the queue.
    return jobs.some((job) =>
      job ? isUnfinished(job) && !job.withdrawn && !isRetriedSince(job) : !request.withdrawn
    );
  };
  const concerned = item.requests.filter((request) => concerns(event, request));
  const isOpen = await Promise.all(concerned.map(hasOpenJob));
  return { held, requests: concerned.filter((_, i) => isOpen[i]) };
}

export async function settleWithdrawal(
  parts: IntakeParts,
  current: Current<Withdrawal>,
  inquiry: Inquiry,
  snapshot: Snapshot,
): Promise<Transition> {
  const affected = await affectedBy(parts, current.event, current.item);
  if (!affectsAnything(affected)) return end(current);
  const withdrawal = await inquiry.judgeWithdrawal(current.entry, snapshot);
  if (isLater(withdrawal)) return waitOrGiveUp(current, withdrawal);
  if (withdrawal === "never-happened") return end(current);
  if (withdrawal === "not-allowed") {
    return end(current, { outcome: "ignored", reason: "withdrawal-not-allowed", again: true });
  }
  const ended: InboxRow<Held>[] = [];
  for (const row of affected.held) {
    const ends = await endsHeld(parts, withdrawal, row.value, inquiry).catch((error) => {
      // A held request starts nothing by itself, so a job that may start must not wait for its lookup.
      if (!affected.requests.length) throw error;
    });
    if (ends) ended.push(row);
  }
  return takeBack(current, withdrawal, { ...affected, held: ended });
}

async function endsHeld(
  { lookups }: IntakeParts,
  withdrawal: ConfirmedWithdrawal,
  held: Held,
  inquiry: Inquiry,
): Promise<boolean> {
  const asked = withdrawal.event.kind === "unlabeled" ? await inquiry.withLabels(held) : held.event;
  // A webhook that the forge has not named is dated by its item's last change, which may be an earlier close.
  const at = asked.id ? asked.at : Math.max(asked.at, lookups.onForge(asked, held.received));
  const request = asRequest({ ...asked, at }, held.needsLabels);
  return comesAfter(withdrawal, request) && !!afterWithdrawal(request, withdrawal.event).withdrawn;
}

/** Ends the held requests, and marks the accepted ones so that no new one coalesces into a job about to be cancelled. */
function takeBack(
  current: Current<Withdrawal>,
  withdrawal: ConfirmedWithdrawal,
  affected: Affected,
): Transition {
  const { key, item, now } = current;
  const { event } = withdrawal;
  const ended = affected.held;
  const endedKeys = ended.map((row) => row.key);

  const isTakenBack = (request: PastRequest): boolean =>
    affected.requests.includes(request) && comesAfter(withdrawal, request);
  const requests = item.requests.map((one) => isTakenBack(one) ? afterWithdrawal(one, event) : one);
  const withdrawn = requests.filter((one, i) => one !== item.requests[i] && one.withdrawn);

  return {
    to: cancelling(current, unwantedJobs(withdrawn, reasonOf(event))),
    item: withoutEntries({ ...item, requests }, key, ...endedKeys),
    change: {
      expect: ended.map((row) => [row.key, row.version]),
      remove: endedKeys,
      put: ended.map(({ value }) => ({ ...endingRow(value.event, now), ifAbsent: true })),
    },
    history: ended.map(({ value }) => describe(value, now, { outcome: "refused", reason: refusalBy(event) })),
  };
}
