// What the store is told of a request that gets no job of its own.
import { type Event, itemKey } from "../gate/event.ts";
import type { Ending, Facts } from "../gate/facts.ts";
import { KINDS } from "../gate/kinds.ts";
import { isStranger } from "../gate/people.ts";
import type { Refusal } from "../gate/reasons.ts";
import { askedAgain } from "../gate/spending.ts";
import type { Accept, Coalesce, Verdict } from "../gate/verdict.ts";
import type { Decision } from "../history/decision.ts";
import type { Change, Put } from "../store/store.ts";
import { HOUR, MINUTE } from "../system/clock.ts";
import { endingKey, type Entry } from "./entry.ts";
import { UNSUITED_KEY } from "./inbox.ts";
import { ending, itemRequests, type LedgerReading } from "./ledger.ts";
import type { IntakeParts } from "./parts.ts";
import type { Slot } from "./slot.ts";

export function conclude(
  parts: IntakeParts,
  slot: Slot,
  verdict: Exclude<Verdict, Accept>,
  facts: Facts,
  reading: LedgerReading,
): Promise<Decision> {
  switch (verdict.kind) {
    case "duplicate":
      return slot.end({ outcome: "duplicate", jobs: verdict.of.jobs, firstDoor: verdict.of.door });
    case "refuse": {
      const isForAll = !!facts.confirmation?.lapsed || isStranger(slot.event, facts) === true;
      return refuse(
        parts,
        slot,
        verdict.reason,
        verdict.rule?.index,
        isForAll ? undefined : parts.peers.fingerprint,
      );
    }
    case "coalesce":
      return coalesce(parts, slot, verdict, facts, reading);
    case "hold": {
      const { reason, rule } = verdict;
      if (reason === "rules-changed") return decline(parts, slot);
      return slot.hold(
        { reason, rule: rule?.index },
        reason === "changed" ? awaitingRelease(slot, facts) : {},
      );
    }
  }
}

/** The changes that the next release approves. An earlier release did not. */
function awaitingRelease({ entry: { waived } }: Slot, { confirmation }: Facts): Partial<Entry> {
  const times = confirmation?.changes?.map(({ at }) => at) ?? [];
  return {
    changes: { count: times.length, until: Math.max(...times) },
    waived: waived && { ...waived, changed: undefined },
    releasedAt: undefined,
  };
}

/** Leaves the entry to a running postern that has not declined it, or else holds it until one starts. */
export async function decline({ peers }: IntakeParts, slot: Slot): Promise<Decision> {
  const declinedBy = [...new Set(slot.entry.declinedBy).add(peers.fingerprint)];
  slot.amend({ declinedBy });
  return await peers.anyBesides(declinedBy)
    ? await slot.wait("left_to_another", { delay: 0 })
    : await slot.hold({ reason: "rules-changed" }, {}, { put: [{ key: UNSUITED_KEY, value: true }] });
}

/** The identity that ends. A webhook that came without one ends as itself, as the forge may have shown its twin. */
const endsAs = ({ entry, event }: Slot): Event => entry.event.id ? event : entry.event;

function finality(
  slot: Slot,
  now: number,
  jobs?: string[],
  refusedBy?: string,
): Required<Pick<Change, "expect" | "put">> {
  const event = endsAs(slot);
  return { expect: [[endingKey(event), undefined]], put: [ending(event, now, jobs, refusedBy)] };
}

/** With `refusedBy`, a postern with other rules may still decide the event for itself. */
export async function refuse(
  { store, clock }: IntakeParts,
  slot: Slot,
  reason: Refusal,
  rule?: number,
  refusedBy?: string,
): Promise<Decision> {
  // A push from before polling began is not polling's to judge, and its webhook may be on the way.
  if (reason === "no-push") return await slot.end({ outcome: "refused", reason, rule });
  const now = clock.now();
  const { expect, put } = finality(slot, now, undefined, refusedBy);
  const { event } = slot;
  if (KINDS[event.kind].text) return await slot.end({ outcome: "refused", reason, rule }, { expect, put });

  // A stranger's webhook is refused before the forge is asked to name it, so the doors know it only by its looks.
  const object = event.added ?? event.invited ?? "";
  const key = `refused:${itemKey(event)}:${event.kind}:${event.actor?.id}:${object}`;
  const other = (await store.read<Ending & { at: number }>(key))?.value;
  const isTwin = other && other.door !== event.door && Math.abs(other.at - event.at) < MINUTE;
  const mark: Put = { key, value: { door: event.door, at: event.at }, expires: now + HOUR };
  return isTwin
    ? await slot.end({ outcome: "duplicate", reason, firstDoor: other.door }, { expect, put })
    : await slot.end({ outcome: "refused", reason, rule }, { expect, put: [...put, mark] });
}

function coalesce(
  { clock }: IntakeParts,
  slot: Slot,
  { into, match: { rule }, oneAct }: Coalesce,
  { ledger }: Facts,
  reading: LedgerReading,
): Promise<Decision> {
  const now = clock.now();
  const jobs = [into.job];
  const { expect, put } = finality(slot, now, jobs);
  const onItem = (ledger?.onItem ?? []).map((one) => one === into ? askedAgain(into, slot.event, rule) : one);
  const requests = itemRequests(slot.event, onItem, now);
  return slot.end(
    { outcome: "coalesced", reason: oneAct && "one-act", jobs, rule: rule.index },
    { expect: [...expect, ...reading.expecting([requests])], put: [...put, requests] },
  );
}
