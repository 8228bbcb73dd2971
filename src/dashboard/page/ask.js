// @ts-check
// Asking the dashboard's server, and telling which part failed when no report comes back.
import { isTimeField } from "../../reports/units.js";

const PATIENCE = 10_000;
const START_AGAIN = "Start it again with postern dashboard, or postern run --dashboard. " +
  "postern status says whether postern itself still runs.";

export class NoReport extends Error {
  /** @param {string} text @param {string} [advice] */
  constructor(text, advice) {
    super(text);
    this.advice = advice;
  }
}

/** @type {(text: string) => any} */
function parse(text) {
  try {
    return JSON.parse(
      text,
      (name, value) => typeof value === "string" && isTimeField(name) ? Date.parse(value) : value,
    );
  } catch {
    return undefined;
  }
}

/**
 * Fetches a report, with its times in milliseconds again.
 * @type {<Report>(path: string, signal?: AbortSignal) => Promise<Report>}
 */
export async function ask(path, signal) {
  // Without any user and password in the page's own address, which fetch would refuse.
  const url = new URL(path, location.origin + location.pathname);
  const patience = AbortSignal.timeout(PATIENCE);
  let response, body;
  try {
    response = await fetch(url, { signal: signal ? AbortSignal.any([signal, patience]) : patience });
    body = parse(await response.text());
  } catch {
    throw new NoReport("The dashboard's server does not answer.", START_AGAIN);
  }
  if (response.ok && body) return body;
  // The server's own errors have this header, whatever a proxy may make up.
  if (response.headers.has("postern-dashboard")) throw new NoReport(body?.error, body?.advice);
  throw new NoReport(
    `A proxy answered in the dashboard's place, with HTTP ${response.status}.`,
    response.status < 500
      ? "Reload the page, as the proxy may want you to sign in."
      : `If the dashboard is down: ${START_AGAIN}`,
  );
}
