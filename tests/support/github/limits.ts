import { seconds } from "./model/history.ts";
import { type Incoming, Refusal } from "./rest/reply.ts";
import type { Traffic } from "./traffic.ts";

export type Resource = "core" | "graphql";
export type LimitOptions = {
  /** Per hour and credential. `Infinity` also drops the headers, as Enterprise Server does by default. */
  core?: number;
  graphql?: number;
  secondary?: boolean;
  /** What answers take, such as `ASSUMED_TIMES`. They then come that much later, and count against the time limits. */
  times?: Times;
  /** A query about more repositories than this is answered only in part. */
  reposPerQuery?: number;
};

/** In milliseconds. */
export type Times = { request: number; repoInQuery: number };

/** GitHub publishes no figures. One report has 100 repositories take 8 to 10 s in a heavier query than the hint. */
export const ASSUMED_TIMES: Times = { request: 200, repoInQuery: 50 };
export const QUERY_TIMEOUT = 10_000;

const MINUTE = 60_000;
const MAX_CONCURRENT = 100;
const POINTS_PER_MINUTE = { core: 900, graphql: 2000 };
const TIME_PER_MINUTE = { all: 90_000, graphql: 60_000 };
const CONTENT = { perMinute: 80, perHour: 500 };

/** What has been spent in the last `length` ms. */
class Window {
  total = 0;
  #spent: { at: number; amount: number }[] = [];

  constructor(private length: number, private limit: number) {}

  fits(amount: number, now: number) {
    while (this.#spent[0]?.at <= now - this.length) this.total -= this.#spent.shift()!.amount;
    return this.total + amount <= this.limit;
  }

  add(amount: number, at: number) {
    this.#spent.push({ at, amount });
    this.total += amount;
  }
}

const makesContent = ({ method, endpoint, body }: Incoming) =>
  method === "POST" && (/\/(reactions|comments)$/.test(endpoint) || /"query":"(\s|\\n)*mutation/.test(body));

/** GitHub's primary and secondary rate limits, by caller key. */
export class Limits {
  core = 5000;
  graphql = 5000;
  secondary = true;
  times?: Times;
  reposPerQuery = Infinity;
  #hours = new Map<string, { used: number; reset: number }>();
  #windows = new Map<string, Window>();

  constructor(private now: () => number, private traffic: Traffic, options?: LimitOptions) {
    Object.assign(this, options);
  }

  quota(key: string, resource: Resource) {
    const { used, reset } = this.#hour(key, resource);
    const limit = key === "anonymous" ? 60 : this[resource];
    return { limit, used, remaining: Math.max(0, limit - used), reset };
  }

  charge(key: string, resource: Resource, points = 1) {
    this.spend(key, resource, points);
    this.traffic.charged[resource] += points;
  }

  /** Uses up quota without counting it as traffic. */
  spend(key: string, resource: Resource, points: number) {
    this.#hour(key, resource).used += points;
  }

  headers(key: string, resource: Resource) {
    const { limit, used, remaining, reset } = this.quota(key, resource);
    return limit === Infinity ? {} : {
      "x-ratelimit-limit": String(limit),
      "x-ratelimit-used": String(used),
      "x-ratelimit-remaining": String(remaining),
      "x-ratelimit-reset": String(reset),
      "x-ratelimit-resource": resource,
    };
  }

  /** With the quota gone, even a request that would have been a 304 is refused. */
  checkPrimary(key: string, resource: Resource) {
    if (this.quota(key, resource).remaining > 0) return;
    this.traffic.limited.primary++;
    const message = `API rate limit exceeded for ${key}.`;
    if (resource === "core") throw new Refusal(403, message);
    throw Object.assign(new Refusal(200, message), { json: { errors: [{ type: "RATE_LIMITED", message }] } });
  }

  /** How long the answer to a request takes, were it not ended at `QUERY_TIMEOUT`. */
  timeOf({ endpoint, body }: Incoming) {
    if (!this.times) return 0;
    const repos = endpoint === "POST /graphql" ? body.split("repository(").length - 1 : 0;
    return this.times.request + repos * this.times.repoInQuery;
  }

  /** A 304 counts too, and the minute slides. A request is refused if it would go over, not once it has. */
  checkSecondary(key: string, resource: Resource, request: Incoming, concurrent: number) {
    if (!this.secondary) return;
    const now = this.now();
    const window = (name: string, limit: number, length = MINUTE) =>
      this.#windows.getOrInsertComputed(`${key} ${name}`, () => new Window(length, limit));
    const points = request.method === "GET" || resource === "graphql" ? 1 : 5;
    const time = Math.min(this.timeOf(request), QUERY_TIMEOUT);
    const allTime = window("time", TIME_PER_MINUTE.all);
    const graphqlTime = window("GraphQL time", TIME_PER_MINUTE.graphql);

    const charges: [Window, number][] = [[window(request.endpoint, POINTS_PER_MINUTE[resource]), points]];
    if (time) charges.push([allTime, time], [graphqlTime, resource === "graphql" ? time : 0]);
    if (makesContent(request)) {
      charges.push([window("content", CONTENT.perMinute), 1]);
      charges.push([window("hourly content", CONTENT.perHour, 60 * MINUTE), 1]);
    }
    if (concurrent > MAX_CONCURRENT || !charges.every(([window, amount]) => window.fits(amount, now))) {
      this.traffic.limited.secondary++;
      const message =
        "You have exceeded a secondary rate limit. Please wait a few minutes before you try again.";
      throw new Refusal(403, message, {}, { "retry-after": "60" });
    }
    for (const [window, amount] of charges) window.add(amount, now);
    const { busiestMinute } = this.traffic;
    busiestMinute.all = Math.max(busiestMinute.all, allTime.total);
    busiestMinute.graphql = Math.max(busiestMinute.graphql, graphqlTime.total);
  }

  #hour(key: string, resource: Resource) {
    const now = seconds(this.now());
    const bucket = `${key} ${resource}`;
    let hour = this.#hours.get(bucket);
    if (!hour || now >= hour.reset) this.#hours.set(bucket, hour = { used: 0, reset: now + 3600 });
    return hour;
  }
}
