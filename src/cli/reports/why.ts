import { shellWord } from "../../reports/shell.ts";
import { parseSubject } from "../../reports/subject.ts";
import { why, type WhyReport } from "../../reports/why.ts";
import { UsageError } from "../../system/errors.ts";
import { paint } from "../../system/stdio.ts";
import type { Args } from "../command.ts";
import { withStore } from "../existing-store.ts";
import { hanging, print, printJson } from "../print.ts";
import { adviceLines, chatterLines, eventLines, jobLines, noteLines } from "./terminal.ts";

export async function explain(args: Args): Promise<void> {
  if (!args.operands.length) {
    throw new UsageError("why needs an item such as acme/web#42, its URL, a delivery id or a job id");
  }
  const [item, number = ""] = args.operands;
  const asked = parseSubject(item + number.replace(/^(?=[^#!])/, "#"));
  const now = Date.now();
  const answer = await withStore((store) => why(store, asked, now));
  if (args.has("json")) return printJson(answer);

  print(whyLines(answer, now));
}

export function whyLines(answer: WhyReport, now: number): string[] {
  const { subject, summary, events, chatter, jobRecords, more, notes, advice } = answer;
  const paragraph = (lines: string[]): string[] => lines.length ? ["", ...lines] : [];
  const section = (title: string, lines: string[]): string[] =>
    paragraph(lines.length ? [paint("bold", title), ...lines] : []);
  // The last line gives the advice that matters most, so it is not given twice.
  const once = <T extends { advice?: string }>(part: T): T =>
    part.advice === advice ? { ...part, advice: undefined } : part;
  return [
    ...hanging("", 0, summary, "bold"),
    ...more
      ? hanging("", 0, `These are the latest; postern log ${shellWord(subject)} has the rest.`, "dim")
      : [],
    ...events.flatMap((report) =>
      paragraph(eventLines(events.length > 1 ? report : once(report), now, subject))
    ),
    ...section("Jobs", jobRecords.flatMap((job) => jobLines(job, now, subject))),
    ...paragraph(notes.flatMap((note) => noteLines(once(note)))),
    ...section("Asked for nothing", chatter.flatMap((report) => chatterLines(report, now, subject))),
    ...paragraph(adviceLines(advice, 0)),
  ];
}
