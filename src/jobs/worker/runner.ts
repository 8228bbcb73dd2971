// The seam between a worker, which takes jobs and records their ends, and what it does with each.
import type { Message } from "../../store/queue.ts";
import type { JobStore } from "../change.ts";
import type { JobReason, JobRecord } from "../record.ts";
import type { AgentStep, JobResult } from "../result.ts";
import type { OutputFile } from "./output.ts";
import type { Exit, Launch } from "./program.ts";

/** One attempt at one job. */
export interface Attempt extends JobStore {
  job: JobRecord;
  message: Message;
  output: OutputFile;
  /** The worker's `--timeout`. */
  timeout: number;
  /** Its reason is the `AttemptFailure` to report. */
  stop: AbortSignal;
  /** Runs a program, which does not outlive the worker. */
  run(launch: Launch): Promise<Exit>;
}

export interface AttemptFailure {
  reason: JobReason;
  detail?: string;
  step?: AgentStep;
  /** Another attempt would end the same way, or must not be paid for. */
  isFinal?: boolean;
  /** Nothing went wrong: the job is no longer wanted, and counts as cancelled. */
  isUnwanted?: true;
}

export interface AttemptEnd {
  /** Absent for a success. */
  failure?: AttemptFailure;
  /** Its cost is that of all the job's attempts so far. */
  result?: JobResult;
}

export type Runner = (attempt: Attempt) => Promise<AttemptEnd>;
