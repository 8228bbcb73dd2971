import * as v from "valibot";
import { SECOND } from "../system/clock.ts";
import { messageOf } from "../system/errors.ts";
import { VERSION } from "../version.ts";
import { ForgeError, type Outlook } from "./forge.ts";

const TIMEOUT = 10 * SECOND;
const LONGEST_MESSAGE = 200;

const LINK = /<([^>]+)>;\s*rel="(\w+)"/g;

const OUTLOOKS: Record<number, Outlook> = { 301: "never", 404: "missing", 410: "never", 451: "never" };

/** What the TLS library's names for a certificate's faults mean for the operator. */
const CERTIFICATE_FAULTS = Object.entries({
  CaUsedAsEndEntity: "the server's certificate is marked as an authority (CA:TRUE), which is refused even " +
    "with DENO_CERT; issue it again with basicConstraints=CA:FALSE",
  UnknownIssuer: "the server's certificate is from an unknown authority; name that authority's PEM file in " +
    "DENO_CERT, or set DENO_TLS_CA_STORE=system",
});

const Json = v.pipe(v.string(), v.parseJson());
const Complaint = v.pipe(Json, v.object({ message: v.string() }));

export interface Outgoing {
  method?: string;
  headers: Record<string, string>;
  body?: string;
  timeout?: number;
  /** A login in the path. Errors end up in logs, so they leave it out. */
  login?: string;
}

/** A forge's whole answer to one request. */
export class Answer {
  readonly status: number;
  readonly headers: Headers;
  readonly text: string;
  #url: string;
  #outgoing: Outgoing;

  constructor(url: string, outgoing: Outgoing, response: Response, text: string) {
    this.status = response.status;
    this.headers = response.headers;
    this.text = text;
    this.#url = url;
    this.#outgoing = outgoing;
  }

  /** The forge's own words for an error. A proxy may echo the credential, so that is taken out. */
  get message(): string {
    const said = v.safeParse(Complaint, this.text);
    if (!said.success) return "";
    let { message } = said.output;
    for (const [header, value] of Object.entries(this.#outgoing.headers)) {
      if (/authorization|token/i.test(header)) message = message.replaceAll(value.replace(/^.* /, ""), "…");
    }
    return message.slice(0, LONGEST_MESSAGE);
  }

  /** The address of a list's next page. */
  get next(): string | undefined {
    return this.link("next");
  }

  link(wanted: "next" | "prev" | "last"): string | undefined {
    return this.headers.get("link")?.matchAll(LINK).find(([, , rel]) => rel === wanted)?.[1];
  }

  /** The body of a successful answer. Throws a `ForgeError` for any other status or shape. */
  json<T>(schema: v.GenericSchema<unknown, T>): T {
    if (this.status >= 300) throw this.failure();
    const parsed = v.safeParse(Json, this.text);
    if (!parsed.success) throw this.unexpected("body");
    const body = v.safeParse(schema, parsed.output, { abortEarly: true });
    if (body.success) return body.output;
    throw this.unexpected(v.getDotPath(body.issues[0]) ?? "body");
  }

  unexpected(part: string): ForgeError {
    return new ForgeError(describe(this.#url, this.#outgoing, `gave an unexpected ${part}`));
  }

  failure(outlook: Outlook | undefined = OUTLOOKS[this.status]): ForgeError {
    const outcome = `answered ${this.status} ${this.message}`.trim();
    return new ForgeError(describe(this.#url, this.#outgoing, outcome), outlook, this.status);
  }
}

/** One request, with a time limit. It follows no redirect, so a credential reaches only the address given. */
export async function request(fetcher: typeof fetch, url: string, outgoing: Outgoing): Promise<Answer> {
  const { method, headers, body, timeout = TIMEOUT } = outgoing;
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(), timeout);
  try {
    const response = await fetcher(url, {
      method,
      body,
      headers: { "user-agent": `postern/${VERSION}`, ...headers },
      redirect: "manual",
      signal: late.signal,
    });
    return new Answer(url, outgoing, response, await response.text());
  } catch (error) {
    const cause = late.signal.aborted ? `no answer in ${timeout / SECOND} s` : causeOf(error);
    throw new ForgeError(describe(url, outgoing, `failed: ${cause}`));
  } finally {
    clearTimeout(timer);
  }
}

/** Whether `error` is a forge's answer with one of these statuses. */
export const hasStatus = (error: unknown, ...statuses: number[]): boolean =>
  error instanceof ForgeError && statuses.some((status) => status === error.status);

/** What `lookup` gives, or `undefined` if the forge answers with one of these statuses. */
export const unlessStatus = <T>(lookup: Promise<T>, ...statuses: number[]): Promise<T | undefined> =>
  lookup.catch((error) => {
    if (hasStatus(error, ...statuses)) return undefined;
    throw error;
  });

function causeOf(error: unknown): string {
  const cause = messageOf(error instanceof Error && error.cause ? error.cause : error);
  return CERTIFICATE_FAULTS.find(([name]) => cause.includes(name))?.[1] ?? cause;
}

/** The request and its `outcome`, which may repeat the address or the login. */
function describe(url: string, { method = "GET", login }: Outgoing, outcome: string): string {
  const text = `${new URL(url).pathname} ${outcome}`;
  if (!login) return `${method} ${text}`;
  const spellings = [encodeURIComponent(login), login].map((spelling) => RegExp.escape(spelling));
  return `${method} ${text.replace(new RegExp(`(?<![\\w-])(${spellings.join("|")})(?![\\w-])`, "gi"), "…")}`;
}
