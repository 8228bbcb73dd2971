// The token that init saved dies.
import { Settings } from "../../src/config/settings.ts";
import { Forgejo } from "../forges/support/forgejo/mod.ts";
import { GitLab } from "../forges/support/gitlab/mod.ts";
import { equal, match, ok, rejects } from "../support/assert.ts";
import { Rig } from "../support/rig.ts";
import { test } from "../support/site.ts";
import { Stage } from "../support/stage.ts";
import { Desk, problems } from "./desk.ts";

const WEB = { repos: ["acme/web"] };
const inOneLine = (text) => text.replace(/\s+/g, " ");

async function deskWithDeadToken() {
  const desk = new Desk();
  await desk.init({ ...WEB, self: "none" }, { GH_TOKEN: desk.adminToken });
  desk.github.credentials.revoke(desk.adminToken);
  desk.fresh = desk.github.credentials.forUser(desk.github.admin);
  return desk;
}

test("locate() says where a setting's value comes from", () => {
  const settings = Settings.from({ A: "1", B: "1", C: "1", E: "1" }, { B: "1", C: "2", D: "2" }).with({
    E: "3",
  });
  equal([..."ABCDE"].map((name) => settings.locate(name)), [
    "A in .env",
    "B in both the environment and .env",
    "C in the environment, which hides another in .env",
    "D in the environment",
    "E",
  ]);
});

test("doctor and poll name the dead token's setting and file, and init puts GH_TOKEN in its place", async () => {
  await using stage = await Stage.start({ env: { GITHUB_PAT: undefined } });
  Deno.writeTextFileSync(`${stage.dir}/.env`, "GITHUB_PAT=ghp_dead # mine\n");
  const env = { GH_TOKEN: stage.github.token };
  for (const command of [["doctor"], ["poll", "--once"]]) {
    const { code, output } = await stage.run(command, { env });
    equal(code, 2);
    match(
      inOneLine(output),
      /heck GITHUB_PAT in \.env.* comes before GH_TOKEN in the environment.* postern init/,
    );
    ok(!output.includes("ghp_dead"));
  }
  const init = await stage.run(["init", "--yes"], { env });
  equal(init.code, 0, init.output);
  match(inOneLine(init.stdout), /rejects GITHUB_PAT in \.env, so the environment's GH_TOKEN takes its place/);
  const saved = Deno.readTextFileSync(`${stage.dir}/.env`);
  ok(saved.startsWith(`GITHUB_PAT=${env.GH_TOKEN} # mine\n`));
  // The old token was taken for the agent's, and so is this one.
  ok(!saved.includes("POSTERN_SELF"));
  equal((await stage.run(["poll", "--once"])).code, 0);
});

for (const name of ["GITHUB_PAT", "GH_TOKEN", "GITHUB_TOKEN"]) {
  test(`init replaces a dead token with the environment's ${name}`, async () => {
    using desk = await deskWithDeadToken();
    const { results } = await desk.init({}, { [name]: desk.fresh });
    equal([desk.saved.GITHUB_PAT, problems(results)], [desk.fresh, []]);
  });
}

test("init asks for a token in place of a dead one, or says how to give one", async () => {
  using desk = await deskWithDeadToken();
  await rejects(desk.init({}, { GH_TOKEN: "dead-too" }), /to replace GITHUB_PAT in \.env, run this again/);
  equal(desk.saved.GITHUB_PAT, desk.adminToken);
  const { questions } = await desk.init({}, {}, ["wrong", desk.fresh]);
  equal([questions[0].help[0], desk.saved.GITHUB_PAT], ["GitHub rejects GITHUB_PAT in .env.", desk.fresh]);
});

test("init keeps a saved token that lives, or that an outage keeps it from trying", async () => {
  using desk = new Desk();
  const { github } = desk;
  await desk.init(WEB, { GH_TOKEN: desk.adminToken });
  await desk.init({}, { GITHUB_PAT: github.token });
  await rejects(desk.init({}, { GITHUB_PAT: "dead" }), /GITHUB_PAT in the environment, which hides another/);
  github.intercept = () => Response.json({}, { status: 503 });
  await rejects(desk.init({}, { GH_TOKEN: github.token }), /503/);
  equal(desk.saved.GITHUB_PAT, desk.adminToken);
});

test("init does not try the file's token on another server", async () => {
  using desk = new Desk();
  desk.write(".env", "GITHUB_API_URL=http://127.0.0.1:1\nGITHUB_PAT=theirs\n");
  await desk.init(WEB, { GITHUB_PAT: desk.adminToken });
  equal(desk.saved.GITHUB_PAT, "theirs");
});

for (
  const [prefix, Forge, more] of [["GITLAB", GitLab], ["FORGEJO", Forgejo], ["FORGEJO", Forgejo, {
    FORGEJO_BOT_ID: "5",
  }]]
) {
  test(`init replaces a dead ${prefix}_TOKEN${more ? ", with a bot's id" : ""}`, async () => {
    const forge = new Forge();
    using desk = new Desk();
    desk.system.fetch = forge.fetch;
    forge.createRepo("web");
    const name = `${prefix}_TOKEN`;
    await desk.init(WEB, { [`${prefix}_URL`]: forge.url, [name]: forge.token, ...more });
    forge.token = "second";
    await rejects(desk.init({}), new RegExp(`to replace ${name} in \\.env`));
    await desk.init({}, { [name]: forge.token });
    equal(desk.saved[name], "second");
    forge.token = "third";
    await desk.init({}, {}, [forge.token]);
    equal(desk.saved[name], "third");
  });
}

test("a token that dies under a running postern is named too", async () => {
  await using rig = await Rig.start();
  await rig.poll();
  rig.github.credentials.revoke(rig.github.token);
  await rig.poll();
  const [key] = await rig.store.keys("watches");
  match((await rig.store.read(key)).value.interrupted, /rejected the credential.*check GITHUB_PAT/);
});

const APP = {
  "a deleted App": [
    ({ app }) => app.id++,
    /no such App.*GITHUB_APP_ID in the environment.*postern setup github/,
  ],
  "a removed installation": [
    ({ app }) => app.uninstall(app.installation),
    /no such installation.*GITHUB_APP_INSTALLATION_ID in the environment/,
  ],
  "a suspended installation": [({ app }) => app.installation.suspended = true, /may be suspended/],
  "a deleted key": [
    ({ app }) => app.faultInJwt = () => "A JSON web token could not be decoded",
    /key may not be the App's: check GITHUB_APP_PRIVATE_KEY_PATH in the environment/,
  ],
};

for (const [name, [spoil, expected]] of Object.entries(APP)) {
  test(`init names ${name}, and the setting`, async () => {
    using desk = new Desk({ app: true });
    const { app } = desk.github;
    desk.write("key.pem", app.privateKey);
    const environment = {
      GITHUB_APP_ID: String(app.id),
      GITHUB_APP_INSTALLATION_ID: String(app.installation.id),
      GITHUB_APP_PRIVATE_KEY_PATH: `${desk.dir}/key.pem`,
    };
    spoil(desk.github);
    await rejects(desk.init({}, environment), expected);
  });
}
