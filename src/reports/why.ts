// What postern saw of something, what it decided, and what to do about it.
import { titlesOf } from "../forges/registry.ts";
import { OUTCOMES, type Recorded } from "../history/decision.ts";
import { readHistory } from "../history/history.ts";
import type { InboxRow } from "../intake/entry.ts";
import type { JobRecord } from "../jobs/record.ts";
import { jobsOn, readJobs } from "../jobs/read.ts";
import type { Store } from "../store/store.ts";
import { plural } from "../system/text.ts";
import { circumstances, type Note } from "./circumstances.ts";
import { readWork, tellJob, type ToldJob } from "./jobs.ts";
import { nextStep } from "./next-step.ts";
import { type Presence, readPresence } from "./presence.ts";
import { queueProblems, strandedJob } from "./problems/work.ts";
import { withRenames } from "./renames.ts";
import { FULL_BUDGET, search } from "./search.ts";
import { stories, type Story } from "./stories.ts";
import { isAbout, itemName, type Subject, subjectName } from "./subject.ts";
import { standing, unsettled } from "./unsettled.ts";

const MOST_LINES = 500;
const MOST_EVENTS = 20;
/** From the front of each shelf, where the events are that the history has lost, or has yet to record. */
const MOST_SHELVED = 100;
const ASKS_NOTHING = ["no-trigger-phrase", "unhandled-event"];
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
  /** The latest events, and the latest that are held or became jobs. Oldest first. */
  events: Story[];
  /** Whether there are others. */
  more: boolean;
  /** What else bears on it, such as a repository that is failing. */
  notes: Note[];
  /** What to do next. */
  advice: string;
}

export async function why(store: Store, written: Subject, now: number): Promise<WhyReport> {
  const presence = await readPresence(store, now);
  const { background } = presence;
  const subject = await withRenames(store, written, presence.repos);
  const { lines, complete } = await linesAbout(store, subject);
  const open = await openEvents(store, subject, lines);
  const all = withoutPlainOpenings(stories(lines, open.map(standing), background));
  const forges = [...new Set(all.map(({ steps }) => steps[0].forge))];
  const events = forges.length > 1 ? worthTelling(all).map(withForge) : worthTelling(all);

  const queued = lines.flatMap(({ outcome, jobs = [] }) => outcome === "queued" ? jobs : []);
  const jobRecords = (await jobRecordsOf(store, subject, queued)).map((job) => tellJob(job, background));
  const jobs = [...new Set([...queued, ...jobRecords.map(({ id }) => id)])];
  const { obstacles, hints } = await circumstances(store, subject, presence, events);
  const delays = await delaysOf(store, jobRecords, presence);

  const names = new Set(lines.map(itemName));
  const name = ("number" in subject && names.size === 1 && [...names][0]) || subjectName(subject);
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
    more: events.length < all.length || !complete,
    notes: [...obstacles, ...delays, ...jobs.length && !all.length ? [] : hints],
    advice: nextStep({ name, events, jobRecords, obstacles, delays, hints }),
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

/** That an item was opened and asked for nothing is only worth saying where nothing else was asked either. */
function withoutPlainOpenings(all: Story[]): Story[] {
  if (all.every(({ steps }) => steps[0].outcome === "ignored")) return all;
  return all.filter(({ steps: [{ kind, reason = "" }] }) =>
    kind !== "opened" || !ASKS_NOTHING.includes(reason)
  );
}

const withForge = (story: Story): Story => (
  { ...story, deed: `${story.deed} on ${titlesOf([story.steps[0].forge], "")}` }
);

const namesakes = (forges: string[]): string =>
  forges.length > 1 ? ` That name is on ${titlesOf(forges, " and ")}; a URL means just one.` : "";

function worthTelling(all: Story[]): Story[] {
  const held = all.filter(({ release }) => release);
  const queued = all.filter(({ steps }) => steps.some(({ outcome }) => outcome === "queued"));
  const chosen = new Set([all, held, queued].flatMap((some) => some.slice(-MOST_EVENTS)));
  return all.filter((story) => chosen.has(story));
}

/** A job is kept for a time of its own, so an item may have one whose lines are gone. */
async function jobRecordsOf(store: Store, subject: Subject, queued: string[]): Promise<JobRecord[]> {
  const ids = "id" in subject ? [...queued, subject.id] : queued;
  const found = await readJobs(store, ids.slice(-MOST_EVENTS));
  if ("repos" in subject && subject.number) {
    const { repos, number } = subject;
    const onItem = await Promise.all(repos.map((repo) => jobsOn(store, { repo, number }, MOST_EVENTS)));
    found.push(...onItem.flat().filter(({ origin }) => isAbout(origin, subject)));
  }
  const jobRecords = new Map(found.map((job) => [job.id, job]));
  return [...jobRecords.values()].sort((a, b) => a.queuedAt - b.queuedAt).slice(-MOST_EVENTS);
}

/** What keeps these jobs from starting, or from ending. */
async function delaysOf(store: Store, jobRecords: ToldJob[], { background, now }: Presence): Promise<Note[]> {
  const { waiting, running } = Object.groupBy(jobRecords, ({ state }) => state);
  if (!waiting && !running) return [];
  const { queue, jobs } = await readWork(store, background, now);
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
