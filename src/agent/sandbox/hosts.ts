// Which hosts an agent may reach. Nothing here touches the network.
import ipaddr from "ipaddr.js";
import { type Mistake, UsageError } from "../../system/errors.ts";

/** A host as a URL spells it, so in lower case and with brackets around IPv6, and a port. */
export interface Target {
  host: string;
  port: number;
}

/** `host` may also be `*` or `*.NAME`. */
export interface HostPattern {
  host: string;
  port?: number;
}

export interface Network {
  resolve(name: string): Promise<string[]>;
  /** This machine's addresses. A server that listens on all of them is not public, though one of them may be. */
  ownAddresses(): string[];
}

const WEB_PORTS = [80, 443];
const NAME = /^[a-z0-9_-]+(\.[a-z0-9_-]+)*$/;
const GLOBAL_IPV6 = ipaddr.parseCIDR("2000::/3");
/** Azure serves a machine's settings at an address that is in no reserved range. */
const AZURE_METADATA = "168.63.129.16";

const withoutBrackets = (host: string): string => host.replace(/^\[(.*)\]$/, "$1");
const isAddress = (host: string): boolean => ipaddr.isValid(withoutBrackets(host));
const spell = ({ host, port }: HostPattern): string => port ? `${host}:${port}` : host;

/** One spelling for each host: `0x7f.1` is `127.0.0.1`, and `Example.COM.` is `example.com`. */
function normalHost(given: string): string | undefined {
  const host = URL.parse(`http://${given}`)?.hostname.replace(/\.$/, "");
  return host && (NAME.test(host) || host.startsWith("[")) ? host : undefined;
}

export function toTarget(given: string, port: number): Target | undefined {
  const host = normalHost(given);
  return host ? { host, port } : undefined;
}

/** The value of `--allow-host` that allows just this. */
export const patternFor = (target: Target): string =>
  WEB_PORTS.includes(target.port) ? target.host : spell(target);

function parse(given: string): HostPattern | Mistake {
  const mistake = (fault: string, fix: string): Mistake => ({
    problem: `--allow-host ${JSON.stringify(given)} ${fault}`,
    fix,
  });
  const url = given.includes("://") && URL.parse(given);
  // The URL itself is left out, as it may hold a password.
  if (url) return { problem: "--allow-host was given a URL", fix: `give only its host, ${url.host}` };
  if (ipaddr.IPv6.isValid(given)) return mistake("needs brackets", `write [${given}], or [ADDRESS]:PORT`);

  const [, name, digits] = given.match(/^(\[[^\]]+\]|[^\s:/\\@?#]+)(?::(\d+))?$/) ?? [];
  const port = digits === undefined ? undefined : Number(digits);
  if (port === 0 || Number(port) > 65535) return mistake("has no such port", "give one from 1 to 65535");
  if (name === "*") return { host: name, port };

  const wildcard = name?.startsWith("*.") ? "*." : "";
  const host = name && normalHost(name.slice(wildcard.length));
  if (host && !(wildcard && isAddress(host))) return { host: wildcard + host, port };
  return mistake("is not a host", "write it like example.com, *.example.com, 127.0.0.1:8080 or *");
}

export function parseHostPatterns(given: string[]): HostPattern[] {
  const parsed = given.flatMap((list) => list.split(",")).map((one) => parse(one.trim()));
  const mistakes = parsed.filter((one) => "problem" in one);
  if (mistakes.length) throw new UsageError(...mistakes);
  return parsed.filter((one) => "host" in one);
}

/** The values of `--allow-host`, each in its one spelling. Throws a `UsageError` that names every bad one. */
export const readHostPatterns = (given: string[]): string[] => [
  ...new Set(parseHostPatterns(given).map(spell)),
];

function matches({ host, port }: HostPattern, target: Target): boolean {
  const onPort = port ? port === target.port : host === "*" || WEB_PORTS.includes(target.port);
  return onPort && (host.startsWith("*") ? target.host.endsWith(host.slice(1)) : host === target.host);
}

function isPublic(text: string, own: string[]): boolean {
  const address = ipaddr.process(text);
  if (address.range() !== "unicast") return false;
  if (address.kind() === "ipv6" && !address.match(GLOBAL_IPV6)) return false;
  return ![AZURE_METADATA, ...own].some((other) => `${ipaddr.process(other)}` === `${address}`);
}

/**
 * The addresses at which `target` may be reached, which are none if it is refused. Connect only to these, as a name
 * may resolve differently the next time.
 */
export async function allowedAddresses(
  patterns: HostPattern[],
  target: Target,
  network: Network,
): Promise<string[]> {
  const matching = patterns.filter((pattern) => matches(pattern, target));
  // A refused name is never looked up, since the name itself could carry a secret out.
  if (!matching.length) return [];
  const { host } = target;
  const addresses = isAddress(host) ? [withoutBrackets(host)] : await network.resolve(host);
  if (matching.some((pattern) => pattern.host === host)) return addresses;
  const own = network.ownAddresses();
  return addresses.filter((address) => isPublic(address, own));
}
