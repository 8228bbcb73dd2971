// What `postern-work --agent` has put on a forge. It notes each thing first, so the gate knows it when the event comes.
import type { WatchEnd } from "../gate/reasons.ts";
import type { Put } from "../store/store.ts";
import { DAY } from "../system/clock.ts";

/** A pull request may stay open for long, and its reviews still want its history. */
const KEPT = 180 * DAY;

export interface RepoOnForge {
  forge: string;
  repo: string;
}

export interface AgentCommit {
  /** The head that its work started from. */
  start: string;
}

/** A branch that the agent has made for a pull request of its own. */
export interface AgentBranch {
  /** On postern's clock. */
  madeAt: number;
  /** What the pull request was made for, and what the agent has answered since, oldest first. */
  request: string;
  answers: string[];
}

const prefix = ({ forge, repo }: RepoOnForge): string => `agent:${forge}:${repo.toLowerCase()}`;

export const agentCommitKey = (place: RepoOnForge, sha: string): string => `${prefix(place)}:commit:${sha}`;
export const agentBranchKey = (place: RepoOnForge, ref: string): string => `${prefix(place)}:branch:${ref}`;

export const agentRow = (key: string, value: AgentCommit | AgentBranch, now: number): Put => (
  { key, value, expires: now + KEPT }
);

/** A follow-up is one more job for a request whose checks failed. Its id alone keeps any round from being doubled. */
export const followUpId = (first: string, round: number): string => `${first}-followup-${round}`;

export function followUpOf(id: string): { first: string; round: number } | undefined {
  const [, first, round] = /^(.+)-followup-(\d+)$/.exec(id) ?? [];
  return first ? { first, round: Number(round) } : undefined;
}

/** As a follow-up's data has them, in `failingChecks`. */
export interface FailingCheck {
  name: string;
  log?: string;
}

/** How the watch on a job's commit ended, if not with a follow-up. */
export interface ChecksReport {
  reason: WatchEnd;
  at: number;
  commit: string;
  /** Of the pull request. */
  url: string;
  /** The first of the `count` checks that `reason` is about. */
  names: string[];
  count: number;
}

export const checksReportKey = (job: string): string => `checks:${job}`;
