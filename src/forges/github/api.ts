import * as v from "valibot";
import type { System } from "../../system/system.ts";
import { digest } from "../../system/text.ts";
import { Client, type HeaderValues, type RequestOptions, type Schema } from "../client.ts";
import { ForgeError } from "../forge.ts";
import type { Answer } from "../http.ts";
import { AppAuth } from "./app-auth.ts";
import { Limits, type Timing } from "./limits.ts";
import type { Credential, Endpoints } from "./settings.ts";

const HEADERS = { accept: "application/vnd.github+json", "x-github-api-version": "2022-11-28" };
/** GitHub allows 100 requests at once. */
const AT_ONCE = { urgent: 48, paced: 16 };

export interface Options extends RequestOptions {
  /** Signs as the App itself rather than as its installation. */
  asApp?: boolean;
  /** In place of the credential, for a request that a token makes about itself. */
  token?: string;
  timing?: Timing;
  /** In place of the credential's, for requests whose limit must pause no others. */
  limits?: Limits;
  /** The GraphQL fields that the caller can do without, wholly or in part, if GitHub refuses them. */
  mayLack?: string[];
}

const GraphqlError = v.object({
  type: v.optional(v.string(), ""),
  message: v.string(),
  path: v.nullish(v.array(v.unknown()), []),
});
const GraphqlErrors = v.object({ errors: v.optional(v.array(GraphqlError), []) });
const REFUSALS = ["FORBIDDEN", "INSUFFICIENT_SCOPES"];

const NAMES_IN_PATH = /\/(repos\/[^/]+|collaborators|users|memberships)\/[^/]+/g;

/** Paths that differ only in names and numbers share one secondary limit. */
const endpointOf = (url: URL): string => url.pathname.replace(NAMES_IN_PATH, "/_").replace(/\/\d+/g, "/_");

/** GitHub's REST and GraphQL APIs under one credential. */
export class GitHubApi extends Client<Options> {
  readonly credential: Credential;
  /** As in `Event.connection`: the installation's id, where there are several. */
  readonly connection?: string;
  readonly limits: Limits;
  readonly url: URL;
  #endpoints: Endpoints;
  /** An App's, or the personal token. */
  #auth: AppAuth | string;

  constructor(endpoints: Endpoints, credential: Credential, system: System, connection?: string) {
    super(system, { base: endpoints.rest, headers: HEADERS, atOnce: AT_ONCE });
    this.credential = credential;
    this.connection = connection;
    const owner = credential.source === "app" ? String(credential.installationId) : credential.token;
    this.limits = new Limits(digest(owner), system.clock);
    this.url = new URL(endpoints.rest);
    this.#endpoints = endpoints;
    this.#auth = credential.source === "app" ? new AppAuth(credential, this) : credential.token;
  }

  get secrets(): string[] {
    return this.#auth instanceof AppAuth ? this.#auth.secrets : [this.#auth];
  }

  /** Asks for the repository that has this name now, or that had it last. */
  async repository(name: string, options?: Options): Promise<Answer> {
    const answer = await this.send(`/repos/${name}`, options);
    const moved = answer.status === 301 && answer.headers.get("location");
    return moved ? await this.send(moved, options) : answer;
  }

  /** GraphQL's answer as it came, with whatever failed in part. */
  query(query: string, variables: object, options?: Options): Promise<Answer> {
    return this.send(this.#endpoints.graphql, { ...options, method: "POST", body: { query, variables } });
  }

  /** What was not found comes back as `null`, as does a refused field that it `mayLack`. Any other error is thrown. */
  async graphql<T>(
    query: string,
    variables: object,
    data: Schema<T>,
    options?: Options,
  ): Promise<T> {
    const answer = await this.query(query, variables, options);
    const error = answer.json(GraphqlErrors).errors.find(({ type, path }) => {
      const isSpared = REFUSALS.includes(type) && options?.mayLack?.some((field) => path.includes(field));
      return type !== "NOT_FOUND" && !isSpared;
    });
    if (error) {
      const status = REFUSALS.includes(error.type) ? 403 : undefined;
      throw new ForgeError(`GraphQL failed: ${error.message.slice(0, 200)}`, "transient", status);
    }
    return answer.json(v.object({ data })).data as T;
  }

  protected override async withCredential(
    send: (credential: HeaderValues) => Promise<Answer>,
    { asApp = false, token }: Options = {},
  ): Promise<Answer> {
    const sendWith = (token: string): Promise<Answer> => send({ authorization: `Bearer ${token}` });
    if (token) return await sendWith(token);
    if (this.#auth instanceof AppAuth) return await this.#auth.send(sendWith, asApp);
    if (asApp) throw new ForgeError("only an App can ask this", "never");
    return await sendWith(this.#auth);
  }

  protected override withinLimits(
    send: () => Promise<Answer>,
    url: URL,
    options: Options = {},
  ): Promise<Answer> {
    const { limits = this.limits, paced = false, timing } = options;
    return limits.spend(endpointOf(url), paced, send, timing);
  }

  /** The App's own requests skip the queue: all that are under way may be waiting for the token that one mints. */
  protected override queue(send: () => Promise<Answer>, options?: Options): Promise<Answer> {
    return options?.asApp ? send() : super.queue(send, options);
  }
}
