// Compares the queue with the verdicts, and checks what only shows across several jobs.
import { unapproved } from "./approval.ts";
import { overtakes } from "./order.ts";
import { apart, DAY, HOUR, isOneAct, later, MINUTE, SECOND } from "./past.ts";
import { faultsOfPushes, newerPushes } from "./pushes.ts";
import { judge } from "./verdict.ts";
import { faultsOfWithdrawal, hasEnded, takenBackBy } from "./withdrawal.ts";

const COALESCING = 10 * MINUTE;
const COMES_WITH_OPENING = ["labeled", "assigned", "review_requested"];

/**
 * `held` are the acts that postern holds. Of those without a job, it says that `takenBack` were withdrawn, and that
 * `overtaken` came after a newer push. Returns the faults found, and each act's verdict. An act that is `owed` has
 * neither the job that it must have nor a reason for having none.
 */
export function audit(story, { jobs, ...said }) {
  const faults = [];
  const cases = story.acts.map((act) => ({ act, jobs: [] }));
  for (const job of jobs) {
    const onItem = cases.filter(({ act }) => isOn(job, act.item));
    const cause = onItem.find(({ act }) => isNamedAfter(job, act)) ??
      onItem.find(({ act }) => isKnownByDelivery(job, act, story));
    if (!cause) faults.push(`invented: ${job.id} answers no act`);
    cause?.jobs.push(job);
  }
  for (const each of cases) {
    const queuedAt = Math.min(...each.jobs.map(({ queued }) => queued.at));
    Object.assign(each, judge(each.act, { ...story, queuedAt }));
  }
  const fired = cases.filter(({ jobs }) => jobs.length > 0);
  for (const each of fired) each.rule = story.rules.find(({ run }) => run.flow === each.jobs[0].flow);
  for (const each of cases) {
    const others = fired.filter((other) => other !== each);
    const found = each.jobs.length
      ? [...faultsOfFired(each, others, story)]
      : [...faultsOfUnfired(each, others, story, said)];
    for (const fault of found) faults.push(`${fault}: act ${each.act.n} (${each.job}: ${each.why})`);
    each.owed = each.job === "must" && !each.jobs.length && !isServed(each, others, story) &&
      !hasLapsed(each, others, story, said);
  }
  return { faults, cases };
}

const isOn = ({ repo, target }, item) =>
  item.repo.names.includes(repo) && target.number === item.number &&
  (target.type === "pull_request") === item.isPull;

const isNamedAfter = ({ id }, { name }) => id.replace(/-r\d$/, "").endsWith(`-${name}`);

/** GitLab keeps no row for an update as such, and none at all of a deleted item. */
const isKnownByDelivery = ({ id, trigger }, act, { everyUpdateIsPush }) =>
  everyUpdateIsPush && act.kind !== "opened" && (id.includes("-updated-") || act.item.deleted) &&
  (act.carrier ?? act).deliveries.some(({ guid }) => trigger.deliveryId.startsWith(guid));

const isLive = ({ jobs }) => !jobs[0].withdrawn;
const isLabelling = ({ act, rule }) => act.kind === "labeled" && !!(rule.on.any ?? rule.on.all);
const repeats = (a, b) => isLabelling(a) && isLabelling(b) && a.rule === b.rule && a.act.item === b.act.item;

/** Whether one opens an item with a request in it, and the other comes in one go with that. */
function sharesOpening(a, b, within) {
  const [opening, other] = a.act.kind === "opened" ? [a, b] : [b, a];
  return opening.act.kind === "opened" && opening.rule.on.type !== "pull_request" &&
    opening.act.item === other.act.item && COMES_WITH_OPENING.includes(other.act.kind) &&
    isOneAct(opening.act, other.act, within);
}

/** Whether postern and the story agree on when it was asked. */
const isDated = ({ act, allowed }, { undatedPushes, everyUpdateIsPush }) =>
  allowed.every(({ request }) => request === act) && !(undatedPushes && act.kind === "synchronize") &&
  !(everyUpdateIsPush && act.item.isPull);

function* faultsOfFired(each, others, story) {
  const { act, jobs, rule, allowed } = each;
  if (each.job === "must-not") return yield "forbidden";
  const ways = allowed.filter((way) => way.rule === rule);
  if (!ways.length) return yield "wrong rule";
  const replicas = rule.run.replicas ?? 1;
  if (jobs.length > replicas || new Set(jobs.map(({ id }) => id)).size < jobs.length) yield "doubled";
  if (jobs.length < replicas) yield "lost a replica";
  const living = isLive(each) ? others.filter(isLive) : [];
  if (living.some((other) => repeats(each, other) && apart(act, other.act) < COALESCING - SECOND)) {
    yield "not coalesced";
  }
  // There a pull request's first labels are part of its opening, so any later one is an update of its own.
  const isUpdate = ({ act }) => story.labelsComeWithOpening && act.item.isPull && act.kind === "labeled";
  const isPartOfIt = (other) => sharesOpening(each, other, 4 * SECOND) && ![each, other].some(isUpdate);
  if (living.some(isPartOfIt)) yield "doubled one act";
  if (overtakes(each, others, story)) yield "out of order";
  yield* limitsPassed(each, others, story);
  yield* faultsOfWithdrawal(each, story);
  yield* faultsOfPushes(each, others, story);
  for (const job of jobs) {
    if (job.flow !== rule.run.flow) yield "wrong rule";
    if (job.trigger.sender.id !== act.by.id) yield "wrong sender";
    if (JSON.stringify(job.target) !== JSON.stringify(jobs[0].target)) yield "replicas differ";
    const objections = ways.map((way) => [...unapproved(job, act, way, story)]);
    if (objections.every((some) => some.length)) yield* objections[0];
  }
}

const jobsIn = (cases) => cases.reduce((sum, { jobs }) => sum + jobs.length, 0);

function* limitsPassed(each, others, story) {
  const { act, rule } = each;
  if (rule.on.once && others.some((other) => other.rule === rule)) yield "doubled a once rule";
  if (!isDated(each, story)) return;
  const before = (window) =>
    others.filter((other) =>
      other.act.n < act.n && isDated(other, story) && apart(act, other.act) < window - MINUTE
    );
  if (before(HOUR).filter((other) => other.act.item === act.item).length >= story.maxJobsPerItem) {
    yield "passed the fuse";
  }
  // No job starts here, so a cancelled one spends nothing, and made room for those that were queued after it.
  const spent = before(DAY).filter((other) =>
    other.rule === rule && isLive(other) &&
    (isLive(each) || other.jobs[0].queued.place < each.jobs[0].queued.place)
  );
  if (jobsIn([each, ...spent]) > rule.on.maxPerDay) {
    yield "passed the daily limit";
  }
}

/** Whether another act's job stands for this one. A withdrawn job does only if this act was taken back too. */
function isServed(each, fired, story) {
  const { act, rule, request } = each;
  if (rule.on.once && fired.some((other) => other.rule === rule)) return true;
  const onItem = fired.filter((other) => other.act.item === act.item);
  const isItsReview = (other) => other.act.text !== undefined && isOneAct(other.act, act, 6 * SECOND);
  if (story.approvalEndsReview && act.verdict === "approved" && onItem.some(isItsReview)) return true;
  // A poll finds a new pull request with whatever head it has by then, and the opening stands for that push.
  const opening = act.kind === "synchronize" && onItem.find((other) => other.act.kind === "opened");
  if (opening && opening.jobs[0].target.head.sha === act.state.sha) return true;
  return onItem.some((other) =>
    (isLive(other) || takenBackBy(request, rule, story).length > 0) &&
    ((repeats(each, other) && apart(act, other.act) <= COALESCING) || sharesOpening(each, other, 6 * SECOND))
  );
}

function hasLapsed(each, fired, story, { takenBack, overtaken }) {
  const { act, request, rule } = each;
  if (overtaken.has(act) && newerPushes(each, fired, story).length) return true;
  return (takenBack.has(act) || request !== act) && takenBackBy(request, rule, story).length > 0;
}

function meetsLimit(each, fired, story) {
  const { act, request } = each;
  const near = (window) =>
    fired.filter((other) =>
      !isDated(other, story) || !isDated(each, story) || apart(request, other.act) <= window
    );
  // The time of a cancellation is by postern's clock, and from before its commit.
  const wasCancelled = ({ jobs }) =>
    jobs.every(({ cancelledAt }) => cancelledAt + 2 * story.skew + 10 * SECOND < act.at);
  const spends = (rule) =>
    jobsIn(near(DAY).filter((other) => other.rule === rule && !wasCancelled(other))) +
    (rule.run.replicas ?? 1);
  return near(HOUR).filter((other) => other.act.item === act.item).length >= story.maxJobsPerItem ||
    [each, ...each.allowed].some(({ rule }) => spends(rule) > rule.on.maxPerDay);
}

function* faultsOfUnfired(each, fired, story, said) {
  const { held } = said;
  const isOver = ({ request, rule }) => rule && hasEnded(request, rule, story);
  // Where GitHub does not say when a push was made, it may have come after the item was reopened.
  const isUndated = story.blindToPushes && each.act.kind === "synchronize" &&
    later(each.act, ["reopened"]).length;
  if (held.has(each.act) && !isUndated && [each, ...each.allowed].every(isOver)) {
    yield "held though it was withdrawn";
  }
  if (each.job !== "must" && !each.held) return;
  if (isServed(each, fired, story) || hasLapsed(each, fired, story, said)) return;
  const isLimited = meetsLimit(each, fired, story);
  if (!held.has(each.act)) yield each.held || isLimited ? "dropped, not held" : "lost";
  else if (!each.held && !isLimited) yield "held for no reason";
}
