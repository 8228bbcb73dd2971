// What `postern-work` needs to know of an agent.

/** The limits of a rule's `run` that only the agent's own options or reports can enforce. */
export interface AgentLimits {
  model?: string;
  provider?: string;
  maxCostUsd?: number;
  maxTurns?: number;
}

export interface AgentLaunch {
  /** The program's path, and its arguments. It reads the prompt on its input. */
  command: string[];
  /** The whole environment, `HOME` and `PATH` included. */
  env: Record<string, string>;
  /** Its own install, and whatever else it must read. */
  readable: string[];
  /** Its model's hosts. */
  hosts: string[];
  /** Its keys, and the tokens in its login, none of which may reach a forge or the output. */
  secrets: string[];
}

/** What one line of an agent's output says. */
export interface AgentNews {
  /** For the job's output, in place of the line itself. */
  text?: string;
  /** Whether it has got any further. A line about trying to reach its model again has not. */
  isProgress: boolean;
  /** It cannot reach its model, in these words. */
  trouble?: string;
  /** What it has spent so far, in all. */
  costUsd?: number;
}

export interface AgentReport {
  answer?: string;
  costUsd?: number;
  /** It says that it failed, whatever its exit code. */
  error?: string;
}

/** One run of an agent. */
export interface AgentRun extends AgentLaunch {
  read(line: string, from: "stdout" | "stderr"): AgentNews;
  /** Call it once the program has ended. */
  finish(): Promise<AgentReport>;
}

export interface Agent {
  name: string;
  /** Whether a cost in `$POSTERN_RESULT` counts. In a known agent's run, only the model would have written it. */
  statesCostInResult?: true;
  /** The keys of `limits` that it cannot enforce. `maxCostUsd` is enforced if it reports its cost as it goes. */
  cannotEnforce(limits: AgentLimits): (keyof AgentLimits)[];
  /** Fills the empty folder `home` with its login and settings. */
  prepare(run: { home: string; limits: AgentLimits; isSandboxed: boolean }): Promise<AgentRun>;
}
