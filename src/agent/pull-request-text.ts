// The title and the description of the pull request that a job opens.
import { harmless } from "../forges/harmless.ts";
import type { AgentJob } from "./job.ts";

const LONGEST_TITLE = 100;
/** Well within every forge's limit. */
const LONGEST_SUMMARY = 50_000;

/** The answer's first line, if that is a title, and the rest. */
function partsOf(answer: string = ""): { title?: string; summary: string } {
  const [first, ...rest] = answer.trim().split("\n");
  const title = first.replace(/^#+ +|^title: */i, "").replace(/^\*\*(.*)\*\*$/, "$1").trim().replace(
    /\.$/,
    "",
  );
  const isTitle = title && title.length <= LONGEST_TITLE && !/[:`]$/.test(title);
  return isTitle ? { title, summary: rest.join("\n").trim() || answer.trim() } : { summary: answer.trim() };
}

export function titleOf({ task: { target }, progress, host }: AgentJob): string {
  const ofItem = target.title.replace(/\s+/g, " ").trim().slice(0, LONGEST_TITLE).toWellFormed();
  return partsOf(progress.saved.answer).title || ofItem || `Work on ${host.reference(target)}`;
}

export function descriptionOf({ task: { target }, progress, host, attempt }: AgentJob): string {
  const summary = partsOf(progress.saved.answer).summary.slice(0, LONGEST_SUMMARY).toWellFormed();
  const item = host.reference(target);
  // First, so that nothing which the agent leaves open, such as a code block, can swallow it.
  const link = target.type === "issue" ? `Closes ${item}` : `Asked for in ${item}`;
  const footer = `Made by postern's job \`${attempt.job.id}\`.`;
  const caution = progress.saved.destination?.hasForkCode &&
    "This includes a fork's commits, so its checks are skipped. Read it before you run them.";
  return [link, caution, harmless(summary), footer].filter(Boolean).join("\n\n");
}
