// Whether one act must, may or must not become a job, by the rules of the gate.
import { approvalsEnding, byDoors, firstChance } from "./doors.ts";
import { may, MUST, mustNot, orHeld, strictest } from "./outcomes.ts";
import {
  access,
  accessFor,
  DAY,
  editsOf,
  HOUR,
  includesName,
  isNameless,
  later,
  MINUTE,
  sameObject,
  SECOND,
  UNDONE_BY,
} from "./past.ts";
import { isListed, isOwnMention, otherReadings, ruleFor } from "./rules.ts";
import { mayWithdraw, withdraws } from "./withdrawal.ts";

/** Most acts ask for nothing, and are left out of the totals so that they flatter none. */
export const NO_REQUEST = "no rule asks for it";

const NEEDS_AUTHOR = ["opened", "synchronize", "reopened", "ready_for_review"];
const LENIENCE = ["must", "may", "must-not"];

/**
 * The verdict, with its `rule` and the `request` that it rests on: the act, or an edit of it. `allowed` has
 * every pair of those that a job may stand on. `story.queuedAt` is when the act got its job, or infinite.
 */
export function judge(act, story) {
  if (act.of) return { ...mustNot(NO_REQUEST), request: act, allowed: [] };
  const ways = [...waysToAsk(act, story)];
  const [best] = ways.toSorted((a, b) => LENIENCE.indexOf(a.job) - LENIENCE.indexOf(b.job));
  const allowed = ways.filter(({ job }) => job !== "must-not");
  const held = best?.held && ways.every(({ held }) => held);
  return { ...best ?? { ...mustNot(NO_REQUEST), request: act }, held, allowed };
}

function* waysToAsk(act, story) {
  const edits = act.kind === "commented" ? editsOf(act) : [];
  for (const request of [act, ...edits]) {
    const ofEdit = request !== act && byEditing(request, act, edits, story);
    // Whoever edits it, a comment is its author's.
    const asked = { ...request, by: act.by };
    const rule = ruleFor(asked, story);
    const others = [...otherReadings(request, story)]
      .map(([reading, why]) => ({ reading, why, rule: ruleFor({ ...reading, by: act.by }, story) }))
      .filter((other) => other.rule !== rule);
    const doubt = others[0] && may(others[0].why);
    const readings = [{ reading: request, rule }, ...others];
    const narrower = [...underFewerRules(request, readings, act, story)];
    const refusal = narrower.some(({ verdict }) => verdict.job !== "must") &&
      may("an instance with fewer rules may take it in first, and its refusal is final");
    for (const { reading, rule } of readings.filter(({ rule }) => rule)) {
      const own = byRule({ ...reading, by: act.by }, request, rule, story);
      const verdict = strictest([own, ofEdit, doubt, refusal]);
      yield { ...verdict, rule, request };
    }
    for (const { verdict, rule } of narrower) {
      yield {
        ...strictest([verdict, ofEdit, may("only an instance with fewer rules wants it")]),
        rule,
        request,
      };
    }
  }
}

/** An instance that lacks the first rule to match may come first, and use a later one. */
function* underFewerRules(request, readings, { by }, story) {
  const fewer = story.rules.filter(({ run }) => story.narrow?.flows?.includes(run.flow));
  for (const { reading, rule: first } of readings) {
    const rule = ruleFor({ ...reading, by }, story, fewer);
    if (!rule || rule === first) continue;
    yield { verdict: byRule({ ...reading, by }, request, rule, story), rule };
  }
}

function byRule(reading, act, rule, story) {
  if (act.at < story.watchedFrom && !approvalsEnding(act, story).length) {
    return mustNot("before watching began");
  }
  const people = byPeople(reading, story, rule);
  return strictest([people, byUndoing(reading, story, rule.on), byAge(act, story), byDoors(act, story)]);
}

/** Editing a phrase into one's own comment within an hour is asking. */
function byEditing(edit, comment, edits, story) {
  const before = edits[edits.indexOf(edit) - 1] ?? comment;
  const age = edit.at - comment.at;
  // Polling reads the comment as it is, and has to go by the time of its last edit.
  const mayPassForAuthors = story.polls && !story.showsEditors;
  if (edit.by !== comment.by && !mayPassForAuthors) return mustNot("another's edit put the phrase in");
  if (age > HOUR + SECOND && !mayPassForAuthors) return mustNot("the phrase was edited in too late");
  if (edit.by !== comment.by || age > HOUR - SECOND) {
    return may("the forge does not say who edited it, or when");
  }
  if (before.asks || comment.asks) return may("the comment had the phrase already");
  if (edits.slice(0, edits.indexOf(edit)).some(({ asks }) => asks)) {
    return may("an earlier edit had the phrase");
  }
  if (comment.at < story.watchedFrom) return may("the comment is from before watching began");
}

function byPeople(act, story, rule) {
  if (act.by === story.self) return mustNot("the agent's own doing");
  if (!isListed(rule, act.by)) return mustNot("not among the rule's actors");
  if (isOwnMention(rule, act, story)) return mustNot("the agent's account only mentions the phrase");
  const needsAuthor = act.item.isPull && NEEDS_AUTHOR.includes(act.kind);
  const people = [act.by, ...needsAuthor ? [act.item.author] : []];
  return strictest(people.map((person) => byAccess(person, act, story, rule)));
}

function byAccess(person, act, story, { on }) {
  // GitHub reports no role for an App, yet the credential's own can write.
  if (person === story.credential && person !== act.by) return MUST;
  if (person.bot) return on.bots?.includes(person.login) ? MUST : mustNot("a bot that no rule lists");
  const from = Math.min(firstChance(act, story), act.lastChance ?? Infinity) - MINUTE - story.lag;
  // A refusal is final, and access that came after the job was queued cannot have admitted it.
  const until = Math.min(act.lastChance ?? Infinity, story.queuedAt);
  if (access(person, from, until) === "never") return mustNot("no write access");
  return accessFor(person, act, story) === "always" ? MUST : may("access changed around the live lookup");
}

function byUndoing(act, story, on) {
  if (later(act, ["deleted"], act.settledBy).length) return may("the item was deleted meanwhile");
  if (!isNameless(act)) return;
  const isWithdrawal = ({ kind }) => kind === "unlabeled" || kind === "closed";
  const undoing = later(act, [UNDONE_BY[act.kind]], act.settledBy)
    .filter((other) => !isWithdrawal(other) || mayWithdraw(other, story));
  const own = undoing.find((other) => sameObject(other, act));
  const isCertain = (other) =>
    sameObject(other, act) && withdraws(other, story) === "always" &&
    other.at + story.lag < firstChance(act, story);
  if (act.kind === "labeled" && undoing.some(isCertain)) {
    return mustNot("the label was taken back before postern could know of it");
  }
  if (own) return may("undone, perhaps before postern looked");
  if (act.kind === "labeled" && undoing.some(({ label }) => includesName(on.all ?? [], label))) {
    return may("another label that the rule needs was taken back");
  }
}

function byAge(act, story) {
  const { skew, undatedPushes } = story;
  const { at, settledBy, of = act } = act;
  const doubt = SECOND + 2 * skew;
  const isUndated = undatedPushes && act.kind === "synchronize" && act.firstHook < Infinity;
  if (firstChance(act, story) - at > DAY + doubt && !isUndated) return orHeld(mustNot("older than 24 hours"));
  if (settledBy < Infinity && settledBy - of.at > DAY - doubt) {
    return orHeld(may("turned 24 hours old while it waited"));
  }
}
