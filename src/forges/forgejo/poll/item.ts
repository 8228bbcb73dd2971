// Reads what has happened on one item, as partial events.
import type { Event } from "../../../gate/event.ts";
import type { Topic } from "../../../gate/rule.ts";
import { EDIT_WINDOW } from "../../edits.ts";
import { mayBeSince, type OddRow } from "../../odd-rows.ts";
import { PACED, type Rest } from "../../rest.ts";
import { LONGEST_ACT } from "../acts.ts";
import type { Clues } from "../clues.ts";
import { triggerOf } from "../rows.ts";
import { readTimeline } from "../timeline.ts";
import { type Found, type IsNew, openingPush, timelineActs } from "./found.ts";
import type { ListedItem } from "./listed.ts";
import { listReviews, readReviews } from "./reviews.ts";
import { type Polled, refOf } from "./state.ts";
import { noteText, textBefore } from "./texts.ts";

/** One read of one repository. */
export interface Visit {
  api: Rest;
  host: string;
  repo: Polled;
  topics: Set<Topic>;
  /** The second in which watching began. Only what is later counts. */
  floor: number;
  /** Set once a list has had a row that may be new and could not be read. */
  skipped?: boolean;
}

export interface ItemRead {
  events: Event[];
  /** Where the next read goes on, if there is more than one read takes. */
  resumeFrom?: number;
}

/** Leaves the state as it was if it throws. */
export async function readItem(visit: Visit, row: ListedItem, from: number): Promise<ItemRead> {
  const { api, repo, topics, floor } = visit;
  const { state } = repo;
  const handled: Record<string, number> = {};
  const isNew: IsNew = (key, at) => {
    if (at < from || key in state.handled || key in handled) return false;
    handled[key] = at;
    return true;
  };
  const onOdd = (odd: OddRow[]): boolean => visit.skipped ||= mayBeSince(from, odd);

  const wantsReviews = row.type === "pull_request" &&
    (topics.has("pull_request.review") || topics.has("pull_request.comment"));
  const reviews = wantsReviews ? await listReviews(api, repo, row.number, onOdd) : [];
  // Some entries only look like pushes, and it takes those before them to tell.
  const { entries, odd, cut } = await readTimeline(api, refOf(repo), row, from - LONGEST_ACT, PACED);
  onOdd(odd);
  const acts = timelineActs(refOf(repo), row, entries, isNew);
  const reviewed = cut
    ? undefined
    : await readReviews(api, repo, row.number, { reviews, entries, isNew, onOdd });
  acts.push(...reviewed?.acts ?? []);

  // A new pull request is not done opening until its commits are listed.
  const openedAt = openingPush(row, entries)?.at ?? row.created_at;
  const events = acts.filter(({ kind, at }) => at > floor && topics.has(`${row.type}.${kind}`))
    .sort((a, b) => a.entry - b.entry)
    .map((act) => eventOf(visit, row, act, textBefore(state, row, Math.max(act.at, openedAt))));

  Object.assign(state.handled, handled);
  const lastComment = events.findLast(({ comment }) => comment);
  if (lastComment) state.editableUntil = Math.max(state.editableUntil, lastComment.at + EDIT_WINDOW);
  if (reviewed && Object.keys(reviewed.lineCounts).length) state.lineCounts[row.number] = reviewed.lineCounts;
  if (cut) return { events, resumeFrom: Math.max(from, entries.at(-1)?.at ?? from) };
  if (reviewed?.cut) return { events, resumeFrom: from };
  noteText(state, row);
  return { events };
}

function eventOf({ host, repo }: Visit, row: ListedItem, found: Found, text: Clues["text"]): Event {
  const { entry, sha, edited, lacksLines, ...act } = found;
  const { type, number, title, body, user: author } = row;
  return {
    forge: "forgejo",
    door: "poll",
    delivery: `poll-${act.id}`,
    partial: true,
    trigger: triggerOf(act.kind, type),
    repo: { host, ...refOf(repo), alias: repo.listedAs },
    // Only an opening asks by its body. Any other event's is read when it is confirmed.
    item: { type, number, title, body: act.kind === "opened" ? body : null, author },
    clues: { entry, sha, edited, lacksLines, text } satisfies Clues,
    ...act,
  };
}
