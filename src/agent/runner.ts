// `postern-work --agent`: takes a job from its checkout to its result.
//
//   prepare                      run                           deliver
//   checkout, thread, prompt ──▶ the agent, in a sandbox ────▶ push, pull request, result
//   (has the credential)         (has the checkout, its key)   (has the credential)
import { type Forge, ForgeError } from "../forges/forge.ts";
import type { AgentStep } from "../jobs/result.ts";
import type { Attempt, AttemptEnd, AttemptFailure, Runner } from "../jobs/worker/runner.ts";
import { withoutSecrets } from "../jobs/worker/secrets.ts";
import { HOUR } from "../system/clock.ts";
import { messageOf } from "../system/errors.ts";
import type { Agent } from "./agents/agent.ts";
import { Failed } from "./failed.ts";
import { watchAgain, watchOn } from "./follow-up.ts";
import { GitFailure, Mirrors, removeFolder } from "./git/mod.ts";
import { type AgentJob, secretsOf } from "./job.ts";
import { MIRRORS, Progress, pruneJobFolders } from "./progress.ts";
import type { OpenSandbox } from "./sandbox/sandbox.ts";
import { checkJob } from "./steps/check.ts";
import { collect } from "./steps/collect.ts";
import { openPullRequest, push } from "./steps/deliver.ts";
import { prepare } from "./steps/prepare.ts";
import { runAgent } from "./steps/run.ts";

/** What a worker was started with. */
export interface AgentSetup {
  agent: Agent;
  openSandbox: OpenSandbox;
  isSandboxed: boolean;
  /** From `--allow-host`. */
  hosts: string[];
  forges: Forge[];
}

export function agentRunner(setup: AgentSetup): Runner {
  const mirrors = new Mirrors(MIRRORS);
  let prunedAt = -Infinity;
  return async (attempt) => {
    const end = await attemptJob(setup, mirrors, attempt);
    const now = attempt.clock.now();
    if (Math.abs(now - prunedAt) > HOUR) {
      prunedAt = now;
      await Promise.allSettled([mirrors.prune(now), pruneJobFolders(now)]);
    }
    return end;
  };
}

/** Each step records what it has done, so a later attempt goes on from the one that failed. */
async function attemptJob(setup: AgentSetup, mirrors: Mirrors, attempt: Attempt): Promise<AttemptEnd> {
  let step: AgentStep = "checking";
  let progress: Progress | undefined;
  let job: AgentJob | undefined;
  const secrets = (): string[] => job ? secretsOf(job) : [];
  attempt.output.tail.hide(secrets);
  const begin = (next: AgentStep): void => {
    step = next;
    attempt.stop.throwIfAborted();
  };
  await using held = new AsyncDisposableStack();
  try {
    progress = await Progress.read(attempt);
    if (progress.saved.result) return { result: progress.result() };
    const { task, limits, connection } = checkJob(setup, attempt, progress);

    begin("preparing");
    const host = held.use(await connection.codeHost({ name: task.repo, id: attempt.job.origin.repoId }));
    const repository = await host.repository();
    const remote = {
      url: repository.cloneUrl,
      id: attempt.job.origin.repoId,
      credential: host.gitCredential.bind(host),
    };
    const inTime = AbortSignal.any([attempt.stop, AbortSignal.timeout(2 * attempt.timeout + HOUR)]);
    const mirror = held.use(await mirrors.open(remote, inTime));
    job = { setup, attempt, progress, task, limits, host, repository, mirror, agentSecrets: [] };

    if (!progress.saved.hasRun) {
      const prompt = await prepare(job);
      begin("running");
      await runAgent(job, prompt);
    }
    begin("collecting");
    const work = await collect(job);
    if (!work) return { result: await progress.finish({ delivered: "no-changes" }, await watchAgain(job)) };
    // The work is safe without the checkout, but deleting a large one takes seconds that the push need not wait.
    held.adopt(progress.folders.checkout, (folder) => removeFolder(folder).catch(() => {}));

    begin("pushing");
    const pushed = await push(job, work);
    const isNewBranch = "branch" in pushed;
    if (isNewBranch) begin("opening");
    const pull = isNewBranch ? await openPullRequest(job, pushed) : pushed;
    const delivered = isNewBranch ? "pull-request" : "commits";
    return { result: await progress.finish({ delivered, url: pull.url }, await watchOn(job, pull, work)) };
  } catch (error) {
    const failure = attempt.stop.aborted ? attempt.stop.reason as AttemptFailure : failureOf(error);
    const detail = failure.detail && withoutSecrets(failure.detail, secrets());
    if (detail) attempt.output.note(`Failed while ${step}: ${detail}`);
    return { failure: { ...failure, detail, step }, result: progress && { costUsd: progress.costUsd } };
  }
}

function failureOf(error: unknown): AttemptFailure {
  if (error instanceof Failed) return error.failure;
  // These need somebody to change something first.
  const isFinal = error instanceof GitFailure
    ? ["refused", "secret", "unusable-work"].includes(error.kind)
    : error instanceof ForgeError && error.outlook === "never";
  return { reason: "step-failed", detail: messageOf(error), isFinal };
}
