// What postern saw of something, what it decided, and what to do about it.
import { readHistory } from "../history/history.ts";
import type { InboxRow } from "../intake/entry.ts";
import type { Store } from "../store/store.ts";
import { hasName, plural } from "../system/text.ts";
import { circumstances, type Note } from "./circumstances.ts";
import { type Presence, readPresence } from "./presence.ts";
import { search } from "./search.ts";
import { stories, type Story } from "./stories.ts";
import { itemName, type Subject, subjectName } from "./subject.ts";
import { standing, unsettled } from "./unsettled.ts";

const MOST_LINES = 500;
const MOST_EVENTS = 20;
/** A whole repository is not indexed, so only the newest lines are read for one. */
const REPO_BUDGET = 5000;

export interface Answer {
  subject: string;
  /** The answer in one sentence. */
  summary: string;
  jobs: string[];
  /** The latest events, oldest first. */
  events: Story[];
  /** Whether there are earlier ones. */
  more: boolean;
  /** What else bears on it, such as a repository that is failing. */
  notes: Note[];
}

export async function why(store: Store, asked: Subject, now: number): Promise<Answer> {
  const presence = await readPresence(store, now);
  const subject = withRenames(asked, presence);
  const [found, ...shelves] = await Promise.all([
    search(store, { subject }, { limit: MOST_LINES, budget: REPO_BUDGET }),
    unsettled(store, "held", { subject }),
    unsettled(store, "waiting", { subject }),
  ]);
  let { lines } = found;
  if ("id" in subject) {
    // A job's id is only on the last line of its event's story.
    const deliveries = [...new Set(lines.map((line) => line.delivery))];
    lines = (await Promise.all(deliveries.map((term) => readHistory(store, { term, limit: MOST_LINES }))))
      .flat();
  }
  const all = stories(lines.sort((a, b) => a.seq - b.seq), shelves.flat().map(standing));
  const events = all.filter((story, i) => story.release || i >= all.length - MOST_EVENTS);
  const jobs = [...new Set(lines.flatMap(({ outcome, jobs }) => outcome === "queued" ? jobs! : []))];
  const names = new Set(lines.map(itemName));
  const name = ("number" in subject && names.size === 1 && [...names][0]) || subjectName(subject);
  return {
    subject: name,
    summary: all.length
      ? summarise(name, jobs, shelves, !!found.stopped)
      : `postern has seen nothing of ${name}.`,
    jobs,
    events,
    more: events.length < all.length || lines.length >= MOST_LINES,
    notes: await circumstances(store, subject, presence, events, now),
  };
}

function withRenames(subject: Subject, { repos }: Presence): Subject {
  if ("id" in subject) return subject;
  const renamed = repos.flatMap(({ name, renamedTo }) => renamedTo ? [[name, renamedTo]] : [])
    .filter((names) => names.some((name) => hasName(subject.repos, name)));
  return { ...subject, repos: [...subject.repos, ...renamed.flat()] };
}

function summarise(name: string, jobs: string[], [held, waiting]: InboxRow[][], partial: boolean): string {
  if (jobs.includes(name)) return `${name} is a job that postern queued.`;
  const when = partial ? "lately " : "";
  const open = Object.entries({ held, waiting }).filter(([, rows]) => rows.length)
    .map(([state, { length }]) => `, and ${plural(length, "event is", "events are")} ${state}`);
  return `${name} ${when}started ${jobs.length ? plural(jobs.length, "job") : "no job"}${open.join("")}.`;
}
