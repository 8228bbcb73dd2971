import pLimit from "p-limit";
import type * as v from "valibot";
import { UsageError } from "../system/errors.ts";
import type { System } from "../system/system.ts";
import { digest } from "../system/text.ts";
import { Budget } from "./budget.ts";
import { type Answer, request } from "./http.ts";

type Schema<T> = v.GenericSchema<unknown, T>;

/** A burst of deliveries must not swamp a small self-hosted forge. */
const MOST_AT_ONCE = 16;

/** A read-only API behind one fixed token. */
export class Rest {
  readonly budget: Budget;
  #fetch: typeof fetch;
  #base: string;
  #headers: Record<string, string>;
  #lane = pLimit(MOST_AT_ONCE);

  constructor({ fetch, clock }: System, base: string, headers: Record<string, string>) {
    this.budget = new Budget(digest(base + JSON.stringify(headers)), clock);
    this.#fetch = fetch;
    this.#base = base;
    this.#headers = { accept: "application/json", ...headers };
  }

  /** Throws only if there is no answer. */
  get(path: string): Promise<Answer> {
    return this.#lane(() => request(this.#fetch, this.#base + path, { headers: this.#headers }));
  }

  async json<T>(path: string, schema: Schema<T>): Promise<T> {
    return (await this.get(path)).json(schema);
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
}
