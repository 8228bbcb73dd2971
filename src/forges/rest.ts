import * as v from "valibot";
import type { UsageError } from "../system/errors.ts";
import type { System } from "../system/system.ts";
import { digest } from "../system/text.ts";
import { Client, type HeaderValues, type RequestOptions, type Schema } from "./client.ts";
import type { ForgeError } from "./forge.ts";
import type { Answer } from "./http.ts";
import { Id } from "./payload.ts";
import { RestLimits } from "./rest-limits.ts";

const Created = v.object({ id: Id });

/** A burst must not swamp a small self-hosted forge. */
const AT_ONCE = { urgent: 16, paced: 8 };

export const PACED = { paced: true };

export interface RestOptions {
  /** How long an answer may take. */
  timeout?: number;
  /** The API whose limits come first, when this one is for feedback. */
  yieldsTo?: Rest;
}

/** An API with one fixed token and limits in standard headers: that of GitLab, Forgejo or Azure DevOps. */
export class Rest extends Client<RequestOptions> {
  readonly budget: RestLimits;
  #system: System;
  #base: string;
  #credential: HeaderValues;
  #options: RestOptions;

  constructor(system: System, base: string, credential: HeaderValues, options: RestOptions = {}) {
    super(system, { base, atOnce: AT_ONCE, timeout: options.timeout });
    const key = digest(base + JSON.stringify(credential) + (options.yieldsTo ? " feedback" : ""));
    this.budget = new RestLimits(key, system.clock);
    this.#system = system;
    this.#base = base;
    this.#credential = credential;
    this.#options = options;
  }

  /** The same API on a budget of its own, whose pauses do not reach this one. It rests when this one is short. */
  forFeedback(): Rest {
    return new Rest(this.#system, this.#base, this.#credential, { ...this.#options, yieldsTo: this });
  }

  get(target: string, options?: Omit<RequestOptions, "method" | "body">): Promise<Answer> {
    return this.send(target, options);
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

  /** The token's own account. An answer that waiting cannot mend is thrown as `rejection` words it. */
  async account<T>(
    path: string,
    schema: Schema<T>,
    rejection: (error: ForgeError) => UsageError,
  ): Promise<T> {
    const answer = await this.get(path);
    // A 203 or a redirect is a sign-in page, or the forge's real address.
    if (answer.status > 200 && answer.status <= 404) {
      throw rejection(answer.failure());
    }
    return answer.json(schema);
  }

  protected override withCredential(send: (credential: HeaderValues) => Promise<Answer>): Promise<Answer> {
    return send(this.#credential);
  }

  protected override async withinLimits(
    send: () => Promise<Answer>,
    _url: URL,
    options?: RequestOptions,
  ): Promise<Answer> {
    this.#options.yieldsTo?.budget.refuseIfShort();
    return await this.budget.spend(options?.paced ?? false, send);
  }

  /** A forge behind a proxy links to the address that it believes it has, so only the query is taken. */
  protected override readPageHeaders(
    { next, headers }: Answer,
    target: string,
  ): { next?: string; total?: string } {
    const query = next && URL.parse(next, this.#base)?.search;
    return {
      next: query ? target.split("?")[0] + query : undefined,
      total: headers.get("x-total") ?? undefined,
    };
  }
}
