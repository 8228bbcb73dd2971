// The one loop that settles an entry, whatever its state: read, gather facts, decide, commit.
import type { Match } from "../gate/match.ts";
import type { Decision } from "../history/decision.ts";
import { withdraw } from "../jobs/control.ts";
import { messageOf } from "../system/errors.ts";
import { enqueue, withEnqueue } from "./accept.ts";
import type { InboxRow, OpenEntry, Undecided, Withdrawal } from "./entry.ts";
import { Inquiry } from "./inquiry.ts";
import { lookAtChecks } from "./look.ts";
import type { IntakeParts } from "./parts.ts";
import { afterVerdict } from "./request.ts";
import type { Snapshot } from "./snapshot.ts";
import { type Current, end, giveUp, type Transition, waitOrGiveUp } from "./transition.ts";
import type { Turn } from "./turns.ts";
import { afterError } from "./waits.ts";
import { settleWithdrawal } from "./withdrawal.ts";

/** What the scheduler knows about one try. */
export interface SettleContext {
  /** From `AccessCache.mark`, once the entry was in hand. */
  mark: number;
  /** Set if this process has just stored the entry. The door's `matches` spare a second reading of its text. */
  justStored?: { matches?: Match[] };
  /** Resolves when it may be accepted, as older events of its poll cycle have had their try. */
  inOrder?: Promise<unknown>;
  /** A place among those who count against a limit that many items share. */
  joinMeters(): Turn;
}

export interface Settled {
  /** What came of the event, if this try decided that. */
  decision?: Decision;
  /** The key of the entry that is now first in its item's line. */
  firstInLine?: string;
}

/** What one try carries from each round of the loop to the next. */
interface Try extends SettleContext {
  inquiry?: Inquiry;
  /** The entry's version as this process last wrote it. If that is still current, nobody has queued its jobs. */
  ownVersion?: string;
  /** Why the last commit threw. The next one then leaves the queue alone. */
  commitError?: string;
  meters?: Turn;
}

/** Takes the entry as far as it can go now. Rejects only if the store fails; the entry then stays in the inbox. */
export async function settle(parts: IntakeParts, first: InboxRow, context: SettleContext): Promise<Settled> {
  const { inbox, store, clock } = parts;
  const attempt: Try = { ...context, ownVersion: context.justStored && first.version };
  const settled: Settled = {};
  let row: InboxRow | undefined = first;
  let snapshot = context.justStored ? inbox.snapshots.guess() : inbox.snapshots.read();

  while (row && row.value.state !== "held") {
    const { key, value: entry }: InboxRow = row;
    let transition: Transition;
    let committed: { row?: InboxRow } | undefined;
    try {
      transition = await nextTransition(parts, { ...row, value: row.value }, snapshot, attempt);
      if (store.queue.joinsCommit && !attempt.commitError) transition = withEnqueue(transition, clock.now());
      committed = await inbox.commit(row, transition, snapshot).catch((error) => {
        if (attempt.commitError) throw error;
        attempt.commitError = messageOf(error);
        return undefined;
      });
    } finally {
      attempt.meters?.[Symbol.dispose]();
      attempt.meters = undefined;
    }

    if (committed) {
      settled.decision = transition.decision ?? settled.decision;
      settled.firstInLine = transition.item?.line[0]?.key;
      if (transition.to?.delay !== undefined) break;
      row = committed.row;
      attempt.ownVersion = row?.version;
      snapshot = inbox.snapshots.guess();
    } else {
      row = await inbox.read(key);
      snapshot = inbox.snapshots.read();
      // Another instance has just had this look, and the next is not due yet.
      if (row?.value.state === "watching" && row.value.received !== entry.received) break;
    }
    // What was found out does not hold for another door's copy, for a later release, or under other rules.
    if (row?.value.received !== entry.received || row.value.policy !== entry.policy) {
      attempt.inquiry = attempt.justStored = undefined;
    }
  }
  return settled;
}

async function nextTransition(
  parts: IntakeParts,
  { key, value: entry, version }: InboxRow<OpenEntry>,
  snapshot: Snapshot,
  attempt: Try,
): Promise<Transition> {
  const { event } = entry;
  const item = await snapshot.item(event);
  const current = (): Omit<Current, "entry"> => (
    { key, event, item, now: parts.clock.now(), forgeNow: parts.lookups.forgeNow(event) }
  );
  switch (entry.state) {
    case "accepted":
      return attempt.commitError
        ? waitOrGiveUp({ ...current(), entry }, {
          kind: "later",
          reason: "enqueue_failed",
          detail: attempt.commitError,
        })
        : enqueue({ ...current(), entry }, { resend: version !== attempt.ownVersion });
    case "cancelling":
      // Each job has its own line of history.
      for (const { id, reason } of entry.jobs) await withdraw(parts, id, reason);
      return end({ ...current(), entry });
    case "watching":
      return await lookAtChecks(parts, () => ({ ...current(), entry }), snapshot);
    case "undecided":
    case "withdrawal":
      return await askGate(parts, entry, current, snapshot, attempt);
  }
}

/** Gathers the facts and decides. A lookup that fails is never an answer. */
async function askGate(
  parts: IntakeParts,
  entry: Undecided | Withdrawal,
  current: () => Omit<Current, "entry">,
  snapshot: Snapshot,
  attempt: Try,
): Promise<Transition> {
  const connection = parts.lookups.connection(entry.event);
  if (!connection) {
    const detail = `this postern has no credential for ${entry.event.repo.name} on ${entry.event.forge}`;
    return waitOrGiveUp({ ...current(), entry }, { kind: "later", reason: "no_connection", detail });
  }
  const inquiry = attempt.inquiry ??= new Inquiry(
    parts,
    connection,
    await parts.policies.get(entry.policy),
    entry.event,
    {
      mark: attempt.mark,
      // If all wrote a meter at once, all but one would have to start again.
      async turnAtMeters(): Promise<void> {
        await attempt.inOrder;
        await (attempt.meters ??= attempt.joinMeters()).comes;
      },
    },
  );

  try {
    if (entry.state === "withdrawal") {
      return await settleWithdrawal(parts, { ...current(), entry }, inquiry, snapshot);
    }
    const verdict = await inquiry.judgeRequest(entry, snapshot, attempt.justStored?.matches);
    if (verdict.kind === "accept") await attempt.inOrder;
    return await afterVerdict({ ...current(), ...inquiry.learntAbout(entry) }, verdict, inquiry, snapshot);
  } catch (error) {
    const failed = { ...current(), ...entry.state === "undecided" ? inquiry.learntAbout(entry) : { entry } };
    const later = afterError(error);
    return later === "hopeless" ? giveUp(failed, messageOf(error)) : waitOrGiveUp(failed, later);
  }
}
