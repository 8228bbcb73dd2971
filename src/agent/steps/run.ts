// The agent's own run, in the sandbox and within its limits.
import { join } from "node:path";
import { jobVariables } from "../../jobs/worker/environment.ts";
import { takeResult } from "../../jobs/worker/result-file.ts";
import type { AttemptFailure } from "../../jobs/worker/runner.ts";
import { withoutSecrets } from "../../jobs/worker/secrets.ts";
import { MINUTE } from "../../system/clock.ts";
import { printable } from "../../system/text.ts";
import { openSandboxedAgent } from "../sandboxed-agent.ts";
import { Failed } from "../failed.ts";
import { type AgentJob, secretsOf } from "../job.ts";
import { readLines } from "../lines.ts";
import { StallWatch } from "../stall-watch.ts";
import { overBudget } from "./check.ts";

export async function runAgent(job: AgentJob, prompt: string): Promise<void> {
  const { attempt, progress, limits } = job;
  const { output, clock } = attempt;
  await using sandboxed = await openSandboxedAgent(job);
  const { agent, sandbox } = sandboxed;
  // Before any text is cut short, or the cut could leave half of a secret.
  const clean = (text: string): string => withoutSecrets(text, secretsOf(job));
  const resultFile = join(progress.folders.home, "postern-result.json");
  const env = { ...agent.env, ...jobVariables(attempt.job, attempt.message), POSTERN_RESULT: resultFile };

  using stall = new StallWatch(limits.idle, clock);
  const budget = new AbortController();
  let savingCost: Promise<unknown> | undefined;
  const hear = (line: string, from: "stdout" | "stderr"): void => {
    const news = agent.read(line, from);
    if (news.text) output.write(`${clean(news.text)}\n`);
    stall.hear({ ...news, trouble: news.trouble && clean(news.trouble) });
    if (news.costUsd === undefined) return;
    // If the worker is killed, what was spent until then still counts.
    savingCost = progress.saveCost(news.costUsd).catch(() => {});
    if (news.costUsd >= (limits.maxCostUsd ?? Infinity)) {
      budget.abort(overBudget(attempt.message.data.maxCostUsd).failure);
    }
  };
  const { failure } = await attempt.run({
    ...await sandbox.wrap({ command: agent.command, env, cwd: progress.folders.checkout }),
    input: prompt,
    read: async (chunks, from) => {
      for await (const line of readLines(chunks)) hear(line, from);
    },
    timeout: Math.min(attempt.timeout, limits.time ?? Infinity),
    stop: AbortSignal.any([attempt.stop, stall.signal, budget.signal]),
  });

  await savingCost;
  const report = await agent.finish();
  const given = takeResult(resultFile, output);
  const costUsd = job.setup.agent.statesCostInResult ? given?.costUsd : report.costUsd;
  if (costUsd !== undefined) await progress.saveCost(costUsd);
  if (failure || report.error) {
    throw new Failed(explained(job, failure, report.error && printable(clean(report.error))));
  }
  const [answer, url] = [given?.answer ?? report.answer, given?.url].map((text) => text && clean(text));
  await progress.save({ hasRun: true, answer, url });
}

function explained(
  { attempt, limits, progress }: AgentJob,
  failure?: AttemptFailure,
  error?: string,
): AttemptFailure {
  if (failure?.reason === "timeout" && limits.time && limits.time <= attempt.timeout) {
    return { reason: "timeout", detail: `run.maxMinutes is ${limits.time / MINUTE}`, isFinal: true };
  }
  if (failure && failure.reason !== "exit-code") return failure;
  // An agent that stops itself at the limit calls that an error.
  const spent = progress.saved.costs[attempt.job.attempts] ?? 0;
  if (spent >= (limits.maxCostUsd ?? Infinity)) return overBudget(attempt.message.data.maxCostUsd).failure;
  const detail = [failure?.detail, error].filter(Boolean).join(": ").slice(0, 500);
  return {
    reason: "exit-code",
    detail,
    isFinal: !!limits.maxTurns && /maximum number of turns/i.test(detail),
  };
}
