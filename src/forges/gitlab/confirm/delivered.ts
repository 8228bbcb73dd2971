// A delivery gives a change no id. This finds the change in the item's timeline, and names it as polling does.
import { type Event, isOneAct, type Item } from "../../../gate/event.ts";
import { type Confirmation, type NotYet, provisionalIf } from "../../../gate/confirmation.ts";
import { match } from "../../../gate/match.ts";
import type { Policy } from "../../../gate/rule.ts";
import { wasUndone } from "../../../gate/timeline.ts";
import { MINUTE, SECOND } from "../../../system/clock.ts";
import { hasName } from "../../../system/text.ts";
import { unlessDenied } from "../../hooks.ts";
import type { Rest } from "../../rest.ts";
import { type ItemRow, THROTTLE } from "../rows.ts";
import { type Act, isCopy } from "../timeline/act.ts";
import { type Anchor, eventId, particularsOf } from "../timeline/events.ts";
import { readTimeline } from "../timeline/read.ts";
import { stepsAfter } from "./later-steps.ts";
import { confirmPush } from "./push.ts";

/** What a delivery reports. */
export interface Clues {
  act: Act["type"];
  /** It is an issue that is not confidential, so a token that finds none cannot blame its role. */
  isOpenToAll?: boolean;
  /** The delivery may describe an earlier act like this one, so the text and the head are to be read afresh. */
  isOutdated?: boolean;
}

/** How far the rows of one change may be from each other. */
const SLACK = 10 * SECOND;
/** GitLab writes these notes in the background, so they may come after their deliveries. */
const WRITTEN_LATER: Act["type"][] = ["approved", "assigned", "reviewRequested"];

export async function confirmDelivered(
  api: Rest,
  event: Event,
  received: number,
  policy: Policy,
): Promise<Confirmation | NotYet> {
  if (event.kind === "pushed") return await confirmPush(api, event);
  const { act: type, isOpenToAll } = event.clues as Clues;
  const asDelivered = { ...event, partial: undefined };
  const timeline = await unlessDenied(readTimeline(api, {
    project: event.repo.id,
    item: event.item,
    since: event.at - MINUTE,
    reopenings: true,
  }));
  // It may be too new to show. If it stays hidden it is not polled either, and the delivery's own name will do.
  // But one that was deleted may have had its job under the timeline's name.
  if (!timeline) {
    return provisionalIf("change-unexplained", { event: asDelivered, unverifiable: isOpenToAll });
  }

  const { item } = timeline;
  const arrival = api.budget.onForge(received);
  const acts = timeline.acts.map((act) => withDeliveredText(act, event));
  const act = event.anchor
    ? actWithNote(event.anchor as Anchor, acts)
    : actReported(event, type, acts, arrival);
  const hasArrived = event.trigger.action === "open" && acts.some(({ type }) => type === "arrived");
  if (hasArrived || (act && isCopy(act, acts, item.created_at))) return { event, lapsed: "transferred" };
  // The note is deleted or hidden, unless it is only late and turns out to be part of a review.
  if (!act && event.anchor) {
    const isGuessedSummary = event.review?.comments?.length === 0;
    return provisionalIf("comment-missing", {
      event: asDelivered,
      lapsed: isGuessedSummary ? "undone" : undefined,
    });
  }
  if (!act) return { notYet: "event-missing" };

  const now = api.budget.now();
  const { later, doubt } = stepsAfter(act, { ...timeline, acts }, now);
  if (event.presumed) return provisionalIf(doubt, { ...notesBefore(act, acts, asDelivered, policy), later });
  const id = eventId(event.repo.id, act.id);
  const named = { ...asDelivered, id, at: act.at, ...particularsOf(act, event.repo.id) };
  if (!event.anchor && act.at > arrival + SLACK && differs(event.item, item)) {
    const clues: Clues = { act: type, isOutdated: true };
    return { event: { ...named, partial: true, clues }, later };
  }
  // A review can be asked for again with nothing in between.
  const isOld = type === "reviewRequested" && arrival - act.at > SLACK;
  const confirmation: Confirmation = { event: named, later, mayBeEarlier: isOld || undefined };
  const mayBeRedone = WRITTEN_LATER.includes(type) && now - arrival < SLACK && wasUndone(confirmation);
  return provisionalIf(mayBeRedone ? "taken-back" : doubt, confirmation);
}

const differs = ({ title, body, head }: Item, now: ItemRow): boolean =>
  title !== now.title || (body ?? "") !== (now.description ?? "") || (!!head && head.sha !== now.sha);

/** The request in the notes that `approval` ends, if they have one. */
function notesBefore(approval: Act, acts: Act[], presumed: Event, policy: Policy): Confirmation {
  const { repo } = presumed;
  const isItsReview = ({ notes, at, actor }: Act): boolean =>
    !!notes && at <= approval.at && isOneAct({ at, by: actor?.id }, { ...presumed, at: approval.at });
  const event = acts.filter(isItsReview)
    .map((act) => ({ ...presumed, id: eventId(repo.id, act.id), at: act.at, ...particularsOf(act, repo.id) }))
    .find((event) => typeof match(event, policy) === "object");
  // Notes that ask nothing are not refused under their own name, as the phrase may yet be edited in.
  return event ? { event: { ...event, presumed: undefined } } : { event: presumed, lapsed: "undone" };
}

/** A note may have been edited since its delivery, and by any Maintainer. */
function withDeliveredText(act: Act, { anchor, comment }: Event): Act {
  if (!act.notes || !comment) return act;
  const { note: id } = anchor as Anchor;
  return { ...act, notes: act.notes.map((note) => note.id === id ? { ...note, body: comment.body } : note) };
}

const actWithNote = ({ note }: Anchor, acts: Act[]): Act | undefined =>
  acts.find(({ notes }) => notes?.some(({ id }) => id === note));

/** The latest that fits. The delivery's time is the item's `updated_at`, which may be from before the act. */
function actReported(
  { at, actor, added, removed, invited }: Event,
  type: Act["type"],
  acts: Act[],
  arrival: number,
): Act | undefined {
  if (type === "opened") return acts.find((act) => act.type === type);
  const names = invited ? [invited] : removed ?? added ?? [];
  // Nothing promises that the acts which are written later move `updated_at` at all.
  const latest = WRITTEN_LATER.includes(type) ? Infinity : at + THROTTLE + SLACK;
  const fitting = acts.filter((act) =>
    act.type === type && act.actor?.id === actor?.id && act.at >= at - SLACK && act.at <= latest &&
    (!names.length || names.some((name) => hasName(act.names ?? [], name)))
  );
  // The delivery's text is from before this edit, so a request made after it approved another text.
  const nextEdit = acts.find((act) => act.type === "edited" && act.at > at + SLACK)?.at ?? Infinity;
  const until = Math.min(nextEdit, arrival + THROTTLE + SLACK);
  return fitting.findLast((act) => act.at < until) ?? fitting[0];
}
