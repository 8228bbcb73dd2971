// An entry's first commit, which a door waits for.
import { decide } from "../gate/decide.ts";
import { type Door, type Event, itemKey, ONE_ACT } from "../gate/event.ts";
import type { Ending } from "../gate/facts.ts";
import type { Match } from "../gate/match.ts";
import type { Policy } from "../gate/rule.ts";
import type { Decision } from "../history/decision.ts";
import { accept, withEnqueue } from "./accept.ts";
import {
  describe,
  endingKey,
  type Entry,
  type EntryBase,
  inboxKey,
  type InboxRow,
  type Undecided,
  type Withdrawal,
  withdrawalKey,
  withoutTexts,
} from "./entry.ts";
import { hasRoom, withoutEntries, withPlace, withWithdrawal } from "./item.ts";
import { readLedger } from "./ledger.ts";
import type { IntakeParts } from "./parts.ts";
import type { Transition } from "./transition.ts";
import { Turns } from "./turns.ts";
import { duplicateOf, supersedes, takingOver, withPoliciesOf } from "./twins.ts";
import { affectedBy, affectsAnything } from "./withdrawal.ts";

/** An event that is durable. */
export interface StoredEvent {
  /** Its entry, if that is new and has yet to be settled. */
  row?: InboxRow;
  /** What came of it, if that is known already. */
  decision?: Decision;
  /** The door through which it came before. */
  firstDoor?: Door;
}

/** Stores events. Those on one item take turns, as each writes the item's record. */
export class Arrivals {
  #parts: IntakeParts;
  #turns = new Turns();

  constructor(parts: IntakeParts) {
    this.#parts = parts;
  }

  /** Stores a request with its place in its item's line, unless its event is known already. */
  async addRequest(base: EntryBase, matches: Match[], policy: Policy): Promise<StoredEvent> {
    const { inbox, policies } = this.#parts;
    const { event } = base;
    const key = inboxKey(event);
    const entry: Undecided = { ...base, state: "undecided" };
    using turn = this.#turns.join(itemKey(event));
    if (!policies.has(policy)) await policies.save(policy);
    // Most events are new, which the commit proves. But a repeat need not wait for its turn to find out, and a
    // review has a webhook for each of its line comments.
    let known = turn.comes || event.kind === "review" ? await this.#lookUp(entry) : undefined;
    if (known?.firstDoor) return known;
    if (turn.comes) await turn.comes;

    const accepted = !turn.comes && !event.partial && await this.#acceptAtOnce(entry, matches, policy);
    if (accepted) return accepted;
    const takesPlace = hasRoom(await inbox.snapshots.guess().item(event), event);
    if (!takesPlace) turn[Symbol.dispose]();

    for (let snapshot = inbox.snapshots.guess();; snapshot = inbox.snapshots.read()) {
      const twin = known?.twin;
      const transition: Transition = {
        to: { key, entry: twin ? takingOver(entry, twin.value) : entry },
        item: takesPlace ? withPlace(withoutEntries(await snapshot.item(event), key), key, event) : undefined,
        change: { expect: [[endingKey(event), undefined]] },
        history: [],
      };
      const stored = await inbox.commit({ key, value: entry, version: twin?.version }, transition, snapshot);
      if (stored) return stored;
      known = await this.#lookUp(entry);
      if (known.firstDoor) return known;
    }
  }

  /** Either the door through which the event came first, or else the copy whose place it is to take, if any. */
  async #lookUp(entry: Undecided): Promise<{ firstDoor?: Door; twin?: InboxRow }> {
    const { store, inbox, journal, clock } = this.#parts;
    const { event } = entry;
    const [twin, ending] = await Promise.all([
      inbox.read(inboxKey(event)),
      store.read<Ending>(endingKey(event)),
    ]);
    const standing = twin && !supersedes(event, twin.value) ? twin : undefined;
    const firstDoor = (ending?.value ?? standing?.value.event)?.door;
    if (!firstDoor) return { twin };
    if (standing && !await this.#addPolicy(standing, entry)) return await this.#lookUp(entry);
    const finish = { ...duplicateOf(entry, firstDoor), jobs: ending?.value.jobs };
    if (!event.presumed) journal.note(describe(entry, clock.now(), finish));
    return { firstDoor };
  }

  /** Adds the `twin`'s policy to the `standing` entry. False if that entry has changed since it was read. */
  async #addPolicy(standing: InboxRow, twin: Undecided): Promise<boolean> {
    const { inbox } = this.#parts;
    const entry = withPoliciesOf(standing.value, twin);
    if (entry === standing.value) return true;
    const transition: Transition = { to: { key: standing.key, entry }, history: [] };
    return !!await inbox.commit(standing, transition, inbox.snapshots.guess());
  }

  /**
   * Notes a close or a label's removal in its item's record, for the requests that are decided later. Only if it may
   * take back an earlier one does it get an entry too; otherwise this gives `undefined`.
   */
  async addWithdrawal(base: EntryBase, policy: Policy): Promise<StoredEvent | undefined> {
    const { inbox, lookups, policies } = this.#parts;
    const { received } = base;
    const event = withoutTexts(base.event);
    const key = withdrawalKey(event);
    const entry: Withdrawal = { ...base, event, state: "withdrawal" };
    const heard = { event, received, latest: latestTimeOf(event, lookups.onForge(event, received)) };
    using turn = this.#turns.join(itemKey(event));
    await inbox.listOldHolds();
    // One that is delivered again changes nothing, and need not wait for its turn to write that.
    const known = await inbox.snapshots.read().item(event);
    const isNoted = withWithdrawal(known, heard) === known;
    if (isNoted && !affectsAnything(await affectedBy(this.#parts, event, known))) return undefined;
    await turn.comes;
    if (!policies.has(policy)) await policies.save(policy);

    for (let snapshot = inbox.snapshots.guess();; snapshot = inbox.snapshots.read()) {
      if (await snapshot.read<Entry>(key)) return {};
      const item = withWithdrawal(await snapshot.item(event), heard);
      const transition: Transition = affectsAnything(await affectedBy(this.#parts, event, item))
        ? { to: { key, entry }, item: withPlace(item, key, event), history: [] }
        : { item, history: [] };
      const stored = await inbox.commit({ key, value: entry }, transition, snapshot);
      if (stored) return stored.row && stored;
    }
  }

  /**
   * Saves a commit when nothing need be looked up: the event is whole, its item has no line, and its actor was
   * found to have write access a moment ago.
   */
  async #acceptAtOnce(entry: Undecided, matches: Match[], policy: Policy): Promise<StoredEvent | undefined> {
    const { store, inbox, lookups, clock } = this.#parts;
    const { event } = entry;
    const connection = event.door === "webhook" && lookups.connection(event);
    const facts = connection && lookups.knownFacts(connection, event);
    if (!facts || !event.actor || !facts.writers.get(event.actor.id)) return undefined;
    const snapshot = inbox.snapshots.guess();
    const item = await snapshot.item(event);
    if (item.line.length) return undefined;

    facts.ledger = await readLedger(snapshot, event, policy);
    const verdict = decide(event, matches, policy, facts);
    if (verdict.kind !== "accept") return undefined;
    const [key, now] = [inboxKey(event), clock.now()];
    const current = { key, entry, event, item, now };
    const acceptance = await accept(current, verdict, policy, facts.now, snapshot);
    const transition = store.queue.joinsCommit ? withEnqueue(acceptance, now) : acceptance;
    // A queue that cannot be written must not keep the event from being stored.
    const stored = await inbox.commit({ key, value: entry }, transition, snapshot).catch(() => undefined);
    return stored && { ...stored, decision: transition.decision };
  }
}

/** `HeardWithdrawal.latest`. It is rounded up, so that a repeated delivery mostly has the same. */
function latestTimeOf({ at, partial }: Event, received: number): number {
  const latest = (partial ? Math.max(at, received) : at) + ONE_ACT;
  return Math.ceil(latest / ONE_ACT) * ONE_ACT;
}
