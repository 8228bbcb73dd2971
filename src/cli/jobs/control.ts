// postern retry and postern cancel.
import type { JobStore } from "../../jobs/change.ts";
import { cancel, retry } from "../../jobs/control.ts";
import { isUnfinished, type JobRecord, type JobState } from "../../jobs/record.ts";
import { readJob } from "../../jobs/read.ts";
import { itemName } from "../../reports/subject.ts";
import { grouped } from "../../reports/units.js";
import { KEPT_DAYS } from "../../store/queue.ts";
import type { Store } from "../../store/store.ts";
import { SECOND } from "../../system/clock.ts";
import { UsageError } from "../../system/errors.ts";
import { listed, plural, printable, quoted } from "../../system/text.ts";
import type { Args } from "../command.ts";
import { withJobStore } from "../existing-store.ts";
import { print, table } from "../print.ts";
import { isRepository, jobsAcross, jobsNamed, readStates, stillWanted, toCancel, toRetry } from "./choose.ts";

/** Longer than a worker gives a program to end. */
const STOP_PATIENCE = 10 * SECOND;
const LOOK_EVERY_MS = 50;
/** Changes that are made together can share a commit. */
const AT_ONCE = 2000;

/** What was done to one job, or why nothing was. */
type ControlResult = { done: string } | { refused: string };

/** What differs between the two commands. */
interface Control {
  verb: string;
  done: string;
  /** The states that it can change, and those of them that `--all` or a repository means. */
  states: JobState[];
  usualStates: JobState[];
  /** What it means among the jobs of one item. */
  choose(jobs: JobRecord[]): JobRecord[];
  /** Splits jobs that come oldest first into groups, each of which is done before the next. */
  inOrder(jobs: JobRecord[]): JobRecord[][];
  act(jobStore: JobStore, job: JobRecord): Promise<ControlResult>;
  whyNot(job: JobRecord): string;
}

const RETRY: Control = {
  verb: "retry",
  done: "retried",
  states: ["failed", "cancelled", "taken"],
  usualStates: ["failed"],
  choose: toRetry,
  inOrder: (jobs) => [jobs],
  act: retryOne,
  whyNot: whyNotRetry,
};

const CANCEL: Control = {
  verb: "cancel",
  done: "cancelled",
  states: ["waiting", "running", "failed"],
  usualStates: ["waiting", "running"],
  choose: toCancel,
  // Newest first, or each would start as the one before it stopped.
  inOrder: (jobs) => [
    jobs.filter(({ state }) => state !== "running").reverse(),
    jobs.filter(({ state }) => state === "running"),
  ],
  act: cancelOne,
  whyNot: whyNotCancel,
};

export const retryJobs = (args: Args): Promise<number> => controlJobs(RETRY, args);
export const cancelJobs = (args: Args): Promise<number> => controlJobs(CANCEL, args);

/** Resolves to 1 unless every job that it was meant for has been changed. */
function controlJobs(control: Control, args: Args): Promise<number> {
  const { verb } = control;
  const states = readStates(args, control.states);
  const { item, repos } = readScope(verb, args);
  return withJobStore(async (jobStore) => {
    const { store } = jobStore;
    const { jobs, notes } = item
      ? { jobs: await chooseOnItem(store, control, item, states), notes: [] }
      : await chooseAcross(store, control, repos, states);
    const refusals = args.has("dry-run") ? preview(control, jobs) : await actOn(jobStore, control, jobs);
    if (!item && jobs.length && !args.has("dry-run")) {
      const others = refusals ? `, and ${grouped(refusals)} could not be` : "";
      print([`In all: ${grouped(jobs.length - refusals)} ${control.done}${others}.`]);
    }
    print(notes.map(printable));
    return refusals ? 1 : 0;
  });
}

/** One item or job, or else some repositories. With neither, it is every job. */
function readScope(verb: string, args: Args): { item?: string; repos: string[] } {
  const [about] = args.operands;
  const repos = args.all("repo")?.flatMap((list) => list.split(",")) ?? [];
  const wrong = repos.find((repo) => !isRepository(repo));
  if (wrong !== undefined) throw new UsageError(`--repo: expected owner/name, got ${quoted(wrong)}`);
  if (about === undefined) {
    if (repos.length || args.has("all")) return { repos };
    throw new UsageError(
      `name an item or a job, as in: postern ${verb} acme/web#42; or a repository, or --all`,
    );
  }
  if (isRepository(about)) return { repos: [about, ...repos] };
  if (repos.length) throw new UsageError(`give either ${about} or --repo`);
  return { item: about, repos };
}

async function chooseOnItem(
  store: Store,
  control: Control,
  item: string,
  states?: JobState[],
): Promise<JobRecord[]> {
  const jobs = await jobsNamed(store, item);
  const chosen = states ? jobs.filter(({ state }) => states.includes(state)) : control.choose(jobs);
  if (chosen.length) return chosen;
  if (states) throw new Error(`${item} has no ${listed(states, "or")} job`);
  // With nothing to do, the newest job says why.
  return jobs.slice(-1);
}

/** `notes` tell of the jobs that one might have expected among them. */
async function chooseAcross(
  store: Store,
  control: Control,
  repos: string[],
  named?: JobState[],
): Promise<{ jobs: JobRecord[]; notes: string[] }> {
  const states = named ?? control.usualStates;
  const found = await jobsAcross(store, states, repos);
  const jobs = control === RETRY ? await stillWanted(store, found) : found;
  const failures = control === CANCEL && !named ? (await jobsAcross(store, ["failed"], repos)).length : 0;
  const notes = [
    !found.length && `There is no ${listed(states, "or")} job${repos.length ? ` in ${listed(repos)}` : ""}.`,
    jobs.length < found.length &&
    `Left out: ${plural(found.length - jobs.length, "job")} whose request was taken back or made again.`,
    failures > 0 && `Left out: ${plural(failures, "failed job")}. To dismiss failures, add --state failed.`,
  ];
  return { jobs, notes: notes.filter((note) => note !== false) };
}

/** Gives the number of jobs that it would refuse. */
function preview({ verb, states, whyNot }: Control, jobs: JobRecord[]): number {
  const mayChange = (job: JobRecord): boolean =>
    states.includes(job.state) && (job.state !== "running" || !!job.worker);
  const [changed, refused] = [jobs.filter(mayChange), jobs.filter((job) => !mayChange(job))];
  const rows = changed.map((
    { id, state, origin, detail, reason },
  ) => [id, state, itemName(origin) ?? "", origin.flow ?? "", detail ?? reason ?? ""]);
  if (rows.length) {
    print([...table(rows), `This would ${verb} ${plural(rows.length, "job")}. Nothing was changed.`]);
  }
  for (const job of refused) refuse(verb, job, whyNot(job));
  return refused.length;
}

/** Gives the number of jobs that it could not change. */
async function actOn(
  jobStore: JobStore,
  { verb, inOrder, act }: Control,
  jobs: JobRecord[],
): Promise<number> {
  let refusals = 0;
  for (const group of inOrder(jobs)) {
    for (let start = 0; start < group.length; start += AT_ONCE) {
      const some = group.slice(start, start + AT_ONCE);
      const results = await Promise.all(some.map((job) => act(jobStore, job)));
      for (const [i, result] of results.entries()) {
        if ("done" in result) print([printable(`${some[i].id} ${result.done}.`)]);
        else refuse(verb, some[i], result.refused);
      }
      refusals += results.filter((result) => "refused" in result).length;
    }
  }
  return refusals;
}

const refuse = (verb: string, { id }: JobRecord, why: string): void =>
  console.error(printable(`postern: cannot ${verb} ${id}: ${why}`));

async function retryOne(jobStore: JobStore, job: JobRecord): Promise<ControlResult> {
  if (job.state !== "succeeded" && await retry(jobStore, job.id)) return { done: "is waiting again" };
  return { refused: whyNotRetry(await readJob(jobStore.store, job.id) ?? job) };
}

function whyNotRetry(job: JobRecord): string {
  if (job.state === "succeeded") return "it succeeded; to have it done again, ask again on the forge";
  if (isUnfinished(job)) return `it is ${job.state}`;
  return `the queue no longer has it (it keeps a job ${KEPT_DAYS} days); ask again on the forge`;
}

async function cancelOne(jobStore: JobStore, job: JobRecord): Promise<ControlResult> {
  const { store, clock } = jobStore;
  let now = await cancel(jobStore, job.id);
  if (!now) return { refused: whyNotCancel(await readJob(store, job.id) ?? job) };
  if (job.state === "failed") return { done: "had failed, and no longer needs attention" };
  const deadline = clock.monotonic() + STOP_PATIENCE;
  while (now?.cancelling && clock.monotonic() < deadline) {
    await clock.sleep(LOOK_EVERY_MS);
    now = await readJob(store, job.id);
  }
  if (now?.cancelling) return { done: "will be stopped when its worker answers" };
  return now?.state === "succeeded"
    ? { refused: "it succeeded before it could be stopped" }
    : { done: "is cancelled" };
}

function whyNotCancel({ state }: JobRecord): string {
  switch (state) {
    case "running":
      return "a BullMQ worker other than postern-work runs it, and only that worker can stop it";
    case "waiting":
    case "taken":
      return "a consumer has taken it, and only that consumer can stop it";
    case "cancelled":
      return "it is cancelled already";
    default:
      return `it has ${state}`;
  }
}
