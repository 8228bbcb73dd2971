// What a job ends with.
import type { Put } from "../store/store.ts";
import { DAY } from "../system/clock.ts";

export interface JobResult {
  /** For the requester, in Markdown. */
  answer?: string;
  /** What it made, such as a pull request. */
  url?: string;
  /** What all its attempts have cost. */
  costUsd?: number;
  /** What `--agent` did with the work. */
  delivered?: "pull-request" | "commits" | "no-changes";
}

/** No job costs more. A larger report could overflow the sums of what was spent. */
const MOST_USD = 1_000_000;

/** A job's total once it is `reported` anew. It never falls, so that no part of it is counted twice. */
export function costAfter(before: JobResult | undefined, reported: number | undefined): number | undefined {
  return reported === undefined
    ? before?.costUsd
    : Math.min(Math.max(reported, before?.costUsd ?? 0), MOST_USD);
}

/** The steps of `--agent`, in order. */
export type AgentStep = "checking" | "preparing" | "running" | "collecting" | "pushing" | "opening";

/** The latest check of `--agent` by a worker on this store, which `postern doctor` cannot make itself. */
export interface AgentCheck {
  at: number;
  host: string;
  agent: string;
  isSandboxed: boolean;
  /** Why the worker refused to start. */
  problem?: string;
}

export const AGENT_CHECK_KEY = "agent-check";

/** A problem is forgotten after a day, as whoever met it may have gone on without an agent. */
export const agentCheckRow = (value: AgentCheck): Put => (
  { key: AGENT_CHECK_KEY, value, expires: value.at + (value.problem ? DAY : 365 * DAY) }
);
