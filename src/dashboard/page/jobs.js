// @ts-check
// Jobs by state: the failures that need attention, then what runs, waits and has ended.
import { describeProgress, grouped } from "../../reports/units.js";
import { byId, command, h, itemLink, keyed, show } from "./dom.js";
import { resultPart } from "./result.js";

/** @typedef {import("../../reports/status.ts").Status} Status */

/** @type {(status: Status) => void} */
export function showJobs({ at, jobs: { counts, failures, latest }, allowances }) {
  const others = latest.filter(({ id }) => !failures.some((failure) => failure.id === id));
  byId("jobs-card").hidden = !failures.length && !others.length && !allowances.length;
  const badges = Object.entries(counts).filter(([, count]) => count)
    .map(([state, count]) => h(`span.badge.${state}`, `${grouped(count)} ${state}`));
  show(byId("job-counts"), ...badges);
  show(
    byId("jobs"),
    ...failures.map((job) => jobItem(job, at, true)),
    ...others.map((job) => jobItem(job, at, false)),
  );
  const left = allowances.map(({ rule, flow, left, maxPerDay }) =>
    `${flow ?? "rule"} (triggers[${rule}]) has ${left} of ${maxPerDay} a day left`
  );
  show(byId("allowances"), left.join(" · "));
}

/** @type {(job: Status["jobs"]["latest"][number], now: number, needsAttention: boolean) => HTMLElement} */
function jobItem(job, now, needsAttention) {
  const { id, state, flow, means, output } = job;
  const explanation = h("span", means, output && h("span.quiet", ` Its output is in ${output}`));
  return keyed(
    id,
    h(
      "li",
      Object.assign(h(`span.badge.${state}`, state), { title: means }),
      itemLink(job),
      h("span.name.quiet", [flow, id].filter(Boolean).join(" · ")),
      h("span.course.quiet", describeProgress(job, now)),
      resultPart(job),
      needsAttention && h("div.trouble", explanation, job.command && command(job.command)),
    ),
  );
}
