// GitLab's checks are pipelines. A commit status from another service joins one too.
import * as v from "valibot";
import type { CheckState } from "../../gate/checks.ts";
import { type ForgeCheck, latestOfEach, type PullChecks, type PullName } from "../checks.ts";
import type { AskForLog } from "../checks-log.ts";
import { unlessStatus } from "../http.ts";
import { Id, TextOrEmpty } from "../payload.ts";
import { PACED, type Rest } from "../rest.ts";

const Pipeline = v.object({
  id: Id,
  sha: v.string(),
  ref: TextOrEmpty,
  source: TextOrEmpty,
  status: v.string(),
});
type Pipeline = v.InferOutput<typeof Pipeline>;
const MergeRequest = v.object({ state: v.string(), sha: TextOrEmpty, head_pipeline: v.nullish(Pipeline) });
const Commit = v.object({ parent_ids: v.array(v.string()) });
const Job = v.object({
  id: Id,
  name: v.string(),
  status: v.string(),
  allow_failure: v.nullish(v.boolean()),
  failure_reason: TextOrEmpty,
  description: TextOrEmpty,
  downstream_pipeline: v.nullish(v.object({ id: Id })),
});
type Job = v.InferOutput<typeof Job>;

const STATES: Record<string, CheckState> = {
  success: "passed",
  failed: "failed",
  skipped: "skipped",
  canceled: "stopped",
  manual: "stopped",
};
/** As deep as GitLab lets child pipelines go. */
const DEEPEST = 2;
const SECTION_MARK = /section_(?:start|end):\d+:[^\r\n]{0,200}\r/g;

export async function readChecks(api: Rest, askForLog: AskForLog, pull: PullName): Promise<PullChecks> {
  const path = `/projects/${pull.repo.id}`;
  const { state, sha, head_pipeline: shown } = await api.json(
    `${path}/merge_requests/${pull.item.number}`,
    MergeRequest,
    PACED,
  );

  async function pipelines(): Promise<Pipeline[]> {
    const own = await api.list(`${path}/pipelines?sha=${sha}&per_page=100`, v.array(Pipeline), PACED);
    const merged = shown && await isOfMergedResult(shown) ? [shown] : [];
    return latestOfEach([...own, ...merged], ({ ref, source }) => `${ref} ${source}`);
  }

  /** Such a pipeline runs on a commit of its own. For a while after a push, the one shown is an earlier head's. */
  async function isOfMergedResult(pipeline: Pipeline): Promise<boolean> {
    if (!/^refs\/merge-requests\/\d+\/merge$/.test(pipeline.ref) || pipeline.sha === sha) return false;
    const commit = await unlessStatus(
      api.json(`${path}/repository/commits/${pipeline.sha}`, Commit, PACED),
      404,
    );
    return !!commit?.parent_ids.includes(sha);
  }

  async function failedIn(list: string): Promise<Job[]> {
    // A downstream pipeline may be another project's.
    const jobs = await unlessStatus(api.list(`${path}/${list}&per_page=100`, v.array(Job), PACED), 404) ?? [];
    return jobs.filter(({ status, allow_failure }) => status === "failed" && !allow_failure);
  }

  async function failedJobs(pipeline: number, depth: number): Promise<ForgeCheck[]> {
    const jobs = (await failedIn(`pipelines/${pipeline}/jobs?scope[]=failed`)).map((job): ForgeCheck => ({
      name: job.name,
      state: "failed",
      summary: job.failure_reason,
      readLog: async () => (await askForLog(`${path}/jobs/${job.id}/trace`)).replace(SECTION_MARK, ""),
    }));
    for (
      const { name, downstream_pipeline: child } of await failedIn(
        `pipelines/${pipeline}/bridges?scope[]=failed`,
      )
    ) {
      const below = child && depth < DEEPEST ? await failedJobs(child.id, depth + 1) : [];
      jobs.push(...below.length ? below : [{ name, state: "failed" } as const]);
    }
    return jobs;
  }

  async function ofPipeline({ id, sha, status }: Pipeline): Promise<ForgeCheck[]> {
    const whole: ForgeCheck = { name: `pipeline ${id}`, state: STATES[status] ?? "running" };
    if (whole.state !== "failed") return [whole];
    const jobs = await failedJobs(id, 0);
    if (jobs.length) return jobs;
    const statuses = await failedIn(`repository/commits/${sha}/statuses?pipeline_id=${id}`);
    // One whose configuration is invalid has neither.
    if (!statuses.length) return [whole];
    return statuses.map(({ name, description }) => ({ name, state: "failed", summary: description }));
  }

  return {
    isOpen: state === "opened",
    head: sha,
    checks: async () => (await Promise.all((await pipelines()).map(ofPipeline))).flat(),
  };
}
