// The page's files, embedded. Their addresses mirror src/, so their imports hold on disk and in the browser.
import units from "../reports/units.js" with { type: "text" };
import ask from "./page/ask.js" with { type: "text" };
import chart from "./page/chart.js" with { type: "text" };
import decisions from "./page/decisions.js" with { type: "text" };
import dom from "./page/dom.js" with { type: "text" };
import filters from "./page/filters.js" with { type: "text" };
import held from "./page/held.js" with { type: "text" };
import icon from "./page/icon.svg" with { type: "text" };
import index from "./page/index.html" with { type: "text" };
import jobs from "./page/jobs.js" with { type: "text" };
import main from "./page/main.js" with { type: "text" };
import overview from "./page/overview.js" with { type: "text" };
import result from "./page/result.js" with { type: "text" };
import rows from "./page/rows.js" with { type: "text" };
import spending from "./page/spending.js" with { type: "text" };
import style from "./page/style.css" with { type: "text" };

const SCRIPT = "text/javascript";

export const FILES: [path: string, type: string, text: string][] = [
  ["/", "text/html", index],
  ["/dashboard/page/style.css", "text/css", style],
  ["/dashboard/page/icon.svg", "image/svg+xml", icon],
  ["/dashboard/page/main.js", SCRIPT, main],
  ["/dashboard/page/ask.js", SCRIPT, ask],
  ["/dashboard/page/dom.js", SCRIPT, dom],
  ["/dashboard/page/overview.js", SCRIPT, overview],
  ["/dashboard/page/chart.js", SCRIPT, chart],
  ["/dashboard/page/decisions.js", SCRIPT, decisions],
  ["/dashboard/page/filters.js", SCRIPT, filters],
  ["/dashboard/page/rows.js", SCRIPT, rows],
  ["/dashboard/page/held.js", SCRIPT, held],
  ["/dashboard/page/jobs.js", SCRIPT, jobs],
  ["/dashboard/page/result.js", SCRIPT, result],
  ["/dashboard/page/spending.js", SCRIPT, spending],
  ["/reports/units.js", SCRIPT, units],
];
