// Taking a label back, or closing the item, ends the requests made before it, whichever postern hears first.
import { access, apart, includesName, isOneAct, later, MINUTE, SECOND } from "./past.ts";

const ownLabels = ({ on: { any = [], all = [] } }) => [...any, ...all];
const hasText = ({ kind }) => kind !== "opened" && kind.match(/comment|review_submitted/);

/** Whether a close or a label's removal counts `always`, `sometimes` or `never`, by who did it. */
export function withdraws({ by, at, item: { author } }, { self, credential, lag }) {
  if (by === self) return "never";
  // Two deleted accounts look the same.
  if (by !== author) return by.deletedAt && author.deletedAt ? "sometimes" : "always";
  // GitHub reports no role for an App, yet the credential's own can write.
  if (by === credential && by.bot) return "sometimes";
  // Access is looked up whenever the act is heard of or read, and that may happen again at any time.
  return access(by, at - MINUTE - lag);
}

export const mayWithdraw = (cause, story) => withdraws(cause, story) !== "never";

/** The later acts that may take `request` back. "Close with comment" is one act if `within` this long. */
export function takenBackBy(request, rule, story, within = 4 * SECOND) {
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
  return [...closes, ...removals].filter((cause) => mayWithdraw(cause, story));
}

/** Nothing takes the jobs here, so each still waits unless it was cancelled. */
export function* faultsOfWithdrawal({ jobs, allowed, rule }, story) {
  const [{ withdrawn, reason, queued }] = jobs;
  if (jobs.some((job) => job.withdrawn !== withdrawn)) yield "withdrew only some replicas";
  if (!withdrawn) {
    if (allowed.every(({ request }) => hasEnded(request, rule, story, queued))) yield "not withdrawn";
  } else if (reason !== "newer-push") {
    if (!allowed.some((way) => takenBackBy(way.request, rule, story).length)) yield "withdrawn for no reason";
  }
}

/** Whether postern knows of an act that certainly ended `request`. */
export function hasEnded(request, rule, story, queued) {
  // Without a time of its own, a request is certainly the earlier only once it is queued.
  const follows = (cause) =>
    hasOwnTime(request, rule, story) ? cause.n > request.n : cause.n >= queued?.before;
  return takenBackBy(request, rule, story, 6 * SECOND).some((cause) =>
    follows(cause) && withdraws(cause, story) === "always" && isKnown(cause, story) &&
    isFinal(cause, request, rule, story)
  );
}

const hasOwnTime = ({ kind }, { on: { action = [] } }, { undatedPushes }) =>
  kind === "synchronize" ? !undatedPushes : !action.includes("synchronize") || action.includes(kind);

const isKnown = (cause, { polls }) =>
  cause.settledBy < Infinity && (polls || cause.answered < Infinity) && !cause.by.deletedAt &&
  !cause.item.deleted;

/** Whether the request has nothing left to stand on, and nothing since has asked again. */
function isFinal(cause, request, rule, story) {
  const sharesOpening = isOneAct(request, request.item.acts[0], 6 * SECOND);
  if (cause.kind === "closed") {
    // In one second, a close that was undone may as well have come before the request.
    const isOrderInDoubt = apart(cause, request) === 0 || !hasOwnTime(request, rule, story);
    if (isOrderInDoubt && later(cause, ["reopened"]).length) return false;
    // The job may have come to serve a later label before the close was heard.
    return !later(cause, ["labeled"]).some((other) =>
      includesName(ownLabels(rule), other.label) || (sharesOpening && isOneAct(request, other, 6 * SECOND))
    );
  }
  // The job may serve the opening as well.
  if (sharesOpening) return false;
  const { any = [], all = [] } = rule.on;
  const has = (label) => includesName(cause.state.labels, label);
  const askedAgain = later(request, ["labeled"]).some(({ label }) => includesName(ownLabels(rule), label));
  const hadOthers = any.some((label) => label !== cause.label && includesName(request.state.labels, label));
  return !askedAgain && !hadOthers && !(all.every(has) && (!any.length || any.some(has)));
}
