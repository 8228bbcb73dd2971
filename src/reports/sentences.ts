// A line of history in plain words.
import { KINDS } from "../gate/kinds.ts";
import { type Explanation, HOLDS, REFUSALS, WAITS, WATCH_ENDS } from "../gate/reasons.ts";
import { type Decision, JOB_OUTCOMES } from "../history/decision.ts";
import { JOB_REASONS } from "../jobs/record.ts";
import { HOUR } from "../system/clock.ts";
import { plural, printable } from "../system/text.ts";
import { itemUrl, NO_CONFIG, type RunningConfig } from "./running-config.ts";
import { seemsToAsk } from "./chatter.ts";
import { shellWord } from "./shell.ts";
import { itemName } from "./subject.ts";
import { duration, wasSeenLate } from "./units.js";
import { howToAsk, requestCommand, rulesOn } from "./ways-to-ask.ts";

export const EXPLANATIONS: Record<string, Explanation | undefined> = {
  ...REFUSALS,
  ...HOLDS,
  ...WAITS,
  ...JOB_REASONS,
};

export const DOORS = { webhook: "by webhook", poll: "by polling", command: "by command" };

/** Whether it tells of a job, rather than of the event that asked for the job. */
export const isJobLine = (line: Pick<Decision, "outcome">): boolean =>
  JOB_OUTCOMES.some((outcome) => outcome === line.outcome);

function describeAction(line: Decision): string {
  const { event, kind, repo, actor, labels = [] } = line;
  if (isJobLine(line)) return actor ? `${actor}'s request` : "A request";
  if (!repo) return `A delivery of ${event} arrived`;
  const who = actor ?? "Someone";
  if (!labels.length) return `${who} ${kind ? KINDS[kind].deed : `caused ${event}`}`;
  return `${who} added the label${labels.length > 1 ? "s" : ""} ${
    labels.map((label) => `“${label}”`).join(", ")
  }`;
}

/** What a reason means for this line, where a name or a setting's value says more than the general words. */
export function explainWithDetails(
  line: Decision,
  config: RunningConfig,
): Partial<Explanation> {
  const { reason, actor, repo, connection, rule, kind } = line;
  const { rules } = config;
  if (
    reason === "no-matching-pr-trigger" && kind === "labeled" && rules &&
    !rulesOn(line, config, kind).length
  ) {
    return { means: "No rule covers labels on pull requests." };
  }
  if (reason === "self" && Array.isArray(rules?.self)) {
    return { advice: `If ${actor} is not the agent, take that login out of POSTERN_SELF and restart.` };
  }
  const refusesActor = Object.values(KINDS).some(({ notAWriter }) => notAWriter === reason);
  if (refusesActor && actor) {
    const advice = actor.endsWith("[bot]")
      ? `To let ${actor} ask, list it in the rule's on.bots.`
      : undefined;
    return { means: `${actor} has no write access to ${repo}.`, advice };
  }
  if (reason === "other-installation" && connection) {
    return {
      means: `It came from installation ${connection} of the App, which is not listed.`,
      advice: `To serve it, add ${connection} to GITHUB_APP_INSTALLATION_ID and restart.`,
    };
  }
  if (reason === "stale" && rules) {
    const age = `${plural(rules.maxAge / HOUR, "hour")} (POSTERN_MAX_AGE_HOURS)`;
    return { means: `It is older than ${age}, and an old approval is not a standing order.` };
  }
  if (reason === "item-fuse" && rules) {
    return {
      means: `The item already had ${
        plural(rules.maxJobsPerItem, "job")
      } in that hour (POSTERN_MAX_JOBS_PER_ITEM).`,
    };
  }
  const maxPerDay = rules?.inForce.find(({ index }) => index === rule)?.on.maxPerDay;
  if (reason === "daily-limit" && maxPerDay) {
    return {
      means: `triggers[${rule}] already had ${plural(maxPerDay, "job")} in those 24 hours (on.maxPerDay).`,
    };
  }
  return {};
}

export function explainReason(
  { reason, detail }: Pick<Decision, "reason" | "detail">,
  given?: Partial<Explanation>,
): Explanation {
  const { means, advice } = { means: `${reason}.`, ...EXPLANATIONS[reason ?? ""], ...given };
  return { means: detail ? `${means.replace(/\.$/, "")} (${detail}).` : means, advice };
}

/** The advice of `JOB_REASONS` names commands that take an `ID`. */
export const adviceFor = (job: string, advice?: string): string | undefined =>
  advice?.replace(/\bID\b/g, () => printable(shellWord(job)));

function explain(line: Decision, config: RunningConfig): Explanation {
  const { outcome, reason, detail, jobs = [], flow, rule, firstDoor, attempt = 1, ms } = line;
  const served = `${jobs.length > 1 ? "jobs" : "job"} ${jobs.join(", ")}`;
  const job = `Job ${jobs[0]}`;
  const because = (lead: string): Explanation => {
    if (!reason) return { means: lead };
    const { means, advice } = explainReason(line);
    return { means: `${lead} ${means}`, advice: adviceFor(jobs[0], advice) };
  };
  switch (outcome) {
    case "queued":
      return {
        means: `It matched triggers[${rule}] and became ${served}${flow ? ` (flow ${flow})` : ""} in ${
          duration(ms)
        }.`,
      };
    case "duplicate": {
      const how = firstDoor ? ` ${DOORS[firstDoor]}` : "";
      const end = jobs.length ? `, and is ${served}` : reason && ", and was refused";
      return { means: `The same event had already come${how}${end ?? ""}.` };
    }
    case "coalesced":
      if (reason === "one-act") {
        return { means: `It came in one go with opening the item, so ${served} serves both.` };
      }
      return { means: `The same rule fired on this item within 10 minutes of it, so ${served} serves both.` };
    case "released":
      return { means: `An operator waived the hold “${reason}”.` };
    case "discarded":
      return { means: "An operator ended it without a job." };
    case "error":
      return {
        means: `The delivery could not be taken in: ${detail}.`,
        advice:
          "Mend the cause and redeliver it from the forge. Polling, where it is on, also finds the event.",
      };
    case "running":
      return { means: `${job} began attempt ${attempt}, ${duration(ms)} after it was queued.` };
    case "succeeded":
      return { means: `${job} succeeded on attempt ${attempt}, ${duration(ms)} after it was queued.` };
    case "retrying":
      return { means: because(`${job} went back to the queue after attempt ${attempt}.`).means };
    case "failed":
      return because(`${job} failed after ${plural(attempt, "attempt")}.`);
    case "cancelled":
      return because(`${job} was cancelled.`);
    case "taken":
      return { means: `${job} was taken by a consumer that does not report how it ends.` };
    case "retried":
      return { means: `An operator put job ${jobs[0]} back in the queue.` };
    case "ignored":
    case "refused":
    case "held":
    case "waiting":
      return reason
        ? explainReason(line, explainWithDetails(line, config))
        : { means: "It is stored, and a running postern will decide it." };
  }
}

/** Who did what, and what came of it. */
export const sentencesOf = (
  line: Decision,
): string[] => [describeAction(line), explain(line, NO_CONFIG).means];

/** A line with its words. */
export type ExplainedLine<Line extends Decision = Decision> =
  & Omit<Line, "inbox" | "again" | "request" | "comment">
  & Explanation
  & {
    item?: string;
    /** The item's page on its forge. */
    url?: string;
    /** Who did what. */
    deed: string;
    /** It is the first line about an event that was done long before. */
    seenLate?: true;
  };

export function tell<Line extends Decision>(
  line: Line,
  config: RunningConfig = NO_CONFIG,
): ExplainedLine<Line> {
  const { inbox: _inbox, again, request: _request, comment: _comment, ...facts } = line;
  const { means, advice: general } = explain(line, config);
  const isTurnedAway = line.outcome === "ignored" || line.outcome === "refused";
  const advice = isTurnedAway ? stepAfterRefusal(line, general, config) : general;
  const seenLate = !again && wasSeenLate(line) || undefined;
  const about = { seenLate, item: itemName(line), url: itemUrl(line, config) };
  return { ...facts, ...about, deed: printable(describeAction(line)), means: printable(means), advice };
}

/** For a request that came to nothing: what to change first, if anything, and how to ask under the rules in force. */
function stepAfterRefusal(
  line: Decision,
  first: string | undefined,
  config: RunningConfig,
): string | undefined {
  if (!seemsToAsk(line, config) || line.reason === "newer-push") return undefined;
  if (line.reason && line.reason in WATCH_ENDS) return first;
  // A label that was refused for who added it is still there, and an operator can approve the item as it is.
  const mayApprove = line.reason === "author-not-allowed" && line.kind === "labeled";
  const byHand = mayApprove &&
    `Or, if it is open and still has the label, approve it yourself: ${requestCommand(line, config)}`;
  return printable([first, howToAsk(line, config), byHand].filter(Boolean).join(" "));
}
