import { readValue } from "../config/settings.ts";
import type { Finding } from "../forges/doctor/finding.ts";
import { UsageError } from "../system/errors.ts";

export interface Question {
  text: string;
  /** Printed above it. */
  help?: string[];
  /** The answer that Enter gives. */
  otherwise?: string;
  /** Not shown as it is typed. */
  secret?: boolean;
}

/** The person who is setting postern up. */
export interface Dialogue {
  /** Absent when nobody is there to answer. */
  ask?(question: Question): Promise<string>;
  report(finding: Finding): void;
}

/** Asks until `read` takes the answer without a `UsageError`. */
export async function askUntil<T>(
  dialogue: Dialogue,
  question: Question,
  read: (answer: string) => T | Promise<T>,
): Promise<T> {
  if (!dialogue.ask) throw new UsageError(`nobody is at the terminal to answer "${question.text}"`);
  let { help } = question;
  while (true) {
    const answer = await dialogue.ask({ ...question, help });
    try {
      return await read(answer);
    } catch (error) {
      if (!(error instanceof UsageError)) throw error;
      help = error.faults.map((fault) => `That did not work: ${fault}`);
    }
  }
}

export function readUrl(name: string, text: string, example: string): string {
  const url = readValue(name, text, (given) => given.url(name));
  if (!url) throw new UsageError(`type an address, such as ${example}`);
  return url;
}

export const splitList = (text: string): string[] =>
  text.split(",").map((item) => item.trim()).filter(Boolean);
