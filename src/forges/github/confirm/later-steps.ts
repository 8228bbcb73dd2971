// What an item's timeline shows after an event.
import type { Event } from "../../../gate/event.ts";
import { isUndone, type TimelineStep, UNDONE_BY } from "../../../gate/timeline.ts";
import type { GitHubApi } from "../api.ts";
import type { Clues } from "../clues.ts";
import { isStepKind } from "../rows.ts";
import type { ItemState, ItemStep } from "./item-query.ts";
import { latestSteps, resembles } from "./steps.ts";

export interface LaterSteps {
  steps: ItemStep[];
  /** More has come since than is shown. */
  isCutOff: boolean;
}

/** `undefined` if the event's own step is missing. Finding it proves that this view is not from before the approval. */
export function stepsAfter(
  event: Event,
  { steps: { nodes, hasPreviousPage } }: ItemState,
): LaterSteps | undefined {
  // Older objects have different ids in REST and in GraphQL, and these steps do not say who was invited.
  const isAlike = (step: ItemStep): boolean =>
    event.invited ? step.kind === event.kind : resembles(step, event);
  const own = nodes.find(({ id }) => id === (event.clues as Clues).step) ??
    nodes.findLast((step) => step.at === event.at && isAlike(step));
  if (own) return { steps: nodes.slice(nodes.indexOf(own) + 1), isCutOff: false };

  const isCutOff = hasPreviousPage && (nodes[0]?.at ?? Infinity) >= event.at;
  if (isStepKind(event.kind) && !isCutOff) return undefined;
  // Nothing orders a comment and a close of one second, so the close counts as later unless it was undone.
  const isLater = (step: ItemStep, place: number): boolean =>
    step.at > event.at ||
    (step.at === event.at && step.kind === "closed" && !isUndone(step, nodes.slice(place + 1)));
  return { steps: nodes.filter(isLater), isCutOff };
}

/** The close that the item shows after `event`, if its step, which says who did it, is missing. */
export function unlistedClose({ at }: Event, { closedAt, steps }: ItemState): TimelineStep | undefined {
  if (closedAt === null || closedAt < at) return undefined;
  const latest = steps.nodes.findLast(({ kind }) => kind === "closed" || kind === "reopened");
  return latest?.kind === "closed" ? undefined : { kind: "closed", at: closedAt };
}

/** Only REST says whose invitation was taken back. `undefined` if it does not show as much as `later` does. */
export async function withInvitees(
  api: GitHubApi,
  event: Event,
  later: TimelineStep[],
): Promise<TimelineStep[] | undefined> {
  const isRemoval = ({ kind }: TimelineStep): boolean => kind === UNDONE_BY[event.kind];
  if (!event.invited || !later.some(isRemoval)) return later;
  const { steps } = await latestSteps(api, event, ([oldest]) => oldest.at < event.at);
  const own = steps.findLastIndex((step) => step.at === event.at && resembles(step, event));
  const removals = steps.slice(own + 1).filter(isRemoval);
  if (own < 0 || removals.length < later.filter(isRemoval).length) return undefined;
  return [...later.filter((step) => !isRemoval(step)), ...removals];
}
