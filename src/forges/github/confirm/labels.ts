// Which labels an item had at an event, from those that it has now and its timeline.
import type { Event } from "../../../gate/event.ts";
import type { Doubt } from "../../../gate/confirmation.ts";
import { type Policy, type Rule, topicOf } from "../../../gate/rule.ts";
import { labelsAfter } from "../../../gate/timeline.ts";
import { SECOND } from "../../../system/clock.ts";
import { hasName, sameName } from "../../../system/text.ts";
import type { ItemState, ItemStep } from "./item-query.ts";

/** Two requests at once can each record the same step. */
const RACE = 5 * SECOND;

const historyOf = (label: string, { labelSteps }: ItemState): ItemStep[] =>
  labelSteps.nodes.filter((step) => sameName(step.label ?? "", label));

/** The label's step before `step`, if it did the same, so that `step` changed nothing. */
function repeatedBy(step: ItemStep, state: ItemState): ItemStep | undefined {
  const history = historyOf(step.label ?? "", state);
  const before = history[history.findIndex(({ id }) => id === step.id) - 1];
  return before?.kind === step.kind ? before : undefined;
}

export const labelsAt = (event: Event, later: ItemStep[], state: ItemState): string[] =>
  labelsAfter(event, later.filter((step) => !repeatedBy(step, state)), state.labels.nodes);

/** Set if a step that has yet to show could change what a rule makes of the labels. */
export function labelDoubt(event: Event, state: ItemState, { rules }: Policy): Doubt | undefined {
  const listening = rules.filter(({ topics }) => topics.includes(topicOf(event.item.type, event.kind)));
  const conditions = listening.flatMap(conditionsOf).filter((label) => !hasName(event.added ?? [], label));
  const isExplained = conditions.every((label) => explains(state, label, event.at));
  return isExplained ? undefined : "labels-unexplained";
}

/** The labels that a rule looks for on the item, as opposed to the one that an event adds. */
function conditionsOf({ on: { action = [], any = [], all = [], none = [] } }: Rule): string[] {
  const testsPresence = action.some((word) => word !== "labeled");
  return [...all, ...none, ...testsPresence ? any : []];
}

/** Whether the label's steps end as it is now, and from `since` on add and remove it in turn. */
function explains(state: ItemState, label: string, since: number): boolean {
  const history = historyOf(label, state);
  const isPresent = hasName(state.labels.nodes, label);
  const isCutOff = state.labelSteps.hasPreviousPage;
  const last = history.at(-1);
  if (!last) return isCutOff || !isPresent;
  if (isPresent !== (last.kind === "labeled")) return false;
  return history.every((step, i) => {
    if (step.at < since) return true;
    if (i === 0) return isCutOff || step.kind === "labeled";
    return history[i - 1].kind !== step.kind || step.at - history[i - 1].at <= RACE;
  });
}
