// A stranger may have written .gitmodules, so an address in it is not taken as it stands.
import { isIPv6 } from "node:net";
import { allowedAddresses } from "../sandbox/hosts.ts";
import { systemNetwork } from "../sandbox/proxy.ts";
import { GitFailure } from "./failure.ts";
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

/** A connection without a credential, and only to the host's public addresses. */
export async function connectToPublicHost(url: string): Promise<Connection> {
  const { hostname: host, port: givenPort } = new URL(url);
  const port = Number(givenPort || 443);
  const addresses = await allowedAddresses([{ host: "*" }], { host, port }, systemNetwork).catch(() => {
    throw new GitFailure("unreachable", `${host} could not be looked up`);
  });
  if (addresses.length === 0) throw new GitFailure("refused", `${host} is not a public address`);
  const pinned = addresses.map((address) => isIPv6(address) ? `[${address}]` : address);
  return { url, options: { config: { "http.curloptResolve": `${host}:${port}:${pinned.join(",")}` } } };
}
