// A stranger may have written .gitmodules, so an address in it is not taken as it stands.
import { lookup } from "node:dns/promises";
import { isIPv6 } from "node:net";
import { GitFailure } from "./failure.ts";
import { isPublicAddress } from "./public-address.ts";
import type { Connection } from "./remote.ts";

const SCP_STYLE = /^(?:[^@/:]+@)?([\w.-]+):(?![/:])(.+)$/;

/** The HTTP address that `written` stands for, in the repository at `parent`. `forge` is the job's own repository. */
export function httpAddress(written: string, parent: string, forge: string): string | undefined {
  const url = /^\.\.?\//.test(written)
    ? URL.parse(written, `${parent}/`)
    : URL.parse(written.replace(SCP_STYLE, "ssh://$1/$2"));
  if (!url?.hostname || !/^(https?|ssh|git):$/.test(url.protocol)) return undefined;
  const own = new URL(forge);
  const isHttp = url.protocol.startsWith("http");
  const isOwn = isHttp ? url.host === own.host : url.hostname.toLowerCase() === own.hostname;
  // Any other host has to prove its name, so a name that turns to a private address later gets no request.
  const origin = isOwn ? own.origin : `https://${isHttp ? url.host : url.hostname}`;
  return URL.parse(origin + url.pathname.replace(/\/+$/, ""))?.href;
}

/** A connection without a credential, to a host that has only public addresses. */
export async function connectToPublicHost(url: string): Promise<Connection> {
  const { hostname, port } = new URL(url);
  const found = await lookup(hostname.replace(/^\[|\]$/g, ""), { all: true }).catch(() => []);
  const addresses = found.map(({ address }) => address);
  if (addresses.length === 0) throw new GitFailure("unreachable", `${hostname} was not found`);
  if (!addresses.every(isPublicAddress)) {
    throw new GitFailure("refused", `${hostname} is not a public address`);
  }
  const pinned = addresses.map((address) => isIPv6(address) ? `[${address}]` : address);
  return { url, options: { config: { "http.curloptResolve": `${hostname}:${port || 443}:${pinned}` } } };
}
