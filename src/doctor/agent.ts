// Whether `postern-work --agent` can work here: the credential's access, and the sandbox.
import { fail, type Finding, note, ok, warn } from "../forges/doctor/finding.ts";
import type { Lack, Purpose } from "../forges/setup.ts";
import type { AgentCheck } from "../jobs/result.ts";
import { ago } from "../reports/units.js";
import type { CheckedRepo } from "./repositories.ts";

const NEEDED_BY: Record<Purpose, { subject: string; user: string; work: string }> = {
  agent: { subject: "agent", user: "postern-work --agent", work: "push and open pull requests" },
  checks: { subject: "checks", user: "run.untilGreen", work: "read a commit's checks" },
};

/** What the credentials lack for `purpose` in `repos`. That is only a note unless `isNeeded`. */
export async function* checkAccess(
  purpose: Purpose,
  repos: CheckedRepo[],
  isNeeded: boolean,
): AsyncGenerator<Finding> {
  if (!repos.length) return;
  const { subject, user, work } = NEEDED_BY[purpose];
  // A credential lacks the same in most of its repositories.
  const lacks = new Map<string, Lack>();
  for (const { repo } of repos) for (const lack of await repo.lacks(purpose)) lacks.set(lack.problem, lack);

  if (lacks.values().every(({ isOptional }) => isOptional)) {
    yield ok(subject, `the credential may ${work}, as ${user} needs`);
  }
  for (const { problem, fix, isOptional } of lacks.values()) {
    if (isOptional) yield note(subject, `${problem}. ${fix}`);
    else if (isNeeded) yield fail(subject, `${user} cannot ${work}: ${problem}`, fix);
    else yield note(subject, `${user} could not ${work}: ${problem}. ${fix}`);
  }
}

/** postern runs no program, so it passes on what a worker last found. */
export function sandboxFinding(check: AgentCheck | undefined, now: number): Finding {
  const command = `postern-work --agent ${check?.agent ?? "claude"} --check`;
  if (!check) {
    return note("sandbox", `no agent has been tried here. To try one and its sandbox, run ${command}`);
  }
  const { agent, host, at, isSandboxed, problem } = check;
  const when = `on ${host}, ${ago(at, now)}`;
  if (problem) {
    return fail("sandbox", `${agent} could not start ${when}: ${problem}`, `Mend that, then run ${command}`);
  }
  if (isSandboxed) return ok("sandbox", `it works for ${agent}, as tried ${when}`);
  return warn(
    "sandbox",
    `it was turned off by --no-sandbox ${when}, so ${agent} can read postern's credential and reach its store`,
    `To see whether it can do without that flag, run ${command}`,
  );
}
