// postern setup github.
import { Registration } from "../../src/forges/github/setup/app/registration.ts";
import { manifestOf } from "../../src/forges/github/setup/app/manifest.ts";
import { setupSite } from "../../src/forges/github/setup/app/site.ts";
import { siteOf } from "../../src/forges/github/setup/site.ts";
import { doesNotMatch, equal, match, ok, rejects, throws } from "../support/assert.ts";
import { openBrowser } from "../support/browser.ts";
import { test } from "../support/site.ts";
import { Stage } from "../support/stage.ts";
import { until } from "../support/wait.ts";
import { Desk } from "./desk.ts";

const HOOK_URL = "https://127.0.0.1:1/api/webhook/github";
const NO_CREDENTIAL = { GITHUB_PAT: undefined, POLL_REPOS: undefined, WEBHOOK_SECRET: undefined };

const registration = (desk, environment) =>
  new Registration(desk.envFile(environment), { report() {} }, desk.system);

/** What the browser does on GitHub. Resolves to the code that it comes back with. */
async function confirm({ github }, hookUrl) {
  const manifest = JSON.stringify(manifestOf({ name: "ours", hookUrl }, github.webUrl, "http://127.0.0.1:1"));
  const body = String(new URLSearchParams({ manifest }));
  const response = await github.fetch(`${github.webUrl}/settings/apps/new`, { method: "POST", body });
  return new URL(response.headers.get("location")).searchParams.get("code");
}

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
  await registration(desk).create(await confirm(desk, HOOK_URL), HOOK_URL);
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
  const [address] = await until(() => /http:\S+state=\w+/.exec(setup.stdout), () => setup.output);

  await using browser = await openBrowser();
  const page = await browser.newPage();
  await page.goto(address);
  await page.getByRole("button", { name: "Continue on GitHub" }).click();
  await page.getByRole("heading", { name: "The App is ready" }).waitFor();
  equal(await setup.exited, 0, setup.output);

  const key = `${stage.dir}/github-app-${github.app.id}.pem`;
  equal(Deno.readTextFileSync(key), github.app.privateKey);
  for (const path of [key, `${stage.dir}/.env`]) equal(Deno.statSync(path).mode & 0o777, 0o600);
  equal(new Set(Object.values(github.app.permissions)), new Set(["read"]));
  ok(!setup.output.includes(github.app.hook.config.secret) && !setup.output.includes("PRIVATE KEY"));

  await stage.serve(["run"]);
  await github.deliver(repo.openIssue().item.label("agent"));
  await stage.awaitJobs(1);
  match((await stage.run(["doctor"])).stdout, /the App's hook .* 1 recent delivery, none failed/);
});
