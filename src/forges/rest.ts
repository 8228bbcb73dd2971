import pLimit from "p-limit";
import * as v from "valibot";
import { UsageError } from "../system/errors.ts";
import type { System } from "../system/system.ts";
import { digest } from "../system/text.ts";
import { ForgeError, Unavailable } from "./forge.ts";
import { type Answer, request } from "./http.ts";
import { Id } from "./payload.ts";
import type { Page } from "./polling/cursor.ts";
import { RestLimits } from "./rest-limits.ts";

const Created = v.object({ id: Id });

type Schema<T> = v.GenericSchema<unknown, T>;

export interface Call {
  method?: string;
  /** Sent as JSON. */
  body?: unknown;
  /** Nobody is waiting at a webhook: keep out of the way of those who are. */
  paced?: boolean;
  /** A login in the path, which errors leave out. */
  login?: string;
}

export const PACED = { paced: true };

export interface RestOptions {
  /** How long an answer may take. */
  timeout?: number;
  /** The API whose limits come first, when this one is for feedback. */
  yieldsTo?: Rest;
}

/** An API behind one fixed token. */
export class Rest {
  readonly budget: RestLimits;
  #system: System;
  #base: string;
  #headers: Record<string, string>;
  #options: RestOptions;
  // A burst must not swamp a small self-hosted forge.
  #lanes = { urgent: pLimit(16), paced: pLimit(8) };

  constructor(system: System, base: string, headers: Record<string, string>, options: RestOptions = {}) {
    const key = digest(base + JSON.stringify(headers) + (options.yieldsTo ? " feedback" : ""));
    this.budget = new RestLimits(key, system.clock);
    this.#system = system;
    this.#base = base;
    this.#headers = headers;
    this.#options = options;
  }

  /** The same API on a budget of its own, whose pauses do not reach this one. It rests when this one is short. */
  forFeedback(): Rest {
    return new Rest(this.#system, this.#base, this.#headers, { ...this.#options, yieldsTo: this });
  }

  /**
   * `target` is a path under the API, or a link from an earlier answer. Throws only if there is no answer, or
   * the credential is limited.
   */
  async send(target: string, call: Call = {}): Promise<Answer> {
    const url = new URL(target.startsWith("/") ? this.#base + target : target);
    if (url.origin !== new URL(this.#base).origin) {
      throw new ForgeError(`refused to follow a link to ${url.origin}`, "never");
    }
    return await this.#lanes[call.paced ? "paced" : "urgent"](() => this.#send(url.href, call));
  }

  get(target: string, call?: Omit<Call, "method" | "body">): Promise<Answer> {
    return this.send(target, call);
  }

  async json<T>(target: string, schema: Schema<T>, call?: Call): Promise<T> {
    return (await this.send(target, call)).json(schema);
  }

  /** A write's answer. Being turned away is final: the token may only read, or the item is locked. */
  async write(method: string, path: string, body?: unknown): Promise<Answer> {
    const answer = await this.send(path, { method, body });
    if (answer.status === 401 || answer.status === 403) throw answer.failure("never");
    return answer;
  }

  /** A write whose answer has nothing to read. Deleting what is gone succeeds. */
  async change(method: string, path: string, body?: unknown): Promise<void> {
    const answer = await this.write(method, path, body);
    if (answer.status >= 300 && !(method === "DELETE" && answer.status === 404)) throw answer.failure();
  }

  /** Posts something new, and gives its id. */
  async create(path: string, body: unknown): Promise<string> {
    return String((await this.write("POST", path, body)).json(Created).id);
  }

  async #page<Row>(target: string, rows: Schema<Row[]>, call?: Call): Promise<Page<Row>> {
    const answer = await this.send(target, call);
    const { next } = answer;
    // A forge behind a proxy links to the address that it believes it has, so only the query is taken.
    const query = next && URL.parse(next, this.#base)?.search;
    return { rows: answer.json(rows), next: query ? target.split("?")[0] + query : undefined };
  }

  /** Every page of a list, for as long as the caller reads on. */
  async *pages<Row>(target: string, rows: Schema<Row[]>, call?: Call): AsyncGenerator<Page<Row>> {
    let page = await this.#page(target, rows, call);
    yield page;
    while (page.next) {
      const { next } = page;
      // Without a second try, a long list would rarely get through a spell of errors.
      page = await this.#page(next, rows, call).catch(() => this.#page(next, rows, call));
      yield page;
    }
  }

  async list<Row>(target: string, rows: Schema<Row[]>, call?: Call): Promise<Row[]> {
    return (await Array.fromAsync(this.pages(target, rows, call))).flatMap((page) => page.rows);
  }

  /** The token's own account. An answer that waiting cannot mend is a `UsageError` that ends with `advice`. */
  async account<T>(path: string, schema: Schema<T>, forge: string, advice: string): Promise<T> {
    const answer = await this.get(path);
    // A 203 or a redirect is a sign-in page, or the forge's real address.
    if (answer.status > 200 && answer.status <= 404) {
      throw new UsageError(`${forge} rejected the credential (${answer.failure().message}): ${advice}`);
    }
    return answer.json(schema);
  }

  async #send(url: string, { method, body, paced = false, login }: Call): Promise<Answer> {
    const { timeout, yieldsTo } = this.#options;
    yieldsTo?.budget.refuseIfPaused();
    if (yieldsTo?.budget.aboveReserve === false) {
      throw new Unavailable("the rest of the rate limit is kept for lookups");
    }
    await this.budget.admit(paced);
    const headers: Record<string, string> = { accept: "application/json", ...this.#headers };
    if (body !== undefined) headers["content-type"] = "application/json";
    const outgoing = { method, headers, body: JSON.stringify(body), timeout, login };
    const answer = await request(this.#system.fetch, url, outgoing);
    this.budget.observe(answer);
    return answer;
  }
}
