import type { Event } from "../../../gate/event.ts";
import { type Confirmation, type NotYet, provisionalIf } from "../../../gate/confirmation.ts";
import { isUndone } from "../../../gate/timeline.ts";
import { HOUR, MINUTE, SECOND } from "../../../system/clock.ts";
import type { GitHubApi } from "../api.ts";
import type { Clues } from "../clues.ts";
import { ids } from "../rows.ts";
import { latestSteps, type ListedStep, resembles } from "./steps.ts";

/** An event's time and its payload's `updated_at` usually differ by a second or so. */
const USUAL_GAP = 5 * SECOND;
/** A step that is further from its payload than this is more likely an earlier one of the same kind. */
const LIKELY_GAP = MINUTE;
/** How far before the payload further pages are read for it. */
const LONGEST_SEARCH = HOUR;
const PAGE = 100;

/**
 * Finds a webhook that has no id, such as a label's, in the item's timeline, and gives it the id that polling
 * would. `received` is on GitHub's clock.
 */
export async function nameEvent(
  api: GitHubApi,
  event: Event,
  received: number,
): Promise<Confirmation | NotYet> {
  const { steps, isWhole } = await latestSteps(api, event, (steps) => isEnough(steps, event));
  const step = findStep(steps, event);
  if (!step) return { notYet: "event-missing" };
  const index = steps.indexOf(step);
  const named = { ...event, partial: undefined, clues: undefined, id: ids.event(step.id), at: step.at };

  const payloadTrails = event.at - step.at > USUAL_GAP;
  const payloadLeads = step.at - event.at > USUAL_GAP;
  // The payload's time is not this step's, so it rules out no older one.
  const isLongAgo = event.at - step.at > LIKELY_GAP || (payloadLeads && received - step.at > LIKELY_GAP);
  const later = steps.slice(index + 1);
  const doubt = isUndone(step, later) ? "taken-back" : isLongAgo ? "shown-long-ago" : undefined;
  const answerWith = (event: Event): Confirmation | NotYet =>
    provisionalIf(doubt, { event, later, mayBeEarlier: payloadTrails || undefined });
  // It starts nothing, so its text does not matter.
  if (event.kind === "unlabeled") return answerWith(named);

  const sincePayload = steps.slice(0, index).filter(({ at }) => at >= event.at);
  const mayBeOfEarlierRound = isUndone(step, sincePayload) ||
    sincePayload.some((other) => resembles(other, event)) ||
    (payloadLeads && !isWhole && steps[0].at >= event.at);
  if (!mayBeOfEarlierRound && !payloadTrails) return answerWith(named);
  // The payload's text may be from an approval that was taken back, or from after this one: read as polling does.
  const clues: Clues = { ...event.clues as Clues, step: step.nodeId };
  return answerWith({ ...named, partial: true, clues, item: { ...event.item, head: undefined } });
}

function isEnough(steps: ListedStep[], event: Event): boolean {
  const [oldest] = steps;
  if (!steps.some((step) => resembles(step, event))) return event.at - oldest.at > LONGEST_SEARCH;
  return oldest.at < event.at || steps.length >= PAGE;
}

function findStep(steps: ListedStep[], event: Event): ListedStep | undefined {
  const alike = steps.filter((step) => resembles(step, event));
  const after = (step: ListedStep): ListedStep[] => steps.slice(steps.indexOf(step) + 1);
  const standing = alike.findLast((step) =>
    Math.abs(step.at - event.at) <= USUAL_GAP && !isUndone(step, after(step))
  );
  const step = standing ?? alike.at(-1);
  if (!step) return undefined;
  // Taken back well before the payload, so the payload's own step has yet to show.
  const isPast = isUndone(step, after(step).filter(({ at }) => event.at - at > USUAL_GAP));
  return isPast ? undefined : step;
}
