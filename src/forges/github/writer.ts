import type * as v from "valibot";
import type { Actor } from "../../gate/event.ts";
import type { Clock } from "../../system/clock.ts";
import { ForgeError, Unavailable } from "../forge.ts";
import type { Answer } from "../http.ts";
import type { GitHubApi, Options } from "./api.ts";
import { ownAccount } from "./identity.ts";
import { Limits } from "./limits.ts";

/** Makes one credential's writes, on a budget of their own: a limit that they meet pauses no lookup. */
export class Writer {
  readonly api: GitHubApi;
  #limits: Limits;
  #ownIds?: Actor["id"][];

  constructor(api: GitHubApi, clock: Clock) {
    this.api = api;
    this.#limits = new Limits(`${api.limits.key}-writes`, clock);
  }

  async write(method: string, path: string, body?: object): Promise<Answer> {
    return await this.#ask(async (options) => {
      const answer = await this.api.send(path, { ...options, method, body });
      if (answer.status >= 300) throw answer.failure();
      return answer;
    });
  }

  async read<T>(path: string, row: v.GenericSchema<unknown, T>): Promise<T> {
    return await this.#ask(async (options) => (await this.api.send(path, options)).json(row));
  }

  async mutate<T>(mutation: string, variables: object, data: v.GenericSchema<unknown, T>): Promise<T> {
    return await this.#ask((options) => this.api.graphql(mutation, variables, data, options));
  }

  /** The rows of a list that the credential's own account made. */
  async listOwn<Row extends { user: Actor | null }>(
    path: string,
    rows: v.GenericSchema<unknown, Row[]>,
  ): Promise<Row[]> {
    const ownIds = this.#ownIds ??= [(await ownAccount(this.api)).id];
    const all = await this.#ask((options) => this.api.list(path, rows, options));
    return all.filter(({ user }) => user && ownIds.includes(user.id));
  }

  async #ask<T>(request: (options: Options) => Promise<T>): Promise<T> {
    this.api.limits.refuseIfShort();
    this.#limits.refuseIfShort();
    try {
      return await request({ limits: this.#limits });
    } catch (error) {
      const isAnswer = error instanceof ForgeError && !(error instanceof Unavailable);
      const isRefusal = isAnswer && (error.status === 403 || error.status === 422);
      throw isRefusal ? new ForgeError(error.message, "never", error.status) : error;
    }
  }
}
