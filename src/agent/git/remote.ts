// How git reaches a repository over HTTP, and what it means when it cannot.
import { Buffer } from "node:buffer";
import type { GitCredential } from "../../forges/code-host.ts";
import { GitFailure, reasonIn } from "./failure.ts";
import type { GitOptions } from "./git.ts";

export interface Remote {
  url: string;
  /** The forge's id for it, so that a new repository of the same name gets a new mirror. */
  id?: string;
  credential(access: "read" | "write"): Promise<GitCredential>;
}

/** A repository's address, and the options with which git may use it. */
export interface Connection {
  url: string;
  options: GitOptions;
}

/** Git sends the credential with its first request, which saves a round trip. */
export function connect(url: string, { username, password }: GitCredential): Connection {
  const basic = Buffer.from(`${username}:${password}`).toString("base64");
  const config = { [`http.${url}.extraHeader`]: `Authorization: Basic ${basic}` };
  return { url, options: { config, secrets: [password, basic] } };
}

const UNAUTHORIZED = /could not read Username|Authentication failed|returned error: 401/;
const FORBIDDEN = /returned error: 403|HTTP 403/;
const MISSING =
  /repository '.*' not found|couldn't find remote ref|not our ref|unadvertised object|returned error: 30\d/;

/** `action` follows "cannot", as in "fetch acme/web". */
export function remoteFailure(action: string, stderr: string): GitFailure {
  if (UNAUTHORIZED.test(stderr)) {
    return new GitFailure("refused", `cannot ${action}: the server wants a credential that it accepts`);
  }
  const kind = FORBIDDEN.test(stderr) ? "refused" : MISSING.test(stderr) ? "missing" : "unreachable";
  return new GitFailure(kind, `cannot ${action}: ${reasonIn(stderr)}`);
}
