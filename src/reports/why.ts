// What postern saw of something, what it decided, and what to do about it.
import { titlesOf } from "../forges/registry.ts";
import { OUTCOMES, type Recorded } from "../history/decision.ts";
import { readHistory } from "../history/history.ts";
import type { InboxRow } from "../intake/entry.ts";
import { isDead, type JobRecord } from "../jobs/record.ts";
import { readJobs, wasAskedAgain } from "../jobs/read.ts";
import type { Store } from "../store/store.ts";
import { plural } from "../system/text.ts";
import { findCauses, type Note } from "./causes.ts";
import { readWork, tellJob, type ToldJob, withLastLines } from "./jobs.ts";
import { jobsAbout } from "./jobs-about.ts";
import { nextStep, withSteps } from "./next-step.ts";
import { type Presence, readPresence } from "./presence.ts";
import { queueProblems, strandedJob } from "./problems/work.ts";
import { resolveSubject } from "./resolve.ts";
import { FULL_BUDGET, search } from "./search.ts";
import { type EventReport, reportEvents } from "./events.ts";
import { itemName, type Subject, subjectName } from "./subject.ts";
import { currentLine, unsettled } from "./unsettled.ts";

const MOST_LINES = 500;
const MOST_EVENTS = 20;
/** From the front of each shelf, where the events are that the history has lost, or has yet to record. */
const MOST_SHELVED = 100;
const MOST_CHATTER = 5;
const EVENTFUL = OUTCOMES.filter((outcome) => outcome !== "ignored");

export interface WhyReport {
  subject: string;
  /** The names that its repository has had. */
  asked: Subject;
  /** The answer in one sentence. */
  summary: string;
  jobs: string[];
  /** How the latest of `jobs` stand, oldest first. */
  jobRecords: ToldJob[];
  /** The latest requests, and the latest that are held or became jobs, each with its own step. Oldest first. */
  events: EventReport[];
  /** The latest events that asked for nothing. Oldest first. */
  chatter: EventReport[];
  /** Whether there are others. */
  more: boolean;
  /** What else bears on it, such as a repository that is failing. */
  notes: Note[];
  /** What to do next. */
  advice: string;
}

export async function why(store: Store, written: Subject, now: number): Promise<WhyReport> {
  const presence = await readPresence(store, now);
  const subject = await resolveSubject(store, written, presence);
  const config = { ...presence.config, otherNames: "repos" in subject ? subject.repos : [] };
  const { lines, complete } = await linesAbout(store, subject);
  const open = await openEvents(store, subject, lines);
  const told = reportEvents(lines, open.map(currentLine), config);
  const forges = [...new Set(told.map(({ steps }) => steps[0].forge))];
  // Whoever asks about one event takes it for a request.
  const isOneEvent = "id" in subject || !!subject.comment;
  const all = told.map((report) => isOneEvent ? { ...report, isRequest: true } : report)
    .map((report) => forges.length > 1 ? withForge(report) : report);
  const requests = worthTelling(all.filter(({ isRequest }) => isRequest));
  const chatter = all.filter(({ isRequest }) => !isRequest).slice(-MOST_CHATTER);

  const records = await jobRecordsOf(store, subject, requests);
  const jobRecords = await Promise.all(records.map((job) => withLastLines(store, job, tellJob(job, config))));
  const queued = lines.flatMap(({ outcome, jobs = [] }) => outcome === "queued" ? jobs : []);
  const jobs = [...new Set([...queued, ...records.map(({ id }) => id)])];
  const situation = {
    ...await findCauses(store, subject, { ...presence, config }, all),
    config,
    jobs: jobRecords.filter((_, i) => !isMadeUpFor(records[i], records)),
    delays: await delaysOf(store, jobRecords, presence),
  };
  const events = withSteps(requests, situation);

  const names = new Set(lines.map(itemName));
  const isItem = "number" in subject && !subject.comment;
  const name = (isItem && names.size === 1 && [...names][0]) || subjectName(subject);
  const known = all.length > 0 || jobs.length > 0;
  return {
    subject: name,
    asked: subject,
    summary: known
      ? summarise(name, jobs, open, complete) + namesakes(forges)
      : `postern has seen nothing of ${name}.`,
    jobs,
    jobRecords,
    events,
    chatter,
    more: events.length + chatter.length < all.length || !complete,
    notes: [
      ...situation.obstacles,
      ...situation.delays,
      ...jobs.length && !all.length ? [] : situation.hints,
    ],
    advice: nextStep(events, situation),
  };
}

/** Oldest first. Chatter cannot crowd out the lines that decided something. */
async function linesAbout(store: Store, subject: Subject): Promise<{ lines: Recorded[]; complete: boolean }> {
  const reach = { limit: MOST_LINES, budget: FULL_BUDGET };
  const latest = await search(store, { subject }, reach);
  const earlier = latest.stopped &&
    await search(store, { subject, outcomes: EVENTFUL }, { ...reach, before: latest.stopped.seq });
  let lines = [...latest.lines, ...earlier?.lines ?? []];
  if ("id" in subject) {
    // A job's id is not on the lines from before it was queued.
    const deliveries = [...new Set(lines.map((line) => line.delivery))];
    lines = (await Promise.all(deliveries.map((term) => readHistory(store, { term, limit: MOST_LINES }))))
      .flat();
  }
  return { lines: lines.sort((a, b) => a.seq - b.seq), complete: !earlier?.stopped };
}

async function openEvents(store: Store, subject: Subject, lines: Recorded[]): Promise<InboxRow[]> {
  const shelved = await Promise.all([store.keys("held", MOST_SHELVED), store.keys("waiting", MOST_SHELVED)]);
  const keys = new Set([...shelved.flat(), ...lines.flatMap(({ inbox }) => inbox ?? [])]);
  return await unsettled(store, [...keys], { subject });
}

const withForge = (report: EventReport): EventReport => (
  { ...report, deed: `${report.deed} on ${titlesOf([report.steps[0].forge], "")}` }
);

const namesakes = (forges: string[]): string =>
  forges.length > 1 ? ` That name is on ${titlesOf(forges, " and ")}; a URL means just one.` : "";

function worthTelling(all: EventReport[]): EventReport[] {
  const held = all.filter(({ release }) => release);
  const queued = all.filter(({ steps }) => steps.some(({ outcome }) => outcome === "queued"));
  const chosen = new Set([all, held, queued].flatMap((some) => some.slice(-MOST_EVENTS)));
  return all.filter((report) => chosen.has(report));
}

/** Oldest first. A job is kept for a time of its own, so an item may have one whose lines are gone. */
async function jobRecordsOf(store: Store, subject: Subject, requests: EventReport[]): Promise<JobRecord[]> {
  const ids = requests.flatMap(({ steps }) => steps.flatMap(({ jobs = [] }) => jobs));
  const found = await readJobs(store, [...new Set("id" in subject ? [...ids, subject.id] : ids)]);
  if ("repos" in subject) found.push(...await jobsAbout(store, subject, MOST_EVENTS));
  return [...new Map(found.map((job) => [job.id, job])).values()].sort((a, b) => a.queuedAt - b.queuedAt);
}

/** Whether it came to nothing, and a later job of its item does the same work. */
const isMadeUpFor = (job: JobRecord, all: JobRecord[]): boolean =>
  isDead(job) &&
  wasAskedAgain(
    job,
    all.filter(({ origin }) =>
      origin.forge === job.origin.forge && itemName(origin) === itemName(job.origin)
    ),
  );

/** What keeps these jobs from starting, or from ending. */
async function delaysOf(store: Store, jobRecords: ToldJob[], { config, now }: Presence): Promise<Note[]> {
  const { waiting, running } = Object.groupBy(jobRecords, ({ state }) => state);
  if (!waiting && !running) return [];
  const { queue, jobs } = await readWork(store, config, now);
  const isStranded = running?.some(({ id }) => id === jobs.stranded?.id);
  return [...isStranded ? strandedJob(jobs) : [], ...waiting ? queueProblems(queue, jobs, now) : []];
}

function summarise(name: string, jobs: string[], open: InboxRow[], complete: boolean): string {
  if (jobs.includes(name)) return `${name} is a job that postern queued.`;
  const started = `${complete ? "" : "lately "}started ${
    jobs.length ? plural(jobs.length, "job") : "no job"
  }`;
  const states = [...Map.groupBy(open, ({ value }) => value.state === "held" ? "held" : "waiting")].map((
    [state, rows],
  ) => `, and ${complete ? "" : "at least "}${plural(rows.length, "event is", "events are")} ${state}`);
  return `${name} ${started}${states.join("")}.`;
}
