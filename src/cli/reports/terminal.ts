// How reports look in a terminal.
import type { Note } from "../../reports/causes.ts";
import { DOORS } from "../../reports/sentences.ts";
import type { EventReport } from "../../reports/events.ts";
import { ago, describeProgress, describeResult, wasSeenLate } from "../../reports/units.js";
import type { ToldJob } from "../../reports/jobs.ts";
import type { Outcome } from "../../history/decision.ts";
import { paint, type Style } from "../../system/stdio.ts";
import { printable } from "../../system/text.ts";
import { hanging } from "../print.ts";

const OUTCOME_WIDTH = "coalesced".length;

const STYLES: Record<Outcome, Style> = {
  queued: "green",
  ignored: "dim",
  refused: "red",
  held: "yellow",
  waiting: "yellow",
  duplicate: "dim",
  coalesced: "cyan",
  released: "cyan",
  discarded: "dim",
  error: "red",
  running: "cyan",
  succeeded: "green",
  retrying: "yellow",
  failed: "red",
  cancelled: "dim",
  taken: "green",
  retried: "cyan",
};

export const outcomeCell = (outcome: Outcome): string =>
  paint(STYLES[outcome], outcome.padEnd(OUTCOME_WIDTH));

export const adviceLines = (advice: string | undefined, indent: number): string[] =>
  advice ? hanging(`${" ".repeat(indent)}${paint("cyan", "→")} `, indent + 2, advice) : [];

export const noteLines = ({ text, advice }: Note, bullet: string = paint("dim", "•")): string[] => [
  ...hanging(`${bullet} `, 2, text),
  ...adviceLines(advice, 2),
];

/** Leaves out the item where it is the `subject` of the whole report. */
export function eventLines(
  report: EventReport & { title?: string },
  now: number,
  subject?: string,
): string[] {
  const { at, doneAt = at, door, delivery, item, title, deed, steps, repeats, advice, release } = report;
  const indent = OUTCOME_WIDTH + 3;
  const again = [...new Set(repeats.map(({ door }) => `; again ${DOORS[door]}`))].join("");
  const when = wasSeenLate(report) ? `done ${ago(doneAt, now)}, seen ${ago(at, now)}` : ago(at, now);
  return [
    ...hanging("", 0, item && item !== subject ? `${item}: ${deed}` : deed, "bold"),
    ...title ? hanging("  ", 2, `“${title}”`) : [],
    ...hanging("  ", 2, `${when}, ${DOORS[door]}, delivery ${delivery}${again}`, "dim"),
    ...steps.flatMap(({ outcome, reason, means }) =>
      hanging(
        `  ${outcomeCell(outcome)} `,
        indent,
        reason && outcome !== "released" && outcome !== "discarded" ? `${means} [${reason}]` : means,
      )
    ),
    ...adviceLines(advice, indent),
    // Never folded, so that it can be copied.
    ...release ? [`${" ".repeat(indent)}${paint("cyan", `$ ${printable(release)}`)}`] : [],
  ];
}

export function chatterLines({ at, item, deed, steps }: EventReport, now: number, subject: string): string[] {
  const where = item && item !== subject ? `${item}: ` : "";
  const { means, reason } = steps[steps.length - 1];
  return hanging("  ", 4, `${where}${deed} ${ago(at, now)}. ${means}${reason ? ` [${reason}]` : ""}`, "dim");
}

/** Leaves out the item where it is the `subject` of the whole report. Only such a report has its answer. */
export function jobLines(job: ToldJob, now: number, subject?: string): string[] {
  const { id, state, item, flow, means, output, attempts, lastLines = [] } = job;
  const indent = OUTCOME_WIDTH + 3;
  const what = [item !== subject && item, id, flow && `(flow ${flow})`].filter(Boolean).join(" ");
  const more = [
    state === "waiting" && attempts && means && `Attempt ${attempts} did not succeed.`,
    means,
    state === "failed" && output && !lastLines.length && `Its output is in ${output}`,
  ].filter(Boolean).join(
    " ",
  );
  const course = [describeProgress(job, now), describeResult(job)].filter(Boolean).join(", ");
  const margin = " ".repeat(indent);
  return [
    ...hanging(`  ${outcomeCell(state)} `, indent, `${what}: ${course}`),
    ...more ? hanging(margin, indent, more) : [],
    ...answerLines(lastLines.join("\n"), margin),
    ...job.result?.url ? [margin + job.result.url] : [],
    ...subject ? answerLines(job.result?.answer, margin) : [],
  ];
}

/** Every line is behind a bar, so that none can pass for postern's own. */
export const answerLines = (answer: string | undefined, margin: string = ""): string[] =>
  answer?.trim()
    ? answer.trimEnd().split(/\r?\n/).map((line) =>
      `${margin}${paint("dim", "│")} ${line.split("\t").map(printable).join("\t")}`
    )
    : [];
