import * as v from "valibot";
import { Unavailable } from "../../src/forges/forge.ts";
import { request } from "../../src/forges/http.ts";
import { Rest } from "../../src/forges/rest.ts";
import { HOUR, MINUTE, SECOND } from "../../src/system/clock.ts";
import { doesNotMatch, equal, match, rejects } from "../support/assert.ts";
import { TestClock } from "../support/clock.ts";
import { test } from "../support/site.ts";
import { json } from "./support/forge.ts";

const BASE = "http://127.0.0.1:0/api";

/** A client whose requests `answer` answers. */
function client(answer) {
  const [clock, asked] = [new TestClock(), []];
  const fetch = (url, init) => Promise.resolve(answer(new URL(url), asked.push(url), init));
  return { clock, asked, api: new Rest({ clock, fetch }, BASE, { authorization: "token secret" }) };
}

test("a 429 pauses the credential for as long as the forge asks, within reason", async () => {
  for (
    const [headers, pause] of [
      [{ "retry-after": "90" }, 90 * SECOND],
      [{ "retry-after": "Mon, 04 Jan 2027 12:02:00 GMT", date: "Mon, 04 Jan 2027 12:00:00 GMT" }, 2 * MINUTE],
      [{ "retry-after": "99999999" }, HOUR],
      [{ "retry-after": "soon" }, MINUTE],
      [{ ratelimit: '"base";r=0;t=300', "ratelimit-policy": '"base";q=2000;w=600' }, 5 * MINUTE],
    ]
  ) {
    const { api, clock, asked } = client((_, count) => count > 1 ? json({}) : json({}, 429, headers));
    await rejects(api.get("/a"), Unavailable);
    clock.advance(pause - 1);
    await rejects(api.get("/a"), Unavailable);
    equal(asked.length, 1);
    clock.advance(1);
    equal((await api.get("/a")).status, 200);
  }
});

test("polling and feedback leave the last of a quota to lookups", async () => {
  const { api, clock, asked } = client(() =>
    json({}, 200, { "ratelimit-limit": 100, "ratelimit-remaining": 5, "ratelimit-reset": reset })
  );
  const reset = clock.now() / SECOND + 30;
  await api.get("/first");
  const paced = api.get("/paced", { paced: true });
  await rejects(api.forFeedback().write("POST", "/reaction"), Unavailable);
  await api.get("/urgent");
  clock.advance(30 * SECOND);
  await paced;
  equal(asked.map((url) => url.replace(BASE, "")), ["/first", "/urgent", "/paced"]);
});

test("the token goes to no other origin, whatever a link says", async () => {
  const { api, asked } = client(({ search }) =>
    search ? json([2]) : json([1], 200, { link: '<https://elsewhere.invalid/list?page=2>; rel="next"' })
  );
  equal(await api.list("/list", v.array(v.number())), [1, 2]);
  equal(asked, [`${BASE}/list`, `${BASE}/list?page=2`]);
  await rejects(api.get("https://elsewhere.invalid/list"), /refused to follow/);
});

test("an error leaves out the login that it is about", async () => {
  for (
    const answer of [
      () => json({ message: "user does not exist [name: Renovate[bot]]" }, 500),
      (url) => Promise.reject(new TypeError(`error sending request for url (${url})`)),
      () => json("unexpected"),
    ]
  ) {
    const login = "renovate[bot]";
    const path = `/collaborators/${encodeURIComponent(login)}/permission`;
    const error = await client(answer).api.json(path, v.object({}), { login }).catch((error) => error);
    match(error.message, /^GET \/api\/collaborators\/…\/permission /);
    doesNotMatch(error.message, /renovate/i);
  }
});

test("a request has the time limit of its forge", async () => {
  const hang = (_, { signal }) => new Promise((_, reject) => signal.onabort = reject);
  await rejects(request(hang, BASE, { headers: {}, timeout: 10 }), /no answer in 0.01 s/);
});

test("a certificate that is its own authority is named as the cause", async () => {
  const dir = Deno.makeTempDirSync();
  const args = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem " +
    "-subj /CN=forge -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:TRUE";
  await new Deno.Command("openssl", { args: args.split(" "), cwd: dir }).output();
  const [cert, key] = ["cert", "key"].map((name) => Deno.readTextFileSync(`${dir}/${name}.pem`));
  await Deno.remove(dir, { recursive: true });
  await using server = Deno.serve(
    { hostname: "127.0.0.1", port: 0, cert, key, onListen() {} },
    () => json({}),
  );
  // As DENO_CERT would.
  using client = Deno.createHttpClient({ caCerts: [cert] });
  const trusting = (url, init) => fetch(url, { ...init, client });
  await rejects(
    request(trusting, `https://127.0.0.1:${server.addr.port}/`, { headers: {} }),
    /CA:TRUE.*CA:FALSE/,
  );
});
