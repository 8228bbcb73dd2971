import { MINUTE, SECOND } from "../system/clock.ts";
import { Budget, type Quota, RESERVE } from "./budget.ts";
import { Unavailable } from "./forge.ts";
import type { Answer } from "./http.ts";

/** A paced request sits out a window this short. In a longer one it fails, so that the cycle ends. */
const LONGEST_WAIT = MINUTE + 5 * SECOND;

/** The limits that a forge states in standard headers. */
export class RestLimits extends Budget {
  #aheadOfMonotonic?: number;

  /**
   * As `now`, unless postern's clock has jumped ahead since the last answer: that takes the jump for a sleep.
   * A read is dated by this, as one that seems later than it was would not be repeated.
   */
  nowIfAwake(): number {
    return this.#aheadOfMonotonic === undefined
      ? this.now()
      : this.#aheadOfMonotonic + this.clock.monotonic();
  }

  /** Makes a request and learns from its answer. Throws while the credential is paused, and after a 429. */
  async spend(paced: boolean, request: () => Promise<Answer>): Promise<Answer> {
    this.refuseIfPaused();
    if (paced) await this.#leaveReserve();
    const answer = await request();
    this.#observe(answer);
    return answer;
  }

  /** Leaves the last of a quota to the requests that somebody is waiting for. */
  async #leaveReserve(): Promise<void> {
    const { quota } = this;
    if (!quota || quota.remaining > quota.limit * RESERVE) return;
    const wait = quota.resetAt - this.clock.now();
    if (wait > LONGEST_WAIT) throw new Unavailable("the rest of the rate limit is kept for webhooks");
    if (wait > 0) await this.wait(wait);
  }

  #observe({ status, headers }: Answer): void {
    this.readClock(headers);
    this.#aheadOfMonotonic = this.now() - this.clock.monotonic();
    this.quota = this.#readQuota(headers) ?? this.quota;

    // Azure DevOps also asks for a rest in answers that succeed.
    const rest = this.readRetryAfter(headers) ?? (status === 429 ? this.#guessRest() : undefined);
    if (rest !== undefined) this.extend({ until: this.clock.now() + rest, primary: false });
    else if (!this.paused) this.resetBackoff();
    if (status === 429) throw this.limited();
  }

  #guessRest(): number {
    const untilReset = this.quota?.remaining === 0 ? this.quota.resetAt - this.clock.now() : 0;
    if (untilReset > 0) return untilReset;
    // Requests that were under way together count once.
    return this.paused ? 0 : this.nextBackoff();
  }

  /** In GitLab's three headers, or in the two of the IETF's draft, which a proxy may add. */
  #readQuota(headers: Headers): Quota | undefined {
    const header = (name: string): number => Number(headers.get(name) ?? NaN);
    const parameter = (name: string, key: string): number =>
      Number(new RegExp(`;\\s*${key}=(\\d+)`).exec(headers.get(name) ?? "")?.[1]);
    const quotas = [{
      limit: header("ratelimit-limit"),
      remaining: header("ratelimit-remaining"),
      resetAt: header("ratelimit-reset") * SECOND - this.onForge(0),
    }, {
      limit: parameter("ratelimit-policy", "q"),
      remaining: parameter("ratelimit", "r"),
      resetAt: this.clock.now() + parameter("ratelimit", "t") * SECOND,
    }];
    const quota = quotas.find((quota) => Object.values(quota).every(Number.isFinite));
    if (!quota) return undefined;
    // GitLab does not say how long its window is, but that is at least as long as the longest wait seen.
    const window = parameter("ratelimit-policy", "w") * SECOND ||
      Math.max(MINUTE, this.quota?.window ?? 0, quota.resetAt - this.clock.now());
    return { ...quota, window };
  }
}
