// On Forgejo and Gitea every check is a commit status, also a job of their own Actions.
import * as v from "valibot";
import type { CheckState } from "../../gate/checks.ts";
import { type ForgeCheck, latestOfEach, type PullChecks, type PullName } from "../checks.ts";
import type { AskForLog } from "../checks-log.ts";
import { ForgeError } from "../forge.ts";
import type { Answer } from "../http.ts";
import { Id, TextOrEmpty } from "../payload.ts";
import { PACED, type Rest } from "../rest.ts";
import { PAGE_SIZE, readCounted, readRepo, repoPath } from "./repos.ts";

const Pull = v.object({ state: v.string(), head: v.object({ sha: v.string() }) });
const Status = v.object({
  id: Id,
  context: TextOrEmpty,
  status: TextOrEmpty,
  description: TextOrEmpty,
  target_url: TextOrEmpty,
});
type Status = v.InferOutput<typeof Status>;
const Runs = v.object({ workflow_runs: v.array(v.object({ id: Id, html_url: TextOrEmpty })) });
const Jobs = v.object({ jobs: v.array(v.object({ id: Id, html_url: TextOrEmpty })) });

const STATES: Record<string, CheckState> = {
  success: "passed",
  failure: "failed",
  error: "failed",
  warning: "skipped",
  skipped: "skipped",
};
/** Actions reports these as a failure, as pending and as a success. Only its words tell them apart. */
const ACTIONS_STATES = new Map<string, CheckState>([
  ["Has been cancelled", "stopped"],
  ["Blocked by required conditions", "stopped"],
  ["Has been skipped", "skipped"],
]);
const ACTIONS_JOB = /(\/actions\/runs\/\d+)\/jobs\/\d+$/;

export async function readChecks(api: Rest, askForLog: AskForLog, pull: PullName): Promise<PullChecks> {
  // Routes go by name, and another repository may have taken over the event's.
  const path = repoPath((await readRepo(api, pull.repo.id, PACED)).full_name);
  const get = (target: string): Promise<Answer> => api.get(`${path}/${target}`, PACED);
  const { state, head: { sha } } = (await get(`pulls/${pull.item.number}`)).json(Pull);

  /** A status links to a job's page, whose numbers are not the API's. Only Gitea has these routes. */
  async function readLog({ target_url }: Status): Promise<string> {
    const [jobPage, runPage] = ACTIONS_JOB.exec(target_url) ?? [];
    if (!jobPage) return "";
    const { workflow_runs } = (await get(`actions/runs?head_sha=${sha}&limit=${PAGE_SIZE}`)).json(Runs);
    const run = workflow_runs.find(({ html_url }) => html_url.endsWith(runPage));
    const jobs = run ? (await get(`actions/runs/${run.id}/jobs?limit=${PAGE_SIZE}`)).json(Jobs).jobs : [];
    const job = jobs.find(({ html_url }) => html_url.endsWith(jobPage));
    return job ? await askForLog(`${path}/actions/jobs/${job.id}/logs`) : "";
  }

  async function checks(): Promise<ForgeCheck[]> {
    const statuses = await readCounted(
      (paging) => get(`commits/${sha}/statuses?${paging}`),
      Status,
      (odd) => {
        // It may be the one that failed, so the rest must not pass for green.
        if (odd.length) throw new ForgeError("a status of the commit could not be read");
      },
    );
    return latestOfEach(statuses, ({ context }) => context).map((row) => ({
      name: row.context,
      state: ACTIONS_STATES.get(row.description) ?? STATES[row.status] ?? "running",
      summary: row.description,
      readLog: () => readLog(row),
    }));
  }

  return { isOpen: state === "open", head: sha, checks };
}
