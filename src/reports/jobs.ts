// Jobs and their consumers, as reports show them.
import type { Explanation } from "../gate/reasons.ts";
import { consumers, type WorkerRecord } from "../jobs/consumers.ts";
import { lastLines, readOutput } from "../jobs/output.ts";
import { isUnfinished, JOB_STATES, type JobRecord, type JobState } from "../jobs/record.ts";
import { countJobs, failuresNeedingAttention, jobsIn, jobsOn } from "../jobs/read.ts";
import { type Budget, readSpending, type Spending } from "../jobs/spending.ts";
import type { QueueState } from "../store/queue.ts";
import type { Store } from "../store/store.ts";
import { DAY, HOUR, MINUTE } from "../system/clock.ts";
import { printable } from "../system/text.ts";
import { itemUrl, type RunningConfig } from "./running-config.ts";
import { tellResult, type ToldResult } from "./result.ts";
import { adviceFor, explainReason } from "./sentences.ts";
import { shellWord } from "./shell.ts";
import { itemName } from "./subject.ts";

const MOST_LISTED = 20;
const MOST_OF_A_STATE = 8;
const MOST_RUNNING = 100;
const MOST_ENDED = 3;
const LINES_SHOWN = 5;
/** The page fetches the status every few seconds. `why` has the whole answer. */
const LONGEST_ANSWER = 1000;
/** A consumer that does not report how a job ends is taken to be busy with it for this long. */
const TAKEN_LASTS = 15 * MINUTE;

type JobProgress = Pick<
  JobRecord,
  "id" | "state" | "attempts" | "queuedAt" | "startedAt" | "endedAt" | "reason" | "output"
>;

/** A job with its words. `means` is empty unless something went wrong. */
export interface ToldJob extends JobProgress, Explanation {
  forge: string;
  item?: string;
  url?: string;
  flow?: string;
  /** When its next attempt may start. */
  dueAt?: number;
  /** The step at which `--agent` failed. */
  step?: JobRecord["step"];
  result?: ToldResult;
  /** The end of what its latest attempt printed, if that went wrong. */
  lastLines?: string[];
  /** What an operator would do with it next, if anything. */
  command?: string;
}

const NEXT_COMMAND: Partial<Record<JobState, string>> = {
  waiting: "cancel",
  running: "cancel",
  failed: "retry",
  cancelled: "retry",
};

/** An answer past `longestAnswer` characters is cut. */
export function tellJob(job: JobRecord, config: RunningConfig, longestAnswer?: number): ToldJob {
  const { id, state, attempts, queuedAt, startedAt, endedAt, reason, output, origin } = job;
  const course = { id, state, attempts, queuedAt, startedAt, endedAt, reason, output };
  const { means = "", advice } = reason ? explainReason(job) : {};
  const verb = NEXT_COMMAND[state];
  return {
    ...course,
    forge: origin.forge,
    item: itemName(origin),
    url: itemUrl(origin, config),
    flow: origin.flow,
    dueAt: state === "waiting" ? job.notBefore : undefined,
    ...tellResult(job, longestAnswer),
    means: printable(means),
    advice: adviceFor(id, advice),
    command: verb && `postern ${verb} ${shellWord(id)}`,
  };
}

/** With the end of its output, if its last attempt failed. */
export async function withLastLines(
  store: Store,
  job: JobRecord,
  told: ToldJob,
): Promise<ToldJob> {
  const wentWrong = job.state === "failed" || (job.state === "waiting" && job.reason);
  const output = wentWrong ? await readOutput(store, job.id, job.attempts) : undefined;
  return { ...told, lastLines: output && lastLines(output, LINES_SHOWN) };
}

/** For a list of many jobs. */
export const tellBriefly = (store: Store, jobs: JobRecord[], config: RunningConfig): Promise<ToldJob[]> =>
  Promise.all(
    jobs.map((job) => withLastLines(store, job, tellJob(job, config, LONGEST_ANSWER))),
  );

export interface JobFigures {
  counts: Record<JobState, number>;
  /** The newest of those that nobody has retried or dismissed. */
  failures: ToldJob[];
  /** How many there are, among the newest `FAILURES_EXAMINED` failures. */
  failureCount: number;
  /** Those that run, those that have waited longest, then those that ended last. */
  latest: ToldJob[];
  /** When a job last started, or was taken. */
  lastStartedAt?: number;
  /** Since when a waiting job could have started, with no consumer busy. */
  idleSince?: number;
  /** A flow that has jobs waiting, and that every worker leaves to others. */
  unservedFlow?: string;
  /** A job that counts as running, though its worker is not heard from. */
  stranded?: ToldJob;
  /** A job that has been running for longer than any should. */
  overrunning?: ToldJob;
}

export interface Work {
  /** `workers` is unknown for a queue file that `postern-work` neither reads nor read last. `spentBudget` stops them all. */
  queue: QueueState & { destination: string; oldestAt?: number; spentBudget?: Budget };
  jobs: JobFigures;
  spending: Spending;
}

export async function readWork(store: Store, config: RunningConfig, now: number): Promise<Work> {
  const [state, size, { workers, connected, lastStartedAt }, counts, failures, spending, ...byState] =
    await Promise
      .all([
        store.queue.state(),
        store.queue.size(),
        consumers(store, now),
        countJobs(store),
        failuresNeedingAttention(store),
        readSpending(store, now),
        ...JOB_STATES.map((state) =>
          jobsIn(store, state, state === "running" ? MOST_RUNNING : MOST_OF_A_STATE)
        ),
      ]);
  const jobs = byState.flat();
  const { running = [], waiting = [], taken = [] } = Object.groupBy(jobs, ({ state }) => state);
  const ended = jobs.filter((job) => !isUnfinished(job))
    .sort((a, b) => (b.endedAt ?? 0) - (a.endedAt ?? 0)).slice(0, MOST_ENDED);
  const knowsEveryWorker = workers.length > 0 && workers.length >= (connected ?? 0);
  const isServed = (flow: string): boolean =>
    workers.some(({ flows }) => !flows?.length || flows.includes(flow));
  const stranded = running.find(({ worker }) =>
    worker ? !workers.some(({ id }) => id === worker) : connected === 0
  );
  const overrunning = running.find(({ worker, startedAt = now }) =>
    now - startedAt > longestRun(workers.find(({ id }) => id === worker))
  );
  const isBusy = running.length > 0 || taken.some(({ endedAt = 0 }) => now - endedAt < TAKEN_LASTS);
  const dueTimes = isBusy ? [] : await Promise.all(waiting.map((job) => dueTime(store, job)));
  const lastWorkedAt = Math.max(lastStartedAt ?? 0, ...ended.map((job) => job.startedAt && job.endedAt || 0));
  // Of the queue file's consumers, only `postern-work` makes attempts.
  const wasWorkedLast = jobs.some(({ state, startedAt }) =>
    state !== "taken" && startedAt && startedAt >= (lastStartedAt ?? 0)
  );
  const told = (job: JobRecord): ToldJob => tellJob(job, config, LONGEST_ANSWER);
  return {
    queue: {
      destination: store.queue.destination,
      ...state,
      // With those that are between attempts.
      waiting: size,
      workers: workers.length
        ? Math.max(workers.length, connected ?? 0)
        : connected ?? (wasWorkedLast ? 0 : undefined),
      oldestAt: waiting[0]?.queuedAt,
      spentBudget: knowsEveryWorker && spending.budget?.stoppedWorkers === workers.length
        ? spending.budget
        : undefined,
    },
    spending,
    jobs: {
      counts,
      failures: await tellBriefly(store, failures.slice(0, MOST_LISTED), config),
      failureCount: failures.length,
      latest: await tellBriefly(store, [...running, ...waiting, ...ended], config),
      lastStartedAt,
      idleSince: dueTimes.length ? Math.max(lastWorkedAt, Math.min(...dueTimes)) : undefined,
      stranded: stranded && told(stranded),
      overrunning: overrunning && told(overrunning),
      unservedFlow: knowsEveryWorker
        ? waiting.map(({ origin }) => origin.flow ?? "").find((flow) => !isServed(flow))
        : undefined,
    },
  };
}

/** `--agent` allows itself this long, with its steps before and after the agent. Other workers do not tell. */
const longestRun = (worker?: WorkerRecord): number => worker ? 2 * worker.timeout + HOUR : DAY;

/** Jobs on one item run in order, so one that is between attempts holds up the others. */
async function dueTime(store: Store, job: JobRecord): Promise<number> {
  const onItem = [job, ...await jobsOn(store, job.origin)].filter(isUnfinished);
  return Math.max(job.queuedAt, ...onItem.map(({ notBefore = 0 }) => notBefore));
}
