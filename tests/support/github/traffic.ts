import type { Incoming } from "./rest/reply.ts";

/** What has been asked of the simulator. */
export class Traffic {
  total = 0;
  byEndpoint: Record<string, number> = {};
  notModified = 0;
  /** Taken from the hourly quotas: REST requests and GraphQL points. */
  charged = { core: 0, graphql: 0 };
  /** Requests refused by a rate limit. */
  limited = { primary: 0, secondary: 0 };
  peakConcurrent = 0;
  /** The most milliseconds of answering that one caller was charged in 60 seconds. */
  busiestMinute = { all: 0, graphql: 0 };
  /** In order of arrival. `status` is undefined until a request is answered. */
  log: (Incoming & { at: number; status?: number })[] = [];

  constructor(public keepsLog: boolean) {}

  /** Returns the log entry, if a log is kept. */
  count(request: Incoming, at: number) {
    this.total++;
    this.byEndpoint[request.endpoint] = (this.byEndpoint[request.endpoint] ?? 0) + 1;
    if (this.keepsLog) return this.log[this.log.push({ ...request, at }) - 1];
  }

  reset() {
    Object.assign(this, new Traffic(this.keepsLog));
  }
}
