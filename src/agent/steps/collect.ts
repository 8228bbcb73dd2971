// Taking the agent's changes out of its checkout, as data that git can safely read outside the sandbox.
import { harmlessCommitMessage } from "../../forges/harmless.ts";
import { openSandboxedAgent } from "../sandboxed-agent.ts";
import { Failed } from "../failed.ts";
import { GitFailure, type InSandbox, removeFolder, type Work } from "../git/mod.ts";
import { type AgentJob, secretsOf } from "../job.ts";
import { readLines } from "../lines.ts";
import { titleOf } from "../pull-request-text.ts";

const MOST_PRINTED = 16 * 1024 * 1024;

/** `undefined` if the agent changed nothing. */
export async function collect(job: AgentJob): Promise<Work | undefined> {
  const { progress } = job;
  const { work, host, pushed } = progress.saved;
  const isHere = work ? !!pushed || await progress.fetchWork(work) : !!progress.checkoutHere;
  if (!isHere) {
    const detail =
      `the agent's work is in ${progress.folders.all} on ${host}, so only a worker there can deliver it`;
    throw new Failed({ reason: "step-failed", detail });
  }
  if (work) return work;

  const collected = await collectFromCheckout(job).catch((error) => {
    // Somebody can mend the checkout, and then retry.
    if (error instanceof GitFailure) {
      error.message += ` (the checkout is kept in ${progress.folders.checkout})`;
    }
    throw error;
  });
  if (!collected) return undefined;
  // The requester is told of any work that was left out.
  progress.saved.answer = [progress.saved.answer, ...collected.notes ?? []].filter(Boolean).join("\n\n") ||
    undefined;
  await progress.saveWork(collected);
  return collected;
}

async function collectFromCheckout(job: AgentJob): Promise<Work | undefined> {
  const { attempt, progress, mirror } = job;
  await using sandboxed = await openSandboxedAgent(job);
  const { PATH, HOME } = sandboxed.agent.env;
  const inSandbox: InSandbox = async (command, { cwd, env }) => {
    const printed = { stdout: "", stderr: "" };
    const { code, failure } = await attempt.run({
      ...await sandboxed.sandbox.wrap({ command, cwd, env: { PATH, HOME, ...env } }),
      input: "",
      read: async (chunks, from) => {
        for await (const line of readLines(chunks)) {
          if (printed[from].length < MOST_PRINTED) printed[from] += `${line}\n`;
        }
      },
      timeout: attempt.timeout,
      stop: attempt.stop,
    });
    if (code === undefined) throw new Failed(failure!);
    return { code, ...printed };
  };

  // On a branch of the repository's own, a fork's workflows would run with the repository's secrets.
  const ending = progress.saved.destination?.hasForkCode ? "\n\n[skip ci]" : "";
  await removeFolder(progress.folders.work);
  Deno.mkdirSync(progress.folders.work, { mode: 0o700 });
  return await mirror.collect(progress.saved.checkout!, {
    folder: progress.folders.work,
    inSandbox,
    message: titleOf(job),
    cleanMessage: (text) => harmlessCommitMessage(text).trimEnd() + ending,
    secrets: secretsOf(job),
  });
}
