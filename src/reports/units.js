// @ts-check
// Amounts as people read them. JavaScript, because the dashboard's page loads this same file.

/** @type {[length: number, name: string][]} */
const UNITS = [[86_400_000, "d"], [3_600_000, "h"], [60_000, "min"], [1000, "s"]];

/** @type {(ms: number) => string} */
export function duration(ms) {
  const [length, name] = UNITS.find(([length]) => ms >= length) ?? [1, "ms"];
  const amount = ms / length;
  return `${name === "s" && amount < 10 ? +amount.toFixed(1) : Math.floor(amount)} ${name}`;
}

/** @type {(ms: number) => string} */
const roughly = (ms) => duration(ms - ms % 1000);

/** @type {(time: number, now: number) => string} */
export const ago = (time, now) => now - time < 2000 ? "just now" : `${roughly(now - time)} ago`;

/** @type {(time: number, now: number) => string} */
export const fromNow = (time, now) => time - now < 2000 ? "in a moment" : `in ${roughly(time - now)}`;

/** @type {(count: number) => string} */
export const grouped = (count) => String(count).replace(/\B(?=(\d{3})+$)/g, ",");

/** @type {(name: string) => boolean} */
export const isTimeField = (name) => /^(at|since)$|(At|Since|Until)$/.test(name);

/**
 * Whether an event was seen so long after it was done that a report should give both times.
 * @type {(event: { at: number, doneAt?: number }) => boolean}
 */
export const wasSeenLate = ({ at, doneAt = at }) => at - doneAt >= 300_000;

/** @type {(amount: number) => string} */
export const dollars = (amount) => `$${amount.toFixed(amount > 0 && amount < 0.01 ? 4 : 2)}`;

/** @type {(spent: { usd: number, jobsWithoutCost: number }) => string} */
export const describeSpent = ({ usd, jobsWithoutCost: count }) =>
  dollars(usd) + (count ? ` (${grouped(count)} job${count > 1 ? "s" : ""} reported no cost)` : "");

const DELIVERED = {
  "pull-request": "opened a pull request",
  "commits": "added commits",
  "no-changes": "no changes",
};

/**
 * What a job's result says apart from its answer and its link, as clauses.
 * @type {(job: { step?: string, result?: { delivered?: keyof typeof DELIVERED, costUsd?: number } }) => string}
 */
export function describeResult({ step, result: { delivered, costUsd } = {} }) {
  return [
    step && `failed at the step “${step}”`,
    delivered && DELIVERED[delivered],
    costUsd !== undefined && `cost ${dollars(costUsd)}`,
  ].filter(Boolean).join(", ");
}

/**
 * The attempts and times of a job, as clauses.
 * @type {(job: { state: string, attempts: number, queuedAt: number, startedAt?: number, endedAt?: number, dueAt?: number }, now: number) => string}
 */
export function describeProgress({ state, attempts, queuedAt, startedAt, endedAt, dueAt }, now) {
  const clauses = [`queued ${ago(queuedAt, now)}`];
  if (attempts) {
    clauses.push(
      state === "running" ? `attempt ${attempts}` : `${attempts} attempt${attempts > 1 ? "s" : ""}`,
    );
  }
  if (state === "running" && startedAt) clauses.push(`started ${ago(startedAt, now)}`);
  if (dueAt) clauses.push(`next attempt ${dueAt > now ? fromNow(dueAt, now) : `due ${ago(dueAt, now)}`}`);
  if (endedAt && startedAt && state !== "taken") clauses.push(`ran ${duration(endedAt - startedAt)}`);
  if (endedAt) clauses.push(`${state === "taken" ? "taken" : "ended"} ${ago(endedAt, now)}`);
  return clauses.join(", ");
}
