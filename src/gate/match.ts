import { hasName, sameName } from "../system/text.ts";
import { type Actor, type Event, fullName, type Repo } from "./event.ts";
import { findPhrase } from "./phrase.ts";
import type { Refusal } from "./reasons.ts";
import type { On, Policy, Rule } from "./rule.ts";

export interface Match {
  rule: Rule;
  /** The rule's flow, or the one that the comment named. */
  flow?: string;
  /** Set when adding a label is what matched. */
  label?: string;
}

/** Every rule that `event` matches, first choice first, or why there is none. Looks nothing up. */
export function match(event: Event, policy: Policy): Match[] | Refusal {
  const ofForge = policy.rules.filter((rule) => rule.dialect.name === event.forge);
  const rules = ofForge.filter(({ on }) =>
    inScope(event.repo, on.repos) && inScope(event.repo, policy.repos)
  );
  if (ofForge.length && !rules.length) return "out-of-scope";

  const results = rules.filter((rule) => listensFor(rule, event)).map((rule) => test(rule, event, policy));
  const matches = results.filter((result) => typeof result === "object");
  if (!matches.length) return results.find((result) => typeof result === "string") ?? noRuleFor(event);
  const forBot = matches.filter(({ rule }) => listsBot(rule, event.actor ?? event.item.author));
  return forBot.length ? forBot : matches;
}

export const listsBot = ({ on }: Rule, actor?: Actor | null): boolean =>
  !!actor &&
  !!on.bots?.some((bot) =>
    bot === actor.id || (typeof bot === "string" && actor.bot && sameName(bot, actor.login))
  );

/**
 * An event on a project's issue, placed in the repository of the first rule that it matches. Access is
 * checked there, so this comes before any lookup. `undefined` if no rule listens for it.
 */
export function placeByRule(policy: Policy, eventIn: (repository: string) => Event): Event | undefined {
  const tries = policy.rules.filter(({ run }) => run.repository)
    .map((rule) => ({ rule, event: eventIn(rule.run.repository!) }));
  const matching = tries.find(({ rule, event }) => {
    const matches = match(event, policy);
    return typeof matches === "object" && matches.some((found) => found.rule === rule);
  });
  return (matching ?? tries.find(({ rule, event }) => listensFor(rule, event)))?.event;
}

const inScope = (repo: Repo, scope?: string[]): boolean =>
  !scope || hasName(scope, fullName(repo)) || (!!repo.alias && hasName(scope, repo.alias));

function listensFor({ on, run, dialect }: Rule, { kind, item, repo }: Event): boolean {
  if (repo.repository && !sameName(repo.repository, run.repository ?? "")) return false;
  if (kind === "comment" || on.type === "comment") return kind === on.type;
  if (on.type === "label") return kind === "labeled" && item.type === "issue";
  return on.type === item.type && on.action!.some((word) => dialect.actions[item.type][word].includes(kind));
}

/** A match, a specific reason for none, or `undefined` when the general reason will do. */
function test(rule: Rule, event: Event, policy: Policy): Match | Refusal | undefined {
  const { on, run, dialect } = rule;
  if (event.comment) {
    const mention = findPhrase(event.comment.body, on.phrase!);
    if (!mention) return undefined;
    const named = run.flow && policy.rules.find((other) => other.run.flow === mention.nextWord)?.run.flow;
    return { rule, flow: named ?? run.flow };
  }
  if (on.number !== undefined && on.number !== event.item.number) return "close-number-not-matched";
  const { labels } = event.item;
  if (labels && !holds(on, labels)) return undefined;
  if (event.review) {
    const { state, body } = event.review;
    if (state === "commented" && !body?.trim()) return "no-review-body";
    if (on.reviewState && !on.reviewState.includes(state)) return "review-state-not-matched";
  }

  const own = [...on.any ?? [], ...on.all ?? []];
  if (!own.length || (event.kind !== "labeled" && dialect.pullLabels !== "added")) {
    return { rule, flow: run.flow };
  }
  if (event.added && !event.added.some((label) => hasName(own, label))) return undefined;
  return { rule, flow: run.flow, label: own.find((label) => hasName(labels ?? own, label)) };
}

function holds({ any = [], all = [], none = [] }: On, labels: string[]): boolean {
  const present = (label: string): boolean => hasName(labels, label);
  return (!any.length || any.some(present)) && all.every(present) && !none.some(present);
}

function noRuleFor({ kind, item }: Event): Refusal {
  if (kind === "comment") return "no-trigger-phrase";
  if (kind === "closed") return "no-matching-close-trigger";
  if (item.type === "pull_request") return "no-matching-pr-trigger";
  return kind === "labeled" ? "no-allowlisted-label" : "unhandled-event";
}
