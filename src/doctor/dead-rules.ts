// Finds rules that can never fire, by asking the gate's own matcher about the events that suit each one best.
import type { Skipped } from "../config/rules.ts";
import type { Actor, Event, Item, ItemType } from "../gate/event.ts";
import { match } from "../gate/match.ts";
import type { Policy, Rule, Topic } from "../gate/rule.ts";
import { hasName, listed, quoted } from "../system/text.ts";
import { type Finding, note, warn } from "../forges/doctor/finding.ts";
import { type Kind, KINDS } from "../gate/kinds.ts";
import { covers } from "../gate/scope.ts";
import { ruleName } from "./words.ts";

/** Stands for a label, a repository or a login that no rule names. */
const OTHER = "\0";
/** With more excluding labels than this ahead of a rule, there are too many sets to try. */
const MOST_EXCLUDED = 8;

export const noRules = (source: string): Finding =>
  warn("rules", `${source} has no live rule, so nothing can fire`, "Add one: postern init --label agent");

export const skippedRules = (skipped: Skipped[]): Finding[] =>
  skipped.map((entry) => note("rules", `postern skips ${ruleName(entry)}: ${entry.reason}`));

export function deadRules(policy: Policy): Finding[] {
  return policy.rules.flatMap((rule) => {
    const cause = whyDead(rule, policy);
    return cause ? [warn("rules", `${ruleName(rule)} can never fire: ${cause.problem}`, cause.fix)] : [];
  });
}

/** A rule that fires once gives way afterwards, and one with `actors` to whoever it does not list. */
const givesWay = ({ on: { once, actors } }: Rule, { on: later }: Rule): boolean =>
  !!once || (!!actors && !later.actors?.every((name) => hasName(actors, name)));

function whyDead(rule: Rule, policy: Policy): { problem: string; fix: string } | undefined {
  const earlier = policy.rules.filter(({ index, dialect }) => index < rule.index && dialect === rule.dialect);
  const excluded = [...new Set(earlier.flatMap(({ on }) => on.none ?? []))];
  const winners = new Set<Rule>();
  for (const event of likelyEvents(rule, policy, excluded.slice(0, MOST_EXCLUDED))) {
    const matches = match(event, policy);
    if (typeof matches === "string" || !matches.some((found) => found.rule === rule)) continue;
    const winner = matches.find((found) => found.rule === rule || !givesWay(found.rule, rule))?.rule ?? rule;
    if (winner === rule || excluded.length > MOST_EXCLUDED) return undefined;
    winners.add(winner);
  }
  if (winners.size) {
    const names = listed([...winners].map(ruleName), "or");
    return {
      problem: `${names} comes first and takes every event that it would`,
      fix: `Move it ahead of ${names}, or remove it.`,
    };
  }
  const { on } = rule;
  if (on.repos && policy.repos && !on.repos.some((name) => covers(policy.repos, name))) {
    return { problem: "--repo leaves out all of its on.repos", fix: "Add one of them to --repo." };
  }
  if (on.phrase) {
    return {
      problem: `in a comment, ${quoted(on.phrase)} is Markdown or HTML rather than prose`,
      fix: 'Use a plain phrase, such as "/agent".',
    };
  }
  const both = [...on.any ?? [], ...on.all ?? []].filter((label) => hasName(on.none ?? [], label));
  return {
    problem: `it both needs and excludes ${listed(both.map(quoted))}`,
    fix: "Take the label out of on.none.",
  };
}

/** Each way to match `rule` with as little else as possible, plus the labels that turn earlier rules away. */
function* likelyEvents(rule: Rule, policy: Policy, excluded: string[]): Generator<Event> {
  const { on, dialect } = rule;
  const actors = [OTHER, ...on.bots ?? []].map((bot): Actor => (
    { id: bot, login: String(bot), bot: bot !== OTHER }
  ));
  const extras = excluded.reduce<string[][]>((sets, label) => sets.flatMap((s) => [s, [...s, label]]), [[]]);
  const labelSets = extras.flatMap((extra) =>
    (on.any?.length ? on.any : [OTHER]).map((one) => [one, ...on.all ?? [], ...extra])
  );
  const names = [...on.repos ?? [], ...policy.repos ?? []].map((name) => name.replaceAll("*", OTHER));
  const events = rule.topics.values().flatMap((topic) => partialEvents(rule, topic))
    .flatMap((event) => [...names, OTHER].map((name) => ({ ...event, repo: { name } })))
    .flatMap((event) => actors.map((actor) => ({ ...event, actor, forge: dialect.name })));
  for (const event of events) {
    for (const labels of labelSets) {
      const item = { ...event.item, number: on.number ?? 0, labels };
      for (const label of labels) yield { ...event, item, added: [label] } as Event;
    }
  }
}

type PartialEvent = Partial<Omit<Event, "item">> & { item: Partial<Item> };

function* partialEvents({ on, dialect }: Rule, topic: Topic): Generator<PartialEvent> {
  const [type, kind] = topic.split(".") as [ItemType, Kind];
  const body = on.phrase ?? OTHER;
  const { invites } = KINDS[kind];
  const branches = on.head?.map((name) => name.replaceAll("*", OTHER)) ?? [null];
  const pulls = branches.flatMap((ownBranch) => [false, true].map((draft) => ({ ownBranch, draft })));
  for (const traits of type === "pull_request" ? pulls : [{}]) {
    const item = { type, body, ...traits };
    for (const invited of (invites && on[invites]) || [OTHER]) {
      if (kind !== "review") yield { kind, item, invited, comment: { body } };
      else {for (const state of dialect.reviewStates ?? ["approved"]) {
          yield { kind, item, review: { id: 0, body, state } };
        }}
    }
  }
}
