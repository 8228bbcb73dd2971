// What an approved request may still spend: coalescing, its age, and the limits. Windows go by the events' own times.
import { DAY, HOUR, MINUTE } from "../system/clock.ts";
import { hasName } from "../system/text.ts";
import type { Case } from "./decide.ts";
import { type ConfirmedEvent, isOneAct } from "./event.ts";
import { type Accepted, type Meter, meterName, type Need, type Use } from "./facts.ts";
import { jobsFor } from "./job.ts";
import { KINDS } from "./kinds.ts";
import { type Match, rulesOf } from "./match.ts";
import type { Hold } from "./reasons.ts";
import type { Rule } from "./rule.ts";
import type { Accept, Verdict } from "./verdict.ts";

const COALESCE_WINDOW = 10 * MINUTE;
export const FUSE_WINDOW = HOUR;
const SELF_FUSE = { meter: "self", most: 30, window: FUSE_WINDOW, count: 1, hold: "self-fuse" } as const;

interface Limit {
  meter: Meter;
  most: number;
  window: number;
  /** How much this request adds. */
  count: number;
  hold: Hold;
  rule: Rule;
}

export function checkSpending(matter: Case, event: ConfirmedEvent, match: Match): Verdict | Need {
  const { policy, facts: { now, ledger, meters, waived } } = matter;
  const coalesced = coalesce(matter, match);
  if (coalesced) return coalesced;

  const { rule } = match;
  const applies = (hold: Hold): boolean => waived.holds[hold] === undefined;
  if (applies("stale") && now - event.at > policy.maxAge) return { kind: "hold", reason: "stale", rule };
  if (applies("item-fuse") && busiest(ledger.onItem, event.at, FUSE_WINDOW) >= policy.maxJobsPerItem) {
    return { kind: "hold", reason: "item-fuse", rule };
  }

  const jobs = jobsFor(event, match);
  // What an operator releases is not counted, so a thousand releases do not take turns at one row.
  const limits = sharedLimits(matter, event, match, jobs.length).filter(({ hold }) => applies(hold));
  for (const { meter, most, window, count, hold, rule } of limits) {
    const uses = meters.get(meterName(meter));
    if (!uses) return { kind: "need", fact: "meter", meter };
    if (busiest(uses, event.at, window) + count > most) return { kind: "hold", reason: hold, rule };
  }
  return { kind: "accept", event, match, jobs, meters: limits.map(({ meter }) => meter) };
}

function sharedLimits(
  { policy, facts }: Case,
  { actor }: ConfirmedEvent,
  match: Match,
  jobs: number,
): Limit[] {
  const daily = rulesOf(match).flatMap((rule): Limit[] => {
    const most = rule.on.maxPerDay;
    if (!most) return [];
    return [{ meter: { rule: rule.id }, most, window: DAY, count: jobs, hold: "daily-limit", rule }];
  });
  const isOwn = policy.self === "none" && facts.ownIds.includes(actor.id);
  return isOwn ? [...daily, { ...SELF_FUSE, rule: match.rule }] : daily;
}

/** The most that any window around `at` already holds. Events may arrive in any order. */
export function busiest(uses: Use[], at: number, window: number): number {
  const near = uses.filter((use) => Math.abs(use.at - at) < window).sort((a, b) => a.at - b.at);
  let most = 0;
  let sum = 0;
  let first = 0;
  for (const { at: last, count = 1 } of near) {
    sum += count;
    while (last - near[first].at >= window) sum -= near[first++].count ?? 1;
    most = Math.max(most, sum);
  }
  return most;
}

/** An earlier job serves this request too, unless it is dead. */
function coalesce({ event, facts: { ledger, live } }: Case, match: Match): Verdict | Need | undefined {
  const repeats = ({ labelRule, at }: Accepted): boolean =>
    !!match.label && labelRule === match.rule.id && Math.abs(at - event.at) < COALESCE_WINDOW;
  const sharesAct = (earlier: Accepted): boolean => {
    const joinsOpening = earlier.opening && KINDS[event.kind].comesWithOpening;
    const opensAfter = asksByOpening(event, match) && earlier.kind && KINDS[earlier.kind].comesWithOpening;
    const joinsReview = event.endsReview && (earlier.kind === "review" || earlier.kind === "comment");
    return !!(joinsOpening || opensAfter || joinsReview) && isOneAct(earlier, event);
  };
  for (const into of ledger.onItem.toReversed()) {
    if (into.withdrawn || !(repeats(into) || sharesAct(into))) continue;
    if (!live.has(into.job)) return { kind: "need", fact: "live", job: into.job };
    if (live.get(into.job)) {
      return { kind: "coalesce", match, into, oneAct: repeats(into) ? undefined : true };
    }
  }
}

/** A rule for every new pull request is a standing order, and a label beside it is a second request. */
const asksByOpening = ({ kind }: Pick<ConfirmedEvent, "kind">, { rule }: Match): boolean =>
  kind === "opened" && rule.on.type !== "pull_request";

/** How the item remembers a request. */
export function remembered({ event, match, jobs: [{ id }, ...twins] }: Accept): Accepted {
  const { rule, label } = match;
  const { any = [], all = [] } = rule.on;
  const present = any.filter((one) => hasName(event.item.labels ?? any, one));
  const eachOfAll = all.map((one) => [one]);
  const needed = any.length ? [present, ...eachOfAll] : eachOfAll;
  return {
    at: event.at,
    job: id,
    twins: twins.length ? twins.map((twin) => twin.id) : undefined,
    kind: event.kind,
    by: event.actor.id,
    labelRule: label && rule.id,
    labels: label ? needed : undefined,
    opening: asksByOpening(event, match) || undefined,
  };
}

/** `request`, once a later one has coalesced into it. */
export function askedAgain(
  request: Accepted,
  { at, kind, added = [] }: Pick<ConfirmedEvent, "at" | "kind" | "added">,
  { on }: Rule,
): Accepted {
  const [any, ...all] = request.labels ?? [];
  const more = added.filter((label) => hasName(on.any ?? [], label) && any && !hasName(any, label));
  return {
    ...request,
    askedAgain: Math.max(at, request.askedAgain ?? request.at),
    // What the opening asks for needs no label.
    labels: any && kind !== "opened" ? [[...any, ...more], ...all] : undefined,
  };
}
