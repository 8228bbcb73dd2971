// A Linux sandbox has a network of its own, with only loopback. socat leads from there to the proxy's Unix socket.
import { parseHostPatterns } from "../hosts.ts";
import { proxyVariables } from "../proxy.ts";
import { quote } from "../shell.ts";

export const PROXY_SOCKET = "/run/postern/proxy.sock";
const PROXY_PORT = 31280;
const LOOPBACK = ["localhost", "127.0.0.1", "[::1]"];
const FIRST_UNPRIVILEGED_PORT = 1024;

export interface Bridge {
  /** Lines of shell to run inside. They end once every port listens. */
  script: string;
  env: Record<string, string>;
}

/**
 * Loopback is the sandbox's own, so that an agent can test the servers that it starts. A port of the machine's
 * loopback that `hosts` names is forwarded to the same port inside. If one cannot be, loopback goes by the proxy.
 */
export function bridge(socat: string, hosts: string[]): Bridge {
  const local = parseHostPatterns(hosts).filter(({ host }) => LOOPBACK.includes(host));
  const forwarded = local.filter(({ host, port = 0 }) =>
    host !== "[::1]" && port >= FIRST_UNPRIVILEGED_PORT && port !== PROXY_PORT
  );
  const routes = new Map([[PROXY_PORT, `UNIX-CONNECT:${PROXY_SOCKET}`]]);
  for (const { host, port } of forwarded) {
    routes.set(port!, `PROXY:127.0.0.1:${host}:${port},proxyport=${PROXY_PORT}`);
  }
  const listeners = [...routes].map(([port, target]) => {
    // Without -t, socat cuts an answer off half a second after the request's end.
    const command = [
      socat,
      "-t",
      "3600",
      `TCP4-LISTEN:${port},bind=127.0.0.1,fork,backlog=512,nodelay`,
      target,
    ];
    // In a session of its own it is spared the SIGTERM, after which the agent may still need the network.
    return `pids="$pids $(setsid ${quote(...command)} </dev/null >/dev/null 2>&1 & echo $!)"`;
  });
  const wait = `until [ "$(grep -c ' 00000000:0000 0A ' /proc/net/tcp)" = ${routes.size} ]; do
  for pid in $pids; do
    kill -0 $pid 2>/dev/null || { echo 'socat did not start in the sandbox' >&2; exit 125; }
  done
  sleep 0.001
done`;
  const direct = forwarded.length === local.length ? ["localhost", "127.0.0.1", "::1"] : [];
  return { script: [...listeners, wait].join("\n"), env: proxyVariables(PROXY_PORT, direct) };
}
