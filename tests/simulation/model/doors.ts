// What each door can make of an act, given when it had its chance.
import { may, MUST, mustNot, orHeld, strictest } from "./outcomes.ts";
import {
  accessFor,
  apart,
  changesTo,
  isNameless,
  isOneAct,
  later,
  sameObject,
  SECOND,
  second,
  UNDONE_BY,
} from "./past.ts";
import { mayWithdraw, withdraws } from "./withdrawal.ts";

/** Where labels are reported in groups, a webhook does not say which one came or went. */
const isTwin = (a, b, { groupsLabels }) =>
  a.by === b.by && ((a.kind === b.kind && sameObject(a, b)) || (groupsLabels && !!a.label && !!b.label));

/** The webhook of an earlier act that reads the same, if it is still unsettled, can lead postern to this one. */
export function firstChance(act, story) {
  const twins = act.item.acts.filter((other) =>
    isNameless(act) && other.n < act.n && (other.lastChance ?? Infinity) >= act.at &&
    isTwin(other, act, story)
  );
  const leads = [...twins, ...approvalsEnding(act, story)];
  return Math.min(act.firstHook, act.firstPoll, ...leads.map(({ firstHook }) => Math.max(act.at, firstHook)));
}

/** The approvals whose webhooks lead postern to this text. */
export const approvalsEnding = (act, { approvalEndsReview }) =>
  later(act, ["review_submitted"]).filter((other) =>
    approvalEndsReview && act.text !== undefined && other.verdict === "approved" &&
    isOneAct(act, other, 6 * SECOND) && other.firstHook < Infinity
  );

/** A verdict is final, so the door that comes first decides. */
export function byDoors(act, story) {
  const hook = act.firstHook < Infinity && byWebhook(act, story);
  const poll = story.polls && byPolling(act, story);
  const hasStandIn = isNameless(act) &&
    act.item.acts.some((other) =>
      other !== act && other.kind === act.kind && other.by === act.by && other.firstHook < Infinity
    );
  if (!hook && poll?.job !== "may" && poll?.job !== "must" && hasStandIn) {
    return may("another webhook reads the same");
  }
  if (!hook && poll?.job !== "must" && approvalsEnding(act, story).length) {
    return may("the webhook of the approval after it leads to it");
  }
  if (!hook) return poll || mustNot("postern was never told");
  if (!poll) return hook;
  if (poll.job === "must") return poll;
  if (hook.job === "must" && act.answered < act.firstPoll && !isNameless(act)) return MUST;
  return { ...may("the doors differ, and either may be first"), held: poll.held };
}

function byWebhook(act, story) {
  if (act.answered === Infinity || act.answered > act.settledBy) return may("its webhook got no answer");
  const hasText = ["commented", "comment edited", "review_submitted"].includes(act.kind);
  // Such a webhook lacks the head, which is then worked out from the pushes.
  if (hasText && act.item.isPull && story.blindToPushes) return orHeld(may("GitHub does not say who pushed"));
  const isDeleted = later(act, ["comment deleted"], act.settledBy).some(({ of }) => of === (act.of ?? act));
  if (isDeleted && act.item.isPull && story.needsRemark) {
    return may("deleted, perhaps before its head was checked");
  }
  if (!isNameless(act)) return MUST;
  // Only the item's `updated_at` ties such a webhook to one event rather than to an earlier one like it.
  const untimed = act.kind === "labeled" && story.quirks.labelsKeepUpdatedAt;
  const ambiguous = act.item.acts.some((other) =>
    other.n < act.n && other.kind === UNDONE_BY[act.kind] && sameObject(other, act) &&
    (untimed || second(other.at) >= second(act.at) - SECOND)
  );
  return ambiguous && byLaterChanges(act, story)
    ? orHeld(may("its webhook could be an earlier one's, so the item is read as by a poll"))
    : MUST;
}

function byPolling(act, story) {
  const { of: written = act, settledBy } = act;
  const overtaken = act.kind === "synchronize" && later(act, ["synchronize"], settledBy).length > 0;
  const reworded = later(act, ["comment edited", "comment deleted", "dismissed"], settledBy)
    .some(({ of }) => of === written);
  return strictest([
    // Only GitHub says which edit asked, so elsewhere changes count from the comment itself.
    byLaterChanges(act, story, story.showsEditors ? act : written),
    byClosing(act, story),
    overtaken && may("a poll sees only the latest head"),
    reworded && may("edited or withdrawn, perhaps before the poll"),
  ]);
}

function byClosing(act, story) {
  if (act.kind === "closed") return;
  const { of: written = act } = act;
  const counts = (other) => other.kind === "closed" && mayWithdraw(other, story);
  const [close] = later(written, ["closed"], act.settledBy).filter(counts);
  if (!close) {
    const isTied = act.item.acts.some((other) => counts(other) && apart(other, act) === 0);
    return isTied && may("closed in the same second");
  }
  const hasText = act.kind !== "opened" && act.text !== undefined;
  if (hasText && isOneAct(written, close, 6 * SECOND)) {
    const isPlain = act.kind === "commented" && isOneAct(act, close, 4 * SECOND) &&
      !later(close, ["closed"]).some(counts);
    return !isPlain && may("closed, perhaps with this very text");
  }
  const stayedClosed = close.n > act.n && close.at + story.lag < act.firstPoll &&
    !later(act, ["reopened"]).length && withdraws(close, story) === "always";
  return stayedClosed ? mustNot("closed before the poll") : may("closed, perhaps before the poll");
}

/** Times are whole seconds, so a change in the second of the approval may have followed it. */
function byLaterChanges(act, story, since = act) {
  const { item } = act;
  if (story.blindToPushes && item.isPull) return orHeld(may("GitHub does not say who pushed"));
  const changes = [item.acts[0], ...["title", "body", "sha"].flatMap((part) => changesTo(item, part))];
  const suspect = changes.filter((other) =>
    other !== act && second(other.at) >= second(since.at) && other.at <= act.settledBy &&
    accessFor(other.by, act, story) !== "always"
  );
  // A request is carried as it was, as far as the forge keeps that: GitHub a first text, and the others each head.
  const isWoundBack = (other) =>
    other.kind === "synchronize"
      ? !story.showsEditors && (act.kind === "opened" || act.kind === "synchronize")
      : story.showsEditors && act.kind === "opened";
  const certain = suspect.some((other) =>
    other.n > act.n && other.at + story.lag < act.firstPoll && accessFor(other.by, act, story) === "never" &&
    !other.by.bot && !isWoundBack(other) && !(story.hidesBodyEdits && other.kind === "edited")
  );
  if (certain) return orHeld(mustNot("changed by a stranger before the poll"));
  if (suspect.length) return orHeld(may("changed by a stranger, perhaps before the poll"));
  const listsActors = story.rules.some(({ on }) => on.actors);
  const isByOther = (other) => other.by !== act.by && other.kind !== "synchronize";
  if (act.kind === "opened" && !story.showsEditors && listsActors && changes.some(isByOther)) {
    return orHeld(may("a writer whom the rule does not list may have put the phrase in"));
  }
  const hasMoved = item.acts.some((other) => other.n > since.n || other.kind === "edited");
  if (!story.hidesBodyEdits || !hasMoved) return;
  const asksByText = act.kind === "opened" || act.kind === "comment edited";
  const isNarrowed = asksByText && listsActors;
  if (isNarrowed || accessFor(item.author, act, story) !== "always") {
    return orHeld(may("the forge does not show who may have edited the text"));
  }
}
