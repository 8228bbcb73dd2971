// @ts-check
// What jobs have cost, by day, repository and flow.
import { describeSpent, dollars, fromNow } from "../../reports/units.js";
import { byId, h, show } from "./dom.js";

/** @typedef {import("../../reports/status.ts").Status} Status */

const MOST_ROWS = 200;

/** @type {(status: Status) => void} */
export function showSpending({ at, spending: { today, total, days, repos, flows, budget } }) {
  byId("spending-card").hidden = !days.length && !budget;
  const limit = budget && ` of ${dollars(budget.maxUsdPerDay)}`;
  const stop = budget?.stoppedUntil &&
    `; the budget is spent, and renews ${fromNow(budget.stoppedUntil, at)}`;
  show(
    byId("spent"),
    h("b", dollars(today.usd)),
    limit,
    " today",
    stop || "",
    ` · 30 days: ${describeSpent(total)}`,
  );
  const columns = [
    column("By day (UTC)", days.map(({ day, usd }) => [day, usd])),
    column("By repository", repos.map(({ repo, usd }) => [repo, usd])),
    column("By flow", flows.map(({ flow, usd }) => [flow, usd])),
  ];
  show(byId("spending"), ...total.usd ? columns : []);
}

/** @type {(heading: string, rows: [name: string, usd: number][]) => HTMLElement} */
function column(heading, rows) {
  const most = Math.max(...rows.map(([, usd]) => usd)) || 1;
  const items = rows.slice(0, MOST_ROWS).map(([name, usd]) => {
    const bar = h("i");
    bar.style.width = `${100 * usd / most}%`;
    return h("li", h("bdi", name || "(none)"), h("span", bar), h("span", dollars(usd)));
  });
  return h(
    "div",
    h("h3.quiet", heading),
    Object.assign(h("ul", ...items), { tabIndex: 0, ariaLabel: heading }),
  );
}
