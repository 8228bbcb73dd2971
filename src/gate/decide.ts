import { type Event, isConfirmed } from "./event.ts";
import { type Facts, hasWriteAccess, type Ledger, type Need } from "./facts.ts";
import { checkChanges } from "./changes.ts";
import { type Match, match } from "./match.ts";
import { checkPeople } from "./people.ts";
import type { Refusal } from "./reasons.ts";
import type { Policy } from "./rule.ts";
import { checkSpending } from "./spending.ts";
import { judgeLaterSteps, whatStands } from "./timeline.ts";
import type { Verdict } from "./verdict.ts";
import { checkNotWithdrawn, labelsNeeded } from "./withdrawal.ts";

/** The refusals that another rule might not give. */
const BY_ONE_RULE: Refusal[] = [
  "actor-not-listed",
  "flow-not-allowed",
  "once-spent",
  "pr-author-not-allowed",
];

/** An event before the gate, with the facts that every check needs. */
export interface Case {
  event: Event;
  policy: Policy;
  facts: Facts & Required<Pick<Facts, "ledger" | "ownIds">>;
}

/**
 * The gate. Pure: given an event, the rules it matched and the facts so far, it decides or names the next fact
 * it needs. Checks that cost a stranger's event no request come first.
 */
export function decide(
  observed: Event,
  matched: Match[] | Refusal,
  policy: Policy,
  known: Facts,
): Verdict | Need {
  const { ledger, ownIds, confirmation } = known;
  if (!ledger) return { kind: "need", fact: "ledger" };
  if (ledger.ending) return { kind: "duplicate", of: ledger.ending };
  const rule = typeof matched === "string" ? undefined : matched[0].rule;
  if (confirmation?.lapsed) return { kind: "refuse", reason: confirmation.lapsed, rule };
  const later = judgeLaterSteps(observed, policy, known);
  const event = whatStands(observed, later);
  if (typeof event === "string") return { kind: "refuse", reason: event, rule };
  if (event.kind === "need") return event;
  // It has fewer labels if some were taken back.
  const matches = event === observed ? matched : match(event, policy);
  if (event.actor === null) return { kind: "refuse", reason: "missing-sender-id", rule };
  if (!ownIds) return { kind: "need", fact: "ownIds" };

  const matter: Case = { event, policy, facts: { ...known, ledger, ownIds } };
  const chosen = typeof matches === "string"
    ? { kind: "refuse", reason: matches, matchesNoRule: true } as const
    : choose(matter, matches);
  if ("kind" in chosen) return chosen.kind === "refuse" && needBeforeRefusal(matter, chosen.reason) || chosen;

  if (event.partial) return { kind: "need", fact: "confirmation" };
  if (!isConfirmed(event)) return { kind: "refuse", reason: "missing-sender-id", rule };
  const withdrawn = checkNotWithdrawn(matter, chosen, later);
  if (typeof withdrawn === "string") return { kind: "refuse", reason: withdrawn, rule: chosen.rule };
  const verdict = withdrawn ?? checkChanges(matter, chosen) ?? checkSpending(matter, event, chosen);
  return verdict.kind === "hold" ? { ...verdict, needsLabels: labelsNeeded(event, chosen) } : verdict;
}

/** The first match that these people may use, or else the refusal of the first. A spent rule gives way. */
function choose(matter: Case, matches: Match[]): Match | Verdict | Need {
  const unspent = matches.filter((match) => !isSpent(match, matter.facts.ledger));
  let refusal: Verdict | undefined;
  for (const match of unspent) {
    const objection = checkPeople(matter, match) ?? match.barred;
    if (!objection) return match;
    if (typeof objection !== "string") return objection;
    refusal ??= { kind: "refuse", reason: objection, rule: match.rule };
  }
  return refusal ?? { kind: "refuse", reason: "once-spent", rule: matches[0].rule };
}

const isSpent = ({ rule, named = rule }: Match, { spent }: Ledger): boolean =>
  spent.includes(rule.id) || spent.includes(named.id);

/** A partial event may match other rules than it seems to. So a writer's is confirmed before one rule's limits refuse it. */
function needBeforeRefusal({ event: { partial, actor }, facts }: Case, reason: Refusal): Need | undefined {
  if (!partial || !actor || !BY_ONE_RULE.includes(reason)) return undefined;
  const writes = hasWriteAccess(actor, facts);
  if (typeof writes === "object") return writes;
  return writes ? { kind: "need", fact: "confirmation" } : undefined;
}
