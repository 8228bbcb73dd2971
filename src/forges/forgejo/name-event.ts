// Most deliveries have no id for what was done, and some do not say what that was. The timeline has both.
import type { Event } from "../../gate/event.ts";
import { type Confirmation, type NotYet, provisionalIf } from "../../gate/confirmation.ts";
import type { Policy } from "../../gate/rule.ts";
import { labelsAfter } from "../../gate/timeline.ts";
import { sameName } from "../../system/text.ts";
import { headsBefore } from "../heads.ts";
import { mayBeSince } from "../odd-rows.ts";
import type { Rest } from "../rest.ts";
import { type Act, labelActs, labelChanges, LONGEST_ACT, plainAct, stepsAfter } from "./acts.ts";
import { mayBeEditedByOthers } from "./changes.ts";
import type { Clues } from "./clues.ts";
import { inRepo } from "./repos.ts";
import { readLines, Review, reviewAct } from "./reviews.ts";
import { Labels } from "./rows.ts";
import { type Entry, headsIn, readTimeline, readWholeTimeline, type Timeline } from "./timeline.ts";

/** The payload is the approved state, so nothing else is read into the event. */
export async function nameEvent(api: Rest, delivered: Event, policy: Policy): Promise<Confirmation | NotYet> {
  const { kind, repo, at } = delivered;
  if (kind === "labeled" || kind === "unlabeled") return await nameLabelChange(api, delivered);
  if (kind === "pushed") return await placePush(api, delivered);
  const { entries } = await readAround(api, delivered);
  const own = entries.filter((entry) => isLike(entry, delivered));
  // Of two that are as near, the later comes first.
  const nearest = own.reverse().sort((a, b) => Math.abs(a.at - at) - Math.abs(b.at - at));
  if (kind === "review") return await nameReview(api, delivered, nearest, entries, policy);

  const entry = nearest.find((entry) => entry.at === nearest[0].at && entry.invitee?.id) ?? nearest[0];
  const act = entry && plainAct(entry, repo.name);
  if (act) return named(delivered, act, entries);
  // The delivery lists everyone who is assigned, however long ago.
  if (kind === "assigned") return { event: delivered, lapsed: "someone-else-invited" };
  return { notYet: "event-missing" };
}

const readAround = (api: Rest, { repo, item: { number }, at }: Event): Promise<Timeline> =>
  readWholeTimeline(api, repo, { number, updated_at: at }, at - LONGEST_ACT);

function isLike({ kind, at, actor, invitee }: Entry, delivered: Event): boolean {
  if (kind !== delivered.kind || actor?.id !== delivered.actor?.id) return false;
  if (Math.abs(at - delivered.at) > LONGEST_ACT) return false;
  if (kind === "assigned") return sameName(invitee?.login ?? "", delivered.invited ?? "");
  // A team's request is delivered for each of its members.
  return invitee?.id === undefined || invitee.id === (delivered.clues as Clues | undefined)?.reviewer;
}

async function nameLabelChange(api: Rest, delivered: Event): Promise<Confirmation | NotYet> {
  const { kind, repo, item, actor, at } = delivered;
  // After a change that both adds and removes, even the payload's list of labels is wrong.
  const today = (await inRepo(api, repo, `/issues/${item.number}/labels`)).json(Labels);
  const { entries, odd } = await readAround(api, delivered);
  const [change] = labelChanges(entries.filter((entry) => entry.actor?.id === actor?.id && entry.at <= at));
  const act = change && labelActs(change).find((act) => act.kind === kind);
  if (!act && !delivered.presumed && mayBeSince(at - LONGEST_ACT, odd)) return { notYet: "event-missing" };
  if (!act) return { event: delivered, lapsed: "no-label-change" };
  const later = entries.filter(({ id }) => id > act.entry);
  const labels = labelsAfter({ ...delivered, at: act.at }, later, today);
  const confirmation = named({ ...delivered, item: { ...item, labels } }, act, entries);
  if (kind === "unlabeled" || !addsOneTwice(change)) return confirmation;
  // The payload's text may be from the approval that was taken back, so the item is read as polling does.
  const clues: Clues = { entry: act.entry };
  return { ...confirmation, event: { ...confirmation.event, partial: true, clues } };
}

function addsOneTwice(change: Entry[]): boolean {
  const added = change.filter(({ kind }) => kind === "labeled").map(({ label }) => label);
  return new Set(added).size < added.length;
}

/** A push has its identity, but its delivery does not say which head it replaced. That one may be of any age. */
async function placePush(api: Rest, delivered: Event): Promise<Confirmation | NotYet> {
  const { repo, item: { number, head }, at } = delivered;
  const sha = head?.sha ?? "";
  const { entries, cut } = await readTimeline(api, repo, { number, updated_at: at }, 0);
  const event = { ...delivered, partial: undefined, earlierHeads: headsBefore(sha, headsIn(entries)) };
  const own = entries.findLast(({ push }) => push?.sha === sha);
  if (own) return { event, later: stepsAfter(event, own.id, entries) };
  // The entry may be written after the delivery is sent, but a change of base erases it for good.
  const mayBeErased = entries.some((entry) => entry.kind === "retargeted" && entry.at >= at - LONGEST_ACT);
  return provisionalIf(cut || mayBeErased ? undefined : "push-missing", { event });
}

async function nameReview(
  api: Rest,
  delivered: Event,
  candidates: Entry[],
  entries: Entry[],
  policy: Policy,
): Promise<Confirmation | NotYet> {
  const { repo, item: { number }, review: told } = delivered;
  const hasItsText = ({ body }: Entry): number => Number(body === (told?.body ?? ""));
  for (const entry of candidates.toSorted((a, b) => hasItsText(b) - hasItsText(a))) {
    const answer = await inRepo(api, repo, `/pulls/${number}/reviews/${entry.review}`);
    // A pending review may have an entry too, and is hidden from everyone but its author.
    if (answer.status === 404) continue;
    const { id, verdict, lineCount } = answer.json(Review);
    if (!verdict || verdict.state !== told?.state) continue;
    const { rows: lines, odd } = await readLines(api, repo, number, { id, lineCount });
    const { edited, ...act } = reviewAct({ ...entry, body: told.body ?? "" }, verdict, lines);
    const { event, later } = named(delivered, act, entries);
    const unverifiable = odd.length > 0 || (edited && await mayBeEditedByOthers(api, event, true, policy));
    return { event, later, unverifiable };
  }
  return { notYet: "event-missing" };
}

function named(delivered: Event, { entry, ...act }: Act, entries: Entry[]): Confirmation {
  const event: Event = { ...delivered, ...act, clues: undefined, partial: undefined, presumed: undefined };
  return { event, later: stepsAfter(event, entry, entries) };
}
