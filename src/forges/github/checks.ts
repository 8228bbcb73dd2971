// GitHub has three kinds of check: Actions, commit statuses, and the check runs of other Apps.
import * as v from "valibot";
import type { CheckState } from "../../gate/checks.ts";
import { type ForgeCheck, latestOfEach, type PullChecks, type PullName } from "../checks.ts";
import { logIn } from "../checks-log.ts";
import type { Schema } from "../client.ts";
import { unlessStatus } from "../http.ts";
import { Id, TextOrEmpty } from "../payload.ts";
import { PACED } from "../rest.ts";
import type { GitHubApi } from "./api.ts";

const Pull = v.object({ state: v.string(), head: v.object({ sha: v.string() }) });
const Run = v.object({ id: Id, name: TextOrEmpty, status: TextOrEmpty, conclusion: TextOrEmpty });
type Run = v.InferOutput<typeof Run>;
const WorkflowRun = v.object({ ...Run.entries, workflow_id: Id, event: TextOrEmpty });
const CheckRun = v.object({
  ...Run.entries,
  html_url: TextOrEmpty,
  output: v.nullish(v.object({ title: TextOrEmpty, summary: TextOrEmpty, text: TextOrEmpty }), {}),
});
const Status = v.object({ context: v.string(), state: v.string(), description: TextOrEmpty });

const CONCLUSIONS: Record<string, CheckState> = {
  success: "passed",
  neutral: "skipped",
  skipped: "skipped",
  failure: "failed",
  timed_out: "failed",
  startup_failure: "failed",
};
const STATUSES: Record<string, CheckState> = { success: "passed", failure: "failed", error: "failed" };
/** Each job of Actions is a check run too. */
const ACTIONS_JOB = /\/actions\/runs\/\d+\/jobs?\/\d+/;

function stateOf({ status, conclusion }: Run): CheckState {
  if (conclusion) return CONCLUSIONS[conclusion] ?? "stopped";
  // It waits for somebody to approve a deployment.
  return status === "waiting" || status === "action_required" ? "stopped" : "running";
}

export async function readChecks(
  api: GitHubApi,
  fetcher: typeof fetch,
  { repo, item }: PullName,
): Promise<PullChecks> {
  const path = `/repositories/${repo.id}`;
  const { state, head: { sha } } = await api.json(`${path}/pulls/${item.number}`, Pull, PACED);

  /** These lists come inside an object. A row that cannot be read is an error, as it may be the one that failed. */
  function list<Row>(target: string, field: string, row: Schema<Row>): Promise<Row[]> {
    const rows = v.pipe(v.object({ [field]: v.array(row) }), v.transform((body) => body[field] as Row[]));
    return api.list(`${path}/${target}${target.includes("?") ? "&" : "?"}per_page=100`, rows, PACED);
  }

  async function ofActions(): Promise<ForgeCheck[]> {
    // An Enterprise Server may have no Actions.
    const runs = await unlessStatus(list(`actions/runs?head_sha=${sha}`, "workflow_runs", WorkflowRun), 404);
    const latest = latestOfEach(runs ?? [], ({ workflow_id, event }) => `${workflow_id} ${event}`);
    return (await Promise.all(latest.map(ofRun))).flat();
  }

  /** A workflow that cannot start fails without a job. */
  async function ofRun(run: Run): Promise<ForgeCheck[]> {
    const state = stateOf(run);
    const jobs = state === "failed" ? await list(`actions/runs/${run.id}/jobs`, "jobs", Run) : [];
    const failed = jobs.filter((job) => stateOf(job) === "failed").map(({ id, name }) => ({
      name: `${run.name} / ${name}`,
      state,
      readLog: async () =>
        untilLastError(await logIn(await api.send(`${path}/actions/jobs/${id}/logs`, PACED), fetcher)),
    }));
    return failed.length ? failed : [{ name: run.name, state, summary: run.conclusion }];
  }

  async function ofOtherApps(): Promise<ForgeCheck[]> {
    // A fine-grained token may not ask.
    const runs = await unlessStatus(list(`commits/${sha}/check-runs`, "check_runs", CheckRun), 403) ?? [];
    return runs.filter(({ html_url }) => !ACTIONS_JOB.test(html_url)).map((run) => ({
      name: run.name,
      state: stateOf(run),
      summary: [run.output.text, run.output.summary, run.output.title].filter(Boolean).join("\n\n"),
    }));
  }

  async function ofStatuses(): Promise<ForgeCheck[]> {
    return (await list(`commits/${sha}/status`, "statuses", Status)).map((
      { context, state, description },
    ) => (
      { name: context, state: STATUSES[state] ?? "running", summary: description }
    ));
  }

  return {
    isOpen: state === "open",
    head: sha,
    checks: async () => (await Promise.all([ofActions(), ofOtherApps(), ofStatuses()])).flat(),
  };
}

/** After the step that failed, a log goes on with cleaning up. Every line begins with the time. */
function untilLastError(log: string): string {
  const lines = log.split("\n").map((line) => line.replace(/^\d{4}-[\d-]+T[\d:.]+Z /, ""));
  const last = lines.findLastIndex((line) => line.startsWith("##[error]"));
  return (last < 0 ? lines : lines.slice(0, last + 1)).join("\n");
}
