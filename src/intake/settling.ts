// One turn for one inbox entry, whatever state it is in.
import type { Match } from "../gate/match.ts";
import type { Policy } from "../gate/rule.ts";
import type { Decision } from "../history/decision.ts";
import { messageOf } from "../system/errors.ts";
import { handOver } from "./acceptance.ts";
import { Attempt } from "./attempt.ts";
import { decline } from "./conclusions.ts";
import type { InboxRow } from "./entry.ts";
import { Conflict } from "./inbox.ts";
import { ahead, type Order } from "./order.ts";
import type { IntakeParts } from "./parts.ts";
import { Slot } from "./slot.ts";
import type { Turn } from "./turns.ts";
import { settleWithdrawal } from "./withdrawal.ts";

const MOST_CONFLICTS = 50;

/** What the settler knows about this turn. */
export interface Occasion {
  /** From `Answers.mark`, once the entry was in hand. */
  mark: number;
  /** What the door found, which spares a second reading of the text. */
  matched?: { policy: Policy; matches: Match[] };
  /** This process accepted it a moment ago, so no try has queued its jobs. */
  justAccepted?: boolean;
  /** Resolves when it may be queued, as older events of its poll cycle have had their try. */
  inOrder?: Promise<unknown>;
  /** It is tried out of turn for a later entry, and so tries no others itself. */
  forAnother?: boolean;
  /** A place among those who count against a limit that many items share. */
  joinMeters(): Turn;
}

/** What came of `first`, if this turn decided that. Never rejects: an entry that does not settle stays in the inbox. */
export async function takeTurn(
  parts: IntakeParts,
  first: InboxRow,
  given: Occasion,
): Promise<Decision | undefined> {
  let row: InboxRow | undefined = first;
  let occasion = given;
  try {
    for (let conflicts = 0; row && !row.value.held && conflicts < MOST_CONFLICTS; conflicts++) {
      const slot: Slot = new Slot(parts, row);
      try {
        return await work(parts, slot, occasion).catch((error) => putDown(slot, error));
      } catch (error) {
        if (!(error instanceof Conflict)) throw error;
        row = await parts.inbox.read(slot.row.key);
        occasion = { ...given, matched: undefined, justAccepted: false };
      }
    }
  } catch (error) {
    parts.log.warn("settle_failed", { delivery: first.value.event.delivery, reason: messageOf(error) });
  }
}

function work(parts: IntakeParts, slot: Slot, occasion: Occasion): Promise<Decision | undefined> {
  const { accepted, withdrawal } = slot.entry;
  if (accepted) return handOver(slot, accepted, { resend: !occasion.justAccepted });
  if (withdrawal) return settleWithdrawal(parts, slot);
  const connection = parts.lookups.connection(slot.event);
  if (!connection) return decline(parts, slot);
  return new Attempt(parts, slot, connection, occasion).run((order) =>
    isBehind(parts, slot, occasion, order)
  );
}

async function putDown(slot: Slot, error: unknown): Promise<Decision | undefined> {
  if (error instanceof Conflict) throw error;
  const detail = messageOf(error);
  if (slot.failed(error) === "retry") {
    return await slot.wait(slot.entry.accepted ? "enqueue_failed" : "lookup_failed", { detail });
  }
  return slot.entry.withdrawal
    ? await slot.end({ outcome: "ignored", reason: "withdrawal-unconfirmed", detail })
    : await slot.hold({ reason: "lookup-failed", detail });
}

/** Tries the entries that go before this one, and says whether any is still waiting. */
async function isBehind(parts: IntakeParts, slot: Slot, occasion: Occasion, order: Order): Promise<boolean> {
  const { mark, joinMeters, forAnother } = occasion;
  for (const earlier of await ahead(parts.inbox, slot.row, slot.event.at, order)) {
    if (forAnother) return true;
    // This entry's lookups have just worked, so the earlier one need not wait out its backoff.
    const decision = await takeTurn(parts, earlier, { mark, joinMeters, forAnother: true });
    if (decision?.outcome === "waiting") return true;
  }
  return false;
}
