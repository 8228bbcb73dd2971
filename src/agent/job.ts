import type { CodeHost, Repository } from "../forges/code-host.ts";
import type { RepoOnForge } from "../jobs/agents-work.ts";
import type { Attempt } from "../jobs/worker/runner.ts";
import type { Mirror } from "./git/mod.ts";
import type { Limits } from "./limits.ts";
import type { Progress } from "./progress.ts";
import type { Task } from "./prompt/mod.ts";
import type { AgentSetup } from "./runner.ts";

/** What the steps of one attempt share. */
export interface AgentJob {
  setup: AgentSetup;
  attempt: Attempt;
  progress: Progress;
  task: Task;
  limits: Limits;
  host: CodeHost;
  repository: Repository;
  mirror: Mirror;
  /** Every key and token that the agent has been given in this attempt. */
  agentSecrets: string[];
}

/** What must reach neither the forge nor the store. Ask each time, as a token may be made while the job runs. */
export const secretsOf = ({ host, agentSecrets }: AgentJob): string[] => [...host.secrets(), ...agentSecrets];

export const repoOf = ({ task, repository }: AgentJob): RepoOnForge => ({
  forge: task.kind,
  repo: repository.name,
});
