// Polling reads an item some time after an event. This reads it afresh, and reports what changed since.
import * as v from "valibot";
import { type Event, ONE_ACT } from "../../../gate/event.ts";
import type { Confirmation, Edit } from "../../../gate/confirmation.ts";
import type { Doubt } from "../../../gate/confirmation.ts";
import type { Refusal } from "../../../gate/reasons.ts";
import { MINUTE, SECOND } from "../../../system/clock.ts";
import { isEndedBy } from "../../closing.ts";
import { ForgeError, READ_LAG } from "../../forge.ts";
import { Id } from "../../payload.ts";
import { PACED, type Rest } from "../../rest.ts";
import { itemPath, Project } from "../rows.ts";
import { type Act, after, isCopy, standing } from "../timeline/act.ts";
import { eventId, particularsOf, polledEvents } from "../timeline/events.ts";
import { readTimeline, type Timeline } from "../timeline/read.ts";
import { requireWholeReview } from "./delivered.ts";

/** How far an act's time may be from the `updated_at` that it set. */
const TOUCH = 2 * SECOND;

/** About the most that GitLab lets a replica lag, by default. */
const REPLICA_LAG = MINUTE;

const CHANGES: Partial<Record<Act["type"], Edit["of"]>> = {
  edited: "text",
  retargeted: "base",
  pushed: "head",
};

// The Community Edition requires no approvals, and leaves the numbers out.
const Approvals = v.object({
  approvals_required: v.nullish(Id, 0),
  approvals_left: v.nullish(Id, 0),
  approved_by: v.nullish(v.array(v.unknown()), []),
});

export async function confirmPolled(api: Rest, polled: Event): Promise<Confirmation> {
  const { repo } = polled;
  const timeline = await readTimeline(api, {
    project: repo.id,
    item: polled.item,
    since: polled.at - MINUTE,
    pushes: true,
    reopenings: polled.kind === "closed" || polled.kind === "reopened",
    ...PACED,
  });
  const { acts } = timeline;
  const eventIn = (act: Act): Event | undefined =>
    polledEvents(act, timeline, repo).find(({ invited }) => invited === polled.invited);
  const act = acts.find((act) => eventId(repo.id, act.id) === polled.id && eventIn(act));
  const found = act && eventIn(act);
  if (!act || !found) throw new ForgeError("GitLab does not show the comment or the change", "missing");
  if (act.actor === undefined) throw new ForgeError("GitLab does not show who pushed this commit", "missing");
  requireWholeReview(api, act);

  const left = standing(act, acts);
  const event = { ...found, partial: undefined, ...particularsOf(left ?? act, repo.id) };
  if (!left || (event.invited && !left.names?.includes(event.invited))) return { event, lapsed: "undone" };
  const lapsed = await whyLapsed(api, event, act, timeline);
  const now = api.budget.now();
  if (lapsed) return { event, lapsed, doubt: lacksClose(timeline, now) ? "change-unexplained" : undefined };

  const later = acts.filter((other) => other !== act && other.at >= act.at);
  const changes = later.flatMap(({ type, at, actor: by }): Edit | [] => {
    const of = CHANGES[type];
    return of && by !== undefined ? { at, by, of } : [];
  });
  // Whoever the author is: a Reporter can edit anybody's text.
  const lacksNote = isUnexplained(act, timeline, now) && now - timeline.item.updated_at < READ_LAG;
  return {
    event: await withNames(api, event, timeline),
    changes,
    unverifiable: lacksNote || later.some(({ actor }) => actor === undefined),
    doubt: doubtIn(timeline, act, now) ?? (lacksNote ? "change-unexplained" : undefined),
    doubtSince: lacksNote ? timeline.item.updated_at : undefined,
  };
}

async function whyLapsed(
  api: Rest,
  event: Event,
  act: Act,
  { item, acts }: Timeline,
): Promise<Refusal | undefined> {
  if (isCopy(act, acts, item.created_at)) return "transferred";
  if (act.type === "closed" || act.type === "merged" || act.type === "unlabeled") return undefined;

  const close = after(act, acts).findLast(({ type }) => type === "closed" || type === "merged");
  const closedAt = close?.at ?? item.closed_at ?? item.merged_at ?? -Infinity;
  const hasClosedSince = item.state !== "opened" && closedAt >= act.at;
  if (hasClosedSince && isEndedBy(event, close ?? { at: closedAt })) return "item-closed";
  if (act.type !== "approved") return undefined;

  // GitLab says `approved` only of an approval that leaves none outstanding.
  const approvals = await api.json(`${itemPath(event.repo.id, event.item)}/approvals`, Approvals, PACED);
  const since = after(act, acts).filter((other) => other.type === "approved" && standing(other, acts));
  const sufficed = !approvals.approvals_left &&
    approvals.approved_by.length - since.length >= approvals.approvals_required;
  return sufficed ? undefined : "no-matching-pr-trigger";
}

/** Only the close's own row tells whether the request came with it. */
function lacksClose({ item, acts }: Timeline, now: number): boolean {
  const closedAt = item.closed_at ?? item.merged_at ?? -Infinity;
  const isShown = acts.some(({ type, at }) =>
    (type === "closed" || type === "merged") && at >= closedAt - TOUCH
  );
  return item.state !== "opened" && !isShown && now - closedAt < READ_LAG;
}

/** The item and each of its lists may come from another replica, so one can be ahead of the rest. */
function doubtIn(timeline: Timeline, act: Act, now: number): Doubt | undefined {
  const { item, acts, lacksPush, labelsDisagree } = timeline;
  const awaitsPusher = acts.some(({ at, actor }) =>
    actor === undefined && at >= act.at && now - at < READ_LAG
  );
  if (lacksPush || awaitsPusher) return "push-missing";
  const lacksEdit = acts.some(({ type, at }) =>
    (type === "edited" || type === "retargeted") && at > item.updated_at + TOUCH && now - at < READ_LAG
  );
  // The labels at the act would be worked out wrongly, and an item that is behind may show an earlier text.
  const lacksLabel = labelsDisagree && now - Math.max(act.at, item.updated_at) < READ_LAG;
  return lacksEdit || lacksLabel ? "change-unexplained" : undefined;
}

/** Whether something moved `updated_at` after `act` and left no trace, which may be an edit whose note is late. */
function isUnexplained(act: Act, { item: { updated_at: updated }, acts }: Timeline, now: number): boolean {
  // A later comment or label could hide an edit of the same moment, until every replica has the edit's note.
  const isSettled = now - updated >= REPLICA_LAG;
  const isPartOfIt = ({ at, actor }: Act): boolean => actor?.id === act.actor?.id && at - act.at <= ONE_ACT;
  const witnesses = (act.notes ? acts : after(act, acts))
    .filter((other) => isSettled || other.type in CHANGES || isPartOfIt(other));
  const times = witnesses.flatMap(({ at, notes = [] }) => [at, ...notes.map((note) => note.updated_at)]);
  return updated > act.at && !times.some((time) => Math.abs(time - updated) <= TOUCH);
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
