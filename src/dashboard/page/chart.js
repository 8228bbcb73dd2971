// @ts-check
// The day's outcomes as stacked bars, one an hour.
import { grouped } from "../../reports/units.js";
import { byId, h, show } from "./dom.js";

/** @typedef {import("../../reports/status.ts").Status["day"]} Day */

/** @typedef {keyof Day["outcomes"]} Outcome */

/**
 * From the bottom up. Each is named after the outcome whose colour it has.
 * @type {{ name: string, label: string, outcomes: Outcome[] }[]}
 */
const SERIES = [
  { name: "queued", label: "Queued", outcomes: ["queued"] },
  { name: "held", label: "Held", outcomes: ["held"] },
  { name: "refused", label: "Refused", outcomes: ["refused"] },
  { name: "error", label: "Errors", outcomes: ["error", "waiting"] },
  { name: "duplicate", label: "Repeats", outcomes: ["duplicate", "coalesced"] },
  { name: "ignored", label: "Ignored", outcomes: ["ignored"] },
];

/** @type {(outcomes: Outcome[], counts: Pick<Day, "outcomes">) => number} */
const count = (outcomes, counts) => outcomes.reduce((total, outcome) => total + counts.outcomes[outcome], 0);

/** @type {(time: number) => string} */
const clockTime = (time) => new Date(time).toTimeString().slice(0, 5);

/** @type {Day} */
let day;

// Ignored deliveries can dwarf the rest, so the legend switches each series off and on.
const switches = SERIES.map(({ name, label }) => {
  const box = Object.assign(h(`input.${name}`), {
    type: "checkbox",
    checked: true,
    onchange: () => showChart(day),
  });
  const total = h("b");
  byId("legend").append(h("label", box, label, total));
  return { box, total };
});

/**
 * The least round, even number that is at least `most`, so that the middle line is whole too.
 * @type {(most: number) => number}
 */
function roundUp(most) {
  const power = 10 ** Math.floor(Math.log10(Math.max(most, 1)));
  const tops = [1, 1.2, 1.6, 2, 3, 4, 6, 8].map((step) => step * power);
  return tops.find((top) => top >= most && top % 2 === 0) ?? 10 * power;
}

/** @type {(latest: Day) => void} */
export function showChart(latest) {
  day = latest;
  SERIES.forEach(({ outcomes }, i) => show(switches[i].total, grouped(count(outcomes, day))));
  const shown = SERIES.filter((_, i) => switches[i].box.checked);
  const outcomes = shown.flatMap((series) => series.outcomes);
  const most = Math.max(...day.hours.map((hour) => count(outcomes, hour)));
  if (!most) return show(byId("chart"), h("p.empty", "Nothing to show for the last 24 hours."));

  const top = roundUp(most);
  const bars = day.hours.map((hour) => {
    const parts = shown.map((series) => ({ ...series, amount: count(series.outcomes, hour) }))
      .filter(({ amount }) => amount);
    const blocks = parts.map(({ name, amount }) => {
      const block = h(`i.${name}`);
      block.style.height = `${100 * amount / top}%`;
      return block;
    });
    const words = parts.map(({ label, amount }) => `${grouped(amount)} ${label.toLowerCase()}`).join(", ");
    const title = `${clockTime(hour.at)}: ${words || "nothing"}`;
    const tick = new Date(hour.at).getHours() % 4 === 0 && h("span", clockTime(hour.at));
    return Object.assign(h("div.bar", ...blocks, tick), { title, role: "img" });
  });
  const scale = Object.assign(h("div.scale", ...[top, top / 2, 0].map((mark) => h("span", grouped(mark)))), {
    ariaHidden: "true",
  });
  show(byId("chart"), scale, h("div.bars", ...bars));
}
