// What was done to the items that have changed.
import pLimit from "p-limit";
import type { Event, ItemType } from "../../../gate/event.ts";
import { type Topic, topicOf } from "../../../gate/rule.ts";
import { MINUTE } from "../../../system/clock.ts";
import { EDIT_WINDOW } from "../../edits.ts";
import { unlessStatus } from "../../http.ts";
import { mayBeSince } from "../../odd-rows.ts";
import { OVERLAP } from "../../polling/cursor.ts";
import type { Feed, FeedResult, Watched } from "../../polling/source.ts";
import type { Rest } from "../../rest.ts";
import { COLLECTIONS } from "../rows.ts";
import type { Act } from "../timeline/act.ts";
import { polledEvents } from "../timeline/events.ts";
import { readTimeline, type Scope, type Timeline } from "../timeline/read.ts";
import type { ProjectState, Stirred } from "./state.ts";

/** A longer backlog continues in the next cycle. */
const ITEMS_PER_READ = 100;
const ITEMS_AT_ONCE = 4;

export const timelinesName = (type: ItemType): string => `${COLLECTIONS[type]} history`;

/** An item is read until it cannot have changed unseen, and once more for rows that showed late. */
function isDue({ quietFrom, readAt }: Stirred, now: number): boolean {
  if (readAt === undefined || readAt <= quietFrom) return true;
  return readAt < quietFrom + OVERLAP && now >= quietFrom + OVERLAP;
}

/** When the act last changed. Editing a comment renews it, for a while. */
function latestOf({ at, notes = [] }: Act): number {
  const edits = notes.map(({ updated_at }) => updated_at).filter((time) => time - at <= EDIT_WINDOW);
  return Math.max(at, ...edits);
}

/** A note is named after the first of its review, so an edit of an older one means reading further back. */
async function readWithWholeReviews(api: Rest, scope: Scope): Promise<Timeline> {
  const { since } = scope;
  const timeline = await readTimeline(api, { ...scope, since: since - MINUTE });
  const edited = timeline.acts.find((act) => act.at < since && latestOf(act) >= since);
  if (!edited || timeline.type === "issue") return timeline;
  return await readTimeline(api, { ...scope, since: edited.at - MINUTE });
}

export function timelines(api: Rest, host: string, type: ItemType): Feed<ProjectState> {
  const list = COLLECTIONS[type];

  async function readItem(
    { id, listedAs, state }: Watched<ProjectState>,
    number: number,
  ): Promise<FeedResult> {
    const stirred = state.stirred[type][number];
    const started = api.budget.nowIfAwake();
    const scope: Scope = {
      project: id,
      item: { type, number },
      since: stirred.since,
      pushes: "pull_request.pushed" in state.floors,
      // A close withdraws requests even if the item is open again.
      reopenings: `${type}.reopened` in state.floors || `${type}.closed` in state.floors,
      paced: true,
    };
    const timeline = await unlessStatus(readWithWholeReviews(api, scope), 404);
    stirred.readAt = started;
    // It is deleted, or too new to show. The later reads will tell.
    if (!timeline) return { events: [] };
    const skipped = mayBeSince(stirred.since, timeline.odd);

    const fresh = timeline.acts.filter((act) => {
      const time = latestOf(act);
      const key = `${act.type} ${act.id} ${time}`;
      if (time < stirred.since || key in stirred.seen) return false;
      stirred.seen[key] = time;
      return time >= (stirred.countsFrom ?? 0);
    });
    delete stirred.countsFrom;
    stirred.since = Math.max(stirred.since, Math.min(started, stirred.quietFrom) - OVERLAP);
    stirred.seen = Object.fromEntries(
      Object.entries(stirred.seen).filter(([, time]) => time >= stirred.since),
    );

    const repo = { host, id, name: listedAs };
    // Which labels the item had at the time is then left to the confirmation.
    const asKnown = (event: Event): Event =>
      timeline.labelsDisagree ? { ...event, item: { ...event.item, labels: undefined } } : event;
    const events = fresh.flatMap((act) => polledEvents(act, timeline, repo)).map(asKnown)
      .filter(({ kind, at }) =>
        at >= (state.floors[topicOf(type, kind === "merged" ? "closed" : kind)] ?? Infinity)
      );
    return { events, skipped };
  }

  return {
    name: timelinesName(type),
    follows: list,
    isArmed: ({ cursors }) => list in cursors,
    arm({ stirred }) {
      stirred[type] = {};
    },
    isDue: ({ stirred }) => Object.values(stirred[type]).some((item) => isDue(item, api.budget.now())),
    async read(project) {
      const stirred = project.state.stirred[type];
      const due = Object.entries(stirred).filter(([, item]) => isDue(item, api.budget.now()))
        .sort(([, a], [, b]) => (a.readAt ?? 0) - (b.readAt ?? 0) || a.quietFrom - b.quietFrom);
      const reads: FeedResult[] = [];
      let error: unknown;
      await pLimit(ITEMS_AT_ONCE).map(due.slice(0, ITEMS_PER_READ), async ([number]) => {
        await readItem(project, Number(number)).then(
          (read) => reads.push(read),
          (cause) => error ??= cause,
        );
      });
      // The list has left these behind, so none of their acts can come up again.
      const listedSince = project.state.cursors[list]?.since ?? 0;
      for (const [number, { quietFrom, readAt = 0 }] of Object.entries(stirred)) {
        if (readAt >= quietFrom + OVERLAP && quietFrom < listedSince) delete stirred[number];
      }
      return {
        events: reads.flatMap(({ events }) => events),
        skipped: reads.some(({ skipped }) => skipped),
        error,
      };
    },
  };
}

/** Reads nothing. It keeps the time from which a topic counts, so that a new rule starts from now. */
export const topicFloor = (type: ItemType, topic: Topic): Feed<ProjectState> => ({
  name: topic,
  follows: COLLECTIONS[type],
  isArmed: ({ floors }) => topic in floors,
  arm({ floors }, floor) {
    if (floor === undefined) delete floors[topic];
    else floors[topic] = floor;
  },
  read: () => Promise.resolve({ events: [] }),
});
