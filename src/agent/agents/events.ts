// Reading an agent that prints one JSON event on each line.
import { stripVTControlCharacters } from "node:util";
import type { AgentNews, AgentReport, AgentRun } from "./agent.ts";
import { type Fields, isFields, listAt, textAt } from "./fields.ts";

/** Says what one event means, and notes in `report` what it adds to the outcome. */
export type EventReader = (event: Fields, report: AgentReport) => AgentNews;

export const NO_NEWS: AgentNews = { isProgress: false };
export const progress = (text?: string): AgentNews => ({
  text: text?.trimEnd() || undefined,
  isProgress: true,
});
export const trouble = (words: string): AgentNews => ({ text: words, isProgress: false, trouble: words });

/** A call of a tool, as a line of the job's output. */
export const toolCall = (tool: string | undefined, input: Fields): string =>
  textAt(input, "command") ? `$ ${input.command}` : `${tool} ${JSON.stringify(input)}`;

/** The text of a message's `content`, which is a string or a list of blocks. */
export const contentOf = (message: unknown): string =>
  textAt(message, "content") ??
    listAt(message, "content").flatMap((block) => textAt(block, "text") ?? []).join("\n");

export function addCost(report: AgentReport, costUsd: number | undefined): void {
  // A model without a price costs 0 by the agent's count, which is not the same as being free.
  if (costUsd) report.costUsd = Number(((report.costUsd ?? 0) + costUsd).toFixed(9));
}

export function readEvents(
  readEvent: EventReader,
  troubleIn?: (line: string) => string | undefined,
): Pick<AgentRun, "read" | "finish"> {
  const report: AgentReport = {};
  let lastTrouble: string | undefined;
  const readText = (line: string): AgentNews => {
    const words = troubleIn?.(line);
    return words ? trouble(words) : { text: line, isProgress: false };
  };
  return {
    read(line, from) {
      const spent = report.costUsd;
      const event = from === "stdout" ? parseEvent(line) : undefined;
      const news = event ? readEvent(event, report) : readText(stripVTControlCharacters(line));
      lastTrouble = news.isProgress ? undefined : news.trouble ?? lastTrouble;
      return report.costUsd === spent ? news : { ...news, costUsd: report.costUsd };
    },
    // pi gives up on its model with exit code 0.
    finish: () => Promise.resolve({ ...report, error: report.error ?? lastTrouble }),
  };
}

function parseEvent(line: string): Fields | undefined {
  try {
    const event = JSON.parse(line);
    return isFields(event) ? event : undefined;
  } catch {
    return undefined;
  }
}
