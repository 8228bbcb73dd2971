// Where an event is in its item's timeline, and whether it still stands.
import { type Event, isOneAct } from "../../../gate/event.ts";
import type { Confirmation } from "../../../gate/confirmation.ts";
import type { Doubt } from "../../../gate/confirmation.ts";
import { isEndedBy } from "../../closing.ts";
import { ForgeError } from "../../forge.ts";
import { isUndone, resembles, UNDONE_BY } from "../../timeline.ts";
import type { GitHubApi } from "../api.ts";
import type { Clues } from "../clues.ts";
import { isStepKind } from "../rows.ts";
import type { ItemState, ItemStep } from "./item-query.ts";
import { latestSteps } from "./steps.ts";

export interface Position {
  /** The event's own step, if it is one. */
  own?: ItemStep;
  later: ItemStep[];
  /** More has come since than is shown. */
  isCutOff: boolean;
}

export function positionOf(event: Event, { steps: { nodes, pageInfo } }: ItemState): Position {
  // Older objects have different ids in REST and in GraphQL, and these steps do not say who was invited.
  const isAlike = (step: ItemStep): boolean =>
    event.invited ? step.kind === event.kind : resembles(step, event);
  const own = nodes.find(({ id }) => id === (event.clues as Clues).step) ??
    nodes.findLast((step) => step.at === event.at && isAlike(step));
  if (own) return { own, later: nodes.slice(nodes.indexOf(own) + 1), isCutOff: false };

  const isCutOff = pageInfo.hasPreviousPage && nodes[0].at >= event.at;
  // Finding its step is what proves that this view is not from before the approval.
  if (isStepKind(event.kind) && !isCutOff) {
    throw new ForgeError("the item's timeline does not show this event", "missing");
  }
  return { later: nodes.filter((step) => step.at > event.at), isCutOff };
}

/** Why the event no longer stands, if it does not. */
export async function lapseOf(
  api: GitHubApi,
  event: Event,
  position: Position,
  state: ItemState,
): Promise<Pick<Confirmation, "lapsed" | "doubt"> | undefined> {
  if (await wasTakenBack(api, event, position)) return { lapsed: "undone" };
  if (event.door === "poll" && event.kind !== "closed" && closedSince(event, state)) {
    return { lapsed: "item-closed", doubt: closingDoubt(event, state) };
  }
  // A transfer copies an issue's comments and events under new ids, with their old times.
  return position.later.some(({ kind }) => kind === "transferred") ? { lapsed: "transferred" } : undefined;
}

async function wasTakenBack(api: GitHubApi, event: Event, { own, later }: Position): Promise<boolean> {
  if (!own || !isUndone(own, later)) return false;
  if (!event.invited) return true;
  // Somebody's invitation was taken back, and only REST says whose.
  const { steps } = await latestSteps(api, event, ([oldest]) => oldest.at < event.at);
  const index = steps.findLastIndex((step) => step.at === event.at && resembles(step, event));
  const removals = (some: { kind: string }[]): number =>
    some.filter(({ kind }) => kind === UNDONE_BY[own.kind]).length;
  const after = steps.slice(index + 1);
  if (index < 0 || removals(after) < removals(later)) {
    throw new ForgeError("the item's timeline does not show whose invitation was taken back", "missing");
  }
  return isUndone(steps[index], after);
}

/** "Close with comment" does not count, as the comment is then meant for a closed item. */
function closedSince(event: Event, { closedAt, steps }: ItemState): boolean {
  if (closedAt === null) return false;
  const close = steps.nodes.findLast(({ kind }) => kind === "closed");
  if (close && close.at >= event.at && !isEndedBy(event, close)) return false;
  // `closedAt` may be a second earlier than the step that closed it.
  return Math.max(closedAt, close?.at ?? 0) >= event.at;
}

function closingDoubt(event: Event, { closedAt, steps }: ItemState): Doubt | undefined {
  const mayBeWithComment = event.comment && closedAt &&
    isOneAct({ at: closedAt, by: event.actor?.id }, event);
  const isShown = steps.nodes.some(({ kind }) => kind === "closed");
  return mayBeWithComment && !isShown ? "closer-missing" : undefined;
}
