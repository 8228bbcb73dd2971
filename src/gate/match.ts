// Which rules an event matches. Looks nothing up, and assumes the best of whatever a partial event lacks.
import { hasName, sameName } from "../system/text.ts";
import { matchByHand } from "./by-hand.ts";
import type { Actor, Event } from "./event.ts";
import { labelsSatisfy, mayBeNamed, pullMisfit } from "./item-fit.ts";
import { KINDS } from "./kinds.ts";
import { type Heard, listen } from "./listen.ts";
import type { Refusal } from "./reasons.ts";
import { hasActionFor, type On, ownLabels, type Policy, type Rule, topicOf } from "./rule.ts";
import { mayBeJoined } from "./run.ts";
import { appliesTo, runsIn } from "./scope.ts";

export interface Match {
  rule: Rule;
  /** Another rule, whose flow the request named. Its limits hold too. */
  named?: Rule;
  /** Set when adding a label is what matched. */
  label?: string;
  /** Set when a phrase is what matched: whether it opens its text. */
  opens?: boolean;
  /** Set when it names a flow that it may not. That is refused after the write check, so that a writer can be told. */
  barred?: Refusal;
}

/** A rule's matches, a specific reason for none, or nothing when the general reason will do. */
type Trial = Match[] | Refusal | undefined;

/** The rules whose limits a match is under. */
export const rulesOf = ({ rule, named }: Match): Rule[] => named ? [rule, named] : [rule];

export const flowOf = ({ rule, named = rule }: Match): string | undefined => named.run.flow;

/** Every way in which `event` matches, first choice first, or why there is none. */
export function match(event: Event, policy: Policy): Match[] | Refusal {
  if (event.kind === "requested") return matchByHand(event, policy);
  const others = event.yieldsTo?.map((other) => match({ ...event, ...other, yieldsTo: undefined }, policy));
  if (others?.some(Array.isArray)) return "unhandled-event";

  const ofForge = policy.rules.filter((rule) => rule.dialect.name === event.forge);
  const applies = (rule: Rule): boolean => appliesTo(rule, policy, event.repo);
  const listening = ofForge.filter((rule) => listensFor(rule, event));
  const near = listening.filter(applies);

  const heard = listen(event, near);
  const trials = near.map((rule) => tryRule(rule, event, policy, heard));
  const matches = trials.filter((trial) => typeof trial === "object").flat();
  if (matches.length) {
    const forBot = matches.filter(({ rule }) => listsBot(rule, event.actor ?? event.item.author));
    return forBot.length ? forBot : matches;
  }

  const specific = trials.find((trial) => typeof trial === "string");
  if (specific) return specific;
  if (ofForge.length && !ofForge.some(applies)) return "out-of-scope";
  const far = listening.filter((rule) => !applies(rule));
  const heardFar = listen(event, far);
  if (far.some((rule) => typeof tryRule(rule, event, policy, heardFar) === "object")) return "out-of-scope";
  const onlyPhrases = near.length > 0 && near.every(({ on }) => on.type === "comment");
  return heard.nearMiss ?? (onlyPhrases ? "no-trigger-phrase" : KINDS[event.kind].unmatched[event.item.type]);
}

export const listsBot = ({ on: { bots = [] } }: Rule, actor?: Actor | null): boolean =>
  !!actor &&
  bots.some((bot) => typeof bot === "string" && actor.bot ? isCalled(actor, bot) : bot === actor.id);

/** People leave out the suffix that an App's login has. */
const isLogin = (written: string, login: string): boolean =>
  sameName(written, login) || sameName(`${written}[bot]`, login);

export const isCalled = ({ login, alias = login }: Actor, written: string): boolean =>
  isLogin(written, login) || isLogin(written, alias);

/**
 * An event on a project's issue, placed in the repository of the first rule that it matches. Access is
 * checked there, so this comes before any lookup. `undefined` if no rule listens for it.
 */
export function placeByRule(policy: Policy, eventIn: (repository: string) => Event): Event | undefined {
  const tries = policy.rules.flatMap((rule) =>
    rule.run.repository ? { rule, event: eventIn(rule.run.repository) } : []
  );
  const matching = tries.find(({ rule, event }) => {
    const matches = match(event, policy);
    return typeof matches === "object" && matches.some((found) => found.rule === rule);
  });
  return (matching ?? tries.find(({ rule, event }) => listensFor(rule, event)))?.event;
}

const listensFor = (rule: Rule, { kind, item, repo }: Event): boolean =>
  runsIn(rule, repo) && rule.topics.includes(topicOf(item.type, kind));

function tryRule(rule: Rule, event: Event, policy: Policy, heard: Heard): Trial {
  if (rule.on.type === "comment") return tryPhrase(rule, event, policy, heard);
  const { on, dialect } = rule;
  const { labels } = event.item;
  if (on.number !== undefined && on.number !== event.item.number) return "close-number-not-matched";
  if (labels && !labelsSatisfy(on, labels)) return undefined;

  const own = ownLabels(on);
  // A push adds no label, so in a rule for pushes alone the labels only filter.
  const mustAdd = dialect.pullLabels === "added" &&
    !(event.kind === "pushed" && hasActionFor("pushed", rule));
  const byLabel = own.length > 0 && (event.kind === "labeled" || mustAdd);
  if (byLabel && event.added && !event.added.some((label) => hasName(own, label))) return undefined;
  const label = byLabel ? own.find((label) => hasName(labels ?? own, label)) : undefined;
  return reviewMisfit(rule, event, heard) ?? inviteMisfit(on, event) ?? pullMisfit(on, event) ??
    [{ rule, label }];
}

function tryPhrase(rule: Rule, event: Event, policy: Policy, { mentions, unread }: Heard): Trial {
  const own = mentions.filter(({ phrase }) => phrase === rule.on.phrase);
  if (!own.length && !unread) return undefined;
  const misfit = pullMisfit(rule.on, event);
  if (misfit) return misfit;

  const opens = unread || own.some((mention) => mention.opens);
  const word = own.find((mention) => mention.nextWord)?.nextWord;
  const { flow } = rule.run;
  const owners = flow && word && word !== flow ? rulesWithFlow(word, rule, policy) : [];
  if (!owners.length) return [{ rule, opens }];
  const allowing = owners.filter((named) => mayBeNamed(named, event) && mayBeJoined(rule.run, named.run));
  if (!allowing.length) return [{ rule, opens, barred: "flow-not-allowed" }];
  return allowing.map((named) => ({ rule, named, opens }));
}

/** Those of the asking rule's own forge, if it has any. */
function rulesWithFlow(flow: string, asking: Rule, { rules }: Policy): Rule[] {
  const all = rules.filter(({ run }) => run.flow === flow);
  const sameForge = all.filter(({ dialect }) => dialect === asking.dialect);
  return sameForge.length ? sameForge : all;
}

function reviewMisfit({ on, dialect }: Rule, { review }: Event, { unread }: Heard): Refusal | undefined {
  const reviewState = on.reviewState ?? dialect.firingReviewStates;
  // A line comment says nothing of its review's summary or state.
  if (!review || (unread && review.state === "commented" && review.body === null)) return undefined;
  if (review.state === "commented" && !review.body?.trim()) return "no-review-body";
  return reviewState && !reviewState.includes(review.state) ? "review-state-not-matched" : undefined;
}

function inviteMisfit(on: On, { kind, invited, partial }: Event): Refusal | undefined {
  const field = KINDS[kind].invites;
  const wanted = field && on[field];
  if (!wanted || (invited === undefined && partial)) return undefined;
  return wanted.some((name) => isLogin(name, invited ?? "")) ? undefined : "someone-else-invited";
}
