// Every reason for an entry to wait, and for how long.
import { ForgeError, READ_LAG } from "../forges/forge.ts";
import type { Later } from "../gate/judge.ts";
import type { Wait } from "../gate/reasons.ts";
import { DAY, HOUR, MINUTE, SECOND } from "../system/clock.ts";
import { messageOf } from "../system/errors.ts";

/** How long an instance has an entry to itself. If another works on it too, that only wastes lookups. */
export const LEASE = 10 * SECOND;
export const LONGEST_BACKOFF = 5 * MINUTE;
const MISSING = 10 * MINUTE;
const IN_LINE = 2 * MINUTE;
/** A stranger must not put a request off for ever, with one change after another. */
const LONGEST_RENEWED = 30 * MINUTE;
/** The times before the first look at a commit's checks, before the look that confirms their result, and between any two. */
export const FIRST_LOOK = 15 * SECOND;
export const SECOND_LOOK = 30 * SECOND;
const LOOKS = { firstBackoff: FIRST_LOOK, backoff: 2 * MINUTE };
const WATCHED = 6 * HOUR;

interface WaitRule {
  /** A second, unless given. */
  firstBackoff?: number;
  /** The time between tries doubles up to this. */
  backoff: number;
  deadline: number;
  /** Whether later requests on its item wait for it. */
  keepsPlace: boolean;
  /** A withdrawal cannot be held, and is given up instead. */
  atDeadline: "hold" | "go on";
}

/** A row for each reason. A cause that has a row of its own follows that instead. */
// deno-fmt-ignore
const WAIT_RULES: Record<Wait, WaitRule> & Record<string, WaitRule> = {
  "lookup_failed":      { backoff: LONGEST_BACKOFF, deadline: DAY,      keepsPlace: true,  atDeadline: "hold" },
  "no_connection":      { backoff: LEASE,           deadline: DAY,      keepsPlace: true,  atDeadline: "hold" },
  "not_shown":          { backoff: LONGEST_BACKOFF, deadline: MISSING,  keepsPlace: true,  atDeadline: "hold" },
  "behind_another":     { backoff: LONGEST_BACKOFF, deadline: IN_LINE,  keepsPlace: true,  atDeadline: "go on" },
  "enqueue_failed":     { backoff: LONGEST_BACKOFF, deadline: Infinity, keepsPlace: true,  atDeadline: "go on" },
  "change-unexplained": { backoff: LONGEST_BACKOFF, deadline: READ_LAG, keepsPlace: true,  atDeadline: "go on" },
  "others-access":      { backoff: LONGEST_BACKOFF, deadline: Infinity, keepsPlace: true,  atDeadline: "go on" },
  // These two mostly end without a job.
  "looking_again":      { backoff: LONGEST_BACKOFF, deadline: READ_LAG, keepsPlace: false, atDeadline: "go on" },
  "asked_recently":     { backoff: LONGEST_BACKOFF, deadline: Infinity, keepsPlace: false, atDeadline: "go on" },
  // These are of a watch, which ends at their deadlines.
  "checks_running":     { ...LOOKS,                 deadline: WATCHED,  keepsPlace: false, atDeadline: "go on" },
  "checks-unread":      { ...LOOKS,                 deadline: WATCHED,  keepsPlace: false, atDeadline: "go on" },
  "no-checks":          { ...LOOKS,                 deadline: MISSING,  keepsPlace: false, atDeadline: "go on" },
  "push-not-shown":     { ...LOOKS,                 deadline: READ_LAG, keepsPlace: false, atDeadline: "go on" },
};

export const ruleFor = ({ reason, cause = reason }: Later): WaitRule =>
  WAIT_RULES[cause] ?? WAIT_RULES[reason];

/** Why an entry's last try decided nothing, and how long it has waited. */
export interface Waiting {
  reason: Wait;
  detail?: string;
  /** How often it has backed off. */
  tries: number;
  /** The time of its last try on the forge's clock, if that was known. */
  triedAt?: number;
  /** How long ago each cause first arose. */
  waited: Record<string, number>;
}

/** The wait that a lookup's error calls for, unless asking again cannot help. */
export function afterError(error: unknown): Later | "hopeless" {
  const outlook = error instanceof ForgeError ? error.outlook : "transient";
  if (outlook === "never") return "hopeless";
  // A 404 may be a read that trails a write.
  const cause = outlook === "missing" ? "not_shown" : undefined;
  return { kind: "later", reason: "lookup_failed", cause, detail: messageOf(error) };
}

/**
 * The wait that follows `before` and the time until its next try, or `undefined` if its time is up. Time is counted
 * on the forge's clock, which does not step. A gap between tries counts as one backoff at most, so that postern's
 * own downtime does not stand in for trying.
 */
export function nextWait(
  before: Waiting | undefined,
  later: Later,
  forgeNow: number | undefined,
): { wait: Waiting; delay: number } | undefined {
  const { reason, detail, cause = reason, renewedAt, delay } = later;
  const now = forgeNow ?? before?.triedAt;
  const gap = now && before?.triedAt ? Math.max(0, Math.min(now - before.triedAt, LONGEST_BACKOFF)) : 0;
  const waited = Object.fromEntries(
    Object.entries(before?.waited ?? {}).map(([name, ms]) => [name, ms + gap]),
  );
  const inAll = waited[cause] ??= 0;
  const isRenewed = now && renewedAt && inAll < LONGEST_RENEWED;
  const { firstBackoff = SECOND, backoff, deadline } = ruleFor(later);
  const left = deadline - (isRenewed ? Math.min(inAll, now - renewedAt) : inAll);
  if (left <= 0) return undefined;

  const tries = (before?.tries ?? 0) + (delay === undefined ? 1 : 0);
  return {
    wait: { reason, detail, tries, triedAt: now, waited },
    delay: delay ?? Math.min(firstBackoff * 2 ** (tries - 1), backoff, Math.max(left, SECOND)),
  };
}
