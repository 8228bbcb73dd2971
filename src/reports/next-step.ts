// What to do about each request, and the one thing with which `why` ends.
import type { Background } from "./background.ts";
import type { Circumstances, Note } from "./circumstances.ts";
import type { ToldJob } from "./jobs.ts";
import { shellWord } from "./shell.ts";
import type { Story } from "./stories.ts";
import { howToAsk } from "./ways-to-ask.ts";

export interface Situation extends Circumstances {
  background: Background;
  /** Oldest first, without those that a later request has made up for. */
  jobs: ToldJob[];
  /** Why its jobs do not start, or do not end. */
  delays: Note[];
}

/** A retry would carry the same request and limits, and so fail in the same way. */
const NEEDS_NEW_REQUEST = ["over-budget", "cannot-run"];

const firstAdvice = (notes: Note[]): string | undefined => notes.find(({ advice }) => advice)?.advice;
const jobsOf = ({ steps }: Story): string[] => steps.flatMap(({ jobs }) => jobs ?? []);
const isOpen = ({ state }: ToldJob): boolean => state === "waiting" || state === "running";

/** A failure matters most, then what is under way. */
const mostPressing = (jobs: ToldJob[]): ToldJob | undefined =>
  jobs.findLast(({ state }) => state === "failed") ?? jobs.findLast(isOpen) ?? jobs.at(-1);

function stepForJob(job: ToldJob, { delays }: Situation): string | undefined {
  const id = shellWord(job.id);
  if (isOpen(job)) {
    return firstAdvice(delays) ?? `Follow it with postern log ${id} --follow, or stop it with ${job.command}`;
  }
  if (job.state === "taken") return `Ask its consumer how it ended. If that lost it, use postern retry ${id}`;
  if (job.state === "failed") return job.advice ?? `Mend what made it fail, then: ${job.command}`;
  return job.state === "cancelled" ? job.advice : undefined;
}

/** Whether `later` asked in the same way on the same item, and was not turned away. */
function makesUpFor(later: Story, earlier: Story): boolean {
  const way = ({ item, steps }: Story): string => {
    const { forge, kind, labels, actor } = steps.findLast(({ labels }) => labels) ?? steps[0];
    // Anybody's label asks for the same work, but each person's words are their own.
    return [item, forge, kind, kind === "labeled" ? labels : actor].join().toLowerCase();
  };
  return !!(later.release || later.waiting || jobsOf(later).length) && way(later) === way(earlier);
}

/** Gives each request the step that holds now, which its last line cannot know. */
export function withSteps(requests: Story[], situation: Situation): Story[] {
  const stepFor = (request: Story, index: number): string | undefined => {
    if (request.release) return request.advice;
    if (request.waiting) return firstAdvice(situation.obstacles) ?? request.advice;
    const ids = jobsOf(request);
    const job = mostPressing(situation.jobs.filter(({ id }) => ids.includes(id)));
    if (!job) {
      const isSettled = ids.length || requests.slice(index + 1).some((later) => makesUpFor(later, request));
      return isSettled ? undefined : request.advice;
    }
    const step = stepForJob(job, situation) ?? request.advice;
    const asksAnew = job.state === "failed" && NEEDS_NEW_REQUEST.includes(job.reason ?? "");
    return asksAnew ? `${step} ${howToAsk(request.steps[0], situation.background)}` : step;
  };
  return requests.map((request, index) => ({ ...request, advice: stepFor(request, index) }));
}

/** What waits for the operator comes first, then what is under way, then how to get a job. */
export function nextStep(requests: Story[], situation: Situation): string {
  const { jobs, obstacles, hints, askAgain } = situation;
  const held = requests.findLast(({ release }) => release);
  if (held) return `Start it with ${held.release}, or add --discard to end it without a job.`;

  const undecided = requests.findLast(({ waiting }) => waiting);
  if (undecided) {
    return undecided.advice ?? `Follow it with postern log ${shellWord(undecided.delivery)} --follow`;
  }

  const job = mostPressing(jobs);
  const owner = requests.find((request) => jobsOf(request).includes(job?.id ?? ""));
  const forJob = job && (owner?.advice ?? stepForJob(job, situation));
  const last = requests.at(-1);
  if (forJob && (!last || job.state === "failed" || isOpen(job))) return forJob;

  if (!last && !job) return firstAdvice([...obstacles, ...hints]) ?? askAgain;
  if (last?.advice && jobsOf(last).length) return last.advice;
  return firstAdvice(obstacles) ?? last?.advice ?? `Nothing is outstanding. ${askAgain}`;
}
