// The worker's part in `run.untilGreen`: it starts the watch on each commit, and runs a follow-up only while it is wanted.
import type { PullRequest } from "../forges/code-host.ts";
import { watchRows } from "../intake/watch.ts";
import { followUpId, followUpOf } from "../jobs/agents-work.ts";
import type { Put } from "../store/store.ts";
import { Failed } from "./failed.ts";
import type { Work } from "./git/mod.ts";
import type { AgentJob } from "./job.ts";
import { descriptionOf, titleOf } from "./pull-request-text.ts";

/** The pull request that has the work. */
export type Delivered = Pick<PullRequest, "number" | "url"> & { head: string; base: string };

/** The rows that have postern watch the checks on `commit`, if the job's rule asks for that. */
export async function watchOn(
  job: AgentJob,
  { number, url, head, base }: Delivered,
  { commit, start }: Pick<Work, "commit" | "start">,
): Promise<Put[]> {
  const { task, progress, attempt: { store, clock, message, job: { id, retries } } } = job;
  const rounds = Number(task.untilGreen ?? 0);
  // A fork's code is pushed so that no checks run, and a follow-up's push would run them.
  if (!rounds || progress.saved.destination?.hasForkCode) return [];

  // A job that an operator has retried makes other commits, which have follow-ups of their own.
  const { first, round } = followUpOf(id) ?? { first: retries ? `${id}-retry-${retries}` : id, round: 0 };
  const isSameItem = task.target.type === "pull_request" && task.target.number === number;
  const { title, body } = isSameItem ? task.target : { title: titleOf(job), body: descriptionOf(job) };
  const target = {
    type: "pull_request",
    number,
    title,
    body,
    head: { ref: head, sha: commit },
    base: { ref: base },
  };
  const { replica: _replica, replicas: _replicas, failingChecks: _failing, ...data } = message.data;
  const followUp = { id: followUpId(first, round + 1), data: { ...data, kind: task.kind, target } };
  const watch = { pushedBy: id, commit, parent: start, url, followUp, hasRoundsLeft: round < rounds };
  return await watchRows(store, watch, number, clock.now());
}

/** After a follow-up that changed nothing, postern has one last look at the same commit. */
export async function watchAgain(job: AgentJob): Promise<Put[]> {
  const { number, head } = job.task.target;
  if (!isFollowUp(job) || !head?.sha) return [];
  const { url, base } = await job.host.pullRequest(number);
  return await watchOn(job, { number, url, head: head.ref, base: base.ref }, {
    commit: head.sha,
    start: head.sha,
  });
}

export const isFollowUp = ({ attempt }: AgentJob): boolean => !!followUpOf(attempt.job.id);

/** Ends a follow-up whose pull request has moved on. Nobody asked for its work anywhere else. */
export const unwanted = ({ state }: Pick<PullRequest, "state">): Failed =>
  new Failed({ reason: state === "open" ? "newer-push" : "closed", isUnwanted: true });
