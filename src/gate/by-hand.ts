// Which rule serves an operator's `postern request`. Asking stands in for whatever fires a rule, and for none of its limits.
import { hasName } from "../system/text.ts";
import type { Event } from "./event.ts";
import { labelsSatisfy, mayBeNamed } from "./item-fit.ts";
import type { Match } from "./match.ts";
import type { Refusal } from "./reasons.ts";
import { ownLabels, type Policy, type Rule, topicOf } from "./rule.ts";
import { appliesTo, runsIn } from "./scope.ts";

type Subject = Pick<Event, "forge" | "repo" | "item">;

/** The rules that the operator may choose for an item, in the order of their file. */
export const rulesFor = (subject: Subject, policy: Policy): Rule[] =>
  policy.rules.filter((rule) => {
    const { forge, repo } = subject;
    return rule.dialect.name === forge && runsIn(rule, repo) && appliesTo(rule, policy, repo) &&
      mayBeNamed(rule, subject);
  });

/** Whether the rule is for open items of this type. */
export const isForType = ({ topics }: Rule, { item: { type } }: Subject): boolean =>
  topics.some((topic) => topic.startsWith(type) && topic !== topicOf(type, "closed"));

/** The label by which the item matches the rule, if it does. */
export function matchingLabel(rule: Rule, subject: Subject): string | undefined {
  const { labels = [] } = subject.item;
  if (!isForType(rule, subject) || !labelsSatisfy(rule.on, labels)) return undefined;
  return ownLabels(rule.on).find((label) => hasName(labels, label));
}

/** A request rests on the label that chose its rule, so taking that label back withdraws it. */
export function matchByHand(event: Event, policy: Policy): Match[] | Refusal {
  const rule = rulesFor(event, policy).find(({ id }) => id === event.chosenRule);
  return rule ? [{ rule, label: matchingLabel(rule, event) }] : "out-of-scope";
}
