// @ts-check
import { showChart } from "./chart.js";
import { refreshDecisions } from "./decisions.js";
import { ask, messageOf, setNow } from "./dom.js";
import { showHeld } from "./held.js";
import { showJobs } from "./jobs.js";
import { showHealth, showOverview } from "./overview.js";

const REFRESH_EVERY = 2000;

/** @type {() => Promise<void>} */
async function refresh() {
  try {
    /** @type {import("../../reports/status.ts").Status} */
    const status = await ask("api/webhook/status");
    setNow(status.at);
    showOverview(status);
    showChart(status.day);
    showHeld(status);
    showJobs(status);
    await refreshDecisions();
  } catch (error) {
    const problem = {
      text: `The figures below are out of date: ${messageOf(error)}.`,
      advice: "Trying again.",
    };
    showHealth("unreachable", "No answer", [problem]);
  }
}

for (;;) {
  await refresh();
  await new Promise((resolve) => setTimeout(resolve, REFRESH_EVERY));
}
