// The one thing to do, with which `why` ends.
import type { Circumstances, Note } from "./circumstances.ts";
import type { ToldJob } from "./jobs.ts";
import { shellWord } from "./sentences.ts";
import type { Story } from "./stories.ts";

interface Situation extends Circumstances {
  name: string;
  events: Story[];
  jobRecords: ToldJob[];
  /** Why its jobs do not start, or do not end. */
  delays: Note[];
}

const firstAdvice = (notes: Note[]): string | undefined => notes.find(({ advice }) => advice)?.advice;

/** What waits for the operator comes first, then what is under way, then how to get a job. */
export function nextStep({ name, events, jobRecords, obstacles, delays, hints }: Situation): string {
  const held = events.findLast(({ release }) => release);
  if (held) return `Start it with ${held.release}, or add --discard to end it without a job.`;

  const follow = `Follow it with postern log ${shellWord(name)} --follow`;
  const undecided = events.findLast(({ waiting }) => waiting);
  if (undecided) return firstAdvice(obstacles) ?? undecided.advice ?? follow;

  const open = jobRecords.findLast(({ state }) => state === "waiting" || state === "running");
  if (open) return firstAdvice(delays) ?? `${follow}, or stop it with ${open.command}`;
  const job = jobRecords.at(-1);
  if (job?.state === "failed") return `Mend what made it fail, then run it again with ${job.command}`;

  const last = events.at(-1);
  const gotJob = last?.steps.some(({ jobs }) => jobs?.length) ?? !!job;
  if (!gotJob) {
    return firstAdvice(obstacles) ?? last?.advice ?? firstAdvice(hints) ??
      "For a job, ask in a way that a rule listens for; postern check lists the rules.";
  }
  if (job?.state === "cancelled") return `To run it after all, use ${job.command}`;
  if (job?.state === "taken") {
    return `Ask its consumer how it ended. If that lost it, use postern retry ${shellWord(job.id)}`;
  }
  return firstAdvice(obstacles) ?? "Nothing is outstanding. For another job, ask again on the forge.";
}
