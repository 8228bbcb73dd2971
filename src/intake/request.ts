// What each of the gate's verdicts does to an undecided entry.
import type { Edit } from "../gate/confirmation.ts";
import { type Event, itemKey } from "../gate/event.ts";
import type { Ending, Facts } from "../gate/facts.ts";
import type { Later } from "../gate/judge.ts";
import { KINDS } from "../gate/kinds.ts";
import { askedAgain } from "../gate/spending.ts";
import { wasUndone } from "../gate/timeline.ts";
import type { Coalesce, Refuse, Verdict } from "../gate/verdict.ts";
import { unwantedJobs } from "../gate/withdrawal.ts";
import type { Put } from "../store/store.ts";
import { HOUR, MINUTE } from "../system/clock.ts";
import { accept } from "./accept.ts";
import { type Changed, type Entry, entryRow, type Finish, inboxKey, type Undecided } from "./entry.ts";
import type { Inquiry } from "./inquiry.ts";
import { ahead, withoutEntries, withPlaceMoved, withReplaced } from "./item.ts";
import { endingRow } from "./ledger.ts";
import type { Snapshot } from "./snapshot.ts";
import { cancelling, type Current, end, hold, type Transition, wait, waitOrGiveUp } from "./transition.ts";
import { duplicateOf, supersedes, takingOver, withPoliciesOf } from "./twins.ts";
import { upgradeEntry } from "./upgrade.ts";

type Request = Current<Undecided>;

export async function afterVerdict(
  request: Request,
  verdict: Verdict | Later,
  inquiry: Inquiry,
  snapshot: Snapshot,
): Promise<Transition> {
  if (verdict.kind === "later") return waitOrGiveUp(request, verdict);
  const [policy, ...otherPolicies] = request.entry.otherPolicies ?? [];
  if (verdict.kind === "refuse" && verdict.matchesNoRule && policy) {
    return { to: { key: request.key, entry: { ...request.entry, policy, otherPolicies } }, history: [] };
  }
  const named = newIdentity(request, verdict, inquiry);
  if (verdict.kind === "duplicate") {
    const { door: firstDoor, jobs } = verdict.of;
    const finish: Finish = named
      ? duplicateOf(request.entry, firstDoor)
      : { outcome: "duplicate", firstDoor };
    return end(request, { ...finish, jobs });
  }
  if (!named) return await conclude(request, verdict, inquiry, snapshot);

  // The other door may have stored the same event under that identity already.
  const key = inboxKey(named);
  const found = await snapshot.read<Entry>(key);
  const twin = found && upgradeEntry(found);
  const entry = { ...request.entry, event: named };
  const item = withPlaceMoved(withoutEntries(request.item, key), request.key, { key, at: named.at });
  if (!twin) return await conclude({ ...request, key, entry, item }, verdict, inquiry, snapshot);
  if (verdict.kind !== "refuse" && supersedes(named, twin)) {
    return { to: { key, entry: takingOver(entry, twin) }, item, history: [] };
  }
  const serving = withPoliciesOf(twin, entry);
  const put = serving === twin ? [] : [entryRow(key, serving, request.now)];
  return end(request, duplicateOf(entry, twin.event.door), { put });
}

/** The event under the identity that the forge has given it, if its entry is to move there. */
function newIdentity({ key }: Request, verdict: Verdict, { named, facts }: Inquiry): Event | undefined {
  // One that was taken back keeps its own, as the forge may have shown an earlier one like it.
  const isTakenBack = verdict.kind === "refuse" && !!facts.confirmation && wasUndone(facts.confirmation);
  return named && !isTakenBack && inboxKey(named) !== key ? named : undefined;
}

async function conclude(
  request: Request,
  verdict: Exclude<Verdict, { kind: "duplicate" }>,
  { facts, policy }: Inquiry,
  snapshot: Snapshot,
): Promise<Transition> {
  if (verdict.kind === "refuse") return await refuse(request, verdict, snapshot);
  if (verdict.kind === "hold") {
    const { reason, rule, needsLabels } = verdict;
    const changed = reason === "changed" ? whatChanged(request.event, facts) : undefined;
    const entry = changed ? awaitingRelease(request.entry, facts) : request.entry;
    return hold({ ...request, entry }, { reason, rule: rule?.index }, { needsLabels, changed });
  }

  const earlier = ahead(request.item, request.key, request.event.at);
  const waiting = earlier.length ? wait(request, { kind: "later", reason: "behind_another" }) : undefined;
  if (waiting) return waiting;
  // The last in line removes the stuck entries ahead of it, so that later requests do not wait for them again.
  const isLast = withoutEntries(request.item, request.key, ...earlier).line.length === 0;
  const first = isLast ? { ...request, item: withoutEntries(request.item, ...earlier) } : request;
  return verdict.kind === "coalesce"
    ? coalesce(first, verdict)
    : await accept(first, verdict, policy, facts.now, snapshot);
}

/** Notes the changes that the next release approves. An earlier release did not. */
function awaitingRelease(entry: Undecided, { confirmation }: Facts): Undecided {
  const times = confirmation?.changes?.map(({ at }) => at) ?? [];
  const holds = { ...entry.released?.holds, changed: undefined };
  return { ...entry, released: { holds, changes: { count: times.length, until: Math.max(...times) } } };
}

/** Each person's latest change to each part, and the parts that were changed. */
function whatChanged({ item, comment, review }: Event, { confirmation }: Facts): Changed {
  const inOrder = confirmation?.changes?.toSorted((a, b) => a.at - b.at) ?? [];
  const edits = [...new Map(inOrder.map((edit) => [`${edit.by?.id} ${edit.of}`, edit])).values()];
  const ifChanged = (part: Edit["of"], text?: string | null): string | undefined =>
    text && edits.some(({ of = part }) => of === part) ? text : undefined;
  return {
    edits,
    title: ifChanged("text", item.title),
    body: ifChanged("text", item.body),
    remark: ifChanged("remark", comment?.body ?? review?.body),
    head: ifChanged("head", item.head?.sha),
    base: ifChanged("base", item.base?.ref),
  };
}

/** An event that the forge has not named ends under its delivery. */
const endingOf = ({ entry, event, now }: Request, jobs?: string[]): Put =>
  endingRow(entry.event.id ? event : entry.event, now, jobs);

async function refuse(
  current: Request,
  { reason, rule, replaced, matchesNoRule }: Refuse,
  snapshot: Snapshot,
): Promise<Transition> {
  const { event, now } = current;
  const refused = { outcome: "refused", reason, rule: rule?.index } as const;
  // These are not final. An instance with other rules may want the one, and the other is a push from before
  // polling began, whose webhook may be on the way.
  if (matchesNoRule || reason === "no-push") return end(current, refused);
  const ending = endingOf(current);
  if (replaced) {
    const ended = end({ ...current, item: withReplaced(current.item, replaced) }, refused, { put: [ending] });
    return { ...ended, to: cancelling(current, unwantedJobs(replaced, "newer-push")) };
  }
  if (KINDS[event.kind].text) return end(current, refused, { put: [ending] });

  // A stranger's webhook is refused before the forge is asked to name it, so the doors know it only by its looks.
  const object = event.added ?? event.invited ?? "";
  const key = `refused:${itemKey(event)}:${event.kind}:${event.actor?.id}:${object}`;
  const other = await snapshot.read<Ending & { at: number }>(key);
  if (other && other.door !== event.door && Math.abs(other.at - event.at) < MINUTE) {
    return end(current, { outcome: "duplicate", reason, firstDoor: other.door }, { put: [ending] });
  }
  const looks: Put = { key, value: { door: event.door, at: event.at }, expires: now + HOUR };
  return end(current, refused, { put: [ending, looks] });
}

function coalesce(current: Request, { into, match: { rule }, oneAct }: Coalesce): Transition {
  const { event, item } = current;
  const jobs = [into.job];
  const requests = item.requests.map((one) => one.job === into.job ? askedAgain(one, event, rule) : one);
  return end(
    { ...current, item: { ...item, requests } },
    { outcome: "coalesced", reason: oneAct && "one-act", jobs, rule: rule.index },
    { put: [endingOf(current, jobs)] },
  );
}
