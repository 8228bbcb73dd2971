// The jobs of one state, for those that the status has no room for.
import { Settings } from "../config/settings.ts";
import { JOB_STATES } from "../jobs/record.ts";
import { jobsIn } from "../jobs/read.ts";
import { readRunningConfig } from "../reports/running-config.ts";
import { tellBriefly, type ToldJob } from "../reports/jobs.ts";
import type { Store } from "../store/store.ts";

/** Takes `state` and `limit`. */
export async function jobsOfState(
  store: Store,
  query: URLSearchParams,
  now: number,
): Promise<{ jobs: ToldJob[] }> {
  const given = new Settings(Object.fromEntries(query));
  const state = given.choice("state", JOB_STATES) ?? "running";
  const limit = given.integer("limit", 50, 1000);
  given.check();
  const [jobs, config] = await Promise.all([jobsIn(store, state, limit), readRunningConfig(store, now)]);
  return { jobs: await tellBriefly(store, jobs, config) };
}
