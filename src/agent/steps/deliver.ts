// Pushing the work, and opening its pull request.
import { harmlessCommitMessage } from "../../forges/harmless.ts";
import { type AgentBranch, agentBranchKey, agentCommitKey, agentRow } from "../../jobs/agents-work.ts";
import type { Put } from "../../store/store.ts";
import { type Delivered, isFollowUp, unwanted } from "../follow-up.ts";
import { freeBranchName, GitFailure, type Work } from "../git/mod.ts";
import { type AgentJob, repoOf } from "../job.ts";
import { descriptionOf, titleOf } from "../pull-request-text.ts";

const LONGEST_REMEMBERED = 20_000;
const MOST_ANSWERS = 10;

/** Either the pull request that has new commits, or a new branch that needs one. */
export type Pushed = Delivered | { branch: string };

export function wantedBranch({ task: { target }, attempt: { job } }: AgentJob): string {
  const replica = job.replicas ? `-r${job.replicas.indexOf(job.id) + 1}` : "";
  return `agent/${target.type === "issue" ? "issue" : "pr"}-${target.number}${replica}`;
}

export async function push(job: AgentJob, work: Work): Promise<Pushed> {
  const { progress, attempt: { clock } } = job;
  const { branch, pushed } = progress.saved;
  if (branch && pushed) return { branch };
  // Before the push, whose webhook may come at once.
  await progress.save({}, {
    put: [agentRow(agentCommitKey(repoOf(job), work.commit), { start: work.start }, clock.now())],
  });
  const pull = branch ? undefined : await pushOntoPullRequest(job, work);
  return pull ?? { branch: await pushNewBranch(job, work) };
}

/** `undefined` if the work cannot be added to the pull request. */
async function pushOntoPullRequest(job: AgentJob, work: Work): Promise<Delivered | undefined> {
  const { task, host, mirror, progress, attempt } = job;
  const onto = progress.saved.destination?.onto;
  if (!onto) return undefined;
  const { state, number, url, head, base } = await host.pullRequest(task.target.number);
  const delivered = { number, url, head: onto, base: base.ref };
  if (progress.saved.pushed) return delivered;
  // An earlier attempt's push may have arrived just before its worker died.
  const hasArrived = head.sha === work.commit;
  if (state !== "open" && !hasArrived) {
    if (isFollowUp(job)) throw unwanted({ state });
    return void attempt.output.note(`The pull request is ${state} by now, so the work gets a new one.`);
  }
  try {
    const pushed = hasArrived ? work.commit : await mirror.push(work, progress.folders.work, onto);
    await progress.save({ pushed }, { put: await withAnswer(job, onto) });
    return delivered;
  } catch (error) {
    if (!(error instanceof GitFailure && error.kind === "branch-moved")) throw error;
    if (isFollowUp(job)) throw unwanted({ state });
    attempt.output.note(`${onto} has moved on, so the work gets a pull request of its own.`);
  }
}

async function pushNewBranch(job: AgentJob, work: Work): Promise<string> {
  const { task, mirror, progress, attempt } = job;
  const branches = await mirror.remoteBranches();
  const chosen = progress.saved.branch;
  const isStillOurs = chosen && (branches.get(chosen) ?? work.commit) === work.commit;
  const branch = isStillOurs ? chosen : freeBranchName(wantedBranch(job), branches.keys());

  const { target: { title, body }, trigger: { comment, review } } = task;
  const request = [title, body, comment?.body, review?.body].filter(Boolean).join("\n\n");
  const now = attempt.clock.now();
  const record: AgentBranch = { madeAt: now, request: cutAtEnd(request), answers: answersWith(job, []) };
  await progress.save({ branch }, { put: [agentRow(agentBranchKey(repoOf(job), branch), record, now)] });
  await progress.save({ pushed: await mirror.push(work, progress.folders.work, branch) });
  return branch;
}

export async function openPullRequest(job: AgentJob, { branch }: { branch: string }): Promise<Delivered> {
  const { host, mirror, progress, repository } = job;
  const { into = [] } = progress.saved.destination ?? {};
  const [first] = into;
  const branches = first === repository.defaultBranch ? undefined : await mirror.remoteBranches();
  const base = into.find((name) => !branches || branches.has(name)) ?? repository.defaultBranch;
  // A squash makes the title a commit's message.
  const title = harmlessCommitMessage(titleOf(job));
  const opened = await host.openPullRequest({ head: branch, base, title, body: descriptionOf(job) });
  return { ...opened, head: branch, base };
}

/** The row of a branch that the agent made, with this job's answer added for whichever job comes next. */
async function withAnswer(job: AgentJob, branch: string): Promise<Put[]> {
  const key = agentBranchKey(repoOf(job), branch);
  const row = await job.attempt.store.read<AgentBranch>(key);
  if (!row) return [];
  return [
    agentRow(key, { ...row.value, answers: answersWith(job, row.value.answers) }, job.attempt.clock.now()),
  ];
}

function answersWith({ progress: { saved: { answer } } }: AgentJob, earlier: string[]): string[] {
  return answer ? [...earlier, cutAtEnd(answer)].slice(-MOST_ANSWERS) : earlier;
}

const cutAtEnd = (text: string): string => text.slice(0, LONGEST_REMEMBERED).toWellFormed();
