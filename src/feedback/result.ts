// The message that tells how a job ended.
import { followUpOf } from "../jobs/agents-work.ts";
import { linkOf } from "../jobs/link.ts";
import type { JobRecord } from "../jobs/record.ts";
import { JOB_REASONS } from "../jobs/record.ts";
import type { AgentStep, JobResult } from "../jobs/result.ts";
import { adviceAfterFailure, nameJobs } from "./comment.ts";
import type { Message } from "./messages.ts";

const DELIVERED: Record<NonNullable<JobResult["delivered"]>, string> = {
  "pull-request": "Opened a pull request.",
  "commits": "Added commits.",
  "no-changes": "No changes were made.",
};

const DURING: Record<AgentStep, string> = {
  checking: "checking the job",
  preparing: "preparing the checkout",
  running: "running the agent",
  collecting: "collecting the agent's work",
  pushing: "pushing the work",
  opening: "opening the pull request",
};

/** A job that has neither a result nor a failed step has none. */
export function resultMessage(job: JobRecord): Message | undefined {
  const { state, origin, result, step, reason, replicas } = job;
  // A retried job ends again, and that is news.
  const id = `result:${job.id}:${job.retries ?? 0}:${job.endedAt}`;
  const replica = replicas ? ` (replica ${replicas.indexOf(job.id) + 1} of ${replicas.length})` : "";
  const round = followUpOf(job.id)?.round;
  const which = round ? ` (follow-up ${round}, for failed checks)` : replica;

  if (state === "failed" && (step || result)) {
    const during = step ? ` while ${DURING[step]}` : "";
    const means = reason ? JOB_REASONS[reason].means : "";
    const advice = adviceAfterFailure(origin.request, job.id);
    return { id, origin, says: [`😕 **Failed**${during}${which}. ${means}`, advice] };
  }
  if (state !== "succeeded" || !result) return undefined;
  const delivered = result.delivered ? ` ${DELIVERED[result.delivered]}` : "";
  const says = [`🚀 **Done**${which}.${delivered}`, nameJobs([job.id])];
  return { id, origin, says, link: linkOf(result), answer: result.answer?.trimEnd() };
}
