import { HOUR, MINUTE, SECOND } from "../../system/clock.ts";
import { Budget } from "../budget.ts";
import type { Answer } from "../http.ts";

/** GitHub allows 900 a minute on each REST endpoint and 2,000 on GraphQL. The rest is left to the worker. */
const PER_MINUTE = { rest: 800, graphql: 1500 };

/** For a request that takes far longer than most. `spend` fills in `took`, without any wait for its turn. */
export interface Timing {
  expected: number;
  took?: number;
}

/** GitHub's primary and secondary rate limits. */
export class Limits extends Budget {
  #strikes = 0;
  #starts = new Map<string, number[]>();

  /** Makes a request if the limits allow, and learns from its answer. Throws if that says they did not. */
  async spend(
    endpoint: string,
    paced: boolean,
    request: () => Promise<Answer>,
    _timing?: Timing,
  ): Promise<Answer> {
    await this.admit(endpoint, paced);
    const answer = await request();
    this.observe(answer, endpoint.endsWith("graphql") && /"type":\s*"RATE_LIMIT/.test(answer.text));
    return answer;
  }

  /** Throws while the credential is paused. A `paced` request first waits for its endpoint to have room. */
  async admit(endpoint: string, paced: boolean): Promise<void> {
    this.refuseIfPaused();
    const starts = this.#starts.getOrInsert(endpoint, []);
    const full = starts.length >= PER_MINUTE[endpoint.endsWith("graphql") ? "graphql" : "rest"];
    const free = full ? starts.shift()! + MINUTE : 0;
    const wait = paced ? Math.max(0, free - this.clock.now()) : 0;
    starts.push(this.clock.now() + wait);
    if (wait) await this.wait(wait);
  }

  /** Learns from an answer, and throws if it says that the credential is limited. */
  observe(answer: Answer, limitedInBody: boolean): void {
    const header = (name: string): number => Number(answer.headers.get(name) ?? NaN);
    const now = this.clock.now();
    this.readClock(answer.headers);
    this.pollInterval = header("x-poll-interval") * SECOND || this.pollInterval;

    const remaining = header("x-ratelimit-remaining");
    const resetAt = header("x-ratelimit-reset") * SECOND - this.onForge(0);
    const limit = header("x-ratelimit-limit");
    if (limit && resetAt && (answer.headers.get("x-ratelimit-resource") ?? "core") === "core") {
      this.quota = { limit, remaining, resetAt };
    }

    const retryAfter = header("retry-after") * SECOND;
    const limited = limitedInBody || answer.status === 429 ||
      (answer.status === 403 &&
        (retryAfter >= 0 || remaining === 0 || /rate limit|abuse/i.test(answer.message)));
    const spent = remaining === 0 && resetAt > now;
    if (limited && retryAfter >= 0) this.extend({ until: now + retryAfter, primary: false });
    else if (spent) this.extend({ until: resetAt, primary: true });
    else if (limited && !this.paused) {
      this.extend({ until: now + Math.min(MINUTE * 2 ** this.#strikes++, HOUR), primary: false });
    } else if (!this.paused) this.#strikes = 0;
    if (limited) throw this.limited();
  }
}
