import type { Actor, Event } from "../gate/event.ts";
import { hasName, sameName } from "../system/text.ts";

/** One entry of an item's timeline, oldest first, from REST or from GraphQL. */
export interface Step {
  /** A kind of event, a kind in `UNDONE_BY`, or one that only its forge has a use for. */
  kind: string;
  at: number;
  actor: Actor | null;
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
};

/** The label or the person that a step is about. */
const objectOf = ({ label, invited }: Pick<Step, "label" | "invited">): string => label ?? invited ?? "";

/** Whether `step` is the same person doing the same thing as `event`. */
export function resembles(step: Step, { kind, actor, added, removed, invited }: Event): boolean {
  const objects = added ?? removed ?? (invited ? [invited] : undefined);
  return step.kind === kind && step.actor?.id === actor?.id && (!objects || hasName(objects, objectOf(step)));
}

export const isUndone = (step: Step, later: Step[]): boolean =>
  later.some((other) => other.kind === UNDONE_BY[step.kind] && sameName(objectOf(other), objectOf(step)));

/** The labels just after `event`: today's, with the `later` steps taken back. */
export function labelsAfter({ at, actor }: Event, later: Step[], today: string[]): string[] {
  return later.reduceRight((labels, step) => {
    // Labels that one person adds in one go are separate steps, yet each webhook lists them all.
    const together = step.kind === "labeled" && step.at === at && step.actor?.id === actor?.id;
    const { kind, label } = step;
    if (!label || together) return labels;
    const others = labels.filter((other) => !sameName(other, label));
    return kind === "unlabeled" ? [...others, label] : others;
  }, today);
}
