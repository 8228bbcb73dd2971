// Logs as many lines as it is told, reports on standard error, and exits: at once, or at SIGTERM.
import { setImmediate } from "node:timers/promises";
import { drainLog, droppedLogLines, stdoutLog } from "../../src/system/log.ts";

const [lines, ending] = Deno.args;
const log = stdoutLog();
const stopped = new Promise((resolve) => Deno.addSignalListener("SIGTERM", resolve));
for (let n = 0; n < Number(lines); n++) {
  log.info("line", { n, padding: "x".repeat(1000) });
  if (n % 100 === 99) await setImmediate();
}
console.error(droppedLogLines());
if (ending === "signal") await stopped;
if (ending !== "abrupt") await drainLog();
Deno.exit(0);
