import { Buffer } from "node:buffer";
import { createHmac } from "node:crypto";
import { Traffic } from "../../../support/github/traffic.ts";
import { serveOnLoopback } from "../loopback.ts";
import { route } from "./rest.ts";
import { World } from "./world.ts";

const KEY = Buffer.alloc(32, "signing");
const MINUTE = 60_000;

const json = (body, status, headers) => Response.json(body, { status, headers });

/** Besides `now` and `random`, any of the properties below is an option. All can be assigned at any time. */
export class GitLab extends World {
  /** Nothing can listen on port 0, so a request that bypasses `fetch` reaches no one. */
  url = "http://127.0.0.1:0";
  token = "glpat-for-tests";
  scopes = ["api"];
  tokenExpiry = null;
  /** May answer in GitLab's place, throw as a broken connection does, or never settle. */
  intercept;
  /** Gives how many milliseconds stale the answer to a request is. */
  lag;
  maxPageSize = 100;
  /** Requests a minute. */
  rateLimit = Infinity;
  /** The deliveries for what was written through the API. */
  caused = [];
  /** The quick actions that GitLab ran for such writes. */
  quickActions = [];

  #minute = { start: 0, used: 0 };
  #server;

  constructor({ now, random, log = true, ...settings } = {}) {
    super({ now, random });
    Object.assign(this, settings);
    this.traffic = new Traffic(log);
  }

  /** The settings for a postern that takes its webhooks. Polling needs GITLAB_POLL_REPOS too. */
  get env() {
    return {
      GITLAB_URL: this.url,
      GITLAB_TOKEN: this.token,
      GITLAB_WEBHOOK_MODE: "signature",
      GITLAB_WEBHOOK_SECRET: `whsec_${KEY.toString("base64")}`,
    };
  }

  /** A delivery's headers, for `body` sent at `sent`. */
  sign({ guid, event, sent = this.now() }, body) {
    const timestamp = String(Math.floor(sent / 1000));
    const signature = createHmac("sha256", KEY).update(`${guid}.${timestamp}.${body}`).digest("base64");
    return {
      "content-type": "application/json",
      "x-gitlab-event": event,
      "idempotency-key": guid,
      "webhook-id": guid,
      "webhook-timestamp": timestamp,
      "webhook-signature": `v1,${signature}`,
    };
  }

  signedRequest(url, delivery) {
    const body = JSON.stringify(delivery.payload);
    return new Request(url, { method: "POST", headers: this.sign(delivery, body), body });
  }

  /** Answers in process, and rejects a request for any other origin. */
  fetch = async (input, init = {}) => {
    const { method = "GET", headers, signal } = input instanceof Request ? input : init;
    const url = new URL(input.url ?? input);
    if (url.origin !== new URL(this.url).origin) {
      throw new TypeError(`The simulator is at ${this.url}: got ${url.origin}`);
    }
    const body = input instanceof Request ? await input.text() : init.body;
    const path = url.pathname.replace(/^.*?\/api\/v4/, "");
    const { endpoint, answer } = route(method, path);
    const request = { method, url, path, endpoint, headers: new Headers(headers), signal };
    const entry = this.traffic.count(request, this.now());
    const substitute = this.intercept && await unlessAborted(this.intercept(request), signal);
    const response = substitute instanceof Response ? substitute : this.#answer(request, body, answer);
    if (entry) entry.status = response.status;
    return response;
  };

  /** Serves on a free port of loopback, and points `url` there. */
  listen() {
    this.#server = serveOnLoopback(this);
    this.url = this.#server.url;
    return this;
  }

  /** Stops listening, and ends requests that hang. */
  async close() {
    await this.#server?.close();
    this.#server = undefined;
  }

  [Symbol.asyncDispose]() {
    return this.close();
  }

  #answer(request, body, answer) {
    const now = this.now();
    const at = now - (this.lag?.(request) ?? 0);
    const start = now - now % MINUTE;
    if (this.#minute.start !== start) this.#minute = { start, used: 0 };
    const left = this.rateLimit - ++this.#minute.used;
    const response = this.#refusal(request, left, start + MINUTE - now) ??
      answer({ ...request, world: this, at, body: body && JSON.parse(body) });
    response.headers.set("date", new Date(now).toUTCString());
    if (left === Infinity) return response;
    response.headers.set("ratelimit-limit", this.rateLimit);
    response.headers.set("ratelimit-remaining", Math.max(0, left));
    response.headers.set("ratelimit-reset", (start + MINUTE) / 1000);
    return response;
  }

  #refusal({ method, headers }, left, untilReset) {
    if (headers.get("private-token") !== this.token) return json({ message: "401 Unauthorized" }, 401);
    if (left < 0) {
      this.traffic.limited.primary++;
      return new Response("Retry later", {
        status: 429,
        headers: { "retry-after": Math.ceil(untilReset / 1000) },
      });
    }
    if (method !== "GET" && !this.scopes.includes("api")) return json({ error: "insufficient_scope" }, 403);
  }
}

function unlessAborted(work, signal) {
  if (!signal || !(work instanceof Promise)) return work;
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal.reason);
    signal.addEventListener("abort", abort);
    work.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}
