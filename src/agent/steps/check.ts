// Whatever can turn a job down comes before anything is paid for.
import type { Connection } from "../../forges/forge.ts";
import { kindNamed } from "../../forges/registry.ts";
import type { Attempt } from "../../jobs/worker/runner.ts";
import { messageOf } from "../../system/errors.ts";
import { cannotRun, Failed } from "../failed.ts";
import { type Limits, readLimits } from "../limits.ts";
import type { Progress } from "../progress.ts";
import { readTask, type Task } from "../prompt/mod.ts";
import type { AgentSetup } from "../runner.ts";

export interface Checked {
  task: Task;
  limits: Limits;
  connection: Required<Pick<Connection, "codeHost">>;
}

export function checkJob(
  { agent, forges }: AgentSetup,
  { job, message }: Attempt,
  progress: Progress,
): Checked {
  const kind = kindNamed(message.data?.kind);
  if (kind?.lacksCodeHost) throw cannotRun(`--agent cannot run jobs from ${kind.title}`);
  let task: Task;
  try {
    task = readTask(message.data);
  } catch (error) {
    throw cannotRun(messageOf(error));
  }

  const { connection: id, request } = job.origin;
  const forge = forges.find(({ name }) => name === task.kind);
  const connection = forge?.connections.find((one) => !id || !one.id || one.id === id);
  // A namesake on another server is another repository.
  const isSameServer = !request || request.repo.host === forge?.host;
  if (!connection?.codeHost || !isSameServer) {
    throw cannotRun(`this worker has no credential for ${task.repo} on ${request?.repo.host ?? task.kind}`);
  }

  const limits = readLimits(message.data, agent);
  // The limit is for the job, so a later attempt gets what is left.
  const left = limits.maxCostUsd && limits.maxCostUsd - (progress.costUsd ?? 0);
  if (left !== undefined && left <= 0 && !progress.saved.hasRun) throw overBudget(limits.maxCostUsd);
  return {
    task,
    limits: { ...limits, maxCostUsd: left },
    connection: { codeHost: connection.codeHost.bind(connection) },
  };
}

export const overBudget = (usd?: unknown): Failed =>
  new Failed({ reason: "over-budget", detail: `run.maxCostUsd is ${usd}`, isFinal: true });
