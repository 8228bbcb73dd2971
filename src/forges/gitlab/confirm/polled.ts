// Polling reads an item some time after an event. This reads it afresh, and reports what changed since.
import * as v from "valibot";
import { type Event, ONE_ACT } from "../../../gate/event.ts";
import { type Confirmation, type Doubt, type NotYet, provisionalIf } from "../../../gate/confirmation.ts";
import { changesIn, isUndone, wasUndone } from "../../../gate/timeline.ts";
import { MINUTE } from "../../../system/clock.ts";
import { READ_LAG } from "../../forge.ts";
import { mayBeSince } from "../../odd-rows.ts";
import { Id } from "../../payload.ts";
import { PACED, type Rest } from "../../rest.ts";
import { itemPath, Project } from "../rows.ts";
import { type Act, after, asSteps, isCopy } from "../timeline/act.ts";
import { eventId, polledEvents } from "../timeline/events.ts";
import { readTimeline, type Timeline } from "../timeline/read.ts";
import { SAME_SAVE, stepsAfter } from "./later-steps.ts";

/** About the most that GitLab lets a replica lag, by default. */
const REPLICA_LAG = MINUTE;

const CHANGES: Act["type"][] = ["edited", "retargeted", "pushed"];

// The Community Edition requires no approvals, and leaves the numbers out.
const Approvals = v.object({
  approvals_required: v.nullish(Id, 0),
  approvals_left: v.nullish(Id, 0),
  approved_by: v.nullish(v.array(v.unknown()), []),
});

export async function confirmPolled(api: Rest, polled: Event): Promise<Confirmation | NotYet> {
  const { repo } = polled;
  const timeline = await readTimeline(api, {
    project: repo.id,
    item: polled.item,
    since: polled.at - MINUTE,
    pushes: true,
    reopenings: true,
    ...PACED,
  });
  const { acts } = timeline;
  const eventIn = (act: Act): Event | undefined =>
    polledEvents(act, timeline, repo).find(({ invited }) => invited === polled.invited);
  const act = acts.find((act) => eventId(repo.id, act.id) === polled.id && eventIn(act));
  const found = act && eventIn(act);
  if (!act || !found) return whenMissing(polled, timeline);
  if (act.actor === undefined) return { notYet: "pusher-missing" };

  const event = { ...found, door: polled.door, delivery: polled.delivery, partial: undefined };
  if (isCopy(act, acts, timeline.item.created_at)) return { event, lapsed: "transferred" };
  const now = api.budget.now();
  const { later, doubt } = stepsAfter(act, timeline, now);
  if (
    act.type === "approved" && !wasUndone({ event, later }) && !await wasLastNeeded(api, event, act, acts)
  ) {
    return { event, lapsed: "no-matching-pr-trigger" };
  }

  const since = acts.filter((other) => other !== act && other.at >= act.at);
  // Whoever the author is: a Reporter can edit anybody's text.
  const lacksNote = isUnexplained(act, timeline, now) && now - timeline.item.updated_at < READ_LAG;
  const confirmation: Confirmation = {
    event: await withNames(api, event, timeline),
    later,
    changes: changesIn(since.flatMap(asSteps)),
    unverifiable: lacksNote || mayBeSince(act.at, timeline.odd) ||
      since.some(({ actor }) => actor === undefined),
  };
  return provisionalIf(
    doubt ?? doubtIn(timeline, act, now) ?? (lacksNote ? "change-unexplained" : undefined),
    confirmation,
    lacksNote ? timeline.item.updated_at : undefined,
  );
}

/** A comment that polling has read, and that stays out of the list, was deleted. GitLab keeps no trace of that. */
function whenMissing(polled: Event, { acts, odd }: Timeline): NotYet {
  const ownIds = [polled.id, polled.covers].flat();
  const isPartlyShown = acts.flatMap(({ notes = [] }) => notes)
    .some(({ id }) => ownIds.includes(eventId(polled.repo.id, `c${id}`)));
  if (!polled.comment || isPartlyShown || mayBeSince(polled.at, odd)) return { notYet: "event-missing" };
  return { notYet: "comment-missing", provisional: { event: polled, lapsed: "undone" } };
}

/** GitLab says `approved` only of an approval that leaves none outstanding. */
async function wasLastNeeded(api: Rest, { repo, item }: Event, approval: Act, acts: Act[]): Promise<boolean> {
  const approvals = await api.json(`${itemPath(repo.id, item)}/approvals`, Approvals, PACED);
  const later = after(approval, acts).flatMap(asSteps);
  const since = later.filter((step, i) => step.kind === "approved" && !isUndone(step, later.slice(i + 1)));
  return !approvals.approvals_left &&
    approvals.approved_by.length - since.length >= approvals.approvals_required;
}

/** The item and each of its lists may come from another replica, so one can be ahead of the rest. */
function doubtIn(timeline: Timeline, act: Act, now: number): Doubt | undefined {
  const { item, acts, lacksPush, labelsDisagree } = timeline;
  const awaitsPusher = acts.some(({ at, actor }) =>
    actor === undefined && at >= act.at && now - at < READ_LAG
  );
  if (lacksPush || awaitsPusher) return "push-missing";
  const lacksEdit = acts.some(({ type, at }) =>
    (type === "edited" || type === "retargeted") && at > item.updated_at + SAME_SAVE && now - at < READ_LAG
  );
  // The labels at the act would be worked out wrongly, and an item that is behind may show an earlier text.
  const lacksLabel = labelsDisagree && now - Math.max(act.at, item.updated_at) < READ_LAG;
  return lacksEdit || lacksLabel ? "change-unexplained" : undefined;
}

/** Whether something moved `updated_at` after `act` and left no trace, which may be an edit whose note is late. */
function isUnexplained(act: Act, { item, acts }: Timeline, now: number): boolean {
  const { updated_at: updated, prepared_at: prepared, author } = item;
  // A later comment or label could hide an edit of the same moment, until every replica has the edit's note.
  const isSettled = now - updated >= REPLICA_LAG;
  const isPartOfIt = ({ at, actor }: Act): boolean => actor?.id === act.actor?.id && at - act.at <= ONE_ACT;
  const explaining = (act.notes ? acts : after(act, acts))
    .filter((other) => isSettled || CHANGES.includes(other.type) || isPartOfIt(other));
  const times = explaining.flatMap(({ at, notes = [] }) => [at, ...notes.map((note) => note.updated_at)]);
  // GitLab prepares a new merge request in the background, as the last part of its author's opening.
  if (prepared && (isSettled || act.actor?.id === author?.id)) times.push(prepared);
  return updated > act.at && !times.some((time) => Math.abs(time - updated) <= SAME_SAVE);
}

/** The project's name as it is now, and that of the project which has the head. A private fork stays nameless. */
async function withNames(api: Rest, event: Event, { item }: Timeline): Promise<Event> {
  const { path_with_namespace: name } = await api.json(`/projects/${event.repo.id}`, Project, PACED);
  const alias = event.repo.alias ?? (name === event.repo.name ? undefined : event.repo.name);
  const repo = { ...event.repo, name, alias };
  const { head } = event.item;
  if (!head || !item.source_project_id) return { ...event, repo };

  let source: string | undefined = name;
  if (String(item.source_project_id) !== repo.id) {
    const fork = await api.get(`/projects/${item.source_project_id}`, PACED);
    source = fork.status === 404 ? undefined : fork.json(Project).path_with_namespace;
  }
  return { ...event, repo, item: { ...event.item, head: { ...head, repo: source } } };
}
