import * as v from "valibot";
import type { GitHubApi } from "../api.ts";
import { RESERVE, SWEEP_SHARE } from "../../budget.ts";
import type { Topic } from "../../../gate/rule.ts";
import { DEEP_SWEEP } from "../poll/pulls.ts";
import { HINT_BATCH } from "../poll/hint.ts";
import { HANDFUL, SWEEP_PERIOD } from "../../../doors/poll/poller.ts";
import { feedsFor } from "../poll/source.ts";
import { HOUR, SECOND } from "../../../system/clock.ts";
import { plural } from "../../../system/text.ts";
import { type Finding, ok, warn } from "../../doctor/finding.ts";

const grouped = (count: number): string => count.toLocaleString("en");

/** What GitHub charges for one batch of hints. */
const HINT_POINTS = 2;

const Budget = v.object({ limit: v.number(), remaining: v.number() });
const RateLimit = v.object({ resources: v.object({ core: Budget, graphql: v.optional(Budget) }) });

export interface Polling {
  repos: number;
  interval: number;
  topics: Set<Topic>;
  asApp: boolean;
}

/** What an hour of polling costs while nothing happens. */
export function idleCost(
  { repos, interval, topics, asApp }: Polling,
): { requests: number; charged: number; points: number } {
  const feeds = feedsFor(topics);
  const lists = repos * [...feeds].filter((feed) => feed !== "reviews").length;
  const cycles = HOUR / interval;
  const hinted = repos > HANDFUL && lists > 0;
  const requests = Math.ceil(lists * (hinted ? Math.min(cycles, HOUR / SWEEP_PERIOD) : cycles));
  return {
    requests,
    // An unchanged list is free, except under a new token, which an App gets every hour.
    charged: asApp ? Math.min(lists, requests) : 0,
    points: hinted ? Math.ceil(Math.ceil(repos / HINT_BATCH) * HINT_POINTS * cycles) : 0,
  };
}

export async function* checkQuota(api: GitHubApi, polling?: Polling): AsyncGenerator<Finding> {
  const answer = await api.send("/rate_limit");
  // Enterprise Server has no quota unless its administrator sets one.
  const { core, graphql } = answer.status === 404 ? {} : answer.json(RateLimit).resources;
  if (polling) {
    const { requests, charged, points } = idleCost(polling);
    const reviews = feedsFor(polling.topics).has("reviews")
      ? `, plus one for each open pull request every ${DEEP_SWEEP / HOUR} hours`
      : "";
    const message = `polling ${plural(polling.repos, "quiet repository", "quiet repositories")} every ${
      polling.interval / SECOND
    } s takes about ${grouped(requests)} requests an hour, ${
      charged ? `${grouped(charged)} of them` : "almost none"
    } charged${reviews}${points ? `, and ${grouped(points)} GraphQL points` : ""}`;
    if (graphql && points > graphql.limit * SWEEP_SHARE) {
      yield warn("quota", `${message} of ${grouped(graphql.limit)}`, "Raise POLL_INTERVAL_SECONDS.");
    } else if (core && charged > core.limit * SWEEP_SHARE) {
      yield warn(
        "quota",
        `${message}: postern will slow its sweep`,
        "Poll fewer repositories, with POLL_REPOS.",
      );
    } else yield ok("quota", message);
  }
  if (!core) return yield ok("quota", "this server sets no hourly limit");
  const left = `${grouped(core.remaining)} of this hour's ${grouped(core.limit)} requests are left`;
  yield core.remaining > core.limit * RESERVE ? ok("quota", left) : warn(
    "quota",
    `only ${left}, so polling waits for the next hour`,
    "All of an account's tokens share one quota. An App has its own: postern setup github",
  );
}
