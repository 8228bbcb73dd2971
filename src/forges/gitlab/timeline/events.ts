// An act as an event, in the words that its webhook would have used.
import type { Event, Item, ItemType, Repo } from "../../../gate/event.ts";
import type { Kind } from "../../../gate/kinds.ts";
import { SECOND } from "../../../system/clock.ts";
import { headsBefore } from "../../heads.ts";
import type { Note } from "../rows.ts";
import { type Act, isDraftAt, labelsAt } from "./act.ts";
import type { Timeline } from "./read.ts";

/** What a reaction goes on, when not on the item. */
export interface Anchor {
  note: number;
}

/** What an item is opened with is recorded a moment after it. */
const OPENING = SECOND;

const ACTIONS: Partial<Record<Act["type"], [Kind, string]>> = {
  opened: ["opened", "open"],
  labeled: ["labeled", "update"],
  unlabeled: ["unlabeled", "update"],
  assigned: ["assigned", "update"],
  reviewRequested: ["reviewRequested", "update"],
  ready: ["ready", "update"],
  pushed: ["pushed", "update"],
  approved: ["review", "approved"],
  closed: ["closed", "close"],
  merged: ["merged", "merge"],
  reopened: ["reopened", "reopen"],
  comment: ["comment", "create"],
  review: ["review", "create"],
};

export const eventId = (project: string | number, id: string): string => `p${project}-${id}`;

/** GitLab's word for labelling a merge request is `update`. */
export const labelKind = (type: ItemType): Kind => type === "issue" ? "labeled" : "updated";

const isPartOfOpening = (act: Act, { item }: Timeline): boolean =>
  act.actor?.id === item.author?.id && act.at - item.created_at < OPENING;

/** One event for each person that it invites, all with one identity; otherwise one, or none. */
export function polledEvents(act: Act, timeline: Timeline, repo: Repo): Event[] {
  const { type, item, acts } = timeline;
  const words = ACTIONS[act.type];
  const isPull = type === "pull_request";
  const opening = isPartOfOpening(act, timeline);
  // A merge request's first labels come with its `open`.
  if (!words || (isPull && opening && act.type === "labeled")) return [];

  const firstLabels = act.type === "opened"
    ? acts.find((other) => other.type === "labeled" && isPartOfOpening(other, timeline))
    : undefined;
  const id = eventId(repo.id, act.id);
  const event: Event = {
    forge: "gitlab",
    door: "poll",
    delivery: `poll-${id}`,
    id,
    partial: true,
    kind: act.type === "labeled" ? labelKind(type) : words[0],
    trigger: {
      event: act.notes ? "note" : isPull ? "merge_request" : "issue",
      action: opening && (act.type === "labeled" || act.type === "assigned") ? "open" : words[1],
    },
    at: act.at,
    actor: act.actor,
    repo,
    item: itemAt(firstLabels?.at ?? act.at, timeline, repo, act.sha ?? headOf(timeline)),
    added: isPull && !act.notes ? firstLabels?.names ?? [] : undefined,
    covers: act.type === "opened" && act.sha ? eventId(repo.id, `mr${item.iid}-${act.sha}`) : undefined,
    earlierHeads: act.type === "pushed" && act.sha
      ? headsBefore(act.sha, acts.map(({ sha }) => sha))
      : undefined,
    extra: { projectId: Number(repo.id) },
    ...particularsOf(act, repo.id),
  };
  const invites = act.type === "assigned" || act.type === "reviewRequested";
  return invites ? (act.names ?? []).map((invited) => ({ ...event, invited })) : [event];
}

/** What the act says, apart from what the item does. */
export function particularsOf({ type, names, lost, notes, row }: Act, project: string): Partial<Event> {
  // A review would get another name if its first note were deleted.
  if (notes) return { ...ofNotes(notes), covers: notes.slice(1).map(({ id }) => eventId(project, `c${id}`)) };
  if (type === "approved") return approval(row);
  if (type === "labeled") return { added: names };
  return type === "unlabeled" ? { removed: lost } : {};
}

/** An approval has no text, and no id but that of the note that records it. */
export const approval = (note: number = 0): Pick<Event, "review" | "endsReview"> => (
  { review: { id: note, body: null, state: "approved", comments: [] }, endsReview: true }
);

export type Written = Pick<Note, "id" | "body" | "position">;

/** A comment, or the notes of one review. */
export function ofNotes(notes: Written[]): Pick<Event, "kind" | "comment" | "review" | "anchor"> {
  const [first] = notes;
  const anchor: Anchor = { note: first.id };
  // A worker that knows nothing of reviews reads a note on the diff as the comment that it also is.
  const comment = { body: notes.map(({ body }) => body).join("\n\n") };
  if (!first.position) return { kind: "comment", comment, review: undefined, anchor };
  const comments = notes.flatMap(({ id, body, position }) => position ? { id, ...position, body } : []);
  const summary = notes.filter(({ position }) => !position).map(({ body }) => body).join("\n\n");
  const review = { id: first.id, body: summary || null, state: "commented", comments };
  return { kind: "review", comment, review, anchor };
}

/** The item may already show a commit whose push does not, and nobody is known to answer for that one. */
const headOf = ({ item, acts }: Timeline): string | undefined =>
  acts.findLast(({ sha }) => sha)?.sha ?? item.sha ?? undefined;

function itemAt(time: number, { type, item, acts }: Timeline, repo: Repo, sha: string | undefined): Item {
  const { iid: number, title, description: body, source_branch: head, target_branch: base } = item;
  const labels = labelsAt(time, acts, item.labels);
  if (!head || !base) return { type, number, title, body, labels, author: item.author };
  const draft = isDraftAt(time, acts, !!item.draft);
  return {
    type,
    number,
    title,
    body,
    labels,
    draft,
    author: item.author,
    ownBranch: String(item.source_project_id) === repo.id ? head : null,
    head: { ref: head, sha },
    base: { ref: base },
  };
}
