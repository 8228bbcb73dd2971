import { secureHeaders } from "hono/secure-headers";
import { Hono } from "hono/tiny";
import { toJson } from "../reports/json.ts";
import { storeProblem } from "../reports/problems/store.ts";
import { readStatus } from "../reports/status.ts";
import type { Store } from "../store/store.ts";
import { type Clock, systemClock } from "../system/clock.ts";
import { UsageError } from "../system/errors.ts";
import { findDecisions } from "./decisions.ts";
import { FILES } from "./files.ts";
import { loopbackOnly, tokenOnly } from "./guard.ts";
import { jobsOfState } from "./jobs.ts";

export type Handler = (request: Request) => Response | Promise<Response>;

const [NONE, SELF] = [["'none'"], ["'self'"]];

const lockedDown = secureHeaders({
  contentSecurityPolicy: {
    defaultSrc: NONE,
    scriptSrc: SELF,
    styleSrc: SELF,
    imgSrc: SELF,
    connectSrc: SELF,
    baseUri: NONE,
    formAction: NONE,
    frameAncestors: NONE,
    // With Trusted Types on and no policy allowed, no string can become markup.
    requireTrustedTypesFor: ["'script'"],
    trustedTypes: NONE,
  },
  xFrameOptions: "DENY",
  // The listener speaks plain HTTP, on which browsers complain of these. Whoever adds TLS decides on them.
  strictTransportSecurity: false,
  crossOriginOpenerPolicy: false,
  originAgentCluster: false,
});

const json = (body: object, status: number = 200, headers?: object): Response =>
  new Response(toJson(body), { status, headers: { "content-type": "application/json", ...headers } });

/** The read-only dashboard of `store`. Without a `token` it answers only requests addressed to loopback. */
export function dashboardFor(
  store: Store,
  { token, clock = systemClock }: { token?: string; clock?: Clock } = {},
): Handler {
  const app = new Hono();
  app.use(lockedDown, async (context, next) => {
    await next();
    context.res.headers.set("cache-control", "no-store");
    // By this the page tells an error of ours from a proxy's.
    context.res.headers.set("postern-dashboard", "1");
  });
  app.use(token ? tokenOnly(token) : loopbackOnly);

  for (const [path, type, text] of FILES) {
    app.get(path, () => new Response(text, { headers: { "content-type": `${type}; charset=utf-8` } }));
  }
  app.get("/api/webhook/status", async () => json(await readStatus(store, clock.now())));
  app.get(
    "/api/decisions",
    async ({ req }) => json(await findDecisions(store, new URL(req.url).searchParams, clock.now())),
  );
  app.get(
    "/api/jobs",
    async ({ req }) => json(await jobsOfState(store, new URL(req.url).searchParams, clock.now())),
  );
  app.get("/metrics", async () => (await import("./metrics.ts")).metrics(store, clock.now()));

  app.notFound(({ req }) =>
    ["GET", "HEAD"].includes(req.method)
      ? json({ error: "not found" }, 404)
      : json({ error: "the dashboard is read-only; webhooks go to RECEIVER_PORT" }, 405, {
        allow: "GET, HEAD",
      })
  );
  app.onError((error) => {
    if (error instanceof UsageError) return json({ error: error.message }, 400);
    const { text, advice } = storeProblem(error, "read");
    return json({ error: text, advice }, 503);
  });
  return (request) => app.fetch(request);
}
