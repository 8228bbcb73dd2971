// Takes back what a closed item or a removed label asked for: entries in the inbox, and jobs that wait.
import type { Event } from "../gate/event.ts";
import type { Accepted } from "../gate/facts.ts";
import { KINDS } from "../gate/kinds.ts";
import { wasUndone } from "../gate/timeline.ts";
import { afterWithdrawal, asRequest, concerns, jobsOf } from "../gate/withdrawal.ts";
import type { Decision } from "../history/decision.ts";
import { withdraw } from "../jobs/control.ts";
import type { JobRecord } from "../jobs/record.ts";
import { readJob } from "../jobs/read.ts";
import type { Row } from "../store/store.ts";
import { handOver } from "./acceptance.ts";
import { refuse } from "./conclusions.ts";
import { endingKey, type Entry, type InboxRow } from "./entry.ts";
import { withDoubt } from "./inquiry.ts";
import { itemRequests, requestsKey } from "./ledger.ts";
import { ORDER_PATIENCE } from "./order.ts";
import type { IntakeParts } from "./parts.ts";
import { Slot } from "./slot.ts";

/** About as long as `ORDER_PATIENCE`, in which downtime would count too. */
const LEAST_LOOKS = 7;

/** What a withdrawal bears on, whichever came first. */
interface Stakes {
  entries: InboxRow[];
  onItem?: Row<Accepted[]>;
  /** Those of `onItem` with a job that has not started. */
  requests: Accepted[];
}

async function stakesOf({ store, inbox, lookups }: IntakeParts, event: Event): Promise<Stakes> {
  // In the order that a request travels, so that none is missed in between.
  const entries = (await inbox.onItem(event)).filter(({ value }) => concerns(event, asRequest(value.event)));
  const onItem = await store.read<Accepted[]>(requestsKey(event));

  const onForge = (time: number): number => lookups.connection(event)?.budget.onForge(time) ?? time;
  const isRetriedSince = ({ retries, queuedAt }: JobRecord): boolean =>
    !!retries && onForge(queuedAt) > event.at;
  // A job that has no record yet is on its way to the queue.
  const waits = (job?: JobRecord): boolean => !job || (job.state === "waiting" && !isRetriedSince(job));
  const concerned = onItem?.value.filter((request) => concerns(event, request)) ?? [];
  const records = await Promise.all(
    concerned.map((request) => Promise.all(jobsOf(request).map((job) => readJob(store, job)))),
  );
  return { entries, onItem, requests: concerned.filter((_, i) => records[i].some(waits)) };
}

const isEmpty = ({ entries, requests }: Stakes): boolean => !entries.length && !requests.length;

/** Whether the item has anything that `event` might take back. Most have not, and then nothing is stored. */
export async function mayWithdraw(parts: IntakeParts, event: Event): Promise<boolean> {
  return !isEmpty(await stakesOf(parts, event));
}

export async function settleWithdrawal(parts: IntakeParts, slot: Slot): Promise<Decision | undefined> {
  if (!slot.entry.withdrawal?.jobs) await takeBack(parts, slot);
  const reason = slot.event.kind === "unlabeled" ? "label-removed" : "closed";
  let isOnItsWay = false;
  for (const job of slot.entry.withdrawal?.jobs ?? []) {
    if (await readJob(parts.store, job)) await withdraw(parts, job, reason);
    else isOnItsWay = true;
  }
  // Another postern has accepted it, and has yet to queue it.
  const isPatient = slot.waited("behind_another") < ORDER_PATIENCE || slot.tries < LEAST_LOOKS;
  if (isOnItsWay && isPatient) return await slot.wait("behind_another");
  // Each cancelled job has its own line of history.
  await slot.commit({ remove: [slot.row.key] });
}

/** Ends the entries, and marks the requests so that no new one coalesces into a job that is about to be cancelled. */
async function takeBack(parts: IntakeParts, slot: Slot): Promise<void> {
  const observed = slot.event;
  const stakes = await stakesOf(parts, observed);
  if (isEmpty(stakes)) return;

  // A payload's time may be off, so only the forge can say which came first.
  const confirmation = observed.partial &&
    withDoubt(
      await parts.lookups.connection(observed)?.confirm?.(
        observed,
        slot.entry.received,
        parts.rulebook.policy,
      ),
    );
  const event = confirmation?.event ?? observed;
  const isUndone = !!confirmation && wasUndone(confirmation);
  // Polling only suspected it, and it did not happen.
  if (observed.presumed && confirmation?.lapsed && !isUndone) return;
  const stands = !!confirmation && !isUndone;

  for (const row of stakes.entries) {
    const other = new Slot(parts, row);
    const { accepted } = other.entry;
    if (accepted) await handOver(other, accepted, { resend: true });
    else if (!isUndone) {
      const request = { ...asRequest(other.event), at: await askedAt(parts, other.entry) };
      if (afterWithdrawal(request, event, stands).withdrawn) await end(parts, other, event);
    }
  }

  const { onItem, requests } = stakes;
  if (!onItem || !requests.length) return;
  const marked = new Map(requests.map((request) => [request, afterWithdrawal(request, event, stands)]));
  const jobs = [...marked.values()].filter(({ withdrawn }) => withdrawn).flatMap(jobsOf);
  const all = onItem.value.map((request) => marked.get(request) ?? request);
  const put = itemRequests(observed, all, parts.clock.now());
  await slot.save({ withdrawal: { jobs } }, { expect: [[put.key, onItem.version]], put: [put] });
}

/** A webhook without a text is dated by its item's last change, which may be the very close that came before it. */
async function askedAt({ lookups, rulebook }: IntakeParts, { event, received }: Entry): Promise<number> {
  const connection = lookups.connection(event);
  if (!event.partial || event.door !== "webhook" || KINDS[event.kind].text || !connection) return event.at;
  const confirmation = await connection.confirm?.(event, received, rulebook.policy).then(withDoubt).catch(
    () => undefined,
  );
  return confirmation?.event.at ?? Math.max(event.at, connection.budget.onForge(received));
}

async function end(parts: IntakeParts, slot: Slot, { kind }: Event): Promise<void> {
  // Another event's job may have come to cover it.
  if (await parts.store.read(endingKey(slot.event))) await slot.end({ outcome: "duplicate" });
  else await refuse(parts, slot, kind === "unlabeled" ? "undone" : "item-closed");
}
