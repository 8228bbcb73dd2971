import * as v from "valibot";
import { type Clock, SECOND } from "../../system/clock.ts";
import { Budget } from "../budget.ts";
import type { Answer } from "../http.ts";
import { SlidingMinute } from "../sliding-minute.ts";

/** In a minute GitHub allows 900 requests on each REST endpoint and 2,000 on GraphQL. The rest is left to others. */
const REQUESTS = { rest: 800, graphql: 1500 };
/** It also allows 90 s of its own time, 60 s of it on GraphQL, and suggests response time as the measure. */
const TIME = { all: 84 * SECOND, graphql: 58 * SECOND };
/** A cycle plans with less, so that it seldom has to wait. */
export const PLANNED_TIME = 77 * SECOND;
/** Assumed until an answer has been timed. */
export const REQUEST_TIME = 200;

/** For a request that takes far longer than most. `spend` fills in `took`, without any wait for its turn. */
export interface Timing {
  expected: number;
  took?: number;
}

/** GraphQL names a `type`, and REST a `code`. REST may also give a plain string. */
const Complaint = v.object({
  type: v.optional(v.string()),
  code: v.optional(v.string()),
  message: v.optional(v.string()),
});
const Errors = v.pipe(
  v.string(),
  v.parseJson(),
  v.object({ errors: v.array(v.fallback(Complaint, {})) }),
);

/** GitHub's primary and secondary rate limits. The quota and the pause that it inherits are the REST API's. */
export class Limits extends Budget {
  override readonly timePerMinute = PLANNED_TIME;
  override requestTime = REQUEST_TIME;
  /** GraphQL has a quota of its own, so one may be spent while the other goes on. */
  readonly graphql: Budget;
  #underWay = 0;
  #requests = new Map<string, SlidingMinute>();
  #time: { all: SlidingMinute; graphql: SlidingMinute };

  constructor(key: string, clock: Clock) {
    super(key, clock);
    this.graphql = new Budget(`${key}:graphql`, clock);
    this.#time = { all: new SlidingMinute(TIME.all, clock), graphql: new SlidingMinute(TIME.graphql, clock) };
  }

  override get parts(): Budget[] {
    return [this, this.graphql];
  }

  override timeSpentWithin(ms: number): number {
    return this.#time.all.spentWithin(ms);
  }

  /**
   * Makes a request and learns from its answer. Throws while the credential is paused, and if the answer pauses it.
   * A `paced` request first waits until the secondary limits have room for it.
   */
  async spend(
    endpoint: string,
    paced: boolean,
    request: () => Promise<Answer>,
    timing?: Timing,
  ): Promise<Answer> {
    const isGraphql = endpoint.endsWith("graphql");
    const budget = isGraphql ? this.graphql : this;
    const requests = this.#requests.getOrInsertComputed(
      endpoint,
      () => new SlidingMinute(isGraphql ? REQUESTS.graphql : REQUESTS.rest, this.clock),
    );
    const times = isGraphql ? [this.#time.all, this.#time.graphql] : [this.#time.all];
    const expected = timing?.expected ?? this.requestTime;
    const untilRoom = (): number =>
      Math.max(requests.waitFor(1), ...times.map((time) => time.waitFor(expected)));

    budget.refuseIfPaused();
    while (paced && untilRoom() > 0) {
      // A request under way is charged its expected time, so a quick answer can make room at any moment.
      await budget.wait(this.#underWay ? Math.min(untilRoom(), SECOND) : untilRoom());
    }

    const { at } = requests.charge(1);
    const charges = times.map((time) => time.charge(expected));
    this.timeSpent += expected;
    this.#underWay++;
    const answer = await request().finally(() => {
      this.#underWay--;
      const took = this.clock.monotonic() - at;
      for (const charge of charges) charge.amount = took;
      this.timeSpent += took - expected;
      if (timing) timing.took = took;
      else this.requestTime += (took - this.requestTime) / 10;
    });
    this.#observe(answer, budget);
    return answer;
  }

  #observe(answer: Answer, budget: Budget): void {
    const header = (name: string): number => Number(answer.headers.get(name) ?? NaN);
    const now = this.clock.now();
    for (const part of this.parts) part.readClock(answer.headers);
    this.pollInterval = header("x-poll-interval") * SECOND || this.pollInterval;

    const limit = header("x-ratelimit-limit");
    const remaining = header("x-ratelimit-remaining");
    const resetAt = header("x-ratelimit-reset") * SECOND - this.onForge(0);
    const resource = answer.headers.get("x-ratelimit-resource") ?? "core";
    if (limit && resetAt && resource === (budget === this ? "core" : "graphql")) {
      budget.quota = { limit, remaining, resetAt };
    }

    const retryAfter = this.readRetryAfter(answer.headers);
    const namesWait = retryAfter !== undefined;
    const refused = budget === this.graphql && answer.status === 200
      ? refusesInBody(answer, namesWait)
      : refusesByStatus(answer, namesWait || remaining === 0);
    if (namesWait && (refused || answer.status === 200)) this.#pauseAll(now + retryAfter);
    else if (remaining === 0 && resetAt > now) budget.extend({ until: resetAt, primary: true });
    else if (refused && !budget.paused) this.#pauseAll(now + this.nextBackoff());
    else if (!budget.paused) this.resetBackoff();
    if (refused) throw budget.limited();
  }

  /** The secondary limits span both APIs. */
  #pauseAll(until: number): void {
    for (const part of this.parts) part.extend({ until, primary: false });
  }
}

const refusesByStatus = (answer: Answer, headersSaySo: boolean): boolean =>
  answer.status === 429 ||
  (answer.status === 403 && (headersSaySo || /rate limit|abuse/i.test(answer.message))) ||
  (answer.status === 422 && complaintsIn(answer).some(isThrottling));

function refusesInBody(answer: Answer, namesWait: boolean): boolean {
  if (!namesWait && !/RATE_LIMIT|too quickly/.test(answer.text)) return false;
  return complaintsIn(answer).some((complaint) => namesWait || isThrottling(complaint));
}

function complaintsIn({ text }: Answer): v.InferOutput<typeof Complaint>[] {
  const body = v.safeParse(Errors, text);
  return body.success ? body.output.errors : [];
}

/** Content that comes too fast is refused as if it were invalid. */
const isThrottling = ({ type = "", code, message = "" }: v.InferOutput<typeof Complaint>): boolean =>
  type.startsWith("RATE_LIMIT") || code === "abuse" || message.includes("submitted too quickly");
