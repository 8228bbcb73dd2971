// postern setup github.
import { Buffer } from "node:buffer";
import { Registration } from "../../src/forges/github/setup/app/registration.ts";
import { manifestOf } from "../../src/forges/github/setup/app/manifest.ts";
import { lastPage, setupSite } from "../../src/forges/github/setup/app/server.ts";
import { siteOf } from "../../src/forges/github/setup/site.ts";
import { hookEvents } from "../../src/forges/github/webhook.ts";
import { KINDS } from "../../src/gate/kinds.ts";
import { HOUR } from "../../src/system/clock.ts";
import { doesNotMatch, equal, match, ok, rejects, throws } from "../support/assert.ts";
import { openBrowser } from "../support/browser.ts";
import { freePort } from "../support/ports.ts";
import { test } from "../support/site.ts";
import { Stage } from "../support/stage.ts";
import { until } from "../support/wait.ts";
import { Desk } from "./desk.ts";

const HOOK_URL = "https://127.0.0.1:1/api/webhook/github";
const NO_CREDENTIAL = { GITHUB_PAT: undefined, POLL_REPOS: undefined, WEBHOOK_SECRET: undefined };

const registration = (desk, environment, adding) =>
  new Registration(desk.envFile(environment), { report() {} }, desk.system, adding);

/** What the browser does on GitHub. Resolves to the code that it comes back with. */
async function confirm({ github }, hookUrl, more) {
  const manifest = JSON.stringify(
    manifestOf({ name: "ours", hookUrl, ...more }, github.webUrl, "http://127.0.0.1:1"),
  );
  const body = String(new URLSearchParams({ manifest }));
  const response = await github.fetch(`${github.webUrl}/settings/apps/new`, { method: "POST", body });
  return new URL(response.headers.get("location")).searchParams.get("code");
}

const START = /http:\S+state=\w+/;
const INSTALL = /http:\S+installations\/new/;
const printed = async (process, pattern) =>
  (await until(() => pattern.exec(process.stdout), () => process.output))[0];

test("siteOf() finds the web site of each kind of API", () => {
  const apis = ["https://api.github.com", "https://api.acme.ghe.com", "https://api.acme.example/api/v3"];
  equal(apis.map((api) => siteOf(new URL(api))), [
    "https://github.com",
    "https://acme.ghe.com",
    "https://api.acme.example",
  ]);
});

test("the page answers only to its own address and state", async () => {
  const codes = [];
  const created = (code) => Promise.resolve(`http://127.0.0.1:2/${codes.push(code)}`);
  const site = setupSite({ name: '"><script>' }, "http://127.0.0.1:2", "right", { created });
  const get = (path, host = "127.0.0.1:1") =>
    site.request(`http://127.0.0.1:1${path}`, { headers: { host } });

  for (
    const response of [
      get("/"),
      get("/created?code=a&state=wrong"),
      get("/?state=right", "rebound.example:1"),
      get("/?state=right", "localhost.example"),
    ]
  ) {
    equal((await response).status, 403);
    doesNotMatch(await (await response).text(), /right/);
  }
  doesNotMatch(await (await get("/?state=right")).text(), /<script/);
  for (const _ of [1, 2]) equal((await get("/created?code=b&state=right")).status, 302);
  equal(codes, ["b"]);
});

test("an App for polling has no hook, and an interrupted set-up goes on", async () => {
  using desk = new Desk();
  const { app } = desk.github;
  const installUrl = await registration(desk).create(await confirm(desk));
  equal([app.manifest.hook_attributes, desk.saved.WEBHOOK_SECRET], [undefined, undefined]);

  const resumed = registration(desk);
  equal([resumed.isCreated, await resumed.installUrl(), await resumed.isInstalled()], [
    true,
    installUrl,
    false,
  ]);
  const { id } = app.install();
  equal([await resumed.isInstalled(), desk.saved.GITHUB_APP_INSTALLATION_ID], [true, String(id)]);
  throws(() => registration(desk), /first remove GITHUB_APP_ID/);
});

test("a new App takes over from a token, and gets the secret that postern already has", async () => {
  using desk = new Desk();
  throws(() => registration(desk, { GITHUB_AUTH_SOURCE: "pat" }), /first remove GITHUB_AUTH_SOURCE/);
  desk.write(".env", "GITHUB_PAT=mine\nWEBHOOK_SECRET=kept\n");
  await registration(desk).create(await confirm(desk, HOOK_URL), { hookUrl: HOOK_URL });
  const { GITHUB_PAT, GITHUB_AUTH_SOURCE, WEBHOOK_SECRET } = desk.saved;
  equal([GITHUB_PAT, GITHUB_AUTH_SOURCE, WEBHOOK_SECRET, desk.github.app.hook.config.secret], [
    "mine",
    "app",
    "kept",
    "kept",
  ]);
});

test("a code that GitHub refuses is not repeated, and saves nothing", async () => {
  using desk = new Desk();
  await rejects(registration(desk).create("a-stale-code"), /app-manifests\/…\/conversions answered 404/);
  equal(desk.files, []);
});

test("setup github leads from the printed address to a first job, in Chromium", async () => {
  await using stage = await Stage.start({ env: NO_CREDENTIAL });
  const { github, repo } = stage;
  const setup = stage.spawn([
    "setup",
    "github",
    "--org",
    "acme",
    "--url",
    `http://127.0.0.1:${stage.port}`,
  ]);
  const address = await printed(setup, START);

  await using browser = await openBrowser();
  const page = await browser.newPage();
  await page.goto(address);
  await page.getByRole("button", { name: "Continue on GitHub" }).click();
  await page.getByRole("heading", { name: "The App is ready" }).waitFor();
  equal(await setup.exited, 0, setup.output);

  const key = `${stage.dir}/github-app-${github.app.id}.pem`;
  equal(Deno.readTextFileSync(key), github.app.privateKey);
  for (const path of [key, `${stage.dir}/.env`]) equal(Deno.statSync(path).mode & 0o777, 0o600);
  equal(github.app.permissions, {
    metadata: "read",
    contents: "write",
    actions: "read",
    statuses: "read",
    checks: "read",
    issues: "write",
    pull_requests: "write",
    members: "read",
  });
  ok(!setup.output.includes(github.app.hook.config.secret) && !setup.output.includes("PRIVATE KEY"));

  await stage.serve(["run"]);
  await github.deliver(repo.openIssue().item.label("agent"));
  await stage.awaitJobs(1);
  match((await stage.run(["doctor"])).stdout, /the App's hook .* 1 recent delivery, none failed/);
});

test("the App is sent every event that a rule could need", () => {
  const topics = Object.keys(KINDS).flatMap((kind) => [`issue.${kind}`, `pull_request.${kind}`]);
  const { default_events } = manifestOf({ name: "ours", hookUrl: HOOK_URL }, "", "");
  equal(new Set(default_events), hookEvents(new Set(topics)));
});

test("an App without feedback can only read, and postern does not try to write", async () => {
  using desk = new Desk();
  const blueprint = { withoutFeedback: true, withoutAgent: true };
  await registration(desk).create(await confirm(desk, undefined, blueprint), blueprint);
  equal([new Set(Object.values(desk.github.app.permissions)), desk.saved.POSTERN_FEEDBACK], [
    new Set(["read"]),
    "off",
  ]);
});

for (
  const [flags, env, writes, readsChecks] of [
    [["--no-agent"], {}, ["issues", "pull_requests"], false],
    [["--no-feedback"], {}, [], false],
    [["--workflows"], { POSTERN_FEEDBACK: "off" }, ["contents", "pull_requests", "workflows"], true],
  ]
) {
  test(`setup github ${flags} asks to write ${writes.join(", ") || "nothing"}`, async () => {
    await using stage = await Stage.start({ env: { ...NO_CREDENTIAL, ...env } });
    const setup = stage.spawn(["setup", "github", "--no-webhook", ...flags]);
    const page = await (await fetch(await printed(setup, START))).text();
    const manifest = /name="manifest" value="(.*?)"/.exec(page)[1].replaceAll("&quot;", '"');
    const asked = JSON.parse(manifest).default_permissions;
    equal([Object.keys(asked).filter((key) => asked[key] === "write"), "actions" in asked], [
      writes,
      readsChecks,
    ]);
  });
}

test("nobody joins a public App by installing it, and its owner can add an account", async () => {
  using desk = new Desk();
  const { github, github: { app } } = desk;
  throws(() => registration(desk, {}, "acme"), /no App yet/);
  await registration(desk).create(await confirm(desk, undefined, { public: true }));
  equal([app.manifest.public, app.manifest.setup_url], [true, undefined]);
  app.install(github.stranger);
  equal(await registration(desk).isInstalled(), false);
  const own = app.install();
  equal(await registration(desk).isInstalled(), true);

  const adding = registration(desk, {}, "ACME");
  equal(await adding.isInstalled(), false);
  match(await adding.visibilityUrl(), /\/settings\/apps\/ours\/advanced$/);
  const added = app.install(github.org);
  equal([await adding.isInstalled(), await adding.isInstalled()], [true, true]);
  equal(desk.saved.GITHUB_APP_INSTALLATION_ID, `${own.id},${added.id}`);
});

test("setup github goes on after an expired code and after Ctrl-C, in Chromium", async () => {
  await using stage = await Stage.start({ env: NO_CREDENTIAL });
  const { github } = stage;
  const command = ["setup", "github", "--org", "acme", "--no-webhook"];
  const first = stage.spawn(command);
  await using browser = await openBrowser();
  const page = await browser.newPage();
  const proceed = () => page.getByRole("button", { name: "Continue on GitHub" }).click();

  github.intercept = ({ path }) => void (path.includes("conversions") && github.app.pendingManifests.clear());
  await page.goto(await printed(first, START));
  await proceed();
  await page.getByRole("heading", { name: "GitHub's code has expired" }).waitFor();
  github.intercept = ({ path }) => path.endsWith("installations/new") ? new Response("Install?") : undefined;
  await page.getByRole("link", { name: "start again" }).click();
  await proceed();
  await page.getByText("Install?").waitFor();
  await first.stop("SIGINT");

  github.intercept = undefined;
  const second = stage.spawn(command);
  await page.goto(await printed(second, INSTALL));
  await page.getByRole("heading", { name: "The App is ready" }).waitFor();
  equal(await second.exited, 0, second.output);
});

test("setup github --resume takes the address at which the browser was stranded", async () => {
  await using stage = await Stage.start({ env: NO_CREDENTIAL });
  const resume = (code) =>
    stage.spawn([
      "setup",
      "github",
      "--no-webhook",
      "--resume",
      `http://127.0.0.1:${freePort()}/created?code=${code}`,
    ]);
  const stale = resume("stale");
  equal(await stale.exited, 2);
  match(stale.stderr, /code has expired: delete the unfinished App/);

  const setup = resume(await confirm(stage));
  await printed(setup, INSTALL);
  const { id } = stage.github.app.install();
  await printed(setup, /installed on ada/);
  match(Deno.readTextFileSync(`${stage.dir}/.env`), new RegExp(`INSTALLATION_ID=${id}`));
});

test("a tab from an earlier run, or a second App, gets the way on", async () => {
  const codes = [];
  const created = (code) => Promise.resolve(`http://127.0.0.1:2/${codes.push(code)}`);
  const site = setupSite({ name: "ours" }, "http://127.0.0.1:2", "right", { created });
  const shown = async (path, on = site) =>
    await (await on.request(`http://127.0.0.1:1${path}`, { headers: { host: "127.0.0.1:1" } })).text();
  match(await shown("/created?code=a&state=earlier"), /earlier run[^]*--resume/);
  await shown("/created?code=b&state=right");
  for (const path of ["/created?code=c&state=right", "/created?code=c&state=earlier"]) {
    for (const on of [site, lastPage()]) match(await shown(path, on), /has its App already[^]*delete that/);
  }
  equal(codes, ["b"]);
});

for (const skew of [-HOUR, HOUR]) {
  test(`a good App is set up although this machine's clock is ${skew < 0 ? "ahead" : "behind"}`, async () => {
    using desk = new Desk();
    const { github } = desk;
    await registration(desk).create(await confirm(desk));
    let statesItsTime = true;
    desk.system.fetch = async (url, options) => {
      const { iat, exp } = JSON.parse(Buffer.from(options.headers.authorization.split(".")[1], "base64url"));
      const now = Date.now() + skew;
      const headers = statesItsTime ? { date: new Date(now).toUTCString() } : {};
      if (iat * 1000 > now || exp * 1000 < now) {
        const message = `'${skew < 0 ? "Issued at' claim ('iat" : "Expiration time' claim ('exp"}') must be…`;
        return Response.json({ message }, { status: 401, headers });
      }
      github.app.faultInJwt = () => undefined;
      return new Response((await github.fetch(url, options)).body, { headers });
    };
    match(await registration(desk).installUrl(), INSTALL);

    statesItsTime = false;
    for (const step of ["installUrl", "isInstalled"]) {
      await rejects(
        registration(desk)[step](),
        /this machine's clock is wrong: set the clock, and run this again$/,
      );
    }
  });
}

test("setup github stops waiting for an App that has been deleted, and says how to start again", async () => {
  await using stage = await Stage.start({ env: NO_CREDENTIAL });
  const address = `http://127.0.0.1:${freePort()}/created?code=${await confirm(stage)}`;
  const setup = stage.spawn(["setup", "github", "--no-webhook", "--resume", address]);
  await printed(setup, INSTALL);
  stage.github.app.id++;
  equal(await setup.exited, 2);
  match(
    setup.stderr,
    /no such App.*GITHUB_APP_ID in \.env.*remove the GITHUB_APP_ settings and run postern setup github/,
  );
});

test("setup github and init name the forge that does not answer, and the next step", async () => {
  await using stage = await Stage.start({ env: { GITHUB_API_URL: `http://127.0.0.1:${freePort()}` } });
  const resume = ["setup", "github", "--no-webhook", "--resume", "http://127.0.0.1:1/created?code=a"];
  for (const command of [["init", "--yes"], resume]) {
    const { code, stderr } = await stage.run(command);
    equal(code, 1);
    match(stderr, /a request to GitHub failed .*: check the network and GITHUB_API_URL, then run this again/);
  }
});

test("setup github --add says so when the account is served already", async () => {
  await using stage = await Stage.start({ github: { app: true } });
  const { code, stdout } = await stage.run(["setup", "github", "--add", "acme"]);
  equal(code, 0);
  match(stdout, /already serves acme/);
});
