import { fail, type Finding } from "../forges/doctor/finding.ts";
import { ForgeError } from "../forges/forge.ts";
import { messageOf } from "../system/errors.ts";

/** A failure marked `outage` may pass by itself; any other needs somebody to change something. */
export type Result = Finding & { outage?: true };

export type Problem = Result & { fix: string };

export const outage = (subject: string, error: unknown, fix: string): Problem => (
  { ...fail(subject, messageOf(error), fix), outage: true }
);

export const TRY_AGAIN = "Check the network and the forge's address, or try again later.";

/** The results of `checks`. One that gets no answer ends them with a finding, so that the others still run. */
export async function gather(subject: string, checks: AsyncIterable<Result>): Promise<Result[]> {
  const results: Result[] = [];
  try {
    for await (const result of checks) results.push(result);
  } catch (error) {
    if (!(error instanceof ForgeError)) throw error;
    results.push(outage(subject, error, TRY_AGAIN));
  }
  return results;
}

export function exitCode(results: Result[]): number {
  const failures = results.filter(({ level }) => level === "fail");
  return !failures.length ? 0 : failures.every((failure) => failure.outage) ? 1 : 2;
}
