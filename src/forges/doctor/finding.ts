import type { Settings } from "../../config/settings.ts";
import { messageOf, type UsageError } from "../../system/errors.ts";
import { ForgeError } from "../forge.ts";

/** What `postern doctor` tells a connection whose credential has been accepted. */
export interface Examination {
  settings: Settings;
  /** How many repositories it polls, and how often. */
  polled: number;
  pollInterval: number;
}

/** One result of `postern doctor`. */
export type Finding = { level: "ok"; subject: string; message: string; isNote?: true } | Trouble;

interface Trouble {
  level: "warn" | "fail";
  subject: string;
  message: string;
  fix: string;
  /** It may pass by itself. */
  outage?: true;
  /** The verdict of `postern status`, if that found it. */
  headline?: string;
}

export const ok = (subject: string, message: string): Finding => ({ level: "ok", subject, message });

/** Worth knowing, and neither a fault nor a check that passed. */
export const note = (subject: string, message: string): Finding => (
  { level: "ok", subject, message, isNote: true }
);

export const warn = (subject: string, message: string, fix: string): Trouble => (
  { level: "warn", subject, message, fix }
);

export const fail = (subject: string, message: string, fix: string): Trouble => (
  { level: "fail", subject, message, fix }
);

const TRY_AGAIN = "Check the network and the forge's address, or try again later.";

export function outage(subject: string, error: unknown, fix: string = TRY_AGAIN): Trouble {
  const message = error instanceof ForgeError
    ? `a request to the forge failed: ${error.message}`
    : messageOf(error);
  return { ...fail(subject, message, fix), outage: true };
}

/** One failure for each mistake. `otherwise` is the advice for one that brings none. */
export const failures = (subject: string, { mistakes }: UsageError, otherwise: string): Finding[] =>
  mistakes.map(({ problem, fix }) =>
    fail(subject, problem, fix ? fix[0].toUpperCase() + fix.slice(1) : otherwise)
  );

export function exitCode(findings: Finding[]): number {
  const failed = findings.flatMap((finding) => finding.level === "fail" ? finding : []);
  if (!failed.length) return 0;
  return failed.every(({ outage }) => outage) ? 1 : 2;
}

/** The findings of `checks`. One that gets no answer ends them with a finding, so that other checks still run. */
export async function gather(subject: string, checks: AsyncIterable<Finding>): Promise<Finding[]> {
  const findings: Finding[] = [];
  try {
    for await (const finding of checks) findings.push(finding);
  } catch (error) {
    if (!(error instanceof ForgeError)) throw error;
    findings.push(outage(subject, error));
  }
  return findings;
}

/** For a credential that can only read. That is a fault only if somebody has asked for feedback. */
export function feedbackNeeds({ settings }: Examination, subject: string, needs: string): Finding {
  const mode = settings.text("POSTERN_FEEDBACK")?.toLowerCase();
  const message = `people who ask get no feedback, which would need ${needs}`;
  return mode && mode !== "off"
    ? warn(subject, message, "Grant that, or set POSTERN_FEEDBACK=off.")
    : note(subject, message);
}
