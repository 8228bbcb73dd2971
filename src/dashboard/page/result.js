// @ts-check
// A job's result. Its answer is a stranger's text, so it is shown as written, and not as Markdown.
import { describeResult } from "../../reports/units.js";
import { h } from "./dom.js";

/** @type {(job: import("../../reports/jobs.ts").ToldJob) => HTMLElement | undefined} */
export function resultPart(job) {
  const { answer, url, isCut } = job.result ?? {};
  const clauses = describeResult(job);
  if (!clauses && !url && !answer) return undefined;
  const rest = isCut && h("span.quiet", "Choose the item to read the rest.");
  return h(
    "div.job-result",
    clauses && h("span", clauses),
    url && Object.assign(h("a", url), { href: url, target: "_blank", rel: "noreferrer" }),
    answer && h("details", h("summary", "Answer"), Object.assign(h("pre", answer), { tabIndex: 0 }), rest),
  );
}

/** @type {(job: import("../../reports/jobs.ts").ToldJob) => HTMLElement | undefined} */
export const outputPart = ({ lastLines }) =>
  lastLines?.length ? h("pre.output", lastLines.join("\n")) : undefined;
