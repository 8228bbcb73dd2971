// One App on several organisations.
import { Poller } from "../../src/doors/poll/poller.ts";
import { equal, match } from "../support/assert.ts";
import { faults } from "../support/github/mod.ts";
import { Rig } from "../support/rig.ts";
import { test } from "../support/site.ts";
import { Stage } from "../support/stage.ts";
import { until } from "../support/wait.ts";
import { anIssue, heldFor, HOUR, MINUTE, requestsOf, SECOND } from "./helpers.ts";

/** acme and beta are listed. gamma has installed the App too. */
async function installedThrice(env) {
  const rig = await Rig.start({ github: { app: true } });
  const { github } = rig;
  const repos = [rig.repo, github.createRepo("beta/api", { private: true }), github.createRepo("gamma/x")];
  rig.installations = [
    github.app.installation,
    ...repos.slice(1).map(({ owner }) => github.app.install(owner)),
  ];
  rig.issues = github.ago(HOUR, () => repos.map((repo) => anIssue({ repo, github })));
  const [acme, beta] = rig.installations;
  Object.assign(rig.env, { GITHUB_APP_INSTALLATION_ID: `${acme.id}, ${beta.id}`, ...env });
  await rig.restart();
  const pollers = await Promise.all(
    rig.plan.connections.map(async (connection) =>
      new Poller({ ...rig.parts, connection, source: await connection.polling.open() }, rig.plan.pollInterval)
    ),
  );
  rig.pollAll = async (wait = 0) => {
    await rig.retry(wait);
    const cycles = await Promise.allSettled(pollers.map((poller) => poller.cycle()));
    await rig.retry(SECOND);
    return cycles.map(({ value }) => value);
  };
  await rig.pollAll();
  return rig;
}

const repos = async (rig) => (await rig.jobs()).map(({ repo }) => repo).sort();
const askEverywhere = (rig) => rig.issues.map((issue) => issue.label("agent"));
const see = (rig, door, deliveries) => door === "poll" ? rig.pollAll(MINUTE) : rig.deliver(...deliveries);

for (const door of ["webhook", "poll"]) {
  test(`each listed installation is served once, and no other (${door})`, async () => {
    await using rig = await installedThrice();
    const asked = askEverywhere(rig);
    await see(rig, door, asked);
    equal(await repos(rig), ["acme/web", "beta/api"]);
    await see(rig, door === "poll" ? "webhook" : "poll", asked);
    equal(await repos(rig), ["acme/web", "beta/api"]);
  });

  const TROUBLES = {
    suspended: ({ installations: [acme] }) => [() => acme.suspended = true, () => acme.suspended = false],
    limited: ({ github, installations: [acme] }) => {
      const isAcme = ({ token }) =>
        token?.startsWith("ghs_") && github.credentials.identify(token, "token").installation === acme;
      const limit = (request) => isAcme(request) ? faults.rateLimited({ retryAfter: 600 }) : undefined;
      return [() => github.intercept = limit, () => github.intercept = undefined];
    },
  };
  for (const [trouble, arrange] of Object.entries(TROUBLES)) {
    test(`a ${trouble} installation stalls no other, and loses nothing (${door})`, async () => {
      await using rig = await installedThrice();
      const [begin, end] = arrange(rig);
      begin();
      await see(rig, door, askEverywhere(rig));
      equal(await repos(rig), ["beta/api"]);
      end();
      await (door === "poll" ? rig.pollAll(HOUR) : rig.retry(HOUR));
      equal(await repos(rig), ["acme/web", "beta/api"]);
    });
  }
}

test("an unlisted installation's delivery costs no request, and its history names it", async () => {
  await using rig = await installedThrice();
  equal(await requestsOf(rig, () => rig.deliver(rig.issues[2].comment("@agent go"))), []);
  const { outcome, reason, repo, number, connection } = (await rig.history()).at(-1);
  equal([outcome, reason, repo, number, connection], [
    "ignored",
    "other-installation",
    "gamma/x",
    1,
    String(rig.installations[2].id),
  ]);
});

test("a repository's own hook, which names no installation, is served by the one that has it", async () => {
  await using rig = await installedThrice();
  await rig.deliver(
    ...askEverywhere(rig).map((asked) => ({
      ...asked,
      payload: { ...asked.payload, installation: undefined },
    })),
  );
  equal([await repos(rig), await heldFor(rig)], [["acme/web", "beta/api"], ["lookup-failed"]]);
  match((await rig.history()).at(-1).detail, /installation, \d+, is not in GITHUB_APP_INSTALLATION_ID/);
});

test("each name in POLL_REPOS is polled by the installation that has it", async () => {
  await using rig = await installedThrice({ POLL_REPOS: "beta/api,acme/web,gamma/x" });
  askEverywhere(rig);
  const watches = await rig.pollAll(MINUTE);
  equal(watches.map(({ repos }) => repos.map(({ name }) => name)), [["acme/web"], ["beta/api"]]);
  equal(await repos(rig), ["acme/web", "beta/api"]);
});

test("a real process serves one installation while the first is suspended", async () => {
  await using stage = await Stage.start({ github: { app: true } });
  const { github } = stage;
  const repo = github.createRepo("beta/api");
  const issue = github.ago(HOUR, () => anIssue({ repo, github }));
  const [acme, beta] = [github.app.installation, github.app.install(repo.owner)];
  acme.suspended = true;
  stage.env.GITHUB_APP_INSTALLATION_ID = `${acme.id},${beta.id}`;
  await stage.serve(["run"]);
  await until(() => stage.deliver(issue.comment("No phrase")).catch(() => false));
  equal(await stage.deliver(issue.comment("@agent go")), 202);
  equal((await stage.awaitJobs(1)).map(({ repo }) => repo), ["beta/api"]);
});
