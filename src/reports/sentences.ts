// A line of history in plain words.
import { type Explanation, HOLDS, REFUSALS } from "../gate/reasons.ts";
import type { Decision } from "../history/decision.ts";
import { printable } from "../system/text.ts";
import { itemName } from "./subject.ts";
import { duration } from "./units.js";

/** The reasons of a `waiting` line. */
const FAILURES = {
  lookup_failed: {
    means: "A question to the forge went unanswered.",
    advice: "postern keeps trying. If it goes on, run postern doctor.",
  },
  enqueue_failed: {
    means: "It was accepted, but the queue could not be written.",
    advice: "postern keeps trying, and the job is safe until the queue is back.",
  },
} satisfies Record<string, Explanation>;

export const EXPLANATIONS: Record<string, Explanation | undefined> = { ...REFUSALS, ...HOLDS, ...FAILURES };

export const DOORS = { webhook: "by webhook", poll: "by polling" };

/** Each forge has its own words for events, but they share these stems. The first match counts. */
const DEEDS: [event: RegExp, deed: string][] = [
  [/comment|^note/, "commented"],
  [/review|approved/, "submitted a review"],
  [/reopen/, "reopened it"],
  [/\.(open|created)/, "opened it"],
  [/\.close/, "closed it"],
  [/synchroniz/, "pushed to it"],
  [/label/, "changed its labels"],
  [/update/, "updated it"],
];

function deedOf({ event, repo, actor, labels }: Decision): string {
  if (!repo) return `A delivery of ${event} arrived`;
  const deed = labels?.length
    ? `added the label${labels.length > 1 ? "s" : ""} ${labels.map((label) => `“${label}”`).join(", ")}`
    : DEEDS.find(([pattern]) => pattern.test(event))?.[1] ?? `caused ${event}`;
  return `${actor ?? "Someone"} ${deed}`;
}

function explain({ outcome, reason, detail, jobs = [], flow, rule, firstDoor, ms }: Decision): Explanation {
  const served = `${jobs.length > 1 ? "jobs" : "job"} ${jobs.join(", ")}`;
  switch (outcome) {
    case "queued":
      return {
        means: `It matched triggers[${rule}] and became ${served}${flow ? ` (flow ${flow})` : ""} in ${
          duration(ms)
        }.`,
      };
    case "duplicate":
      return {
        means: `The same event had already come ${DOORS[firstDoor!]}${
          jobs.length ? `, and is ${served}` : ""
        }.`,
      };
    case "coalesced":
      return {
        means: `The same rule fired on this item within 10 minutes of it, so ${served} serves both.`,
        advice: "For another job, ask in a comment, or add the label again later.",
      };
    case "released":
      return { means: `An operator waived the hold “${reason}”.` };
    case "discarded":
      return { means: "An operator ended it without a job." };
    case "error":
      return {
        means: `The delivery could not be taken in: ${detail}.`,
        advice: "Mend the cause and redeliver it from the forge. On GitHub, polling also finds the event.",
      };
    default: {
      if (!reason) return { means: "It is stored, and a running postern will decide it." };
      const { means, advice } = EXPLANATIONS[reason] ?? { means: `${reason}.` };
      return { means: detail ? `${means} (${detail})` : means, advice };
    }
  }
}

/** A line with its words. */
export type Told<Line extends Decision = Decision> = Omit<Line, "inbox" | "again"> & Explanation & {
  item?: string;
  /** Who did what. */
  deed: string;
};

export function tell<Line extends Decision>(line: Line): Told<Line> {
  const { inbox: _inbox, again: _again, ...facts } = line;
  const { means, advice } = explain(line);
  return { ...facts, item: itemName(line), deed: printable(deedOf(line)), means: printable(means), advice };
}

/** `word` as one argument of a shell command that a person may paste. */
export const shellWord = (word: string): string =>
  /^\w[\w./#:@-]*$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
