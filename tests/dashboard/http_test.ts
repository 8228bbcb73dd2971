import { Settings } from "../../src/config/settings.ts";
import { dashboardFor } from "../../src/dashboard/app.ts";
import { readDashboardSettings } from "../../src/dashboard/settings.ts";
import { recording } from "../../src/history/history.ts";
import { beat, holdOne, line, ONE_JOB } from "../reports/scenes.ts";
import { doesNotMatch, equal, match } from "../support/assert.ts";
import { freePort } from "../support/ports.ts";
import { Rig } from "../support/rig.ts";
import { test, testEachStore } from "../support/site.ts";
import { fromSource, Stage } from "../support/stage.ts";

const TOKEN = "a-token:of-enough-length";
const get = (rig, path, { token, ...init } = {}) =>
  dashboardFor(rig.store, { token, clock: rig.clock })(new Request(`http://127.0.0.1:3001${path}`, init));

testEachStore("the status route, the decisions and the metrics tell the same story", async (store) => {
  await using rig = await Rig.start({ store, env: ONE_JOB });
  const { id } = await holdOne(rig, { body: "a private body" });
  const arrived = new Date(rig.clock.now()).toISOString();
  await beat(rig);

  const text = await (await get(rig, "/api/webhook/status")).text();
  doesNotMatch(text, /private body|@agent/);
  const { totalDeliveries, lastDeliveryAt, averageLatencyMs, errors24h, recent } = JSON.parse(text);
  equal([totalDeliveries, lastDeliveryAt, averageLatencyMs, errors24h], [2, arrived, 0, 0]);
  equal(recent.map(({ status }) => status), ["held", "queued"]);

  for (const query of [`q=${id}`, "q=ITEM-fuse+acme", "q=acme/web%231&outcome=held", "limit=1", "after=1"]) {
    const { lines } = await (await get(rig, `/api/decisions?${query}`)).json();
    equal(lines.map(({ delivery }) => delivery), [id], query);
  }
  const metrics = await (await get(rig, "/metrics")).text();
  match(metrics, /^postern_decisions_total\{door="webhook",outcome="queued",forge="github"\} 1$/m);
  match(metrics, /^postern_jobs_total\{forge="github",flow="reply",state="queued"\} 1$/m);
  match(metrics, /^postern_held_events 1$/m);
  match(metrics, /^postern_problem\{code="events-held"\} 1$/m);
});

test("the metrics count a request by command as a decision, and not as a delivery", async () => {
  await using rig = await Rig.start();
  const queued = { door: "command", outcome: "queued", reason: undefined, jobs: ["j"], ms: 2000 };
  await rig.store.commit(recording([line(rig, queued)]));
  const metrics = await (await get(rig, "/metrics")).text();
  match(metrics, /^postern_decisions_total\{door="command",outcome="queued",forge="github"\} 1$/m);
  match(metrics, /^postern_queued_seconds_total\{door="command"\} 2$/m);
  doesNotMatch(metrics, /^postern_deliver\w+\{door="command"/m);
});

test("the dashboard is read-only, and names what is wrong with a request", async () => {
  await using rig = await Rig.start();
  equal((await get(rig, "/api/webhook/status", { method: "POST" })).status, 405);
  equal((await get(rig, "/dashboard/app.ts")).status, 404);
  for (const query of ["limit=1e9", "before=x", "outcome=nope", "q=https://example.com/"]) {
    const response = await get(rig, `/api/decisions?${query}`);
    equal(response.status, 400);
    match((await response.json()).error, /expected|Which item do you mean/);
  }
});

test("without a token, only a loopback Host is answered", async () => {
  await using rig = await Rig.start();
  const answers = (hosts) =>
    Promise.all(hosts.map(async (host) => (await get(rig, "/", { headers: { host } })).status));
  equal(await answers(["localhost:8080", "127.0.0.1", "[::1]:3001", "LOCALHOST"]), Array(4).fill(200));
  equal(
    await answers(["example.com", "localhost.example.com", "127.0.0.1.example.com:3001", ""]),
    Array(4).fill(403),
  );
});

test("with a token, every route needs it", async () => {
  await using rig = await Rig.start();
  for (const path of ["/", "/api/webhook/status", "/api/decisions", "/metrics"]) {
    const answer = async (authorization) =>
      (await get(rig, path, { token: TOKEN, headers: { host: "example.com", authorization } })).status;
    const offers = [`Bearer ${TOKEN}`, `Basic ${btoa(`anyone:${TOKEN}`)}`, "", "Bearer wrong", "Basic !"];
    equal(await Promise.all(offers.map(answer)), [200, 200, 401, 401, 401]);
  }
});

test("an address beyond loopback needs a token of some length", () => {
  const faults = (POSTERN_DASHBOARD_BIND, POSTERN_DASHBOARD_TOKEN) => {
    const settings = new Settings({ POSTERN_DASHBOARD_BIND, POSTERN_DASHBOARD_TOKEN });
    readDashboardSettings(settings);
    return settings.faultCount;
  };
  equal([faults(), faults("[::1]"), faults("0.0.0.0", TOKEN)], [0, 0, 0]);
  equal([faults("0.0.0.0"), faults("::"), faults("0.0.0.0", "short")], [1, 1, 1]);
});

test("--dashboard needs only net and env, stays off the public port, and outlives an outage", async () => {
  const port = freePort();
  const POSTERN_TRIGGERS =
    '{"triggers":[{"on":{"type":"label","any":["a"]},"run":{"kind":"github","flow":"f"}}]}';
  const env = { POSTERN_DASHBOARD_PORT: String(port), POSTERN_TRIGGERS };
  await using stage = await Stage.start({ store: "valkey", env });
  stage.command = fromSource(["--allow-net", "--allow-env"]);
  const server = await stage.serve(["run", "--dashboard"]);
  const { url } = await server.logged("dashboard_started");
  equal(url, `http://127.0.0.1:${port}/`);
  match(await (await fetch(url)).text(), /<title>postern/);
  match(await (await fetch(`${url}metrics`)).text(), /^postern_instances 1$/m);
  equal((await fetch(`http://127.0.0.1:${stage.port}/api/webhook/status`)).status, 405);

  await stage.valkey.kill();
  equal((await fetch(`${url}api/webhook/status`)).status, 503);
  match(await (await fetch(`${url}metrics`)).text(), /^postern_healthy 0\n[^]*code="store-unreadable"/m);
  equal((await stage.run(["poll", "--once", "--dashboard"])).code, 2);
});
