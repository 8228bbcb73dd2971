// @ts-check
import { ago } from "../../reports/units.js";
import { ask, NoReport } from "./ask.js";
import { showChart } from "./chart.js";
import { refreshDecisions } from "./decisions.js";
import { messageOf, setNow } from "./dom.js";
import { showHeld } from "./held.js";
import { showJobs } from "./jobs.js";
import { showHealth, showOverview } from "./overview.js";
import { showSpending } from "./spending.js";

const REFRESH_EVERY = 2000;

/**
 * When the figures on show were read, on the server's clock and on the browser's.
 * @type {{ at: number, here: number } | undefined}
 */
let lastRead;

/** @type {() => Promise<void>} */
async function refresh() {
  /** @type {import("../../reports/status.ts").Status} */
  const status = await ask("api/webhook/status");
  lastRead = { at: status.at, here: Date.now() };
  setNow(status.at);
  showOverview(status);
  showChart(status.day);
  showHeld(status);
  showSpending(status);
  await showJobs(status);
  await refreshDecisions();
}

/** @type {(error: unknown) => void} */
function showFailure(error) {
  const notes = [{ text: messageOf(error), advice: error instanceof NoReport ? error.advice : undefined }];
  if (lastRead) {
    setNow(lastRead.at + Date.now() - lastRead.here);
    const text = `The figures below were read ${ago(lastRead.here, Date.now())}.`;
    notes.push({ text, advice: "This page keeps trying." });
  }
  showHealth("unreachable", "No answer", notes);
}

for (;;) {
  await refresh().catch(showFailure);
  await new Promise((resolve) => setTimeout(resolve, REFRESH_EVERY));
}
