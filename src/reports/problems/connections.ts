// Whether each forge answers, and accepts the credential.
import { PROBE_EVERY } from "../../health/connection-monitor.ts";
import type { LiveConnection } from "../presence.ts";
import { ago, fromNow } from "../units.js";
import { asClause, ASK_DOCTOR, KEEPS_TRYING, type Problem, starting } from "./problem.ts";

/** What keeps postern from using the connection at all. */
export function connectionProblem(connection: LiveConnection): Problem | undefined {
  const { forge, title, watch, answeredAt, outage, pausedUntil, instance: { beatAt, startedAt } } =
    connection;
  if (pausedUntil) {
    return {
      code: "rate-limited",
      forge,
      text: `The rate limit of ${title} has paused postern. It resumes ${fromNow(pausedUntil, beatAt)}.`,
      advice: "Events wait, and none is lost. postern doctor shows what uses the quota.",
    };
  }
  if (outage?.rejected) {
    return {
      code: "credential-rejected",
      forge,
      text: `${title} began to reject the credential ${ago(outage.since, beatAt)}: ${
        asClause(outage.reason)
      }.`,
      advice: "Give postern a valid credential, and restart it.",
    };
  }
  if (outage) {
    return {
      code: "forge-unreachable",
      forge,
      text: `Requests to ${title} began to fail ${ago(outage.since, beatAt)}: ${asClause(outage.reason)}.`,
      advice: KEEPS_TRYING,
    };
  }
  // Once a polled connection has signed in, its cycles are the evidence.
  if (watch && answeredAt) return undefined;
  if (beatAt - (answeredAt ?? startedAt) > 3 * PROBE_EVERY) {
    const text = `${title} has not answered since ${ago(answeredAt ?? startedAt, beatAt)}.`;
    return { code: "forge-unreachable", forge, text, ...ASK_DOCTOR };
  }
  return answeredAt ? undefined : starting(forge, `postern has yet to sign in to ${title}.`);
}

/** What the forge itself says is wrong, such as a hook on probation. */
export const forgeWarnings = ({ forge, title, findings }: LiveConnection): Problem[] =>
  findings.map(({ message, fix }) => (
    { code: "forge-warning", forge, text: `${title}: ${asClause(message)}.`, advice: fix }
  ));
