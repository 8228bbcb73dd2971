import type { Explanation } from "../gate/reasons.ts";
import type { WithdrawnBy } from "../gate/withdrawal.ts";
import type { Decision } from "../history/decision.ts";
import type { Counted } from "./daily-limit.ts";
import type { AgentStep, JobResult } from "./result.ts";

export const JOB_STATES = ["waiting", "running", "succeeded", "failed", "cancelled", "taken"] as const;
export type JobState = typeof JOB_STATES[number];

const SEE_OUTPUT = "postern output ID shows what it printed. Mend the cause, then: postern retry ID";

/** Why an attempt failed, or a job was cancelled. */
export const JOB_REASONS = {
  "exit-code": { means: "Its program did not exit with 0.", advice: SEE_OUTPUT },
  "timeout": { means: "Its program ran for longer than the worker's --timeout.", advice: SEE_OUTPUT },
  "not-started": {
    means: "The worker could not start its program.",
    advice: "Check the worker's command line, then: postern retry ID",
  },
  "stalled": { means: "Its agent made no progress for too long.", advice: SEE_OUTPUT },
  "over-budget": {
    means: "Its agent spent the rule's run.maxCostUsd.",
    advice: "Raise that limit, or ask for less: a retry would have the old limit.",
  },
  "cannot-run": {
    means: "The worker turned it down before any agent was paid.",
    advice: "Change what its detail names: a retry would carry the same request and rule.",
  },
  "step-failed": {
    means: "A step before or after its agent's run failed. Whatever the agent had finished is kept.",
    advice: "Mend the cause, then: postern retry ID",
  },
  "worker-lost": { means: "Its worker died while running it.", advice: "To run it again: postern retry ID" },
  "worker-stopped": { means: "Its worker was told to stop at once, and put it back." },
  "worker-failed": {
    means: "A BullMQ worker reported a failure.",
    advice: "Read that worker's log. To run it again: postern retry ID",
  },
  "put-off": { means: "A BullMQ worker put it back without a result." },
  "by-operator": { means: "An operator cancelled it.", advice: "To run it after all: postern retry ID" },
  "label-removed": { means: "Its label was taken back.", advice: "To run it after all: postern retry ID" },
  "closed": { means: "Its item was closed.", advice: "To run it after all: postern retry ID" },
  "newer-push": { means: "A newer commit was pushed, and that one has a job of its own." },
  "removed": {
    means: "Something other than postern removed it from the queue.",
    advice: "To run it after all: postern retry ID",
  },
  "outcome-unknown": {
    means: "It was deleted from the queue, and nothing tells whether it ran or how it ended.",
    advice: "Look at its worker's log. To run it again: postern retry ID",
  },
} satisfies Record<string, Explanation>;
export type JobReason = keyof typeof JOB_REASONS;

/** What a job's `queued` line says of the request. Every later line about the job repeats it. */
export type Origin = Pick<
  Decision,
  | "door"
  | "forge"
  | "delivery"
  | "event"
  | "kind"
  | "doneAt"
  | "repo"
  | "repoId"
  | "connection"
  | "type"
  | "number"
  | "actor"
  | "rule"
  | "flow"
  | "request"
>;

/** What has become of one job. */
export interface JobRecord {
  id: string;
  state: JobState;
  origin: Origin;
  /** Every job of its request, where there are several. */
  replicas?: string[];
  /** How often it has started. */
  attempts: number;
  /** When it was queued, or last retried by an operator. */
  queuedAt: number;
  /** Of the latest attempt. */
  startedAt?: number;
  endedAt?: number;
  /** When the next attempt is due. */
  notBefore?: number;
  reason?: JobReason;
  /** Such as `exit code 3`. It may be another worker's words, so it is for the operator alone. */
  detail?: string;
  /** The step at which `--agent` failed. */
  step?: AgentStep;
  /** A job that failed may have one too, such as its cost. */
  result?: JobResult;
  /** When it was counted among the jobs that ended with no cost reported. */
  withoutCostAt?: number;
  /** The `postern-work` that runs it. */
  worker?: string;
  /** Where the latest attempt's output is, as `host:path`. */
  output?: string;
  /** Its worker has been asked to stop it. */
  cancelling?: true;
  /** Its request was taken back while it ran. That attempt may finish, but there will be no other. */
  withdrawn?: WithdrawnBy;
  /** The daily limits that count it, until it is cancelled without having started. */
  counted?: Counted;
  /** The attempts that have failed since `queuedAt`. */
  failures?: number;
  /** How often an operator has sent it to the back of the queue. */
  retries?: number;
  /** It was found in the queue, and its data does not tell its repository's id or its request. */
  adopted?: true;
}

export const isDead = ({ state }: JobRecord): boolean => state === "failed" || state === "cancelled";
export const isUnfinished = ({ state }: JobRecord): boolean => state === "waiting" || state === "running";
