// A job's result, as reports show it.
import { linkOf } from "../jobs/link.ts";
import type { JobRecord } from "../jobs/record.ts";
import type { JobResult } from "../jobs/result.ts";

export interface ToldResult extends JobResult {
  /** Only the beginning of the answer is here. */
  isCut?: true;
}

/** A job that is retried keeps its record, and of its earlier ending only the cost still holds. */
export function tellResult(
  { state, step, result }: JobRecord,
  longestAnswer: number = Infinity,
): Pick<JobRecord, "step"> & { result?: ToldResult } {
  const failed = state === "failed" && step ? { step } : {};
  if (!result) return failed;
  const { answer, costUsd, delivered } = result;
  if (state === "waiting" || state === "running") return { result: { costUsd } };
  const shown = answer?.slice(0, longestAnswer).toWellFormed();
  const isCut = (answer?.length ?? 0) > longestAnswer || undefined;
  return { ...failed, result: { answer: shown, url: linkOf(result), costUsd, delivered, isCut } };
}
