// What a rule asks of the item itself, whatever was done to it.
import { hasName } from "../system/text.ts";
import type { Event } from "./event.ts";
import type { Refusal } from "./reasons.ts";
import type { On, Rule } from "./rule.ts";
import { covers, inScope } from "./scope.ts";

type OnItem = Pick<Event, "repo" | "item" | "partial">;

/** Naming a flow stands in for whatever fires its rule, and for none of that rule's limits. */
export function mayBeNamed({ on }: Rule, event: OnItem): boolean {
  const { number, labels = [] } = event.item;
  return inScope(on.repos, event.repo) && (on.number ?? number) === number && !pullMisfit(on, event) &&
    labelsSatisfy({ none: on.none }, labels);
}

export function labelsSatisfy({ any = [], all = [], none = [] }: Partial<On>, labels: string[]): boolean {
  const present = (label: string): boolean => hasName(labels, label);
  return (!any.length || any.some(present)) && all.every(present) && !none.some(present);
}

export const pullMisfit = (on: On, event: OnItem): Refusal | undefined =>
  headMisfit(on, event) ?? draftMisfit(on, event);

/** Anybody can give a fork's branch any name, so only the repository's own count. An issue has none. */
function headMisfit({ head }: On, { item: { type, ownBranch }, partial }: OnItem): Refusal | undefined {
  const unknown = partial && type === "pull_request" && ownBranch === undefined;
  return !head || unknown || (ownBranch && covers(head, ownBranch)) ? undefined : "head-not-matched";
}

/** An issue is no draft, and is not left out by `"draft": false`. */
function draftMisfit({ draft }: On, { item, partial }: OnItem): Refusal | undefined {
  const unknown = partial && item.type === "pull_request" && item.draft === undefined;
  return draft === undefined || unknown || draft === !!item.draft ? undefined : "draft-not-matched";
}
