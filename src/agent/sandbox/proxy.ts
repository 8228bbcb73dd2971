// A sandbox's only way to the network: an HTTP proxy in the worker, one for each job.
import { lookup } from "node:dns/promises";
import { once } from "node:events";
import { Agent } from "node:http";
import { type AddressInfo, isIP, type ListenOptions, type LookupFunction, type Socket } from "node:net";
import { RequestError, Server } from "proxy-chain";
import { allowedAddresses, type Network, parseHostPatterns, patternFor, toTarget } from "./hosts.ts";
import type { SandboxRules } from "./sandbox.ts";

export interface Proxy extends AsyncDisposable {
  /** Where it listens, unless that is a Unix socket. */
  port: number;
}

export const systemNetwork: Network = {
  resolve: async (name) => (await lookup(name, { all: true })).map(({ address }) => address),
  ownAddresses: () => Deno.networkInterfaces().map(({ address }) => address),
};

class ProxyServer extends Server {
  /** The library drops a connection that has no IP address, and one over a Unix socket has none. */
  override onConnection(socket: Socket): void {
    this.registerConnection(socket);
    socket.on("error", () => socket.destroy());
  }
}

function answeringWith(addresses: string[]): LookupFunction {
  const all = addresses.map((address) => ({ address, family: isIP(address) }));
  return (_name, options, answer) =>
    queueMicrotask(() => options.all ? answer(null, all) : answer(null, all[0].address, all[0].family));
}

export async function startProxy(
  { hosts, blocked }: Pick<SandboxRules, "hosts" | "blocked">,
  where: ListenOptions,
  network: Network = systemNetwork,
): Promise<Proxy> {
  const patterns = parseHostPatterns(hosts);
  // With the shared pool, one job could get a connection that another job's rules allowed.
  const httpAgent = new Agent();
  const proxy = new ProxyServer({
    async prepareRequestFunction({ hostname, port }) {
      const target = toTarget(hostname, port);
      if (!target) throw new RequestError("That is not a host's name.\n", 400);
      const addresses = await allowedAddresses(patterns, target, network).catch(() => {
        throw new RequestError(`${target.host} could not be looked up.\n`, 502);
      });
      if (addresses.length) return { httpAgent, dnsLookup: answeringWith(addresses) as never };
      const host = patternFor(target);
      blocked(host);
      throw new RequestError(`postern's sandbox blocked this. --allow-host ${host} allows it.\n`, 403);
    },
  });
  await once(proxy.server.listen(where), "listening");
  return {
    port: (proxy.server.address() as AddressInfo).port,
    async [Symbol.asyncDispose](): Promise<void> {
      httpAgent.destroy();
      await proxy.close(true);
    },
  };
}

/** Programs differ in which spelling they read. `direct` are the hosts that they should reach without the proxy. */
export function proxyVariables(port: number, direct: string[]): Record<string, string> {
  const url = `http://127.0.0.1:${port}`;
  return {
    HTTP_PROXY: url,
    http_proxy: url,
    HTTPS_PROXY: url,
    https_proxy: url,
    NO_PROXY: direct.join(","),
    no_proxy: direct.join(","),
    NODE_USE_ENV_PROXY: "1",
  };
}
