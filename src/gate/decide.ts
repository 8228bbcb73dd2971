import { HOUR, MINUTE, wholeSecond } from "../system/clock.ts";
import { hasName } from "../system/text.ts";
import type { Actor, Event } from "./event.ts";
import type { Ending, Facts, Ledger, Need, Spending } from "./facts.ts";
import { type Job, jobsFor } from "./job.ts";
import { KINDS } from "./kinds.ts";
import { listsBot, type Match } from "./match.ts";
import type { Hold, Refusal } from "./reasons.ts";
import type { Policy, Rule } from "./rule.ts";

export type Verdict =
  | { kind: "accept"; match: Match; jobs: Job[]; bySelf: boolean }
  | { kind: "refuse"; reason: Refusal; rule?: Rule }
  | { kind: "hold"; reason: Hold; rule?: Rule }
  | { kind: "duplicate"; of: Ending }
  | { kind: "coalesce"; into: string; rule: Rule };

const COALESCE_WINDOW = 10 * MINUTE;
export const FUSE_WINDOW = HOUR;
const MAX_JOBS_BY_SELF = 30;

/**
 * The gate. Pure: given an event, the rules it matched and the facts so far, it decides or names the next fact
 * it needs. Checks that cost a stranger's event no request come first.
 */
export function decide(
  event: Event,
  matches: Match[] | Refusal,
  policy: Policy,
  facts: Facts,
): Verdict | Need {
  const { ledger, ownIds, confirmation } = facts;
  if (!ledger) return { kind: "need", fact: "ledger" };
  if (ledger.ending) return { kind: "duplicate", of: ledger.ending };
  if (typeof matches === "string") return { kind: "refuse", reason: matches };
  const match = matches.find(({ rule }) => !ledger.spent.includes(rule.id));
  if (!match) return { kind: "refuse", reason: "once-spent", rule: matches[0].rule };
  if (!ownIds) return { kind: "need", fact: "ownIds" };

  const { rule } = match;
  const refuse = (reason: Refusal): Verdict => ({ kind: "refuse", reason, rule });
  const hold = (reason: Hold): Verdict | undefined =>
    facts.waived[reason] === undefined ? { kind: "hold", reason, rule } : undefined;
  const unlessWriter = (actor: Actor | null, otherwise: Verdict): Verdict | Need | undefined => {
    if (!actor) return otherwise;
    if (listsBot(rule, actor)) return undefined;
    const writes = facts.writers.get(actor.id);
    if (writes === undefined) return { kind: "need", fact: "writer", actor };
    return writes ? undefined : otherwise;
  };

  function checkPeople(): Verdict | Need | undefined {
    const { actor, item: { author } } = event;
    if (confirmation?.lapsed) return refuse(confirmation.lapsed);
    if (actor === null) return refuse("missing-sender-id");
    if (actor && isSelf(actor, policy, ownIds!)) return refuse("self");
    // An App has no role to look up, yet a writer's push to the App's own pull request is a request.
    const ownPull = author && ownIds!.includes(author.id);
    // A rule's own label approves anybody's pull request, whatever else the event did.
    const approved = ownPull || match!.label || !KINDS[event.kind].checksAuthor;
    const authorCheck = author === undefined || approved
      ? undefined
      : unlessWriter(author, refuse("pr-author-not-allowed"));
    return authorCheck ??
      (actor && unlessWriter(actor, refuse(KINDS[event.kind].notAWriter)));
  }

  function checkApprovedState(): Verdict | Need | undefined {
    if (event.partial) return { kind: "need", fact: "confirmation" };
    // A release approves the item as it stood then, and nothing later.
    const approvedUntil = wholeSecond(facts.waived.changed ?? 0);
    for (const { at, by } of confirmation?.changes ?? []) {
      if (at < approvedUntil || (by && ownIds!.includes(by.id))) continue;
      const objection = unlessWriter(by, { kind: "hold", reason: "changed", rule });
      if (objection) return objection;
    }
    return confirmation?.unverifiable ? hold("unverifiable") : undefined;
  }

  function checkSpending({ onItem, bySelf }: Ledger, own: boolean): Verdict | undefined {
    const twin = match!.label &&
      onItem.find(({ at, labelRule }) => labelRule === rule.id && Math.abs(at - event.at) < COALESCE_WINDOW);
    if (twin) return { kind: "coalesce", into: twin.job, rule };
    return (facts.now - event.at > policy.maxAge && hold("stale")) ||
      (blown(onItem, event.at, policy.maxJobsPerItem) && hold("item-fuse")) ||
      (own && blown(bySelf, event.at, MAX_JOBS_BY_SELF) && hold("self-fuse")) || undefined;
  }

  const bySelf = policy.self === "none" && !!event.actor && ownIds.includes(event.actor.id);
  return checkPeople() ?? checkApprovedState() ?? checkSpending(ledger, bySelf) ??
    { kind: "accept", match, jobs: jobsFor(event, match), bySelf };
}

function isSelf(actor: Actor, { self }: Policy, ownIds: Actor["id"][]): boolean {
  if (self === "credential") return ownIds.includes(actor.id);
  return self !== "none" && hasName(self, actor.login);
}

/** Whether some hour that includes `at` already holds `limit` accepted events. They may arrive in any order. */
function blown(spending: Spending[], at: number, limit: number): boolean {
  const times = spending.map((spent) => spent.at).sort((a, b) => a - b);
  return times.slice(limit - 1).some((last, i) => Math.max(last, at) - Math.min(times[i], at) < FUSE_WINDOW);
}
