// What polling will cost and how late it will be, for `doctor`. It uses the times that postern assumes at a start.
import type { Topic } from "../../../gate/rule.ts";
import { HOUR, MINUTE } from "../../../system/clock.ts";
import { SWEEP_SHARE } from "../../budget.ts";
import { delayWith, HANDFUL, SWEEP_PERIOD } from "../../polling/schedule.ts";
import type { Delay } from "../../polling/watch.ts";
import { PLANNED_TIME, REQUEST_TIME } from "../limits.ts";
import { HintCost } from "./hint-cost.ts";
import { feedsFor } from "./topics.ts";

const SWEPT = ["events", "comments", "pulls"];

export interface Load {
  repos: number;
  interval: number;
  topics: Set<Topic>;
  asApp: boolean;
  /** The hourly quotas, where the server has any. */
  limits?: { core?: number; graphql?: number };
}

/** An hour in which nothing happens. */
export interface Forecast {
  /** To the REST API, and how many of them count against its quota. */
  requests: number;
  charged: number;
  /** Of the GraphQL quota. */
  points: number;
  /** Absent if every repository is asked about in every cycle. */
  delay?: Delay;
  /** How long the sweep takes to read every list. */
  sweepPeriod: number;
}

export function forecast({ repos, interval, topics, asApp, limits = {} }: Load): Forecast {
  const feeds = [...feedsFor(topics)].filter((feed) => feed !== "reviews");
  const cycles = HOUR / interval;
  // An unchanged list is free, except under a new token, which an App gets every hour.
  const chargedOf = (requests: number, lists: number): number => asApp ? Math.min(lists, requests) : 0;
  if (repos <= HANDFUL || !feeds.length) {
    const lists = repos * feeds.length;
    const requests = Math.ceil(lists * cycles);
    return { requests, charged: chargedOf(requests, lists), points: 0, sweepPeriod: interval };
  }

  const cost = new HintCost();
  const quota = limits.graphql
    ? { limit: limits.graphql, remaining: limits.graphql, window: HOUR, lasts: HOUR }
    : undefined;
  const room = cost.reposPer(interval, Infinity, quota);
  const asked = Math.min(repos, room);

  const lists = repos * feeds.filter((feed) => SWEPT.includes(feed)).length;
  const wanted = lists * Math.min(cycles, HOUR / SWEEP_PERIOD);
  const byTime = (PLANNED_TIME * HOUR / MINUTE - cost.timeFor(asked) * cycles) / REQUEST_TIME;
  const share = (limits.core ?? Infinity) * SWEEP_SHARE;
  const byQuota = chargedOf(wanted, lists) > share ? share : Infinity;
  const requests = Math.ceil(Math.min(wanted, byTime, byQuota));
  return {
    requests,
    charged: chargedOf(requests, lists),
    points: Math.ceil(cost.pointsFor(asked) * cycles),
    delay: delayWith(room, { active: 0, dormant: repos }, interval),
    sweepPeriod: requests ? Math.round(lists / requests * HOUR) : interval,
  };
}
