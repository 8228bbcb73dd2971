import { createHmac } from "node:crypto";
import { Traffic } from "../../../support/github/traffic.ts";
import { serveOnLoopback } from "../loopback.ts";
import { addHook } from "./account-routes.ts";
import { refuse } from "./reply.ts";
import { route } from "./router.ts";
import { World } from "./world.ts";

/** Besides `now` and `random`, any of the properties below is an option. All can be assigned at any time. */
export class Forgejo extends World {
  /** Nothing can listen on port 0, so a request that bypasses `fetch` reaches no one. */
  url = "http://127.0.0.1:0";
  token = "forgejo-token";
  secret = "forgejo-secret";
  scopes = ["all"];
  /** The token is limited to some repositories, and so is nobody's administrator. */
  limitedToken = false;
  /** May answer in Forgejo's place, throw as a broken connection does, or never settle. */
  intercept;
  maxPageSize = 50;
  /** As newer servers do, also when the request names no page. */
  alwaysPages = false;
  /** The deliveries for what was written through the API. */
  caused = [];
  #server;

  constructor({ now, random, log = true, ...settings } = {}) {
    super({ now, random });
    Object.assign(this, settings);
    this.traffic = new Traffic(log);
  }

  /** The settings for a postern that takes its webhooks. Polling needs FORGEJO_POLL_REPOS too. */
  get env() {
    return { FORGEJO_URL: this.url, FORGEJO_TOKEN: this.token, FORGEJO_WEBHOOK_SECRET: this.secret };
  }

  canSee(repo) {
    return !!repo && !repo.deleted && repo.levelOf(this.agent, "issues") !== "none";
  }

  visibleRepos(owner) {
    return [...this.repos.values()].filter((repo) => (!owner || repo.owner === owner) && this.canSee(repo));
  }

  /** Adds a hook to a repository or an organisation. It is only listed: tests carry deliveries themselves. */
  addHook(owner, { url, secret = this.secret, events = ["issues", "pull_request"], active = true }) {
    return addHook(this, owner, { active, events, config: { url, secret, content_type: "json" } });
  }

  /** A delivery's headers. */
  sign({ guid, event }, body) {
    return {
      "content-type": "application/json",
      "x-github-event": event,
      "x-github-delivery": guid,
      "x-hub-signature-256": `sha256=${createHmac("sha256", this.secret).update(body).digest("hex")}`,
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
    const request = { method, url, headers: new Headers(headers), body, signal };
    const { endpoint } = route(method, pathOf(url));
    const logged = this.traffic.count({ ...request, endpoint, path: pathOf(url) }, this.now());
    const substitute = await unlessAborted(this.intercept?.({ ...request, endpoint }), signal);
    const response = substitute instanceof Response ? substitute : this.answer(request);
    if (logged) logged.status = response.status;
    return response;
  };

  /** What the server itself says, with no interception and no count. */
  answer({ method = "GET", url, headers, body }) {
    const now = this.now();
    const request = {
      world: this,
      now,
      method,
      url,
      query: url.searchParams,
      body: body && JSON.parse(body),
    };
    const response = headers.get("authorization") === `token ${this.token}`
      ? route(method, pathOf(url)).answer(request)
      : refuse(401, "invalid username, password or token");
    response.headers.set("date", new Date(now).toUTCString());
    return response;
  }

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
}

const pathOf = (url) => url.pathname.replace(/^.*?\/api\/v1/, "");

function unlessAborted(work, signal) {
  if (!signal || !(work instanceof Promise)) return work;
  const { promise, reject } = Promise.withResolvers();
  const abort = () => reject(signal.reason);
  signal.addEventListener("abort", abort);
  return Promise.race([work, promise]).finally(() => signal.removeEventListener("abort", abort));
}
