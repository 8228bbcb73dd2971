// @ts-check
// One decision as a row that opens, and what `why` says above the rows.
import { duration } from "../../reports/units.js";
import { age, h, itemLink, keyed, noteItem } from "./dom.js";
import { outputPart, resultPart } from "./result.js";

/** @typedef {import("../decisions.ts").Decisions} Decisions */

/** @type {(line: Decisions["lines"][number]) => HTMLElement} */
export function row(line) {
  const { seq, at, doneAt = at, outcome, item, deed, means, advice, jobs = [], flow, attempt, ms } = line;
  const late = line.seenLate;
  const facts = {
    Item: item && itemLink(line),
    Done: late && new Date(doneAt).toLocaleString(),
    Time: new Date(at).toLocaleString(),
    Event: `${line.forge} ${line.event}`,
    Door: line.door,
    Delivery: line.delivery,
    Reason: line.reason,
    Rule: line.rule !== undefined && `triggers[${line.rule}]`,
    Job: jobs.join(", "),
    Attempt: attempt,
    [attempt ? "Since queued" : "Latency"]: duration(ms),
  };
  const summary = h(
    "summary",
    h(`span.badge.${outcome}`, outcome),
    itemLink(line, "span"),
    h("bdi.deed", deed),
    h(
      "span.result.quiet",
      outcome === "queued" ? [flow, jobs.join(", ")].filter(Boolean).join(" · ") : means,
    ),
    late
      ? h("span.when", h("span", "done ", age(doneAt)), h("span", "seen ", age(at)))
      : h("span.when", age(at)),
  );
  const element = h(
    "li",
    h(
      "details",
      summary,
      h("p", h("bdi", deed), `. ${means}`, advice && h("span.quiet", ` ${advice}`)),
      h(
        "dl",
        ...Object.entries(facts).map(([name, value]) => !!value && h("div", h("dt", name), h("dd", value))),
      ),
    ),
  );
  Object.assign(element.dataset, { seq, at });
  return element;
}

/**
 * It tells the latest request itself, or else the latest event, since the chosen outcome may hide that row.
 * @type {(answer: NonNullable<Decisions["answer"]>) => HTMLElement[]}
 */
export function answerParts({ summary, notes, events, chatter, jobRecords, advice }) {
  const latest = [...chatter, ...events].slice(-1).map(({ deed, steps }) => ({
    text: `${deed}. ${steps[steps.length - 1].means}`,
  }));
  const others = notes.map((note) => note.advice === advice ? { text: note.text } : note);
  const results = jobRecords.filter(({ result, step, lastLines }) => result || step || lastLines)
    .map((job) => keyed(job.id, h("li", job.id, resultPart(job), outputPart(job))));
  return [
    h("b", summary),
    h("ul", ...[...others, ...latest].map(noteItem), ...results, h("li", `→ ${advice}`)),
  ];
}
