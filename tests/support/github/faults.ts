// Ready-made answers for `intercept`.
import type { Incoming } from "./rest/reply.ts";

export const faults = {
  /** GitHub's gateways answer in HTML. */
  serverError: (status = 502) =>
    new Response("<h1>Server Error</h1>", { status, headers: { "content-type": "text/html" } }),

  /** Pass `retryAfter: null` for a limit that does not say how long to wait. */
  rateLimited: ({ status = 403, retryAfter = 60 as number | null } = {}) =>
    Response.json({ message: "You have exceeded a secondary rate limit." }, {
      status,
      headers: retryAfter === null ? {} : { "retry-after": String(retryAfter) },
    }),

  /** What a comment gets when comments come too fast. No header says so. */
  tooFast: () =>
    Response.json({
      message: "Validation Failed",
      errors: [{ resource: "PullRequestReview", code: "abuse", field: "base" }],
    }, { status: 422 }),

  /** Ends when the request's signal aborts. */
  hang: () => new Promise<never>(() => {}),

  disconnect: () => Promise.reject(new TypeError("fetch failed: connection reset")),

  /** Applies `fault` to the next `count` requests whose endpoint contains `endpoint`. */
  times: (count: number, fault: () => Response | Promise<never>, endpoint = "") => (request: Incoming) =>
    request.endpoint.includes(endpoint) && count-- > 0 ? fault() : undefined,
};
