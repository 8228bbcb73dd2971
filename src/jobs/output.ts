// The end of what each attempt printed, as the store keeps it.
import { KEPT_DAYS } from "../store/queue.ts";
import type { Put, Store } from "../store/store.ts";
import { DAY } from "../system/clock.ts";
import { readJob } from "./read.ts";

/** In characters, for one attempt. */
export const LONGEST_OUTPUT = 16 * 1024;
const LONGEST_SHOWN_LINE = 300;

export interface JobOutput {
  attempt: number;
  /** Lines, each with its line break. It holds no secret, and no control character but tabs and those breaks. */
  text: string;
  /** How many characters came before `text`, and are not kept. */
  offset: number;
}

const outputKey = (id: string, attempt: number): string => `output:${id}:${attempt}`;

export const outputRow = (id: string, output: JobOutput, now: number): Put => ({
  key: outputKey(id, output.attempt),
  value: output,
  expires: now + KEPT_DAYS * DAY,
});

/** Of the job's latest attempt, unless another is named. `undefined` if that has printed nothing. */
export async function readOutput(store: Store, id: string, attempt?: number): Promise<JobOutput | undefined> {
  attempt ??= (await readJob(store, id))?.attempts;
  return attempt ? (await store.read<JobOutput>(outputKey(id, attempt)))?.value : undefined;
}

/** For a report: the last `count` lines that are not blank, with the long ones cut short. */
export function lastLines(output: JobOutput | undefined, count: number): string[] {
  const lines = output?.text.split("\n").filter((line) => line.trim()).slice(-count) ?? [];
  return lines.map((line) => line.replaceAll("\t", "  ").trimEnd()).map((line) =>
    line.length > LONGEST_SHOWN_LINE ? `${line.slice(0, LONGEST_SHOWN_LINE).toWellFormed()}…` : line
  );
}
