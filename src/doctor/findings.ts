import { fail, type Finding } from "../forges/doctor/finding.ts";
import type { UsageError } from "../system/errors.ts";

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
