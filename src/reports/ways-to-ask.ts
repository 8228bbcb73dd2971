// How a person can get a job on an item, under the rules in force.
import { FORGE_NAMES, kindNamed } from "../forges/registry.ts";
import type { ItemType } from "../gate/event.ts";
import type { Kind } from "../gate/kinds.ts";
import { type On, ownLabels, topicOf, topicsOf } from "../gate/rule.ts";
import { covers } from "../gate/scope.ts";
import type { Decision } from "../history/decision.ts";
import { hasName, sameName } from "../system/text.ts";
import { itemUrl, type RuleInForce, type RunningConfig } from "./running-config.ts";
import { shellWord } from "./shell.ts";
import { itemName, type OnItem } from "./subject.ts";

/** An item, and perhaps the request on it that came to nothing. */
export type Asking = OnItem & Partial<Pick<Decision, "kind" | "labels" | "reason" | "actor">>;

export const PLURALS: Record<ItemType, string> = { issue: "issues", pull_request: "pull requests" };

/** The rules that cover the item, and that listen for `kind` if that is given. */
export function rulesOn(
  item: OnItem,
  { inForce, otherNames = [] }: RunningConfig,
  kind?: Kind,
): RuleInForce[] {
  const { forge, repo = "", type = "issue", number } = item;
  if (!FORGE_NAMES.includes(forge)) return [];
  const { dialect } = kindNamed(forge);
  // A project's issue is placed in whichever of its repositories a rule names.
  const isProject = dialect.projectIssues && type === "issue";
  const reaches = (scope?: string[]): boolean =>
    covers(isProject ? scope?.map((entry) => entry.split("/")[0]) : scope, repo) ||
    otherNames.some((name) => hasName(scope ?? [], name));
  return inForce.filter(({ forge: own, on, scope }) =>
    own === forge && reaches(on.repos) && reaches(scope) && (on.number ?? number) === number &&
    topicsOf(on, dialect).some((topic) => kind ? topic === topicOf(type, kind) : topic.startsWith(type))
  );
}

const quoted = (names: string[], between: string): string => names.map((name) => `“${name}”`).join(between);

/** What a rule wants of the item, besides being asked. */
function conditionsOf({ none, head, draft }: On): string[] {
  return [
    none?.length ? `it does not have ${quoted(none, " or ")}` : "",
    head ? `it is from a branch ${quoted(head, " or ")}` : "",
    draft === undefined ? "" : `it is ${draft ? "a" : "no"} draft`,
  ].filter(Boolean);
}

/** A label that was `tried` keeps its spelling, as on GitLab “Docs” is another label than “docs”. */
function labelling({ any = [], all = [] }: On, tried: string[]): string {
  const wanted = [...all, ...[any.find((label) => hasName(tried, label)) ?? any[0] ?? []].flat()];
  const labels = [...new Set(wanted.map((label) => tried.find((one) => sameName(one, label)) ?? label))];
  return labels.length > 1
    ? `add the labels ${quoted(labels, " and ")}, after taking off any that is there`
    : `add the label ${quoted(labels, "")}, after taking it off if it is there`;
}

interface Way {
  on: On;
  act: string;
}

/** The way that is most like the earlier request comes first, as it leads to the same work. */
function waysToAsk(asking: Asking, config: RunningConfig): Way[] {
  const { kind, labels = [], type } = asking;
  const rules = (kind: Kind): On[] =>
    rulesOn(asking, config, kind).map(({ on }) => on)
      .filter((on) => !on.once && (type === "pull_request" || !(on.head || on.draft)))
      .sort((a, b) => conditionsOf(a).length - conditionsOf(b).length);
  const byLabel = rules("labeled").filter((on) => ownLabels(on).length).map((on) => (
    { on, act: labelling(on, labels) }
  ));
  const byPhrase = (kind: Kind, verb: string): Way[] =>
    rules(kind).flatMap((on) => on.phrase ? { on, act: `${verb} that begins with “${on.phrase}”` } : []);
  return [
    ...byLabel.filter(({ on }) => ownLabels(on).some((label) => hasName(labels, label))),
    ...kind === "labeled" ? byLabel : [],
    ...byPhrase("comment", "write a new comment"),
    ...byLabel,
    // Polling reads the reviews of open pull requests only.
    ...byPhrase("review", "reopen it if it is closed, and submit a review"),
  ];
}

/** The name alone may be another forge's too. */
export function requestCommand(item: OnItem, config: RunningConfig): string {
  const isAmbiguous = config.forges.some(({ name }) => name !== item.forge);
  return `postern request ${shellWord(isAmbiguous && itemUrl(item, config) || itemName(item) || "ITEM")}`;
}

/** Who can do what to get a job. Where `#42` may be an issue or a pull request, it holds for either. */
export function howToAsk(asking: Asking, config: RunningConfig): string {
  if (asking.type || !asking.number) return howToAskOnType(asking, config);
  const onIssue = howToAskOnType({ ...asking, type: "issue" }, config);
  const onPull = howToAskOnType({ ...asking, type: "pull_request" }, config);
  return onIssue === onPull ? onIssue : `If it is an issue: ${onIssue} If it is a pull request: ${onPull}`;
}

function howToAskOnType(asking: Asking, config: RunningConfig): string {
  const { repo, type = "issue", reason, actor } = asking;
  if (!config.rules || !repo) {
    return "For a job, ask in a way that a rule listens for; postern check lists the rules.";
  }
  const [way] = waysToAsk(asking, config);
  if (!way) {
    return `No rule takes a label or a comment on ${
      PLURALS[type]
    } in ${repo}. For a job, add such a rule first.`;
  }
  const listed = way.on.actors ? ` who is in on.actors (${way.on.actors.join(", ")})` : "";
  const other = reason === "self" ? `, other than ${actor},` : "";
  const conditions = conditionsOf(way.on).join(" and ");
  return `For a job, someone with write access${listed}${other} can ${way.act}${
    conditions && `, as long as ${conditions}`
  }.`;
}
