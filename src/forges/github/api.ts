import pLimit from "p-limit";
import * as v from "valibot";
import type { System } from "../../system/system.ts";
import { digest } from "../../system/text.ts";
import { ForgeError } from "../forge.ts";
import { type Answer, request } from "../http.ts";
import type { Page } from "../polling/cursor.ts";
import { AppAuth } from "./app-auth.ts";
import { Limits, type Timing } from "./limits.ts";
import type { Credential, Endpoints } from "./settings.ts";

type Schema<T> = v.GenericSchema<unknown, T>;

export interface Options {
  method?: string;
  body?: unknown;
  etag?: string;
  /** Nobody is waiting at a webhook: keep under the secondary limits, and out of the way of those who are. */
  paced?: boolean;
  /** Signs as the App itself rather than as its installation. */
  asApp?: boolean;
  /** A login in the path, which errors leave out. */
  login?: string;
  timing?: Timing;
  /** In place of the credential's, for requests whose limit must pause no others. */
  limits?: Limits;
}

const GraphqlErrors = v.object({
  errors: v.optional(v.array(v.object({ type: v.optional(v.string()), message: v.string() })), []),
});

const NAMES_IN_PATH = /\/(repos\/[^/]+|collaborators|users|memberships)\/[^/]+/g;

/** Paths that differ only in names and numbers share one secondary limit. */
const endpointOf = (url: URL): string => url.pathname.replace(NAMES_IN_PATH, "/_").replace(/\/\d+/g, "/_");

/** GitHub's REST and GraphQL APIs under one credential. */
export class GitHubApi {
  readonly credential: Credential;
  /** As in `Event.connection`: the installation's id, where there are several. */
  readonly connection?: string;
  readonly limits: Limits;
  readonly url: URL;
  #endpoints: Endpoints;
  #system: System;
  /** An App's, or the personal token. */
  #auth: AppAuth | string;
  // GitHub allows 100 requests at once.
  #lanes = { paced: pLimit(16), urgent: pLimit(48) };

  constructor(endpoints: Endpoints, credential: Credential, system: System, connection?: string) {
    this.credential = credential;
    this.connection = connection;
    const owner = credential.source === "app" ? String(credential.installationId) : credential.token;
    this.limits = new Limits(digest(owner), system.clock);
    this.url = new URL(endpoints.rest);
    this.#endpoints = endpoints;
    this.#system = system;
    this.#auth = credential.source === "app" ? new AppAuth(credential, this) : credential.token;
  }

  /** `target` is a path under the API, or a link from an earlier answer. Throws only if there is no answer. */
  async send(target: string, options: Options = {}): Promise<Answer> {
    const url = new URL(target.startsWith("/") ? this.#endpoints.rest + target : target);
    if (url.origin !== this.url.origin) {
      throw new ForgeError(`refused to follow a link to ${url.origin}`, "never");
    }
    const ask = async (): Promise<Answer> => {
      const answer = await this.#send(url, options);
      // An App can do better the second time, with a new token or by GitHub's clock.
      return answer.status === 401 && this.credential.source === "app" ? this.#send(url, options) : answer;
    };
    // The App's own requests take no lane: every lane may be waiting for the token that one of them mints.
    if (options.asApp) return await ask();
    return await this.#lanes[options.paced ? "paced" : "urgent"](ask);
  }

  /** Asks for the repository that has this name now, or that had it last. */
  async repository(name: string, options?: Options): Promise<Answer> {
    const answer = await this.send(`/repos/${name}`, options);
    const moved = answer.status === 301 && answer.headers.get("location");
    return moved ? await this.send(moved, options) : answer;
  }

  async json<T>(target: string, schema: Schema<T>, options?: Options): Promise<T> {
    return (await this.send(target, options)).json(schema);
  }

  /** One page of a list, or `undefined` if `options.etag` is still current. */
  async page<Row>(target: string, rows: Schema<Row[]>, options?: Options): Promise<Page<Row> | undefined> {
    const answer = await this.send(target, options);
    if (answer.status === 304) return undefined;
    return { rows: answer.json(rows), next: answer.next, etag: answer.headers.get("etag") ?? undefined };
  }

  /** Every page of a list, for as long as the caller reads on. */
  async *pages<Row>(target: string, rows: Schema<Row[]>, options: Options = {}): AsyncGenerator<Page<Row>> {
    let page = await this.page(target, rows, options);
    while (page) {
      yield page;
      const { next } = page;
      if (!next) return;
      // Without a second try, a long list would rarely get through a spell of errors.
      const read = (): Promise<Page<Row> | undefined> =>
        this.page(next, rows, { ...options, etag: undefined });
      page = await read().catch(read);
    }
  }

  async list<Row>(target: string, rows: Schema<Row[]>, options?: Options): Promise<Row[]> {
    return (await Array.fromAsync(this.pages(target, rows, options))).flatMap((page) => page.rows);
  }

  /** GraphQL's answer as it came, with whatever failed in part. */
  query(query: string, variables: object, options?: Options): Promise<Answer> {
    return this.send(this.#endpoints.graphql, { ...options, method: "POST", body: { query, variables } });
  }

  /** What was not found comes back as `null`. Any other error is thrown. */
  async graphql<T>(
    query: string,
    variables: object,
    data: Schema<T>,
    options?: Options,
  ): Promise<T> {
    const answer = await this.query(query, variables, options);
    const error = answer.json(GraphqlErrors).errors.find(({ type }) => type !== "NOT_FOUND");
    if (error) {
      const status = ["FORBIDDEN", "INSUFFICIENT_SCOPES"].includes(error.type ?? "") ? 403 : undefined;
      throw new ForgeError(`GraphQL failed: ${error.message.slice(0, 200)}`, "transient", status);
    }
    return answer.json(v.object({ data })).data as T;
  }

  async #send(url: URL, options: Options): Promise<Answer> {
    const { method, body, etag, login, timing, paced = false, asApp = false, limits = this.limits } = options;
    const token = await this.#token(asApp);
    const headers = {
      accept: "application/vnd.github+json",
      authorization: `Bearer ${token}`,
      "x-github-api-version": "2022-11-28",
      ...body !== undefined && { "content-type": "application/json" },
      ...etag && { "if-none-match": etag },
    };
    const outgoing = { method, headers, login, body: body === undefined ? undefined : JSON.stringify(body) };
    const ask = (): Promise<Answer> => request(this.#system.fetch, url.href, outgoing);
    const answer = await limits.spend(endpointOf(url), paced, ask, timing);
    if (answer.status === 401 && this.#auth instanceof AppAuth) {
      if (asApp) this.#auth.signatureRefused();
      else this.#auth.tokenRefused(token);
    }
    return answer;
  }

  #token(asApp: boolean): string | Promise<string> {
    if (this.#auth instanceof AppAuth) return asApp ? this.#auth.signature() : this.#auth.token();
    if (asApp) throw new ForgeError("only an App can ask this", "never");
    return this.#auth;
  }
}
