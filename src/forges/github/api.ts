import pLimit from "p-limit";
import * as v from "valibot";
import { MINUTE, SECOND } from "../../system/clock.ts";
import { messageOf } from "../../system/errors.ts";
import type { System } from "../../system/system.ts";
import { digest } from "../../system/text.ts";
import { ForgeError, TokenFailure, Unavailable } from "../forge.ts";
import { type Answer, request } from "../http.ts";
import { Time } from "../payload.ts";
import type { Page } from "../polling/cursor.ts";
import { Limits } from "./limits.ts";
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
}

const TOKEN_MARGIN = 2 * MINUTE;
const Token = v.object({ token: v.string(), expires_at: Time });
const GraphqlErrors = v.optional(
  v.array(v.object({ type: v.optional(v.string()), message: v.string() })),
  [],
);

/** Paths that differ only in names and numbers share one secondary limit. */
const endpointOf = (url: URL): string =>
  url.pathname.replace(/\/(repos\/[^/]+|collaborators|users)\/[^/]+/g, "/_").replace(/\/\d+/g, "/_");

/** GitHub's REST and GraphQL APIs under one credential. */
export class GitHubApi {
  readonly credential: Credential;
  readonly limits: Limits;
  readonly url: URL;
  #endpoints: Endpoints;
  #system: System;
  // GitHub allows 100 requests at once.
  #lanes = { paced: pLimit(16), urgent: pLimit(48) };
  #token?: v.InferOutput<typeof Token>;
  #minting?: Promise<string>;
  /** Seconds by which GitHub's clock was ahead when it last refused the App's signature. */
  #signingSkew = 0;

  constructor(endpoints: Endpoints, credential: Credential, system: System) {
    this.credential = credential;
    const owner = credential.source === "app" ? String(credential.installationId) : credential.token;
    this.limits = new Limits(digest(owner), system.clock);
    this.url = new URL(endpoints.rest);
    this.#endpoints = endpoints;
    this.#system = system;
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
    return await (options.asApp ? ask() : this.#lanes[options.paced ? "paced" : "urgent"](ask));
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
    const next = /<([^>]+)>;\s*rel="next"/.exec(answer.headers.get("link") ?? "")?.[1];
    return { rows: answer.json(rows), next, etag: answer.headers.get("etag") ?? undefined };
  }

  /** Every page of a list, for as long as the caller reads on. */
  async *pages<Row>(target: string, rows: Schema<Row[]>, options: Options = {}): AsyncGenerator<Page<Row>> {
    let page = await this.page(target, rows, options);
    while (page) {
      yield page;
      if (!page.next) return;
      // Without a second try, a long list would rarely get through a spell of errors.
      const read = (): Promise<Page<Row> | undefined> =>
        this.page(page!.next!, rows, { ...options, etag: undefined });
      page = await read().catch(read);
    }
  }

  async list<Row>(target: string, rows: Schema<Row[]>, options?: Options): Promise<Row[]> {
    return (await Array.fromAsync(this.pages(target, rows, options))).flatMap((page) => page.rows);
  }

  /** What was not found comes back as `null`. With `lenient`, so does whatever else failed in part. */
  async graphql<T>(query: string, variables: object, data: Schema<T>, lenient: boolean = false): Promise<T> {
    const body = { query, variables };
    const answer = await this.send(this.#endpoints.graphql, { method: "POST", body, paced: true });
    const { errors } = answer.json(v.object({ errors: GraphqlErrors }));
    if (errors.some(({ type }) => type?.startsWith("RATE_LIMIT"))) this.limits.observe(answer, true);
    const error = errors.find(({ type }) => type !== "NOT_FOUND");
    if (error && !lenient) throw new ForgeError(`GraphQL failed: ${error.message.slice(0, 200)}`);
    return answer.json(v.object({ data })).data as T;
  }

  async #send(url: URL, { method, body, etag, paced = false, asApp }: Options): Promise<Answer> {
    await this.limits.admit(endpointOf(url), paced);
    const token = await (asApp ? this.#appToken() : this.#accessToken());
    const answer = await request(this.#system.fetch, url.href, {
      method,
      body: body === undefined ? undefined : JSON.stringify(body),
      headers: {
        accept: "application/vnd.github+json",
        authorization: `Bearer ${token}`,
        "x-github-api-version": "2022-11-28",
        ...body !== undefined && { "content-type": "application/json" },
        ...etag && { "if-none-match": etag },
      },
    });
    if (answer.status === 401 && token === this.#token?.token) this.#token = undefined;
    this.limits.observe(answer, false);
    if (answer.status === 401 && asApp) {
      this.#signingSkew = Math.round(this.limits.onForge(0) / SECOND);
    }
    return answer;
  }

  #accessToken(): string | Promise<string> {
    const { credential } = this;
    if (credential.source === "pat") return credential.token;
    if (this.#token && this.#token.expires_at - TOKEN_MARGIN > this.limits.now()) return this.#token.token;
    const path = `/app/installations/${credential.installationId}/access_tokens`;
    return this.#minting ??= this.json(path, Token, { method: "POST", asApp: true })
      .then((token) => (this.#token = token).token, (error) => {
        throw error instanceof Unavailable
          ? error
          : new TokenFailure(messageOf(error), "transient", error.status);
      })
      .finally(() => this.#minting = undefined);
  }

  async #appToken(): Promise<string> {
    if (this.credential.source !== "app") throw new ForgeError("only an App can ask this", "never");
    const { appId, privateKey } = this.credential;
    const { createAppAuth } = await import("@octokit/auth-app");
    const sign = createAppAuth({ appId, privateKey, timeDifference: this.#signingSkew });
    return (await sign({ type: "app" })).token;
  }
}
