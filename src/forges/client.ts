// The HTTP client under every forge. A forge adds how to authenticate, and how to keep within its limits.
import pLimit, { type LimitFunction } from "p-limit";
import type * as v from "valibot";
import type { System } from "../system/system.ts";
import { ForgeError } from "./forge.ts";
import { type Answer, request } from "./http.ts";
import { type OddRow, sortRows } from "./odd-rows.ts";
import type { Page } from "./polling/cursor.ts";

export type Schema<T> = v.GenericSchema<unknown, T>;
/** With `eachRow`, a page keeps its odd rows apart from the others. */
export type ListSchema<Row> = Schema<(Row | OddRow)[]>;
export type HeaderValues = Record<string, string>;

/** What a caller may say about a request, on any forge. */
export interface RequestOptions {
  method?: string;
  /** Sent as JSON. */
  body?: unknown;
  /** Asks for a 304 if this is still current. */
  etag?: string;
  /** Nobody is waiting at a webhook: wait for room in the limits, and keep out of the way of those who are. */
  paced?: boolean;
  /** A login in the path, which errors leave out. */
  login?: string;
}

export interface ClientSettings {
  /** The API's address. No request goes to another origin. */
  base: string;
  /** Sent with every request. */
  headers?: HeaderValues;
  /** How many requests of each kind may be under way. */
  atOnce: { urgent: number; paced: number };
  /** How long an answer may take. */
  timeout?: number;
}

/** One API under one credential. */
export abstract class Client<Options extends RequestOptions> {
  #system: Pick<System, "fetch">;
  #settings: ClientSettings;
  #origin: string;
  #queues: { urgent: LimitFunction; paced: LimitFunction };

  constructor(system: Pick<System, "fetch">, settings: ClientSettings) {
    this.#system = system;
    this.#settings = settings;
    this.#origin = new URL(settings.base).origin;
    this.#queues = { urgent: pLimit(settings.atOnce.urgent), paced: pLimit(settings.atOnce.paced) };
  }

  /** Calls `send` with the headers that carry the credential. */
  protected abstract withCredential(
    send: (credential: HeaderValues) => Promise<Answer>,
    options?: Options,
  ): Promise<Answer>;

  /** Calls `send` once the forge's limits allow it, and reads them from the answer. Throws if they are spent. */
  protected abstract withinLimits(send: () => Promise<Answer>, url: URL, options?: Options): Promise<Answer>;

  /**
   * `target` is a path under the API, or a link from an earlier answer. Throws only if there is no answer, or
   * the credential is limited.
   */
  async send(target: string, options?: Options): Promise<Answer> {
    const url = this.#urlOf(target);
    const sendWith = (credential: HeaderValues): Promise<Answer> =>
      this.withinLimits(() => this.#request(url, credential, options), url, options);
    return await this.queue(() => this.withCredential(sendWith, options), options);
  }

  async json<T>(target: string, schema: Schema<T>, options?: Options): Promise<T> {
    return (await this.send(target, options)).json(schema);
  }

  /** Every page of a list, for as long as the caller reads on. There is none if `options.etag` is current. */
  async *pages<Row>(target: string, rows: ListSchema<Row>, options?: Options): AsyncGenerator<Page<Row>> {
    // The ETag is the first page's.
    const readLater = (next: string): Promise<Page<Row> | undefined> =>
      this.#page(next, rows, options && { ...options, etag: undefined });

    let page = await this.#page(target, rows, options);
    while (page) {
      yield page;
      const { next } = page;
      if (!next) return;
      // Without a second try, a long list would rarely get through a spell of errors.
      page = await readLater(next).catch(() => readLater(next));
    }
  }

  async list<Row>(target: string, rows: ListSchema<Row>, options?: Options): Promise<Row[]> {
    return (await Array.fromAsync(this.pages(target, rows, options))).flatMap((page) => page.rows);
  }

  /** Calls `send` once few enough requests are under way. */
  protected queue(send: () => Promise<Answer>, options?: Options): Promise<Answer> {
    return this.#queues[options?.paced ? "paced" : "urgent"](send);
  }

  /** What the headers of a page say: where the next one is, and how to ask whether this one has changed. */
  protected readPageHeaders(answer: Answer, _target: string): Omit<Page<unknown>, "rows"> {
    return { next: answer.next, etag: answer.headers.get("etag") ?? undefined };
  }

  #urlOf(target: string): URL {
    const { base } = this.#settings;
    const url = new URL(target.startsWith("/") ? base + target : target);
    if (url.origin !== this.#origin) {
      throw new ForgeError(`refused to follow a link to ${url.origin}`, "never");
    }
    return url;
  }

  #request(url: URL, credential: HeaderValues, options: RequestOptions = {}): Promise<Answer> {
    const { method, body, etag, login } = options;
    const { timeout } = this.#settings;
    const headers: HeaderValues = { accept: "application/json", ...this.#settings.headers, ...credential };
    if (body !== undefined) headers["content-type"] = "application/json";
    if (etag) headers["if-none-match"] = etag;
    return request(this.#system.fetch, url.href, {
      method,
      headers,
      body: JSON.stringify(body),
      timeout,
      login,
    });
  }

  async #page<Row>(target: string, rows: ListSchema<Row>, options?: Options): Promise<Page<Row> | undefined> {
    const answer = await this.send(target, options);
    if (options?.etag && answer.status === 304) return undefined;
    const page = sortRows<Row>(answer.json(rows));
    // To pass over a list whose whole shape is unknown would lose everything in it.
    if (!page.rows.length && page.odd.filter(({ isNull }) => !isNull).length > 1) {
      throw answer.unexpected("list");
    }
    return { ...page, ...this.readPageHeaders(answer, target) };
  }
}
