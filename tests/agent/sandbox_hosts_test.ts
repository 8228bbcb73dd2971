// Which hosts an agent may reach. Names resolve as each test says, and only the tests' own servers are connected to.
import { once } from "node:events";
import { connect } from "node:net";
import { text } from "node:stream/consumers";
import { allowedAddresses, parseHostPatterns, toTarget } from "../../src/agent/sandbox/hosts.ts";
import { readHostPatterns } from "../../src/agent/sandbox/mod.ts";
import { startProxy } from "../../src/agent/sandbox/proxy.ts";
import { UsageError } from "../../src/system/errors.ts";
import { doesNotMatch, equal, match, ok, throws } from "../support/assert.ts";

const PUBLIC = "93.184.216.34";
const OWN = "93.184.216.99";

function network(addresses) {
  const lookups = [];
  const resolve = (name) => Promise.resolve(lookups.push(name) && addresses);
  return { lookups, resolve, ownAddresses: () => [OWN] };
}

const allowed = (patterns, host, port = 443, addresses = [PUBLIC]) =>
  allowedAddresses(parseHostPatterns(patterns), toTarget(host, port), network(addresses));

Deno.test("hosts are read in any spelling, and in lists", () => {
  const given = [
    " API.Example.com. ",
    "*.npmjs.org,*",
    "*:22",
    "0x7f.1:08080",
    "[0:0::1]:80",
    "bücher.de",
    "*",
  ];
  equal(readHostPatterns(given), [
    "api.example.com",
    "*.npmjs.org",
    "*",
    "*:22",
    "127.0.0.1:8080",
    "[::1]:80",
    "xn--bcher-kva.de",
  ]);
});

Deno.test("a bad host is named, with what to write", () => {
  const notHosts = [
    "",
    "a b",
    "*example.com",
    "a.*.com",
    "*.",
    "*.10.0.0.1",
    "10.0.0.0/8",
    "me@a.com",
    "a.com:x",
    "a..com",
    "a'b",
  ];
  const cases = [
    ...notHosts.map((given) => [given, /is not a host: write it like/]),
    ["a.com:0", /from 1 to 65535/],
    ["a.com:65536", /from 1 to 65535/],
    ["::1", /write \[::1\]/],
    ["https://me:password@a.com:8443/v1", /^--allow-host was given a URL: give only its host, a.com:8443$/],
  ];
  for (const [given, message] of cases) {
    throws(
      () => readHostPatterns([given]),
      (error) => error instanceof UsageError && message.test(error.message),
      given,
    );
  }
  throws(() => readHostPatterns(["a b", "good.com", "c/d"]), ({ faults }) => faults.length === 2);
});

Deno.test("a pattern covers its own names and ports", async () => {
  const cases = [
    ["a.com", "A.com.", 443, true],
    ["a.com", "a.com", 80, true],
    ["a.com", "a.com", 6379, false],
    ["a.com", "b.a.com", 443, false],
    ["a.com:8443", "a.com", 8443, true],
    ["a.com:8443", "a.com", 443, false],
    ["*.a.com", "c.b.a.com", 443, true],
    ["*.a.com", "a.com", 443, false],
    ["*.a.com", "evila.com", 443, false],
    ["*.a.com", "b.a.com.evil.com", 443, false],
    ["*", "a.com", 8443, true],
    ["*", PUBLIC, 443, true],
    ["*", "[2606:4700::1111]", 443, true],
    ["*:443", "a.com", 22, false],
    ["127.0.0.1:8080", "2130706433", 8080, true],
    ["127.0.0.1:8080", "127.0.0.1", 6379, false],
    ["127.0.0.1", "127.0.0.1", 6379, false],
  ];
  for (const [pattern, host, port, expected] of cases) {
    equal((await allowed([pattern], host, port)).length > 0, expected, `${pattern} for ${host}:${port}`);
  }
});

Deno.test("a wildcard reaches no address that is not public, by name or in any notation", async () => {
  const v4 = [
    "127.0.0.1",
    "127.9.9.9",
    "0.0.0.0",
    "10.0.0.1",
    "172.16.0.1",
    "192.168.1.1",
    "169.254.169.254",
  ];
  v4.push(
    "100.100.100.200",
    "192.0.0.192",
    "168.63.129.16",
    "198.18.0.1",
    "224.0.0.1",
    "255.255.255.255",
    OWN,
  );
  const v6 = [
    "::1",
    "::",
    "fe80::1",
    "fec0::1",
    "fd00:ec2::254",
    "ff02::1",
    "::7f00:1",
    "64:ff9b::a9fe:a9fe",
  ];
  v6.push("2002:7f00:1::", "2001::1", ...v4.map((address) => `::ffff:${address}`));
  const notations = [
    "2130706433",
    "0x7f.1",
    "0177.0.0.1",
    "127.1",
    "0",
    "0xa9fea9fe",
    "127.0.0.1.",
    "①②⑦.0.0.1",
  ];

  for (const host of [...v4, ...v6.map((address) => `[${address}]`), ...notations]) {
    equal(await allowed(["*"], host), [], host);
  }
  for (const address of [...v4, ...v6]) {
    equal(await allowed(["*", "*.a.com"], "b.a.com", 443, [address, PUBLIC]), [PUBLIC], address);
  }
});

Deno.test("a host that is named exactly may be private", async () => {
  equal(await allowed(["*", "model.internal"], "model.internal", 443, ["10.0.0.1"]), ["10.0.0.1"]);
});

async function ask(proxy, request) {
  const socket = connect(proxy.port, "127.0.0.1");
  await once(socket, "connect");
  socket.write(request);
  return await text(socket);
}
const get = (url) => `GET ${url} HTTP/1.1\r\nHost: x\r\nConnection: close\r\n\r\n`;
const tunnel = (host) => `CONNECT ${host} HTTP/1.1\r\nHost: x\r\n\r\n${get("/")}`;
const LOOPBACK = { host: "127.0.0.1", port: 0 };

Deno.test("the proxy connects to the address that it judged, and never looks a refused name up", async () => {
  await using server = Deno.serve(
    { hostname: "127.0.0.1", port: 0, onListen() {} },
    () => new Response("hello"),
  );
  const [model, other] = ["model", "other"].map((name) => `${name}.invalid:${server.addr.port}`);
  const [blocked, names] = [[], network(["127.0.0.1"])];
  await using proxy = await startProxy(
    { hosts: [model], blocked: (host) => blocked.push(host) },
    LOOPBACK,
    names,
  );

  match(await ask(proxy, get(`http://${model}/`)), /hello/);
  match(await ask(proxy, tunnel(model)), /hello/);
  match(
    await ask(proxy, get(`http://${model}@${other}/`)),
    /403[^]*--allow-host other.invalid:\d+ allows it/,
  );
  match(await ask(proxy, tunnel("other.invalid:443")), /403/);
  equal(blocked, [other, "other.invalid"]);
  equal(names.lookups, ["model.invalid", "model.invalid"]);
});

Deno.test("the proxy survives what is no request, and reports none of it as a host", async () => {
  const blocked = [];
  const failing = { ...network([]), resolve: () => Promise.reject(new Error("ENOTFOUND")) };
  await using proxy = await startProxy(
    { hosts: ["gone.invalid"], blocked: (host) => blocked.push(host) },
    LOOPBACK,
    failing,
  );
  for (
    const request of [
      "\x16\x03\x01\r\n\r\n",
      get("/"),
      get("file:///etc/hosts"),
      tunnel("a%1b[2J:443"),
      tunnel("$(a):1"),
    ]
  ) {
    const answer = await ask(proxy, request);
    doesNotMatch(answer, /^HTTP\/1.1 [235]/);
  }
  ok((await ask(proxy, tunnel("gone.invalid:443"))).startsWith("HTTP/1.1 502"));
  equal(blocked, []);
});
