// A waiting job is cancelled when its label is taken back or its item is closed, and for no other reason.
import { apart, includesName, isOneAct, later, MINUTE, SECOND } from "./past.ts";

const ownLabels = ({ on: { any = [], all = [] } }) => [...any, ...all];
const hasText = ({ kind }) => kind !== "opened" && kind.match(/comment|review_submitted/);

/** The later acts that take `request` back. "Close with comment" is one act if `within` this long. */
export function takenBackBy(request, rule, within = 4 * SECOND) {
  const { of: written = request } = request;
  // Times are whole seconds, so a close in the second of the request may have followed it.
  // An update that has no row of its own is dated by the item's `updated_at`, which may be a minute old.
  const { action = [] } = rule.on;
  const slack = action.includes("synchronize") && !action.includes(request.kind) ? MINUTE : 0;
  const mayFollow = (close) =>
    close.kind === "closed" && (close.n > written.n || apart(close, written) <= slack);
  const closes = request.item.acts.filter(mayFollow).filter((close) =>
    request.kind !== "closed" && !(hasText(request) && isOneAct(written, close, within))
  );
  const removals = later(request, ["unlabeled"]).filter(({ label }) => includesName(ownLabels(rule), label));
  return [...closes, ...removals];
}

/** Nothing takes the jobs here, so each still waits unless it was withdrawn. */
export function* faultsOfWithdrawal({ jobs, allowed, rule }, story) {
  const [{ withdrawn, queued }] = jobs;
  if (jobs.some((job) => job.withdrawn !== withdrawn)) yield "withdrew only some replicas";
  if (withdrawn) {
    if (!allowed.some((way) => takenBackBy(way.request, rule).length)) yield "withdrawn for no reason";
    return;
  }
  const isDue = ({ request }) =>
    takenBackBy(request, rule, 6 * SECOND).some((cause) =>
      cause.n >= queued.before && isKnown(cause, story) && isFinal(cause, request, rule)
    );
  if (allowed.every(isDue)) yield "not withdrawn";
}

const isKnown = (cause, { polls }) =>
  cause.settledBy < Infinity && (polls || cause.answered < Infinity) && !cause.by.deletedAt &&
  !cause.item.deleted;

/** Whether the request has nothing left to stand on, and nothing since has asked again. */
function isFinal(cause, request, rule) {
  if (cause.kind === "closed") return !later(cause, ["reopened", "labeled"]).length;
  // The job may serve the opening as well.
  if (isOneAct(request, request.item.acts[0], 6 * SECOND)) return false;
  const { any = [], all = [] } = rule.on;
  const has = (label) => includesName(cause.state.labels, label);
  const askedAgain = later(request, ["labeled"]).some(({ label }) => includesName(ownLabels(rule), label));
  const hadOthers = any.some((label) => label !== cause.label && includesName(request.state.labels, label));
  return !askedAgain && !hadOthers && !(all.every(has) && (!any.length || any.some(has)));
}
