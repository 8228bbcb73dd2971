// Which requests a closed item, a removed label or a newer push takes back.
import { hasName } from "../system/text.ts";
import type { Case } from "./decide.ts";
import { type Event, isOneAct } from "./event.ts";
import type { Facts, Need, PastRequest } from "./facts.ts";
import { KINDS } from "./kinds.ts";
import type { Match } from "./match.ts";
import type { Refusal } from "./reasons.ts";
import type { Policy } from "./rule.ts";
import type { JudgedStep } from "./timeline.ts";
import { mayWithdraw } from "./withdrawer.ts";

export type WithdrawnBy = "closed" | "label-removed" | "newer-push";

/** A close, a merge or a label's removal, as a door heard it. The forge is asked about it only once it matters. */
export interface HeardWithdrawal {
  event: Event;
  received: number;
  /** The latest that it can have happened, on the forge's clock. A payload's own time may be too early. */
  latest: number;
}

export interface ConfirmedWithdrawal {
  event: Event;
  /** The forge has shown that nothing undid it. */
  stands: boolean;
}

/** What a withdrawal looks at in a request. */
type Request = Pick<PastRequest, "at" | "kind" | "by" | "labels" | "askedAgain"> & {
  /** It is a change of labels whose webhook does not say which. */
  labelsUnknown?: boolean;
};

/** The added labels that are the request itself. An opening or a push may bring labels too, but does not rest on them. */
export const labelsThatAsk = ({ kind, added = [] }: Event): string[] =>
  kind === "labeled" || kind === "updated" ? added : [];

/** An event that has no job yet. It rests on the labels that it added, and on those that its rule `needs`. */
export function asRequest(event: Event, needs: string[][] = []): Request {
  const { at, kind, actor, added } = event;
  const asking = labelsThatAsk(event);
  const labels = asking.length ? [asking, ...needs] : needs;
  return { at, kind, by: actor?.id, labels, labelsUnknown: kind === "labeled" && !added };
}

/** A request that a label made stands while the item has a label from each of these lists. */
export function labelsNeeded({ item }: Event, { rule, label }: Match): string[][] | undefined {
  if (!label) return undefined;
  const { any = [], all = [] } = rule.on;
  const present = any.filter((one) => hasName(item.labels ?? any, one));
  const eachOfAll = all.map((one) => [one]);
  return any.length ? [present, ...eachOfAll] : eachOfAll;
}

export const reasonOf = ({ kind }: Event): WithdrawnBy => kind === "unlabeled" ? "label-removed" : "closed";

export const refusalBy = ({ kind }: Event): Refusal => kind === "unlabeled" ? "undone" : "item-closed";

/** Whether `withdrawal` bears on `request` at all, whichever came first. */
export function concerns(withdrawal: Event, request: Request): boolean {
  const { kind, labels = [] } = request;
  if (!kind) return false;
  if (withdrawal.kind === "unlabeled") {
    return !!request.labelsUnknown ||
      labels.flat().some((label) => !withdrawal.removed || hasName(withdrawal.removed, label));
  }
  const closesWithComment = kind !== "opened" && KINDS[kind].text !== null && isOneAct(request, withdrawal);
  return kind !== "closed" && !closesWithComment;
}

export const mayComeAfter = ({ event, latest }: HeardWithdrawal, request: Request): boolean =>
  latest >= request.at && concerns(event, request);

/** Times are whole seconds, so within one second a withdrawal counts as the later only if it still stands. */
export function comesAfter({ event, stands }: ConfirmedWithdrawal, request: Request): boolean {
  const askedAt = request.askedAgain ?? request.at;
  return concerns(event, request) && (event.at > askedAt || (event.at === askedAt && stands));
}

/** `request` once a later `withdrawal` has had its effect. It stands while it has a label from each of its lists. */
export function afterWithdrawal<R extends Request>(
  request: R,
  withdrawal: Event,
): R & Pick<PastRequest, "withdrawn"> {
  if (withdrawal.kind !== "unlabeled") return { ...request, withdrawn: "closed" };
  const { removed = [] } = withdrawal;
  const labels = request.labels?.map((some) => some.filter((label) => !hasName(removed, label)));
  const hasLostOne = labels?.some((some) => !some.length);
  return hasLostOne ? { ...request, labels, withdrawn: "label-removed" } : { ...request, labels };
}

/** The withdrawal as the forge confirms it, if it did happen and whoever made it may withdraw a request. */
export function checkWithdrawal(
  heard: HeardWithdrawal,
  policy: Policy,
  facts: Facts,
): ConfirmedWithdrawal | Need | "never-happened" | "not-allowed" {
  // A door that names both people spares the lookup, however often a stranger closes their own item.
  const { actor, item, presumed } = heard.event;
  const isAllowedAsHeard = !actor || !item.author || presumed || mayWithdraw(actor, item, policy, facts);
  if (isAllowedAsHeard !== true) return isAllowedAsHeard || "not-allowed";

  const confirmed = facts.withdrawals.get(withdrawalName(heard));
  if (confirmed === undefined) return { kind: "need", fact: "withdrawal", heard };
  if (confirmed === null) return "never-happened";
  const isAllowed = mayWithdraw(confirmed.event.actor, confirmed.event.item, policy, facts);
  if (typeof isAllowed === "object") return isAllowed;
  return isAllowed ? confirmed : "not-allowed";
}

export const withdrawalName = ({ event }: HeardWithdrawal): string =>
  `${event.kind} ${event.delivery} ${event.removed}`;

/** Why the event is refused, if a `later` step took a label that `match` needs, or a withdrawal was heard before. */
export function checkNotWithdrawn(
  { event, policy, facts }: Case,
  match: Match,
  later: JudgedStep[],
): Refusal | Need | undefined {
  let request: Request & Pick<PastRequest, "withdrawn"> = asRequest(event, labelsNeeded(event, match));
  for (const { kind, label, counts } of later) {
    if (kind !== "unlabeled" || !label) continue;
    const removal: Event = { ...event, kind, removed: [label] };
    if (!counts || !concerns(removal, request)) continue;
    if (typeof counts === "object") return counts;
    request = afterWithdrawal(request, removal);
    if (request.withdrawn) return "undone";
  }

  for (const heard of facts.ledger.withdrawals) {
    if (!mayComeAfter(heard, request)) continue;
    const withdrawal = checkWithdrawal(heard, policy, facts);
    if (typeof withdrawal === "string") continue;
    if ("kind" in withdrawal) return withdrawal;
    // Where the request's own timeline was read, that has settled the order within one second.
    const stands = withdrawal.stands && !facts.confirmation?.later;
    if (comesAfter({ ...withdrawal, stands }, request)) request = afterWithdrawal(request, withdrawal.event);
    if (request.withdrawn) return refusalBy(withdrawal.event);
  }
}

/** Whether `newer` is a push that is known to have replaced the head that `older` was for, under the same rule. */
export function replaces(newer: PastRequest, older: PastRequest): boolean {
  if (newer.kind !== "pushed" || newer.rule !== older.rule) return false;
  if (!newer.head || !older.head || newer.head.sha === older.head.sha) return false;
  // A comment or a review asks for more than a look at the head, and so does whatever has joined a job.
  if (older.kind === "comment" || older.kind === "review" || older.askedAgain) return false;
  const [newerAt, olderAt] = [newer.head.at, older.head.at];
  if (newerAt && olderAt && newerAt > olderAt) return true;
  return !!newer.head.follows?.includes(older.head.sha);
}

/** Those of an item's `requests` that still stand, and are for a head that `push` has replaced. */
export const replacedBy = (push: PastRequest, requests: PastRequest[]): PastRequest[] =>
  requests.filter((other) => !other.withdrawn && replaces(push, other));

export const jobsOf = ({ job, twins = [] }: PastRequest): string[] => [job, ...twins];

export interface UnwantedJob {
  id: string;
  reason: WithdrawnBy;
}

export const unwantedJobs = (requests: PastRequest[], reason: WithdrawnBy): UnwantedJob[] =>
  requests.flatMap(jobsOf).map((id) => ({ id, reason }));
