// Polling reads state some time after an event. This completes the event, and reports what changed since.
import type { Event } from "../../gate/event.ts";
import { type Confirmation, type NotYet, provisionalIf } from "../../gate/confirmation.ts";
import type { Policy } from "../../gate/rule.ts";
import { labelsAfter } from "../../gate/timeline.ts";
import { headsBefore } from "../heads.ts";
import { mayBeSince } from "../odd-rows.ts";
import type { Rest } from "../rest.ts";
import { LONGEST_ACT, stepsAfter } from "./acts.ts";
import { headChanges, type Snapshot, textChanges } from "./changes.ts";
import type { Clues } from "./clues.ts";
import { nameEvent } from "./name-event.ts";
import { inRepo, readRepo } from "./repos.ts";
import { hasForeignHead, Issue, itemOf, Pull } from "./rows.ts";
import { headsIn, readWholeTimeline } from "./timeline.ts";

export async function confirm(api: Rest, partial: Event, policy: Policy): Promise<Confirmation | NotYet> {
  const { entry, sha, lacksLines } = (partial.clues ?? {}) as Clues;
  if (entry === undefined) return await nameEvent(api, partial, policy);

  const { full_name, created_at } = await readRepo(api, partial.repo.id);
  const found: Event = { ...partial, repo: { ...partial.repo, name: full_name } };
  // A migration copies what strangers wrote, with its old time, in the name of whoever migrates.
  if (found.at < created_at) return { event: found, lapsed: "transferred" };
  const snapshot = await readItem(api, found, entry);
  const { row, entries } = snapshot;

  const item = { ...itemOf(row, found.repo), labels: labelsAfter(found, snapshot.later, row.labels) };
  if (item.head && sha) item.head = { ...item.head, sha };
  const earlierHeads = found.kind === "pushed" && sha ? headsBefore(sha, headsIn(entries)) : undefined;
  const event: Event = { ...found, item, earlierHeads, partial: undefined };
  const later = stepsAfter(event, entry, entries);
  if (event.kind === "unlabeled") return { event, later };

  const text = await textChanges(api, event, snapshot, policy);
  const head = headChanges(event, snapshot);
  return provisionalIf(head.doubt, {
    event,
    later,
    changes: [...text.changes, ...head.changes],
    unverifiable: text.unverifiable || head.unverifiable || lacksLines || mayBeSince(event.at, snapshot.odd),
  });
}

/** The item comes first, so that the timeline has whatever the item shows. */
async function readItem(api: Rest, { kind, repo, item, at }: Event, entry: number): Promise<Snapshot> {
  const row: Issue | Pull = item.type === "issue"
    ? (await inRepo(api, repo, `/issues/${item.number}`)).json(Issue)
    : (await inRepo(api, repo, `/pulls/${item.number}`)).json(Pull);
  // The push that explains a head may be of any age, and so may the one before a push.
  const since = kind === "pushed" || hasForeignHead(row, repo) ? 0 : at - LONGEST_ACT;
  const { entries, odd } = await readWholeTimeline(api, repo, row, since);
  return { row, entries, odd, later: entries.filter(({ id }) => id > entry) };
}
