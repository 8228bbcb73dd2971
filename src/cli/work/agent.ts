// Everything that `--agent` needs is checked at the start, so that no job is spent on finding out.
import { hostname } from "node:os";
import { findAgent } from "../../agent/agents/mod.ts";
import { checkGit } from "../../agent/git/mod.ts";
import { agentRunner, type AgentSetup } from "../../agent/runner.ts";
import { findSandbox, noSandbox, readHostPatterns } from "../../agent/sandbox/mod.ts";
import { Rulebook } from "../../config/rulebook.ts";
import type { Settings } from "../../config/settings.ts";
import type { Forge } from "../../forges/forge.ts";
import { FORGE_KINDS } from "../../forges/registry.ts";
import { type AgentCheck, agentCheckRow } from "../../jobs/result.ts";
import type { Runner } from "../../jobs/worker/runner.ts";
import { messageOf, UsageError } from "../../system/errors.ts";
import type { System } from "../../system/system.ts";
import { withStore } from "../existing-store.ts";
import type { AgentOptions } from "./options.ts";

/** These may name files outside the working directory, which the agent must not see either. */
const FILE_SETTINGS = ["GITHUB_APP_PRIVATE_KEY_PATH", "POSTERN_QUEUE_FILE", "PI_TRIGGERS_FILE"];

/** `check` is for the store, where `postern doctor` reads it. */
export async function startAgent(
  options: AgentOptions,
  settings: Settings,
  system: System,
): Promise<{ runner: Runner; check: AgentCheck }> {
  const { name: agent, isSandboxed } = options;
  const check: AgentCheck = { at: system.clock.now(), host: hostname(), agent, isSandboxed };
  try {
    return { runner: agentRunner(await readSetup(options, settings, system)), check };
  } catch (error) {
    await saveCheck({ ...check, problem: messageOf(error) }, settings);
    throw error;
  }
}

/** There may be no store yet, and then nobody to tell. */
export async function saveCheck(value: AgentCheck, settings: Settings): Promise<void> {
  await withStore((store) => store.commit({ put: [agentCheckRow(value)] }), settings.with({}))
    .catch(() => {});
}

/** Names every mistake at once. */
async function readSetup(options: AgentOptions, settings: Settings, system: System): Promise<AgentSetup> {
  const { name, args, passed, isSandboxed } = options;
  const parts = [
    Promise.try(() => findAgent(name, args, { env: Deno.env.toObject(), passed })),
    isSandboxed ? findSandbox(FILE_SETTINGS.flatMap((name) => settings.text(name) ?? [])) : noSandbox,
    Promise.try(() => readHostPatterns(options.hosts)),
    Promise.try(() => readForges(settings, system)),
    checkGit(),
  ] as const;
  const errors = (await Promise.allSettled(parts)).flatMap((part) =>
    part.status === "rejected" ? part.reason : []
  );
  const mistakes = errors.flatMap((error) =>
    error instanceof UsageError ? error.mistakes : { problem: messageOf(error) }
  );
  if (mistakes.length) throw new UsageError(...mistakes);
  const [agent, openSandbox, hosts, forges] = await Promise.all(parts);
  return { agent, openSandbox, isSandboxed, hosts, forges };
}

/** Each forge that has a credential. A worker needs no rules, but a forge without one stays switched off. */
function readForges(given: Settings, system: System): Forge[] {
  const settings = given.with({});
  const kinds = FORGE_KINDS.filter(({ lacksCodeHost }) => !lacksCodeHost);
  const forges = kinds.flatMap((kind) => {
    const rulebook = new Rulebook(settings, [kind.dialect], { labels: ["any"] }, kind.dialect.name);
    return kind.configure({ settings, rulebook, system, doors: {} }) ?? [];
  });
  settings.check();
  if (forges.length) return forges;
  throw new UsageError({
    problem: "--agent has no credential for a forge",
    fix: "start it in postern's folder, or give it the settings that postern has, such as GITHUB_PAT",
  });
}
