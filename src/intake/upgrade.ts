// Entries and items as stores of format 1 and 2 have them. Each takes its new form when it is next written.
import type { Event } from "../gate/event.ts";
import type { PastRequest, Waivers } from "../gate/facts.ts";
import type { Job } from "../gate/job.ts";
import type { Hold, Wait } from "../gate/reasons.ts";
import { reasonOf } from "../gate/withdrawal.ts";
import type { Entry, EntryBase, Reported } from "./entry.ts";
import { EMPTY_ITEM, type ItemRecord } from "./item.ts";

interface OldEntry extends Pick<Reported, "byWriter" | "heldAs"> {
  event: Event;
  received: number;
  recorded?: true;
  waived?: Waivers["holds"];
  changes?: Waivers["changes"];
  wait?: { reason?: Wait | "left_to_another"; tries: number };
  failure?: { message: string };
  held?: { reason: Hold; at: number; rule?: number };
  accepted?: { jobs: Job[]; rule: number; flow?: string };
  withdrawal?: { jobs?: string[] };
}

const isOld = (entry: Entry | OldEntry): entry is OldEntry => !("state" in entry);

/** Format 1 did not note which changes it held a request for: they are all those until then. */
function changesOfFormat1({ held, waived }: OldEntry): Waivers["changes"] {
  const until = held?.reason === "changed" ? held.at : waived?.changed;
  return until ? { count: Number.MAX_SAFE_INTEGER, until } : undefined;
}

export function upgradeEntry(entry: Entry | OldEntry): Entry {
  if (!isOld(entry)) return entry;
  const { event, received, recorded, byWriter, heldAs, waived, changes, held, accepted, withdrawal } = entry;
  const base: EntryBase = { event, received, reported: { hasLine: recorded, byWriter, heldAs } };
  const shown = changes ?? changesOfFormat1(entry);
  const released = (waived || shown) && { holds: waived ?? {}, changes: shown };
  const detail = entry.failure?.message;
  if (held) return { ...base, state: "held", held: { ...held, detail }, released };

  const { reason, tries = 0 } = entry.wait ?? {};
  const wait = reason && reason !== "left_to_another" ? { reason, detail, tries, waited: {} } : undefined;
  if (accepted) return { ...base, state: "accepted", wait, ...accepted, replaced: [] };
  if (!withdrawal) return { ...base, state: "undecided", wait, released };
  if (!withdrawal.jobs) return { ...base, state: "withdrawal", wait };
  return {
    ...base,
    state: "cancelling",
    jobs: withdrawal.jobs.map((id) => ({ id, reason: reasonOf(event) })),
  };
}

/** An item was its list of requests, which did not say what had withdrawn one. */
export function upgradeItem(item: ItemRecord | PastRequest[]): ItemRecord {
  if (!Array.isArray(item)) return item;
  const requests = item.map((one): PastRequest => one.withdrawn ? { ...one, withdrawn: "closed" } : one);
  return { ...EMPTY_ITEM, requests };
}
