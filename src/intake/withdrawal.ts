// Cancels the waiting jobs that a closed item or a removed label takes back.
import type { Event } from "../gate/event.ts";
import type { Accepted } from "../gate/facts.ts";
import { afterWithdrawal, concerns, jobsOf } from "../gate/withdrawal.ts";
import type { Decision } from "../history/decision.ts";
import { withdraw } from "../jobs/control.ts";
import { readJob } from "../jobs/read.ts";
import type { Store } from "../store/store.ts";
import type { Occasion } from "./attempt.ts";
import { itemRequests, requestsKey } from "./ledger.ts";
import { type Order, orderKey } from "./order.ts";
import type { IntakeParts } from "./parts.ts";
import type { Slot } from "./slot.ts";

/** Those of `requests` that `event` bears on, and that have a job which has not started. */
async function atStake(store: Store, event: Event, requests: Accepted[] = []): Promise<Accepted[]> {
  const concerned = requests.filter((request) => concerns(event, request));
  const lives = await Promise.all(
    concerned.map((request) => Promise.all(jobsOf(request).map((job) => readJob(store, job)))),
  );
  // A job that has no life yet is on its way to the queue.
  return concerned.filter((_, i) => lives[i].some((life) => !life || life.state === "waiting"));
}

/** Whether the item has anything that `event` might take back. Most have not, and then nothing is stored. */
export async function mayWithdraw(store: Store, event: Event): Promise<boolean> {
  const [requests, order] = await Promise.all([
    store.read<Accepted[]>(requestsKey(event)),
    store.read(orderKey(event)),
  ]);
  return !!order || (await atStake(store, event, requests?.value)).length > 0;
}

export async function settleWithdrawal(
  parts: IntakeParts,
  slot: Slot,
  occasion: Occasion,
): Promise<Decision | undefined> {
  if (!slot.entry.withdrawal?.jobs) {
    const order = (await parts.store.read<Order>(orderKey(slot.event)))?.value;
    if (await occasion.isBehind(slot, order)) return await slot.wait("behind_another");
    await mark(parts, slot);
  }
  const reason = slot.event.kind === "unlabeled" ? "label-removed" : "closed";
  for (const job of slot.entry.withdrawal?.jobs ?? []) await withdraw(parts, job, reason);
  // Each cancelled job has its own line of history.
  await slot.commit({ remove: [slot.row.key] });
}

/** Marks the requests first, so that no new one coalesces into a job that is about to be cancelled. */
async function mark({ store, lookups, clock }: IntakeParts, slot: Slot): Promise<void> {
  const observed = slot.event;
  const row = await store.read<Accepted[]>(requestsKey(observed));
  const stakes = await atStake(store, observed, row?.value);
  if (!row || !stakes.length) return;

  // A payload's time may trail, so only the forge can say which came first.
  const confirmation = observed.partial &&
    await lookups.connection(observed)?.confirm?.(observed, slot.entry.received);
  const event = confirmation?.event ?? observed;
  const stands = !!confirmation && confirmation.lapsed !== "undone";
  const requests = row.value.map((request) =>
    stakes.includes(request) ? afterWithdrawal(request, event, stands) : request
  );
  const jobs = requests.filter((request, i) => request.withdrawn && !row.value[i].withdrawn).flatMap(jobsOf);

  const { withdrawal } = slot.entry;
  slot.amend({ withdrawal: { jobs } });
  const put = [itemRequests(observed, requests, clock.now())];
  await slot.save({ expect: [[put[0].key, row.version]], put }).catch((error) => {
    slot.amend({ withdrawal });
    throw error;
  });
}
