import { isForType, matchingLabel, rulesFor } from "../../gate/by-hand.ts";
import type { Event } from "../../gate/event.ts";
import type { Policy, Rule } from "../../gate/rule.ts";
import { UsageError } from "../../system/errors.ts";
import { listed, sameName } from "../../system/text.ts";

export type Subject = Pick<Event, "forge" | "repo" | "item" | "extra">;

export interface Choice {
  subject: Subject;
  rule: Rule;
  /** The item's label that matches the rule. */
  label?: string;
}

const flowsOf = (
  choices: Choice[],
): string[] => [...new Set(choices.flatMap(({ rule }) => rule.run.flow ?? []))];

/** A rule for the item's labels comes first, then one for its type of item, and one for a phrase last. */
function rankOf({ subject, rule, label }: Choice): number {
  if (label) return 0;
  if (rule.on.type === "comment") return 3;
  return isForType(rule, subject) ? 1 : 2;
}

/**
 * The first rule that the item's labels match, as for a label that is added, or else the best one with `flow`.
 * `others` are the further flows that its labels match. `subjects` are the item in each place where its job can be.
 */
export function chooseRule(
  name: string,
  subjects: Subject[],
  policy: Policy,
  flow?: string,
): Choice & { others: string[] } {
  const choices = subjects.flatMap((subject) =>
    rulesFor(subject, policy).map((rule): Choice => ({ subject, rule, label: matchingLabel(rule, subject) }))
  ).sort((a, b) => rankOf(a) - rankOf(b) || a.rule.index - b.rule.index);
  const byLabel = choices.filter(({ label }) => label);
  const chosen = flow ? choices.find(({ rule }) => sameName(rule.run.flow ?? "", flow)) : byLabel[0];
  if (chosen) {
    return {
      ...chosen,
      others: flowsOf(byLabel).filter((other) => other !== chosen.rule.run.flow),
    };
  }

  const isKnown = policy.rules.some(({ run }) => sameName(run.flow ?? "", flow ?? ""));
  const limits = "see its on.repos, on.none, on.number, on.draft and on.head, and postern's --repo";
  if (!choices.length) throw new UsageError(`no rule allows a job on ${name}: for each, ${limits}`);
  const problem = !flow
    ? `the labels of ${name} match no rule`
    : isKnown
    ? `the rule with the flow ${flow} allows no job on ${name} (${limits})`
    : `no rule has the flow ${flow}`;
  const flows = flowsOf(choices);
  const fix = flows.length
    ? `choose with ${listed(flows.map((one) => `--flow ${one}`), "or")}`
    : "give it a rule's label";
  throw new UsageError({ problem, fix });
}
