// One turn for one inbox entry, whatever state it is in.
import type { Decision } from "../history/decision.ts";
import { messageOf } from "../system/errors.ts";
import { handOver } from "./acceptance.ts";
import { Attempt, type Occasion } from "./attempt.ts";
import { decline } from "./conclusions.ts";
import type { InboxRow } from "./entry.ts";
import { Conflict } from "./inbox.ts";
import { ahead, type Order, ORDER_PATIENCE } from "./order.ts";
import type { IntakeParts } from "./parts.ts";
import { Slot } from "./slot.ts";
import { settleWithdrawal } from "./withdrawal.ts";

const MOST_CONFLICTS = 50;

export type Circumstances = Omit<Occasion, "isBehind"> & {
  /** This process accepted it a moment ago, so no try has queued its jobs. */
  justAccepted?: boolean;
  /** It is tried out of turn for a later entry, and so tries no others itself. */
  forAnother?: boolean;
};

/** What came of `first`, if this turn decided that. Never rejects: an entry that does not settle stays in the inbox. */
export async function takeTurn(
  parts: IntakeParts,
  first: InboxRow,
  given: Circumstances,
): Promise<Decision | undefined> {
  let row: InboxRow | undefined = first;
  let circumstances = given;
  try {
    for (let conflicts = 0; row && !row.value.held && conflicts < MOST_CONFLICTS; conflicts++) {
      const slot: Slot = new Slot(parts, row);
      try {
        return await work(parts, slot, circumstances).catch((error) => putDown(slot, error));
      } catch (error) {
        if (!(error instanceof Conflict)) throw error;
        row = await parts.inbox.read(slot.row.key);
        circumstances = { ...given, matched: undefined, justAccepted: false };
      }
    }
  } catch (error) {
    parts.log.warn("settle_failed", { delivery: first.value.event.delivery, reason: messageOf(error) });
  }
}

function work(parts: IntakeParts, slot: Slot, circumstances: Circumstances): Promise<Decision | undefined> {
  const { accepted, withdrawal, waived } = slot.entry;
  const occasion: Occasion = {
    ...circumstances,
    isBehind: (slot, order) => isBehind(parts, slot, circumstances, order),
  };
  if (accepted) return handOver(slot, accepted, !circumstances.justAccepted);
  if (withdrawal) return settleWithdrawal(parts, slot, occasion);
  const connection = parts.lookups.connection(slot.event);
  if (!connection) return decline(parts, slot);
  // It may have been released by a clock that is ahead of this one.
  if (waived?.changed) {
    slot.amend({ waived: { ...waived, changed: Math.min(waived.changed, parts.clock.now()) } });
  }
  return new Attempt(parts, slot, connection, occasion).run();
}

async function putDown(slot: Slot, error: unknown): Promise<Decision | undefined> {
  if (error instanceof Conflict) throw error;
  const detail = messageOf(error);
  if (slot.failed(error) === "retry") {
    return await slot.wait(slot.entry.accepted ? "enqueue_failed" : "lookup_failed", { detail });
  }
  return slot.entry.withdrawal
    ? await slot.end({ outcome: "ignored", reason: "withdrawal-unconfirmed", detail })
    : await slot.hold("lookup-failed", { detail });
}

async function isBehind(
  parts: IntakeParts,
  slot: Slot,
  circumstances: Circumstances,
  order?: Order,
): Promise<boolean> {
  if (slot.waited("behind_another") >= ORDER_PATIENCE) return false;
  const { mark, joinMeters, forAnother } = circumstances;
  for (const earlier of await ahead(parts.inbox, slot.row, slot.event.at, order)) {
    if (forAnother) return true;
    // This entry's lookups have just worked, so the earlier one need not wait out its backoff.
    const decision = await takeTurn(parts, earlier, { mark, joinMeters, forAnother: true });
    if (decision?.outcome === "waiting") return true;
  }
  return false;
}
