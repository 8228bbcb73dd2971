// Questions and findings on a terminal.
import process from "node:process";
import { createInterface } from "node:readline/promises";
import { Writable } from "node:stream";
import type { Finding } from "../../forges/doctor/finding.ts";
import type { Dialogue, Question } from "../../setup/dialogue.ts";
import { paint, writeAll } from "../../system/stdio.ts";
import { printable } from "../../system/text.ts";
import { hanging, print } from "../print.ts";

const MARKS = {
  ok: paint("green", "✓"),
  note: paint("cyan", "i"),
  warn: paint("yellow", "!"),
  fail: paint("red", "✗"),
};
/** The column at which a finding's text starts. */
export const MARGIN = 17;
const INTERRUPTED = 130;

export function printFinding(finding: Finding): void {
  const margin = " ".repeat(MARGIN);
  const subject = printable(finding.subject);
  const mark = finding.level === "ok" && finding.isNote ? MARKS.note : MARKS[finding.level];
  const lead = `${mark} ${paint("bold", subject)}`;
  const gap = MARGIN - 2 - subject.length;
  print([
    ...gap < 1 ? [lead] : [],
    ...hanging(gap < 1 ? margin : lead + " ".repeat(gap), MARGIN, finding.message),
    ...finding.level === "ok" ? [] : hanging(`${margin}${paint("cyan", "→")} `, MARGIN + 2, finding.fix),
  ]);
}

export type NextStep = [command: string, purpose: string];

export function printNext(steps: NextStep[]): void {
  const width = Math.max(...steps.map(([command]) => command.length));
  const lines = steps.flatMap(([command, purpose]) =>
    hanging(`  ${paint("cyan", command.padEnd(width))}  `, width + 4, purpose)
  );
  print(["", paint("bold", "Next"), ...lines]);
}

async function ask({ text, help = [], otherwise, secret }: Question): Promise<string> {
  if (help.length) print(["", ...help.flatMap((line) => hanging("  ", 2, line, "dim"))]);
  const note = secret ? "hidden" : otherwise;
  const hint = note ? paint("dim", ` (${printable(note)})`) : "";
  const prompt = `${paint("cyan", "?")} ${paint("bold", printable(text))}${hint} `;
  // readline turns the terminal's echo off and does its own, which for a secret goes nowhere.
  const output = secret ? new Writable({ write: (_chunk, _encoding, done) => done() }) : process.stdout;
  const reader = createInterface({ input: process.stdin, output, terminal: true, historySize: 0 });
  const quit = (): never => {
    print([""]);
    Deno.exit(INTERRUPTED);
  };
  reader.on("close", quit);
  if (secret) writeAll(Deno.stdout, prompt);
  const answer = await reader.question(prompt);
  reader.off("close", quit).close();
  if (secret) print([""]);
  return answer.trim() || (otherwise ?? "");
}

/** Asks only if somebody is at the terminal. It keeps what it has reported. */
export function terminalDialogue(mayAsk: boolean): Dialogue & { findings: Finding[] } {
  const findings: Finding[] = [];
  let afterQuestion = false;
  return {
    findings,
    ask: mayAsk && Deno.stdin.isTerminal() && Deno.stdout.isTerminal()
      ? (question) => ask(question).finally(() => afterQuestion = true)
      : undefined,
    report(finding): void {
      if (afterQuestion) print([""]);
      afterQuestion = false;
      findings.push(finding);
      printFinding(finding);
    },
  };
}
