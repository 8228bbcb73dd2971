// Requests on one item are queued in order. That is promised of one postern that does not fail, and for two minutes.
import { apart, isNameless, MINUTE } from "./past.ts";

const PATIENCE = 2 * MINUTE;

/** Whether `each` was queued before one of `others` that postern had in hand first. */
export function overtakes(each, others, story) {
  if (!story.steady) return false;
  const { act, jobs: [{ queued }] } = each;
  return others.some((other) =>
    other.act.item === act.item && other.act.n < act.n && apart(other.act, act) > 0 &&
    other.jobs[0].queued.place > queued.place && isPlain(other) && isPlain(each) &&
    (cameFirst(other.act, act, queued) || sharedCycle(other.act, act, story))
  );
}

/** Not one that an edit may have renewed, or that postern may have had to look at twice. */
const isPlain = ({ act, job, allowed }) =>
  job === "must" && allowed.length === 1 && allowed[0].request === act &&
  !(isNameless(act) && act.item.acts.some((other) => other !== act && other.kind === act.kind));

const cameFirst = (earlier, act, queued) =>
  earlier.answeredBefore <= act.n && earlier.answered < earlier.firstPoll && queued.at - act.at < PATIENCE;

/** Unless pushes are listed with their times, a cycle has to guess where one goes. */
const sharedCycle = (earlier, act, { hooks, faults, quirks, repos, pushesAreUnlisted }) =>
  !(pushesAreUnlisted && earlier.kind === "synchronize") &&
  !hooks && !faults.error && repos <= 10 && !Object.values(quirks).some(Boolean) &&
  earlier.firstPoll === act.firstPoll && !earlier.duringCycle && !act.duringCycle;
