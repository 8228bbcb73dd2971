import { answer } from "./answer.ts";
import { Credentials } from "./credentials.ts";
import { faults } from "./faults.ts";
import { type LimitOptions, Limits, QUERY_TIMEOUT, type Resource } from "./limits.ts";
import { Account, type AccountType } from "./model/account.ts";
import { Repo, type RepoOptions } from "./model/repo.ts";
import { World, type WorldOptions } from "./model/world.ts";
import { isLaterPage } from "./rest/paging.ts";
import type { Incoming } from "./rest/reply.ts";
import { type Match, route } from "./router.ts";
import { Traffic } from "./traffic.ts";
import { type Delivery, delivery } from "./webhooks/delivery.ts";
import { Hook, type Send, sendOnLoopback } from "./webhooks/hook.ts";

/** Each of these can also be assigned on the simulator at any time. */
const SETTINGS = [
  "intercept",
  "latency",
  "sleep",
  "lag",
  "betweenPages",
  "send",
  "pollInterval",
  "maxPageSize",
  "feedReach",
  "requireUserAgent",
] as const;

export type Options = WorldOptions & Partial<Pick<GitHub, typeof SETTINGS[number]>> & {
  /** The API's address until `listen()`. Ending in `/api/v3` makes it an Enterprise Server. */
  url?: string;
  ghes?: boolean;
  /** The agent's token. */
  token?: string;
  limits?: LimitOptions;
  /** False keeps counts only. */
  log?: boolean;
};

// Nothing can listen on port 0, so a request that bypasses `fetch` reaches no one.
const NOWHERE = "http://127.0.0.1:0";

export class GitHub extends World {
  /** May answer in GitHub's place, throw as a broken connection does, or never settle. */
  intercept?: (request: Incoming) => Response | void | Promise<Response | void>;
  /** Milliseconds before a request is looked at. */
  latency: number | ((request: Incoming) => number) = 0;
  sleep = (ms: number): Promise<unknown> => new Promise((resolve) => setTimeout(resolve, ms));
  /** How many milliseconds stale the answer to this request is. */
  lag?: (request: Incoming) => number;
  /** Runs before any page but the first is read. */
  betweenPages?: (request: Incoming) => unknown;
  /** Carries what `deliver()` and redeliveries send. */
  send: Send = sendOnLoopback;
  /** Seconds, sent as `x-poll-interval`. */
  pollInterval?: number;
  maxPageSize = 100;
  /** How many rows the repository-wide event and comment lists give. */
  feedReach = 30_000;
  requireUserAgent = true;

  token: string;
  graphqlUrl = "";
  credentials = new Credentials(this);
  traffic: Traffic;
  limits: Limits;

  #ghes: boolean;
  #inFlight = 0;
  #server?: { stop: AbortController; finished: Promise<void> };

  constructor(options: Options = {}) {
    super(options);
    for (const name of SETTINGS) if (options[name] !== undefined) this[name] = options[name];
    this.traffic = new Traffic(options.log ?? true);
    this.limits = new Limits(() => this.now(), this.traffic, options.limits);
    this.token = this.credentials.forUser(this.agent, options.token);
    this.#ghes = options.ghes ?? options.url?.endsWith("/api/v3") ?? false;
    this.#moveTo(options.url ? new URL(options.url).origin : NOWHERE);
  }

  createAccount(login: string, type?: AccountType) {
    return new Account(this, login, type);
  }

  /** Takes `name` or `owner/name`. An unknown owner becomes an organisation. */
  createRepo(fullName = "widgets", options?: RepoOptions) {
    const [name, login] = fullName.split("/").reverse();
    const owner = login ? this.accountNamed(login) ?? this.createAccount(login, "Organization") : this.org;
    if (owner.type === "Organization") owner.owners.add(this.admin);
    return new Repo(this, owner, name, options);
  }

  /** A new personal token. */
  tokenFor(account: Account) {
    return this.credentials.forUser(account);
  }

  /** Uses up a token's hourly quota, as another program sharing it would. */
  spendQuota(points: number, { token = this.token, resource = "core" as Resource } = {}) {
    this.limits.spend(this.credentials.identify(token, "token").key, resource, points);
  }

  /** Adds a JSON hook to a repository or an organisation. */
  addHook(owner: Repo | Account, { url, secret, events = ["*"], form = false }) {
    const hook = new Hook(this.nextId(), {
      events,
      config: { url, secret, content_type: form ? "form" : "json" },
    });
    owner.hooks.push(hook);
    return hook;
  }

  ping(repo: Repo) {
    const fields = () => ({ zen: "Keep it logically awesome.", hook_id: repo.hooks[0]?.id ?? 1 });
    return delivery({ event: "ping", by: this.admin, repo, fields });
  }

  /** Sends a delivery to every hook that wants it, and records the attempts. No action does so itself. */
  deliver(delivery: Delivery, { lost = false } = {}) {
    const { repo, event } = delivery;
    const hooks = [
      ...repo.hooks,
      ...repo.owner.hooks,
      ...this.app.installationOn(repo) ? [this.app.hook] : [],
    ];
    const send = lost ? undefined : this.send;
    return Promise.all(hooks.filter((hook) => hook.wants(event)).map((hook) => hook.attempt(delivery, send)));
  }

  /** Answers in process. It follows no redirect, and rejects a request for any other origin. */
  fetch = async (input: string | URL | Request, init: RequestInit = {}): Promise<Response> => {
    // Streams are slow, so a Request is made only when the arguments call for one.
    const isPlain = !(input instanceof Request) && typeof (init.body ?? "") === "string";
    const request = isPlain ? undefined : new Request(input, init);
    const url = new URL(request?.url ?? input as string);
    if (url.origin !== this.webUrl) {
      throw new TypeError(`The simulator is at ${this.webUrl}: got ${url.origin}`);
    }
    const { method = "GET", headers, signal } = request ?? init;
    const body = request?.body ? await request.text() : init.body ?? "";
    return await this.#receive({
      method: method.toUpperCase(),
      url,
      headers: new Headers(headers),
      body,
      signal,
    });
  };

  /** Serves on loopback, with TLS if given a PEM `cert` and `key`, and points `url` there. */
  listen(
    { port = 0, name = "127.0.0.1", cert, key, ghes = this.#ghes }: {
      port?: number;
      /** What `url` calls the loopback address. */
      name?: string;
      cert?: string;
      key?: string;
      ghes?: boolean;
    } = {},
  ) {
    const stop = new AbortController();
    const options = { hostname: "127.0.0.1", port, onListen() {}, ...cert ? { cert, key } : {} };
    const server = Deno.serve(options, async (request) => {
      try {
        const { method, url, headers } = request;
        const body = await request.text();
        return await this.#receive({ method, url: new URL(url), headers, body, signal: stop.signal });
      } catch (error) {
        return new Response(String(error), { status: 502 });
      }
    });
    stop.signal.addEventListener("abort", () => server.shutdown());
    this.#server = { stop, finished: server.finished };
    this.#ghes = ghes;
    this.#moveTo(`${cert ? "https" : "http"}://${name}:${server.addr.port}`);
    return this;
  }

  /** Stops listening, and ends requests that hang. */
  async close() {
    this.#server?.stop.abort();
    await this.#server?.finished;
    this.#server = undefined;
  }

  [Symbol.asyncDispose]() {
    return this.close();
  }

  #moveTo(origin: string) {
    this.webUrl = origin;
    this.url = this.#ghes ? `${origin}/api/v3` : origin;
    this.graphqlUrl = this.#ghes ? `${origin}/api/graphql` : `${origin}/graphql`;
    this.touchEverything(-Infinity);
  }

  async #receive(raw) {
    raw.signal?.throwIfAborted();
    const match = route(raw.method, raw.url.pathname, this.#ghes);
    const request: Incoming = {
      ...raw,
      path: match.path,
      endpoint: match.route?.endpoint ?? `${raw.method} ${match.path}`,
      token: raw.headers.get("authorization")?.replace(/^(bearer|token) /i, ""),
    };
    const entry = this.traffic.count(request, this.now());
    const concurrent = ++this.#inFlight;
    this.traffic.peakConcurrent = Math.max(this.traffic.peakConcurrent, concurrent);
    try {
      const response = await this.#withFaults(request, match, concurrent);
      if (entry) entry.status = response.status;
      return response;
    } finally {
      this.#inFlight--;
    }
  }

  async #withFaults(request: Incoming, match: Match, concurrent: number) {
    const latency = typeof this.latency === "function" ? this.latency(request) : this.latency;
    if (latency > 0) await unlessAborted(this.sleep(latency), request.signal);
    const substitute = this.intercept && await unlessAborted(this.intercept(request), request.signal);
    if (substitute instanceof Response) return substitute;
    if (this.betweenPages && isLaterPage(request.url)) await this.betweenPages(request);
    const response = await answer(this, request, match, concurrent);
    const time = response.headers.has("retry-after") ? 0 : this.limits.timeOf(request);
    if (time > 0) await unlessAborted(this.sleep(Math.min(time, QUERY_TIMEOUT)), request.signal);
    return time > QUERY_TIMEOUT ? faults.serverError() : response;
  }
}

function unlessAborted(work: unknown, signal?: AbortSignal | null) {
  if (!signal || !(work instanceof Promise)) return work;
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort);
    work.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}
