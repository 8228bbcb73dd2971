// Rules and lists as a person would say them.
import type { Rule } from "../gate/rule.ts";
import { listed, quoted } from "../system/text.ts";

export const ruleName = ({ index }: Pick<Rule, "index">): string => `triggers[${index}]`;

/** When a rule fires. */
export function condition({ on, dialect }: Rule): string {
  const actions = listed(on.action ?? [], "or");
  const labels = [
    on.any?.length && listed(on.any.map(quoted), "or"),
    on.all?.length && listed(on.all.map(quoted)),
  ].filter(Boolean).join(", and ");
  const what = {
    label: `issue labelled ${labels}`,
    comment: `${listed(on.in ?? dialect.phrasePlaces, "or")} with ${quoted(on.phrase ?? "")}`,
    issue: `issue ${actions}${labels && `, with label ${labels}`}`,
    pull_request: `pull request ${actions}${labels && `, with label ${labels}`}`,
  }[on.type];
  return [
    dialect.name === "github" ? what : `${dialect.name} ${what}`,
    on.none?.length && `unless labelled ${listed(on.none.map(quoted), "or")}`,
    on.reviewState && `if ${listed(on.reviewState, "or")}`,
    on.reviewers && `of ${listed(on.reviewers, "or")}`,
    on.assignees && `to ${listed(on.assignees, "or")}`,
    on.head && `only from the repository's own branch ${listed(on.head.map(quoted), "or")}`,
    on.draft !== undefined && (on.draft ? "only drafts" : "no drafts"),
    on.number && `only #${on.number}`,
    on.once && "once",
    on.repos && `in ${listed(on.repos, "or")}`,
    on.bots && `also by ${listed(on.bots.map(String), "or")}`,
    on.actors && `only by ${listed(on.actors, "or")}`,
    on.maxPerDay && `at most ${on.maxPerDay} a day`,
  ].filter(Boolean).join(", ");
}

/** What a rule starts. */
export const effect = ({ run }: Rule): string =>
  (run.flow ? `flow ${run.flow}` : `command ${quoted(run.command!)}`) +
  (run.replicas ? `, ${run.replicas} times` : "");
