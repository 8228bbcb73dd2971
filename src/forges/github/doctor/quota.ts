import * as v from "valibot";
import { MINUTE, SECOND } from "../../../system/clock.ts";
import { plural } from "../../../system/text.ts";
import { RESERVE } from "../../budget.ts";
import { type Finding, ok, warn } from "../../doctor/finding.ts";
import { SWEEP_PERIOD } from "../../polling/schedule.ts";
import type { GitHubApi } from "../api.ts";
import { forecast, type Load } from "../poll/forecast.ts";

const Quota = v.object({ limit: v.number(), remaining: v.number() });
const RateLimit = v.object({ resources: v.object({ core: Quota, graphql: v.optional(Quota) }) });

const grouped = (count: number): string => count.toLocaleString("en");
const lasting = (ms: number): string =>
  ms < 2 * MINUTE ? `${Math.ceil(ms / SECOND)} s` : `${grouped(Math.ceil(ms / MINUTE))} minutes`;

export async function* checkQuota(api: GitHubApi, load: Load): AsyncGenerator<Finding> {
  const answer = await api.send("/rate_limit");
  // Enterprise Server has no quota unless its administrator sets one.
  const { core, graphql } = answer.status === 404 ? {} : answer.json(RateLimit).resources;
  if (load.repos) yield* describePolling({ ...load, limits: { core: core?.limit, graphql: graphql?.limit } });
  if (!core) return yield ok("quota", "this server sets no hourly limit");
  const left = `${grouped(core.remaining)} of this hour's ${grouped(core.limit)} requests are left`;
  const fix = "All of an account's tokens share one quota. An App has its own: postern setup github";
  yield core.remaining > core.limit * RESERVE
    ? ok("quota", left)
    : warn("quota", `only ${left}, so polling waits for the next hour`, fix);
}

/** Polling keeps within the limits by itself, so a delay is a fact to know and no fault. */
function* describePolling(load: Load): Generator<Finding> {
  const { requests, charged, points, delay, sweepPeriod } = forecast(load);
  const elsewhere = delay &&
    ` where something happened in the last hour, and elsewhere ${lasting(delay.dormant)}`;
  const wait = lasting(delay?.active ?? load.interval) + (elsewhere ?? "");
  const sweep = sweepPeriod > Math.max(SWEEP_PERIOD, load.interval)
    ? `; one that GitHub's summaries miss, within ${lasting(sweepPeriod)}`
    : "";
  yield ok("polling", `finds a request within ${wait}${sweep}`);

  const repos = plural(load.repos, "quiet repository", "quiet repositories");
  const share = charged ? `${grouped(charged)} of them` : "almost none";
  const andPoints = points ? `, and ${grouped(points)} GraphQL points` : "";
  const cost = `about ${grouped(requests)} requests an hour, ${share} charged${andPoints}`;
  yield ok("quota", `polling ${repos} takes ${cost}`);
}
