// @ts-check
// What runs, the failures that need attention, then what waits and has ended. Or all the jobs of one state.
import { describeProgress, grouped } from "../../reports/units.js";
import { ask } from "./ask.js";
import { byId, command, h, itemLink, keyed, partOf, show } from "./dom.js";
import { outputPart, resultPart } from "./result.js";

/** @typedef {import("../../reports/status.ts").Status} Status */
/** @typedef {import("../../reports/jobs.ts").ToldJob} ToldJob */

const PAGE = 50;
/** As many as the server gives at once. */
const MOST_JOBS = 1000;

/** The state that the reader has chosen, if any, and how many of its jobs. */
let chosen = { state: "", limit: PAGE };
/** @type {Status} */
let lastStatus;

/** @type {(status: Status) => Promise<void>} */
export async function showJobs(status) {
  lastStatus = status;
  const { at, jobs: { counts, failures, latest }, allowances } = status;
  const { state, limit } = chosen;
  const running = latest.filter((job) => job.state === "running");
  const overview = new Map([...running, ...failures, ...latest].map((job) => [job.id, job]));
  /** @type {{ jobs: ToldJob[] }} */
  const { jobs } = state
    ? await ask(`api/jobs?state=${state}&limit=${limit}`)
    : { jobs: [...overview.values()] };
  if (state !== chosen.state) return;

  const states = Object.entries(counts).filter(([name, count]) => count || name === state);
  byId("jobs-card").hidden = !states.length && !allowances.length;
  show(byId("job-counts"), ...states.map(([name, count]) => stateButton(name, count)));
  show(byId("jobs"), ...jobs.map((job) => jobItem(job, at)));

  const total = states.reduce((sum, [name, count]) => !state || name === state ? sum + count : sum, 0);
  const isPartial = jobs.length < total;
  byId("more-jobs").hidden = !state || !isPartial || limit >= MOST_JOBS;
  const rest = state
    ? `This is ${partOf(jobs.length, total)}; postern jobs --state ${state} --limit ${total} lists all.`
    : `These are ${jobs.length} of ${grouped(total)} jobs. Choose a state above to see all of its jobs.`;
  const left = allowances.map(({ rule, flow, left, maxPerDay }) =>
    `${flow ?? "rule"} (triggers[${rule}]) has ${left} of ${maxPerDay} a day left`
  );
  show(byId("jobs-hint"), isPartial && h("span", rest), left.length > 0 && h("span", left.join(" · ")));
}

/** @type {(state: string, count: number) => HTMLElement} */
const stateButton = (state, count) =>
  keyed(
    state,
    Object.assign(h(`button.badge.${state}`, `${grouped(count)} ${state}`), {
      ariaPressed: String(state === chosen.state),
    }),
  );

/** @type {(job: ToldJob, now: number) => HTMLElement} */
function jobItem(job, now) {
  const { id, state, flow, means } = job;
  const nextStep = state === "failed" && job.command && command(job.command);
  return keyed(
    id,
    h(
      "li",
      h(`span.badge.${state}`, state),
      itemLink(job),
      h("span.name.quiet", [flow, id].filter(Boolean).join(" · ")),
      h("span.course.quiet", describeProgress(job, now)),
      resultPart(job),
      means && h("div.trouble", h("span", means), nextStep),
      outputPart(job),
    ),
  );
}

/** @type {(state: string, limit: number) => void} */
function choose(state, limit) {
  chosen = { state, limit };
  // The next refresh meets the same failure, and shows it.
  showJobs(lastStatus).catch(() => {});
}

byId("job-counts").onclick = ({ target }) => {
  const state = target instanceof HTMLElement && target.dataset.key;
  if (!state) return;
  byId("jobs").scrollTop = 0;
  choose(state === chosen.state ? "" : state, PAGE);
};
byId("more-jobs").onclick = () => choose(chosen.state, chosen.limit + PAGE);
