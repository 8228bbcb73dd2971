// Finds out what an update did to a pull request, and who made it. Azure records each in a thread of its own.
import * as v from "valibot";
import type { Actor, Event } from "../../../gate/event.ts";
import { type Confirmation, type Edit, type NotYet, provisionalIf } from "../../../gate/confirmation.ts";
import { match } from "../../../gate/match.ts";
import type { Policy } from "../../../gate/rule.ts";
import type { TimelineStep } from "../../../gate/timeline.ts";
import { MINUTE, SECOND } from "../../../system/clock.ts";
import { headsBefore } from "../../heads.ts";
import { mayBeSince, type SortedRows } from "../../odd-rows.ts";
import { Id, Time } from "../../payload.ts";
import { type AzureApi, pullPath, versioned } from "../api.ts";
import { MaybePerson, sortedListOf } from "../rows.ts";

export interface Clues {
  /** All the reviewers in the delivery, however long ago they were added. */
  reviewers?: Actor[];
}

/** An update this long after the latest push is not that push being reported. */
const LONGEST_REPORT = 10 * MINUTE;
/** For the rest, a later update's text must not pass for the text that was approved. */
const SAME_UPDATE = 5 * SECOND;

const Iterations = sortedListOf(
  v.object({ createdDate: Time, sourceRefCommit: v.object({ commitId: v.string() }) }),
);
const Property = v.pipe(
  v.object({ $value: v.optional(v.unknown()) }),
  v.transform(({ $value }) => String($value)),
);
const Thread = v.object({
  id: v.optional(Id),
  publishedDate: v.optional(Time),
  properties: v.nullish(v.record(v.string(), Property), {}),
  identities: v.nullish(v.record(v.string(), MaybePerson), {}),
});
type Thread = v.InferOutput<typeof Thread>;

/** The people in a property: keys of `identities`, or in an older thread an id. */
function peopleIn({ properties, identities }: Thread, property: string): Actor[] {
  const keys = properties[`CodeReview${property}Identity`]?.match(/\d+/g) ?? [];
  const people = keys.flatMap((key) => identities[key] ?? []);
  const byId = v.parse(MaybePerson, { id: properties[`CodeReview${property}TfId`] });
  return people.length || !byId ? people : [byId];
}

const reviewersAdded = (thread: Thread): number =>
  Number(thread.properties.CodeReviewReviewersUpdatedNumAdded) ||
  peopleIn(thread, "ReviewersUpdatedAdded").length;

const STATUS_KINDS = new Map([["completed", "closed"], ["abandoned", "closed"], ["active", "reopened"]]);

/** How each kind of update is recognised, and the property that names who made it. */
const RECORDS: Partial<Record<Event["kind"], { is(thread: Thread): boolean; by: string }>> = {
  ready: {
    is: ({ properties }) => /^(0|false)$/i.test(properties.CodeReviewIsDraftNowSet ?? ""),
    by: "IsDraftUpdatedBy",
  },
  reviewRequested: {
    is: (thread) => reviewersAdded(thread) > 0,
    by: "ReviewersUpdatedBy",
  },
  closed: {
    is: (thread) => statusSteps([thread])[0]?.kind === "closed",
    by: "StatusUpdatedBy",
  },
};

const threadsOf = ({ org }: AzureApi, event: Event): Promise<SortedRows<Thread>> =>
  org.json(versioned(`${pullPath(event, event.item.number)}/threads`), sortedListOf(Thread));

export async function confirmUpdate(
  api: AzureApi,
  update: Event,
  policy: Policy,
): Promise<Confirmation | NotYet> {
  const record = RECORDS[update.kind];
  if (!record) return await confirmPush(api, update);
  const { rows: threads, odd } = await threadsOf(api, update);
  const fitting = threads.filter(record.is)
    .map((thread) => ({ thread, distance: Math.abs(update.at - (thread.publishedDate ?? 0)) }))
    .filter(({ distance }) => distance <= SAME_UPDATE)
    .sort((a, b) => a.distance - b.distance);
  if (!fitting.length) {
    const mayBeOdd = odd.some(({ at }) => Math.abs(update.at - at) <= SAME_UPDATE);
    return mayBeOdd ? { notYet: "event-missing" } : { event: update, lapsed: "unhandled-event" };
  }

  const [{ thread }] = fitting;
  const [actor = null] = peopleIn(thread, record.by);
  const id = `pr${update.item.number}-t${thread.id}`;
  const event: Event = { ...update, partial: undefined, presumed: undefined, id, actor };
  const since = threads.slice(threads.indexOf(thread) + 1);
  const { invited, isGuess } = inviteeIn(thread, threads, event, policy);
  return {
    event: { ...event, invited },
    unverifiable: isGuess || mayBeSince(update.at, odd),
    later: statusSteps(since),
    changes: pushesInto(update, since),
  };
}

/**
 * Asking several people at once is one request, of whichever a rule names. Their thread may name one of them or
 * none, and the others are then among the delivery's reviewers that no earlier thread accounts for.
 */
function inviteeIn(
  thread: Thread,
  threads: Thread[],
  event: Event,
  policy: Policy,
): { invited?: string; isGuess?: boolean } {
  const named = peopleIn(thread, "ReviewersUpdatedAdded");
  const accountedFor = new Set<Actor["id"]>();
  for (const earlier of threads.slice(0, threads.indexOf(thread) + 1)) {
    for (const { id } of peopleIn(earlier, "ReviewersUpdatedRemoved")) accountedFor.delete(id);
    for (const { id } of peopleIn(earlier, "ReviewersUpdatedAdded")) accountedFor.add(id);
  }
  const { reviewers = [] } = (event.clues ?? {}) as Clues;
  const unnamed = reviewersAdded(thread) - named.length;
  const others = unnamed > 0 ? reviewers.filter(({ id }) => !accountedFor.has(id)) : [];

  for (const person of [...named, ...others]) {
    const matches = match({ ...event, invited: person.login }, policy);
    if (typeof matches === "string") continue;
    const isCertain = named.includes(person) || others.length <= unnamed;
    return { invited: person.login, isGuess: !isCertain && !!matches[0].rule.on.reviewers };
  }
  return { invited: named[0]?.login };
}

/** The closes and reopenings among `threads`. */
function statusSteps(threads: Thread[]): TimelineStep[] {
  return threads.flatMap((thread): TimelineStep | [] => {
    const kind = STATUS_KINDS.get(thread.properties.CodeReviewStatus?.toLowerCase());
    return kind ? { kind, at: thread.publishedDate ?? 0, actor: peopleIn(thread, "StatusUpdatedBy")[0] } : [];
  });
}

/** The delivery may be that of a push just after the request, and then has a head that nobody approved. */
function pushesInto({ at, item: { head } }: Event, later: Thread[]): Edit[] {
  return later.filter(({ properties }) => head?.sha && properties.CodeReviewRefNewHeadCommit === head.sha)
    .map((push) => ({
      at: push.publishedDate ?? at,
      by: peopleIn(push, "RefUpdatedBy")[0] ?? null,
      of: "head",
    }));
}

/** Each push makes an iteration, and a thread that names the pusher. */
async function confirmPush(api: AzureApi, event: Event): Promise<Confirmation | NotYet> {
  const { number, head } = event.item;
  const listed = await api.org.json(versioned(`${pullPath(event, number)}/iterations`), Iterations);
  const iterations = listed.rows.map(({ createdDate: at, sourceRefCommit: { commitId: sha } }) => ({
    at,
    sha,
  }));
  // The first iteration is the creation, and a change of target branch repeats the commit.
  const isFirstOdd = listed.odd.some(({ at }) => at === Infinity || at < iterations[0]?.at);
  const pushes = iterations.filter(({ sha }, i) => i > 0 ? sha !== iterations[i - 1].sha : isFirstOdd);
  const push = pushes.findLast(({ at, sha }) =>
    Math.abs(event.at - at) <= LONGEST_REPORT && (at <= event.at || sha === head?.sha)
  );
  if (!push) {
    const mayBeOdd = listed.odd.some(({ at }) => Math.abs(event.at - at) <= LONGEST_REPORT);
    if (mayBeOdd) return { notYet: "push-missing" };
    const isShown = !head?.sha || iterations.some(({ sha }) => sha === head.sha);
    return provisionalIf(isShown ? undefined : "push-missing", { event, lapsed: "not-a-push" });
  }

  const { at, sha } = push;
  const { rows: threads } = await threadsOf(api, event);
  const own = threads.findLastIndex(({ properties }) => properties.CodeReviewRefNewHeadCommit === sha);
  const [actor] = own < 0 ? [] : peopleIn(threads[own], "RefUpdatedBy");
  if (!actor) return { notYet: "pusher-missing" };
  const earlierHeads = headsBefore(sha, iterations.map(({ sha }) => sha));
  const item = { ...event.item, head: head && { ...head, sha } };
  return {
    event: { ...event, partial: undefined, id: `pr${number}-${sha}`, at, actor, item, earlierHeads },
    later: statusSteps(threads.slice(own + 1)),
  };
}
