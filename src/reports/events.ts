// Lines of history, grouped into what happened to each event.
import type { Decision } from "../history/decision.ts";
import type { RunningConfig } from "./running-config.ts";
import { seemsToAsk } from "./chatter.ts";
import { type ExplainedLine, isJobLine, tell } from "./sentences.ts";
import { releaseCommand } from "./unsettled.ts";

type Arrival = Pick<Decision, "at" | "door" | "delivery">;

/** One event, from its arrival to where it stands. */
export interface EventReport extends Arrival {
  /** When it was done on the forge, which may be long before it arrived. */
  doneAt?: number;
  item?: string;
  url?: string;
  deed: string;
  /** Oldest first. */
  steps: ExplainedLine[];
  /** Later arrivals that changed nothing, as when polling finds what a webhook brought. */
  repeats: Arrival[];
  advice?: string;
  /** The command that starts it, while it is held. */
  release?: string;
  /** It asked for a job, or seems to have been meant to. */
  isRequest: boolean;
  /** It has yet to be decided. */
  waiting?: true;
}

/** The same in every line about one arrival of an event. */
export const arrivalKey = ({ delivery, event }: Decision): string => `${delivery} ${event}`;

/** Both `lines` and the result are oldest first. `open` says how the events still in the inbox stand. */
export function reportEvents(lines: Decision[], open: Decision[], config: RunningConfig): EventReport[] {
  const byEvent = Map.groupBy(lines, arrivalKey);
  const openByEvent = new Map(open.map((line) => [arrivalKey(line), line]));
  for (const [key, line] of openByEvent) {
    const steps = byEvent.getOrInsert(key, []);
    const recorded = steps.some(({ outcome, reason }) => outcome === line.outcome && reason === line.reason);
    if (!recorded) steps.push(line);
  }
  const all = [...byEvent].map(([key, lines]) => reportEvent(lines, openByEvent.get(key), config));
  all.sort((a, b) => a.at - b.at);

  const distinct: EventReport[] = [];
  for (const later of all) {
    const { at, door, delivery, steps } = later;
    const idle = steps.every(({ outcome }) => outcome === "duplicate" || outcome === "ignored");
    const first = idle && distinct.find((earlier) => repeats(later, earlier));
    if (first) first.repeats.push({ at, door, delivery });
    else distinct.push(later);
  }
  // What no rule matches is decided at once, and so overtakes a request that waits for a lookup.
  return distinct.sort((a, b) => arrivedAt(a) - arrivedAt(b));
}

const arrivedAt = ({ steps: [{ at, ms }] }: EventReport): number => at - ms;

function reportEvent(lines: Decision[], current: Decision | undefined, config: RunningConfig): EventReport {
  const steps = lines.map((line) => tell(line, config));
  const { at, door, delivery } = steps[0];
  // Polling may learn who did it only on a later try.
  const { doneAt, item, url, deed } = steps.findLast((step) => step.actor && !isJobLine(step)) ?? steps[0];
  const last = current ? tell(current, config) : steps.findLast((step) => step.outcome !== "duplicate");
  // Another delivery of the same event has taken the place of one that is no longer in the inbox.
  const overtaken = !current && (last?.outcome === "held" || last?.outcome === "waiting");
  const advice = overtaken ? undefined : last?.advice;
  const release = current?.outcome === "held" ? releaseCommand(delivery) : undefined;
  const waiting = current?.outcome === "waiting" || undefined;
  const decisive = steps.find(({ jobs }) => jobs) ?? last ?? steps[0];
  const fate = { advice, release, waiting, isRequest: seemsToAsk(decisive, config) };
  return { at, doneAt, door, delivery, item, url, deed, steps, repeats: [], ...fate };
}

/** Without a job, nothing ties the two doors' lines together but that they look alike. */
function repeats(later: EventReport, earlier: EventReport): boolean {
  const [{ outcome, reason, jobs }] = later.steps;
  if (jobs) return earlier.steps.some((step) => step.outcome === "queued" && step.jobs?.[0] === jobs[0]);
  const [{ forge }] = earlier.steps;
  const alike = forge === later.steps[0].forge && earlier.item === later.item &&
    earlier.deed === later.deed && earlier.door !== later.door;
  const ending = earlier.steps[earlier.steps.length - 1];
  return alike && !earlier.repeats.length &&
    (outcome === "ignored" ? ending.reason === reason : ending.outcome !== "ignored");
}
