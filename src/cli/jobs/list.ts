import { readValue } from "../../config/settings.ts";
import { lastLines, readOutput } from "../../jobs/output.ts";
import { isUnfinished, JOB_REASONS, JOB_STATES, type JobRecord, type JobState } from "../../jobs/record.ts";
import { countJobs, jobsIn } from "../../jobs/read.ts";
import { readSpending } from "../../jobs/spending.ts";
import { tellResult } from "../../reports/result.ts";
import { adviceFor } from "../../reports/sentences.ts";
import { itemName } from "../../reports/subject.ts";
import { ago, describeResult, dollars, duration, fromNow, grouped } from "../../reports/units.js";
import type { Store } from "../../store/store.ts";
import { printable } from "../../system/text.ts";
import type { Args } from "../command.ts";
import { withJobStore } from "../existing-store.ts";
import { print, printJson, table } from "../print.ts";
import { answerLines } from "../reports/terminal.ts";
import { readStates } from "./choose.ts";
import { costOfAll, spendingLines } from "./costs.ts";
import { findJobs } from "./find.ts";

const DEFAULT_LIMIT = 30;
const LINES_IN_LIST = 3;
const LINES_IN_DETAIL = 10;

type ListedJob = JobRecord & { lastLines: string[] };

export function listJobs(args: Args): Promise<number | void> {
  const limit = readValue("--limit", args.one("limit"), (given, name) => given.integer(name, DEFAULT_LIMIT));
  const states = readStates(args, JOB_STATES);
  const [about] = args.operands;

  return withJobStore(async ({ store }) => {
    const found = about === undefined ? undefined : await findJobs(store, about);
    const records = found
      ? found.jobs.filter(({ state }) => states?.includes(state) ?? true).slice(-limit)
      : await latest(store, states ?? [...JOB_STATES], limit);
    const now = Date.now();
    const [jobs, counts, spending] = await Promise.all([
      Promise.all(records.map((job) => listedJob(store, job, !!found?.exact))),
      countJobs(store),
      readSpending(store, now),
    ]);
    if (args.has("json")) return printJson({ counts, spending, jobs: jobs.map(forMachines) });
    if (found?.exact && jobs.length) {
      return print(jobs.flatMap((job) => [...detailLines(job, now), ""]).slice(0, -1));
    }
    print([
      ...jobs.length ? rows(jobs, now) : [about ? `No job for ${about}.` : "No jobs."],
      ...found ? costOfAll(jobs) : [...totals(counts), ...spendingLines(spending, now)],
    ]);
  });
}

/** In a list, only a job whose latest attempt has failed shows them. */
async function listedJob(store: Store, job: JobRecord, inDetail: boolean): Promise<ListedJob> {
  const hasFailed = job.state === "failed" || (job.state === "waiting" && !!job.failures);
  const output = inDetail || hasFailed ? await readOutput(store, job.id, job.attempts) : undefined;
  return { ...job, lastLines: lastLines(output, inDetail ? LINES_IN_DETAIL : LINES_IN_LIST) };
}

/** What runs comes first, then what has lately ended and what is next in line, half and half where both abound. */
async function latest(store: Store, states: JobState[], limit: number): Promise<JobRecord[]> {
  const jobs = (await Promise.all(states.map((state) => jobsIn(store, state, limit)))).flat();
  const running = jobs.filter(({ state }) => state === "running");
  const waiting = jobs.filter(({ state }) => state === "waiting");
  const ended = jobs.filter((job) => !isUnfinished(job)).sort((a, b) => (b.endedAt ?? 0) - (a.endedAt ?? 0));
  const room = limit - running.length;
  const shown = ended.slice(0, Math.max(Math.ceil(room / 2), room - waiting.length));
  return [...shown.reverse(), ...running, ...waiting.slice(0, room - shown.length)];
}

function totals(counts: Record<JobState, number>): string[] {
  const parts = JOB_STATES.filter((state) => counts[state]).map((state) =>
    `${grouped(counts[state])} ${state}`
  );
  return parts.length ? ["", `In all: ${parts.join(", ")}. postern jobs ID tells more.`] : [];
}

function forMachines(job: ListedJob): object {
  const { id, state, attempts, queuedAt, startedAt, endedAt, notBefore, reason, detail, worker, output } =
    job;
  const { forge, repo, type, number, flow, delivery } = job.origin;
  const times = { queuedAt, startedAt, endedAt, dueAt: notBefore };
  return {
    id,
    state,
    forge,
    repo,
    type,
    number,
    flow,
    delivery,
    attempts,
    ...times,
    reason,
    detail,
    worker,
    output,
    lastLines: job.lastLines.length ? job.lastLines : undefined,
    ...tellResult(job),
  };
}

function rows(jobs: ListedJob[], now: number): string[] {
  const [heading, ...lines] = table([
    ["JOB", "STATE", "ITEM", "FLOW", "ATTEMPTS", "COST", "WHEN", "NOTE"],
    ...jobs.map((job) => {
      const { id, state, origin, attempts, startedAt, endedAt, queuedAt } = job;
      const since = endedAt ?? (state === "running" ? startedAt : undefined) ?? queuedAt;
      const { step, result: { costUsd, delivered, url } = {} } = tellResult(job);
      return [
        id,
        state,
        itemName(origin) ?? "",
        origin.flow ?? "",
        `${attempts}`,
        costUsd === undefined ? "-" : dollars(costUsd),
        ago(since, now),
        [note(job, now), describeResult({ step, result: { delivered } }), url].filter(Boolean).join("; "),
      ];
    }),
  ]);
  return [heading, ...lines.flatMap((line, i) => [line, ...answerLines(jobs[i].lastLines.join("\n"), "  ")])];
}

function note(
  { reason, detail, notBefore, cancelling, startedAt, endedAt, state }: JobRecord,
  now: number,
): string {
  if (cancelling) return "being stopped";
  if (state === "succeeded" && startedAt && endedAt) {
    return `took ${duration(Math.max(0, endedAt - startedAt))}`;
  }
  return [detail ?? reason, notBefore && `again ${fromNow(notBefore, now)}`].filter(Boolean).join("; ");
}

function detailLines(job: ListedJob, now: number): string[] {
  const { id, state, origin, attempts, reason, detail, output } = job;
  const when = (time?: number): string | undefined =>
    time ? `${new Date(time).toISOString()} (${ago(time, now)})` : undefined;
  const explanation: { means?: string; advice?: string } = reason ? JOB_REASONS[reason] : {};
  const told = tellResult(job);
  const facts = {
    "Job": id,
    "State": job.cancelling ? "running, and being stopped" : state,
    "Item": itemName(job.origin),
    "Flow": origin.flow,
    "Attempts": `${attempts}`,
    "Queued": when(job.queuedAt),
    "Started": when(job.startedAt),
    "Ended": when(job.endedAt),
    "Next attempt": job.notBefore ? fromNow(job.notBefore, now) : undefined,
    "Reason": explanation.means && (detail ? `${explanation.means} (${detail})` : explanation.means),
    "Result": describeResult(told),
    "Link": told.result?.url,
    "Output": output,
    "Advice": isUnfinished(job) ? undefined : adviceFor(id, explanation.advice),
  };
  const lines = table(Object.entries(facts).flatMap(([name, value]) => value ? [[name, value]] : []));
  const section = (title: string, text?: string): string[] =>
    text?.trim() ? [title, ...answerLines(text)] : [];
  return [
    ...lines,
    ...section(`Last lines (postern output ${printable(id)} has more)`, job.lastLines.join("\n")),
    ...section("Answer", told.result?.answer),
  ];
}
