// The checkout and the prompt.
import { hostname } from "node:os";
import type { PullRequest } from "../../forges/code-host.ts";
import type { Kind } from "../../gate/kinds.ts";
import {
  type AgentBranch,
  agentBranchKey,
  type AgentCommit,
  agentCommitKey,
} from "../../jobs/agents-work.ts";
import { type Destination, forIssue, forPullRequest } from "../destination.ts";
import { cannotRun } from "../failed.ts";
import { isFollowUp, unwanted } from "../follow-up.ts";
import { type Checkout, GitFailure, removeFolder } from "../git/mod.ts";
import { type AgentJob, repoOf } from "../job.ts";
import { writePrompt } from "../prompt/mod.ts";
import { wantedBranch } from "./deliver.ts";

const UNINVITED: Kind[] = ["opened", "pushed", "updated", "reopened", "ready"];
const MOST_OWN_PUSHES = 50;
const INTERRUPTED =
  "An earlier attempt at this task was cut short. Whatever it changed is still in the checkout.";

/** Resolves to the prompt. */
export async function prepare(job: AgentJob): Promise<string> {
  const { task, host, attempt, progress } = job;
  const earlierCheckout = progress.checkoutHere;
  const pull = task.target.type === "pull_request" ? host.pullRequest(task.target.number) : undefined;
  const [discussion, earlier, checkout] = await allEnded([
    host.discussion(task.target),
    pull?.then((found) => earlierWork(job, found)),
    earlierCheckout ?? checkOut(job, pull),
  ]);
  for (const note of checkout.notes) attempt.output.note(note);
  return await writePrompt({
    task,
    approvedAt: attempt.job.origin.doneAt ?? attempt.job.queuedAt,
    discussion,
    hasWrite: (actor) => host.hasWrite(actor),
    reference: host.reference(task.target),
    baseRef: pull && checkout.baseRef,
    notes: earlierCheckout ? [...checkout.notes, INTERRUPTED] : checkout.notes,
    earlier,
    failingChecks: task.failingChecks,
  });
}

/** Like `Promise.all`, but no git is still at work in the job's folder when it rejects. */
async function allEnded<T extends unknown[] | []>(work: T): Promise<{ [K in keyof T]: Awaited<T[K]> }> {
  await Promise.allSettled(work);
  return await Promise.all(work);
}

async function checkOut(job: AgentJob, pull?: Promise<PullRequest>): Promise<Checkout> {
  const { host, mirror, progress, repository: { defaultBranch } } = job;
  const [committer, found] = await Promise.all([host.committer(), pull]);
  const destination = found ? await destinationOf(job, found) : forIssue(defaultBranch);
  const from = async (base: string): Promise<Checkout> => {
    await removeFolder(progress.folders.all);
    Deno.mkdirSync(progress.folders.all, { recursive: true, mode: 0o700 });
    const branch = destination.onto ?? wantedBranch(job);
    return await mirror.checkOut({
      folder: progress.folders.checkout,
      base,
      head: destination.head,
      branch,
      committer,
    });
  };
  // An old pull request's base may have been deleted.
  const checkout = await from(destination.base).catch((error) => {
    const isMissing = error instanceof GitFailure && error.kind === "missing";
    if (isMissing && destination.base !== defaultBranch) return from(defaultBranch);
    throw error;
  });
  await progress.save({ host: hostname(), checkout, destination });
  return checkout;
}

async function destinationOf(job: AgentJob, pull: PullRequest): Promise<Destination> {
  const { task, attempt, repository: { defaultBranch } } = job;
  const approved = task.target.head?.sha;
  if (!approved) throw cannotRun("the job names no approved commit");
  if (isFollowUp(job)) {
    if (pull.state !== "open" || pull.head.sha !== approved) throw unwanted(pull);
    return forPullRequest(pull, { sha: approved, wasAsked: true, defaultBranch });
  }
  const { kind } = attempt.job.origin;
  const isInvited = kind ? !UNINVITED.includes(kind) : !!(task.trigger.comment ?? task.trigger.review);
  // Replicas are rivals, so each has a pull request of its own.
  const wasAsked = isInvited && !attempt.job.replicas;
  const sha = await isOwnWorkOn(job, approved, pull.head.sha) ? pull.head.sha : approved;
  return forPullRequest(pull, { sha, wasAsked, defaultBranch });
}

/** Whether only the agent's own pushes lead from `approved` to `head`, as when two requests waited in line. */
async function isOwnWorkOn(job: AgentJob, approved: string, head: string): Promise<boolean> {
  let commit: string | undefined = head;
  for (let pushes = 0; commit && commit !== approved && pushes < MOST_OWN_PUSHES; pushes++) {
    commit = (await job.attempt.store.read<AgentCommit>(agentCommitKey(repoOf(job), commit)))?.value.start;
  }
  return commit === approved;
}

async function earlierWork(job: AgentJob, { head }: PullRequest): Promise<AgentBranch | undefined> {
  if (head.isFork) return undefined;
  return (await job.attempt.store.read<AgentBranch>(agentBranchKey(repoOf(job), head.ref)))?.value;
}
