// An agent's scratch home and its sandbox, for as long as a step needs them.
import { printable } from "../system/text.ts";
import type { AgentRun } from "./agents/agent.ts";
import { removeFolder } from "./git/mod.ts";
import type { AgentJob } from "./job.ts";
import type { Sandbox } from "./sandbox/sandbox.ts";

/** An agent chooses the names that it tries, and must not fill the output with them. */
const MOST_BLOCKED_TOLD = 20;

export interface SandboxedAgent extends AsyncDisposable {
  agent: AgentRun;
  sandbox: Sandbox;
}

export async function openSandboxedAgent(job: AgentJob): Promise<SandboxedAgent> {
  const { setup, attempt, progress: { folders, saved }, limits } = job;
  await using held = new AsyncDisposableStack();
  await removeFolder(folders.home);
  Deno.mkdirSync(folders.home, { mode: 0o700 });
  // It has a copy of the agent's login.
  held.defer(() => removeFolder(folders.home));
  const agent = await setup.agent.prepare({ home: folders.home, limits, isSandboxed: setup.isSandboxed });
  // The login may have been renewed since the last step, and the old one still work.
  job.agentSecrets.push(...agent.secrets);

  const told = new Set<string>();
  const sandbox = held.use(
    await setup.openSandbox({
      writable: [folders.checkout, folders.home],
      readable: [...agent.readable, ...saved.checkout?.readable ?? []],
      hosts: [...agent.hosts, ...setup.hosts],
      blocked(host): void {
        if (told.has(host) || told.size >= MOST_BLOCKED_TOLD) return;
        told.add(host);
        attempt.output.note(
          `The sandbox blocked ${printable(host)}. To allow it: --allow-host ${printable(host)}`,
        );
      },
    }),
  );
  return Object.assign(held.move(), { agent, sandbox });
}
