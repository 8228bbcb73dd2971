// The status comment of a request. Its words are postern's own: never a user's text, or a job's output.
import { breakUpPhrases } from "../forges/harmless.ts";
import { type Explanation, HOLDS, REFUSALS } from "../gate/reasons.ts";
import type { Request } from "../history/decision.ts";
import { followUpOf } from "../jobs/agents-work.ts";
import { JOB_REASONS } from "../jobs/record.ts";
import { digest } from "../system/text.ts";
import type { RequestStatus } from "./request-status.ts";

/** Lets postern find its comment again, when it cannot know whether a post arrived. */
export const markerOf = (request: Request): string => digest(`feedback:${request.key}`);

/** All of it is a quote, which no rule hears, not even one that is added later. */
export function commentFor(status: RequestStatus, phrases: string[]): string {
  return withMarker(breakUpPhrases(asQuote(paragraphs(status)), phrases), markerOf(status.request));
}

export const asQuote = (paragraphs: string[]): string =>
  paragraphs.filter(Boolean).map((text) => `> ${text.trimEnd()}`).join("\n>\n");

export const withMarker = (text: string, marker: string): string => `${text}\n\n<!-- ${marker} -->`;

/** Some forges allow more in a name than is safe in a code span or a shell. */
const itemIn = (request?: Request): string =>
  request && /^[\w./-]+$/.test(request.repo.name) ? `${request.repo.name}#${request.number}` : "ITEM";

export const adviceAfterFailure = (request: Request | undefined, job: string): string =>
  `Ask again for a new job. Whoever runs postern can see more with \`postern why ${itemIn(request)}\`, ` +
  `and run it again with \`postern retry ${job}\`.`;

export const nameJobs = (ids: string[]): string =>
  `${ids.length > 1 ? "Jobs" : "Job"} ${ids.map((id) => `\`${id}\``).join(", ")}`;

function paragraphs({ request, state, reason = "", jobs, servedBy = [] }: RequestStatus): string[] {
  const item = itemIn(request);
  const alike = jobs.filter((job) => job.state === state);
  const hasFollowUps = jobs.some(({ id }) => followUpOf(id));
  const share = jobs.length > 1
    ? ` (${alike.length} of ${jobs.length} ${hasFollowUps ? "jobs" : "replicas"})`
    : "";
  const footer = nameJobs(alike.map(({ id }) => id));
  const means = (reasons: Record<string, Explanation>): string => reasons[reason]?.means ?? "";

  switch (state) {
    case "queued":
      return [`👀 **Queued**${share}. It starts when a worker is free.`, footer];
    case "running":
      return [`👀 **Running**${share}.`, footer];
    case "taken":
      return [`👀 **Handed over**${share} to a worker that does not report back.`, footer];
    case "succeeded":
      return [`🚀 **Succeeded**${share}.`, footer];
    case "failed":
      return [
        `😕 **Failed**${share}. ${means(JOB_REASONS)}`,
        adviceAfterFailure(request, alike[0].id),
      ];
    case "cancelled":
      return [`**Cancelled**${share}. ${means(JOB_REASONS)}`, "Ask again if the work is still wanted."];
    case "held":
      return [
        `😕 **Held**, so no ${jobs.length ? "follow-up" : "job"} has started. ${means(HOLDS)}`,
        `Whoever runs postern can see what to check with \`postern why ${item}\`, ` +
        `and let it through with \`postern release ${item}\`.`,
      ];
    case "released":
      return ["**Released.** It is being checked again."];
    case "refused":
      return [
        `😕 **Refused**, so no job will start. ${means(REFUSALS)}`,
        `Editing the request changes nothing, so ask anew. Whoever runs postern can see more with \`postern why ${item}\`.`,
      ];
    case "served":
      return [`**No new job**, as the same was asked for already. ${nameJobs(servedBy)}`];
    case "dropped":
      return [`**Ended** without a job. ${means(REFUSALS)}`, "Ask again if the work is still wanted."];
  }
}
