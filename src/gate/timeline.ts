// What was done to an item after an event, in the same words for every forge, and what that leaves of the event.
import { hasName, sameName } from "../system/text.ts";
import type { Confirmation, Edit } from "./confirmation.ts";
import type { Actor, Event } from "./event.ts";
import type { Facts, Need } from "./facts.ts";
import type { Refusal } from "./reasons.ts";
import type { Policy } from "./rule.ts";
import { asRequest, concerns, labelsThatAsk } from "./withdrawal.ts";
import { mayWithdraw } from "./withdrawer.ts";

/** One thing that was done to an item. A change of several labels, or of several people, is a step for each. */
export interface TimelineStep {
  /** A kind of event, or a kind in `UNDONE_BY` or `CHANGED_BY`. Any other means nothing to the gate. */
  kind: string;
  at: number;
  /** `null` is a deleted account. Absent when the forge does not say. */
  actor?: Actor | null;
  label?: string;
  /** As in `Event.invited`. */
  invited?: string;
}

export const UNDONE_BY: Record<string, string> = {
  labeled: "unlabeled",
  unlabeled: "labeled",
  closed: "reopened",
  reopened: "closed",
  assigned: "unassigned",
  reviewRequested: "reviewUnrequested",
  ready: "drafted",
  approved: "unapproved",
};

const CHANGED_BY: Record<string, Edit["of"]> = {
  renamed: "text",
  edited: "text",
  retargeted: "base",
  pushed: "head",
};

export interface JudgedStep extends TimelineStep {
  /** Whether the step has any effect, or the fact that will tell. That is fetched only if the step bears on a request. */
  counts: boolean | Need;
}

/** The steps after a confirmed event. A close or a label's removal counts only if its actor may withdraw a request. */
export function judgeLaterSteps({ item }: Event, policy: Policy, facts: Facts): JudgedStep[] {
  return (facts.confirmation?.later ?? []).map((step) => {
    const withdraws = isClose(step) || step.kind === "unlabeled";
    return { ...step, counts: !withdraws || mayWithdraw(step.actor, item, policy, facts) };
  });
}

/**
 * What is left of a request after the `later` steps: the event, without any labels that were taken back, or else
 * the reason why nothing is left.
 */
export function whatStands(event: Event, later: JudgedStep[]): Event | Refusal | Need {
  const own = stepsOf(event);
  const relevant = later.filter((step) =>
    closesOn(step, event) || own.some((earlier) => undoes(step, earlier))
  );
  const need = relevant.map(({ counts }) => counts).find((counts) => typeof counts === "object");
  if (need) return need;

  const counted = relevant.filter(({ counts }) => counts);
  const left = own.filter((step) => !isUndone(step, counted));
  if (!left.length) return "undone";
  if (counted.some((step) => closesOn(step, event))) return "item-closed";
  if (left.length === own.length || !event.added) return event;
  return { ...event, added: left.flatMap(({ label }) => label ?? []) };
}

/** Whether all that the event did has been reversed since, by anybody. */
export const wasUndone = ({ event, later = [] }: Confirmation): boolean =>
  stepsOf(event).every((step) => isUndone(step, later));

export const isUndone = (step: TimelineStep, later: TimelineStep[]): boolean =>
  later.some((other) => undoes(other, step));

export const isClose = ({ kind }: Pick<TimelineStep, "kind">): boolean =>
  kind === "closed" || kind === "merged";

/** The changes that `steps` made to what a job carries, where the forge says who made them. */
export function changesIn(steps: TimelineStep[]): Edit[] {
  return steps.flatMap(({ kind, at, actor: by }): Edit | [] => {
    const of = CHANGED_BY[kind];
    return of && by !== undefined ? { at, by, of } : [];
  });
}

/** The labels just after `event`: today's, with the `later` steps taken back. */
export function labelsAfter(event: Event, later: TimelineStep[], today: string[]): string[] {
  const { at, actor, added = [] } = event;
  const labels = later.reduceRight((soFar, step) => {
    // Labels that one person adds in one go are separate steps, yet each webhook lists them all.
    const together = step.kind === "labeled" && step.at === at && step.actor?.id === actor?.id;
    const { kind, label } = step;
    if (!label || together) return soFar;
    const others = soFar.filter((other) => !sameName(other, label));
    return kind === "unlabeled" ? [...others, label] : others;
  }, today);
  // Today's labels can already lack one whose removal the timeline has yet to show.
  return [...labels, ...added.filter((label) => !hasName(labels, label))];
}

/** The label or the person that a step is about. */
export const objectOf = ({ label, invited }: TimelineStep): string => label ?? invited ?? "";

function undoes(step: TimelineStep, earlier: TimelineStep): boolean {
  if (step.kind !== UNDONE_BY[earlier.kind]) return false;
  // People can take back only their own approval.
  if (earlier.kind === "approved") return step.actor?.id === earlier.actor?.id;
  return sameName(objectOf(step), objectOf(earlier));
}

/** Whether `step` is a close that bears on `request`. Close rules and "close with comment" are exempt. */
const closesOn = (step: TimelineStep, request: Event): boolean =>
  isClose(step) &&
  concerns({ ...request, kind: "closed", at: step.at, actor: step.actor }, asRequest(request));

/** The event as a timeline would list it. */
function stepsOf(event: Event): TimelineStep[] {
  const { kind, at, actor, removed, invited, review } = event;
  if (kind === "unlabeled" && removed?.length) return removed.map((label) => ({ kind, at, actor, label }));
  const added = labelsThatAsk(event);
  if (added.length) return added.map((label) => ({ kind: "labeled", at, actor, label }));
  return [{ kind: review?.state === "approved" ? "approved" : kind, at, actor, invited }];
}
