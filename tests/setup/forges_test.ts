// init and doctor with only GitLab, or only Forgejo.
import { Settings } from "../../src/config/settings.ts";
import { checkForges } from "../../src/doctor/forge.ts";
import { readPlan } from "../../src/service/plan.ts";
import { Forgejo } from "../forges/support/forgejo/mod.ts";
import { GitLab } from "../forges/support/gitlab/mod.ts";
import { equal, match, ok, rejects } from "../support/assert.ts";
import { rule, test } from "../support/site.ts";
import { Stage } from "../support/stage.ts";
import { Desk, problems } from "./desk.ts";

const URL = "https://127.0.0.1:1";
const NO_GITHUB = { GITHUB_PAT: undefined, POLL_REPOS: undefined, WEBHOOK_SECRET: undefined };

const FORGES = {
  gitlab: {
    rules: 2,
    start: () => new GitLab(),
    hookOf: ({ url, token, signing_token }) => ({ url, secret: token ?? signing_token }),
  },
  forgejo: {
    rules: 4,
    start() {
      const forgejo = new Forgejo();
      forgejo.org.owners.members.add(forgejo.agent);
      return forgejo;
    },
    hookOf: ({ config: { url, secret } }) => ({ url, secret }),
  },
};

/** A desk at which the only forge is `forge`, which has acme/web. */
function deskFor(forge) {
  const desk = new Desk();
  desk.system.fetch = forge.fetch;
  desk.repo = forge.createRepo("web");
  return desk;
}

/** What doctor objects to in the saved settings, apart from labels that nobody has made. */
async function objections(desk) {
  const settings = new Settings(desk.saved);
  const plan = readPlan("run", settings, desk.system);
  settings.check();
  const findings = await Array.fromAsync(checkForges({ plan, settings, system: desk.system }));
  return problems(findings).filter((text) => !/has no label|not signed/.test(text));
}

for (const [name, { start, hookOf, rules }] of Object.entries(FORGES)) {
  const setting = (suffix) => `${name.toUpperCase()}_${suffix}`;
  const credential = (forge) => ({ [setting("URL")]: forge.url, [setting("TOKEN")]: forge.token });

  test(`${name}: an empty folder gets to its first job with init and poll`, async () => {
    await using forge = start().listen();
    const repo = forge.createRepo("web");
    await using stage = await Stage.start({ env: NO_GITHUB });
    Deno.removeSync(`${stage.dir}/triggers.json`);
    const init = await stage.run(["init", "--repo", `${forge.url}/acme/web`, "--yes"], {
      env: credential(forge),
    });
    equal(init.code, 0, init.output);
    ok(!init.output.includes(forge.token));

    await stage.arm();
    repo.openIssue().item.label("agent", { by: forge.writer });
    const doctor = await stage.run(["doctor"]);
    equal(doctor.code, 0, doctor.output);
    match(doctor.stdout, /acme\/web +postern can read it/);
    await stage.serve(["run"]);
    const [job] = await stage.awaitJobs(1);
    equal([job.kind, job.flow], [name, "fix"]);
  });

  test(`${name}: init asks for the address and the token`, async () => {
    const forge = start();
    using desk = deskFor(forge);
    const [address, token, repos] = [["git.example", forge.url], ["wrong", forge.token], [
      "acme/wbe",
      "acme/*",
    ]];
    await desk.init({ forge: name }, {}, [address, token, repos, "2", "wendy", "", "", ""].flat());
    const { saved } = desk;
    equal(
      [saved[setting("URL")], saved[setting("TOKEN")], saved[setting("POLL_REPOS")], saved.POSTERN_SELF],
      [
        forge.url,
        forge.token,
        "acme/*",
        "wendy",
      ],
    );
    equal([saved.GITHUB_API_URL, desk.triggers.map(({ run }) => run.kind)], [
      undefined,
      Array(rules).fill(name),
    ]);
    equal(await objections(desk), []);
  });

  test(`${name}: init --webhook makes one hook, and keeps it in step with the rules`, async () => {
    const forge = start();
    using desk = deskFor(forge);
    const { results } = await desk.init(
      { repos: ["acme/web"], labels: ["agent"], reviews: false, url: URL },
      credential(forge),
    );
    const secret = desk.saved[setting("WEBHOOK_SECRET")];
    equal(desk.repo.hooks.map(hookOf), [{ url: `${URL}/${name}`, secret }]);
    ok(secret && !JSON.stringify(results).includes(secret));
    equal(await objections(desk), []);

    await desk.init({ phrase: "/go" });
    match((await objections(desk)).join(), /^fail webhook: acme\/web's hook does not send /);
    await desk.init({ url: `${URL}/behind/${name}` });
    equal(desk.repo.hooks.map(hookOf), [{ url: `${URL}/behind/${name}`, secret }]);
    equal(await objections(desk), []);
    await rejects(desk.init({ url: `${URL}/api/webhook/github` }), new RegExp(`use /${name}`));
  });

  test(`${name}: doctor names a team that it cannot see`, async () => {
    const forge = start();
    using desk = deskFor(forge);
    await desk.init({ repos: ["acme/web"] }, credential(forge));
    const on = { type: "comment", phrase: "/go", actors: ["acme/nobody"] };
    desk.write("triggers.json", JSON.stringify({ triggers: [rule(on, "fix", { kind: name })] }));
    match((await objections(desk)).join(), /^fail teams: postern cannot see the (team|group) acme\/nobody$/);
  });

  test(`${name}: one hook serves all of an owner's repositories, and doctor finds it`, async () => {
    const forge = start();
    using desk = deskFor(forge);
    forge.createRepo("api");
    await desk.init({ repos: ["acme/*"], url: URL }, credential(forge));
    equal([forge.org.hooks.length, desk.repo.hooks, await objections(desk)], [1, [], []]);
    forge.org.hooks.pop();
    match((await objections(desk)).join(), /^warn webhook: none for acme\/api and acme\/web/);
  });
}

for (
  const [version, mode, field] of [["19.1.0-ee", "signature", "signing_token"], ["18.9.2", "token", "token"]]
) {
  test(`gitlab ${version}: a new hook proves itself by ${mode}, and sends no pushes`, async () => {
    const gitlab = new GitLab({ intercept: ({ path }) => path === "/version" && Response.json({ version }) });
    using desk = deskFor(gitlab);
    const repo = gitlab.createRepo("acme/apps/shop");
    await desk.init({ repos: [repo.fullName], url: URL }, {
      GITLAB_URL: gitlab.url,
      GITLAB_TOKEN: gitlab.token,
    });
    const { GITLAB_WEBHOOK_MODE, GITLAB_WEBHOOK_SECRET } = desk.saved;
    equal([GITLAB_WEBHOOK_MODE, repo.hooks[0][field], repo.hooks[0].push_events], [
      mode,
      GITLAB_WEBHOOK_SECRET,
      false,
    ]);
  });
}

test("gitlab: init --reviews says that it cannot be had", async () => {
  const gitlab = new GitLab();
  using desk = deskFor(gitlab);
  const credential = { GITLAB_URL: gitlab.url, GITLAB_TOKEN: gitlab.token };
  await rejects(
    desk.init({ repos: ["acme/web"], reviews: true }, credential),
    /write the phrase in the review/,
  );
});

test("forgejo: init sends a token nowhere until it has the address", async () => {
  using desk = new Desk();
  desk.system.fetch = () => ok(false);
  const environment = { GITHUB_API_URL: undefined, FORGEJO_TOKEN: "mine" };
  await rejects(desk.init({ repos: ["acme/web"] }, environment), /FORGEJO_URL: expected the address/);
});
