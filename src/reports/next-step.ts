// What to do about each request, and the one thing with which `why` ends.
import { hasName } from "../system/text.ts";
import type { RunningConfig } from "./running-config.ts";
import type { Causes, Note } from "./causes.ts";
import type { ToldJob } from "./jobs.ts";
import { shellWord } from "./shell.ts";
import type { EventReport } from "./events.ts";
import { howToAsk } from "./ways-to-ask.ts";

export interface Situation extends Causes {
  config: RunningConfig;
  /** Oldest first, without those that a later request has made up for. */
  jobs: ToldJob[];
  /** Why its jobs do not start, or do not end. */
  delays: Note[];
}

/** A retry would carry the same request and limits, and so fail in the same way. */
const NEEDS_NEW_REQUEST = ["over-budget", "cannot-run"];

const firstAdvice = (notes: Note[]): string | undefined => notes.find(({ advice }) => advice)?.advice;
const jobsOf = ({ steps }: EventReport): string[] => steps.flatMap(({ jobs }) => jobs ?? []);
const hasStarted = ({ steps }: EventReport, job: string): boolean =>
  steps.some(({ outcome, jobs }) => outcome === "queued" && jobs?.includes(job));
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

/** Whether `later` asked for the same work on the same item, and was not turned away. */
function makesUpFor(later: EventReport, earlier: EventReport): boolean {
  const [now, then] = [later, earlier].map(({ steps }) => steps.findLast(({ labels }) => labels) ?? steps[0]);
  if (!(later.release || later.waiting || jobsOf(later).length)) return false;
  if (later.item !== earlier.item || now.forge !== then.forge) return false;
  // Anybody's label asks for the same work, and so does an operator. Each person's words are their own.
  if (then.kind !== "labeled") return now.kind === then.kind && now.actor === then.actor;
  return now.kind === "requested" || !!now.labels?.some((label) => hasName(then.labels ?? [], label));
}

/** A release waives most holds, but it cannot waive an answer that the forge does not give. */
function stepForHold({ release, steps }: EventReport, config: RunningConfig): string {
  const [latest, ...earlier] = steps.filter(({ outcome }) => outcome === "held").toReversed();
  if (latest?.reason !== "lookup-failed") {
    return `Start it with ${release}, or add --discard to end it without a job.`;
  }
  if (!earlier.some(({ reason }) => reason === latest.reason)) {
    return `Mend the cause, if postern doctor shows one. Then have the forge asked again with ${release}, ` +
      "or add --discard to end it without a job.";
  }
  return `The forge did not answer after a release either. Unless you can mend the cause, end it with ` +
    `${release} --discard. ${howToAsk(latest, config)}`;
}

/** Gives each request the step that holds now, which its last line cannot know. */
export function withSteps(requests: EventReport[], situation: Situation): EventReport[] {
  const stepFor = (request: EventReport, index: number): string | undefined => {
    if (request.release) return request.advice;
    if (request.waiting) return firstAdvice(situation.obstacles) ?? request.advice;
    const ids = jobsOf(request);
    // A job's next step is shown only once, beside the request that started it.
    if (!hasStarted(request, ids[0]) && requests.some((other) => hasStarted(other, ids[0]))) return undefined;
    const job = mostPressing(situation.jobs.filter(({ id }) => ids.includes(id)));
    if (!job) {
      const isSettled = ids.length || requests.slice(index + 1).some((later) => makesUpFor(later, request));
      return isSettled ? undefined : request.advice;
    }
    const step = stepForJob(job, situation) ?? request.advice;
    const asksAnew = job.state === "failed" && NEEDS_NEW_REQUEST.includes(job.reason ?? "");
    return asksAnew ? `${step} ${howToAsk(request.steps[0], situation.config)}` : step;
  };
  return requests.map((request, index) => ({ ...request, advice: stepFor(request, index) }));
}

/** What waits for the operator comes first, then what is under way, then how to get a job. */
export function nextStep(requests: EventReport[], situation: Situation): string {
  const { jobs, obstacles, hints, askAgain } = situation;
  const held = requests.findLast(({ release }) => release);
  if (held) return stepForHold(held, situation.config);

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
