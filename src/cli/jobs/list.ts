import { readValue } from "../../config/settings.ts";
import { isUnfinished, JOB_REASONS, JOB_STATES, type JobRecord, type JobState } from "../../jobs/record.ts";
import { countJobs, jobsIn } from "../../jobs/read.ts";
import { tellResult } from "../../reports/result.ts";
import { itemName } from "../../reports/subject.ts";
import { ago, describeResult, duration, fromNow, grouped } from "../../reports/units.js";
import type { Store } from "../../store/store.ts";
import type { Args } from "../command.ts";
import { withJobStore } from "../existing-store.ts";
import { print, printJson, table } from "../print.ts";
import { answerLines } from "../reports/terminal.ts";
import { findJobs } from "./find.ts";

const DEFAULT_LIMIT = 30;

export function listJobs(args: Args): Promise<number | void> {
  const limit = readValue("--limit", args.one("limit"), (given, name) => given.integer(name, DEFAULT_LIMIT));
  const states = args.all("state")?.flatMap((list) => list.split(","))
    .flatMap((text) => readValue("--state", text, (given, name) => given.choice(name, JOB_STATES)) ?? []);
  const [about] = args.operands;

  return withJobStore(async ({ store }) => {
    const found = about === undefined ? undefined : await findJobs(store, about);
    const jobs = found
      ? found.jobs.filter(({ state }) => states?.includes(state) ?? true).slice(-limit)
      : await latest(store, [...new Set(states ?? JOB_STATES)], limit);
    const counts = await countJobs(store);
    const now = Date.now();
    if (args.has("json")) printJson({ counts, jobs: jobs.map(forMachines) });
    else if (found?.exact && jobs.length) {
      print(jobs.flatMap((job) => [...detailLines(job, now), ""]).slice(0, -1));
    } else {print([
        ...jobs.length ? rows(jobs, now) : [about ? `No job for ${about}.` : "No jobs."],
        ...found ? [] : totals(counts),
      ]);}
  });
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

function forMachines(job: JobRecord): object {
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
    ...tellResult(job),
  };
}

function rows(jobs: JobRecord[], now: number): string[] {
  return table([
    ["JOB", "STATE", "ITEM", "FLOW", "ATTEMPTS", "WHEN", "NOTE"],
    ...jobs.map((job) => {
      const { id, state, origin, attempts, startedAt, endedAt, queuedAt } = job;
      const since = endedAt ?? (state === "running" ? startedAt : undefined) ?? queuedAt;
      return [
        id,
        state,
        itemName(job.origin) ?? "",
        origin.flow ?? "",
        `${attempts}`,
        ago(since, now),
        [note(job, now), describeResult(tellResult(job)), tellResult(job).result?.url].filter(Boolean).join(
          "; ",
        ),
      ];
    }),
  ]);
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

function detailLines(job: JobRecord, now: number): string[] {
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
    "Advice": isUnfinished(job) ? undefined : explanation.advice?.replaceAll(" ID", ` ${id}`),
  };
  const lines = table(Object.entries(facts).flatMap(([name, value]) => value ? [[name, value]] : []));
  const answer = answerLines(told.result?.answer);
  return answer.length ? [...lines, "Answer", ...answer] : lines;
}
