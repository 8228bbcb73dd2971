// What an item's history shows after an act.
import type { Doubt } from "../../../gate/confirmation.ts";
import { isClose, type TimelineStep } from "../../../gate/timeline.ts";
import { SECOND } from "../../../system/clock.ts";
import { READ_LAG } from "../../forge.ts";
import { type Act, after, asSteps } from "../timeline/act.ts";
import { REVIEW_GAP } from "../timeline/notes.ts";
import type { Timeline } from "../timeline/read.ts";

/** How far an act's time may be from the `updated_at` or the `closed_at` that it set. */
export const SAME_SAVE = 2 * SECOND;

/** The steps after `act`, and why more may be about to show. */
export function stepsAfter(
  act: Act,
  timeline: Timeline,
  now: number,
): { later: TimelineStep[]; doubt?: Doubt } {
  const later = after(act, timeline.acts).flatMap(asSteps);
  const close = unlistedClose(timeline);
  if (!close || close.at < act.at) {
    return { later, doubt: mayGrow(act, now) ? "review-unfinished" : undefined };
  }
  return { later: [...later, close], doubt: now - close.at < READ_LAG ? "closer-missing" : undefined };
}

/** The close that the item shows, if its row, which says who did it, is missing. */
function unlistedClose({ item, acts }: Timeline): TimelineStep | undefined {
  const closedAt = item.closed_at ?? item.merged_at;
  if (item.state === "opened" || !closedAt) return undefined;
  const isListed = acts.some(({ type, at }) => isClose({ kind: type }) && at >= closedAt - SAME_SAVE);
  return isListed ? undefined : { kind: "closed", at: closedAt };
}

/** A review that has no summary yet may still be growing. */
function mayGrow({ type, notes = [] }: Act, now: number): boolean {
  const last = notes.at(-1);
  return type === "review" && !!last?.type && now - last.created_at < REVIEW_GAP;
}
