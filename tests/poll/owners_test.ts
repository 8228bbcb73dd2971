// `owner/*`, and names that several connections share.
import { PollLoop } from "../../src/doors/poll/loop.ts";
import { Poller } from "../../src/doors/poll/poller.ts";
import { listPolled } from "../../src/forges/polling/listing.ts";
import { shelved } from "../../src/store/store.ts";
import { logged, MINUTE, watching } from "../github/helpers.ts";
import { equal, match, rejects } from "../support/assert.ts";
import { faults } from "../support/github/mod.ts";
import { Rig } from "../support/rig.ts";
import { test } from "../support/site.ts";
import { until } from "../support/wait.ts";

const namesIn = ({ repos }) => repos.map(({ name }) => name).sort();
const reposOfJobs = async (rig) => (await rig.jobs()).map(({ repo }) => repo).sort();

async function cycles(rig, count) {
  for (let cycle = 1; cycle < count; cycle++) await rig.poll(MINUTE);
  return await rig.poll(MINUTE);
}

async function pollerOf(rig, connection) {
  return new Poller({ ...rig.parts, connection, source: await connection.polling.open() }, MINUTE);
}

for (
  const [how, options] of [
    ["POLL_REPOS", { env: { POLL_REPOS: "ACME/*,acme/web" } }],
    ["--repo", { flags: { repos: ["acme/*"] } }],
    ["an App", { github: { app: true }, env: { POLL_REPOS: "acme/*" } }],
  ]
) {
  test(`owner/* under ${how} polls that owner's repositories, each once, and none that is archived`, async () => {
    await using rig = await watching(
      { ...options, github: { maxPageSize: 2, ...options.github } },
      ({ github }) => {
        github.createRepo("old").set({ archived: true });
        return [github.createRepo("api"), github.createRepo("acme-labs/api")];
      },
    );
    for (const repo of [rig.repo, ...rig.made]) repo.openIssue({ labels: ["agent"] });
    equal(namesIn(await rig.poll(MINUTE)), ["acme/api", "acme/web"]);
    equal(await reposOfJobs(rig), ["acme/api", "acme/web"]);
    equal(namesIn({ repos: (await listPolled(rig.parts.connection.polling)).polled }), [
      "acme/api",
      "acme/web",
    ]);
  });
}

test("a user's owner/* has the private repositories that the token can reach", async () => {
  await using rig = await Rig.start();
  const { login } = rig.github.agent;
  rig.github.createRepo(`${login}/open`);
  rig.github.createRepo(`${login}/closed`, { private: true });
  rig.env.POLL_REPOS = `${login}/*`;
  await rig.restart();
  equal(namesIn(await rig.poll()), [`${login}/closed`, `${login}/open`]);
});

for (const owner of ["acme", "walter"]) {
  test(`${owner}/* with a workflow's token is that workflow's repository`, async () => {
    await using rig = await Rig.start();
    const own = rig.github.createRepo(`${owner}/own`, { private: true });
    rig.github.createRepo(`${owner}/other`);
    Object.assign(rig.env, { POLL_REPOS: `${owner}/*`, GITHUB_PAT: rig.github.credentials.forActions(own) });
    await rig.restart();
    equal(namesIn(await rig.poll()), [`${owner}/own`]);
  });
}

test("owner/* leaves out what the token can only read, and names it once", async () => {
  await using rig = await watching({ env: { POLL_REPOS: "acme/*" } }, ({ github }) => {
    const docs = github.createRepo("docs");
    docs.grant(github.agent, "read");
    return docs;
  });
  rig.made.openIssue({ labels: ["agent"] });
  equal(namesIn(await cycles(rig, 11)), ["acme/web"]);
  equal(logged(rig, "poll_repo_left_out").map(({ repo }) => repo), ["acme/docs"]);
  equal(namesIn({ repos: (await listPolled(rig.parts.connection.polling)).polled }), ["acme/web"]);
  equal(await rig.store.count("waiting"), 0);
});

for (const restart of [false, true]) {
  test(`a repository made later is watched from its first second${restart ? ", across a restart" : ""}`, async () => {
    await using rig = await watching({ env: { POLL_REPOS: "acme/*" } });
    rig.github.createRepo("new").openIssue({ labels: ["agent"] });
    rig.clock.advance(MINUTE);
    if (restart) await rig.restart();
    await cycles(rig, 10);
    equal(await reposOfJobs(rig), ["acme/new"]);
  });
}

test("a repository that is moved in brings no old request, and one that is renamed loses none", async () => {
  await using rig = await watching(
    { env: { POLL_REPOS: "acme/*" } },
    ({ github }) => github.createRepo("other/lib"),
  );
  rig.made.openIssue({ labels: ["agent"] });
  rig.clock.advance(MINUTE);
  rig.made.transfer(rig.github.org);
  rig.repo.rename("site");
  rig.repo.openIssue({ labels: ["agent"] });
  await rig.restart();
  equal(namesIn(await rig.poll(MINUTE)), ["acme/lib", "acme/site"]);
  equal(await reposOfJobs(rig), ["acme/site"]);
});

test("an owner that cannot be listed shows as failing, stops no other, and loses nothing", async () => {
  await using rig = await Rig.start({ env: { POLL_REPOS: "acme/web,beta/*" } });
  const api = rig.github.ago(MINUTE, () => rig.github.createRepo("beta/api"));
  rig.github.intercept = faults.times(Infinity, faults.serverError, "/orgs/");
  await rig.poll();
  for (const repo of [rig.repo, api]) repo.openIssue({ labels: ["agent"] });
  const { repos } = await rig.poll(20 * MINUTE);
  match(repos.find(({ name }) => name === "beta/*").failing[0].reason, /502/);
  equal(await reposOfJobs(rig), ["acme/web"]);

  rig.github.intercept = undefined;
  await rig.restart();
  equal(namesIn(await rig.poll(MINUTE)), ["acme/web", "beta/api"]);
  equal(await reposOfJobs(rig), ["acme/web", "beta/api"]);
});

test("an owner without repositories is named as absent", async () => {
  await using rig = await Rig.start({ env: { POLL_REPOS: "acme/web,empty/*" } });
  rig.github.createAccount("empty", "Organization");
  equal((await rig.poll()).absent, ["empty/*"]);
});

test("a malformed entry is refused by name", async () => {
  for (const POLL_REPOS of ["*/*", "acme/w*", "acme/sub/*", "*"]) {
    await rejects(Rig.start({ env: { POLL_REPOS } }), /POLL_REPOS: expected owner\/name or owner\/\*/);
  }
});

test("installations share out the configured names by their grants", async () => {
  await using rig = await Rig.start({ github: { app: true } });
  const { app } = rig.github;
  const api = rig.github.createRepo("beta/api");
  rig.env.GITHUB_APP_INSTALLATION_ID = `${app.installation.id},${app.install(api.owner).id}`;
  rig.env.POLL_REPOS = "acme/web,beta/*,acme/typo";
  await rig.restart();
  const pollers = await Promise.all(rig.plan.connections.map((connection) => pollerOf(rig, connection)));
  const cycleAll = () => Promise.all(pollers.map((poller) => poller.cycle()));
  await cycleAll();
  rig.clock.advance(MINUTE);
  for (const repo of [rig.repo, api]) repo.openIssue({ labels: ["agent"] });
  const watches = await cycleAll();
  equal(watches.map((watch) => [watch.connection, namesIn(watch), watch.absent]), [
    [rig.plan.connections[0].id, ["acme/web"], ["beta/*", "acme/typo"]],
    [rig.plan.connections[1].id, ["beta/api"], ["acme/web", "acme/typo"]],
  ]);
  equal([await reposOfJobs(rig), await rig.store.count("watches")], [["acme/web", "beta/api"], 2]);
});

test("a name shared with another forge is absent rather than failing where it is unknown", async () => {
  await using rig = await Rig.start({ env: { POLL_REPOS: "acme/web,acme/elsewhere,nobody/*" } });
  rig.parts.connection.polling.shared = true;
  const watch = await (await pollerOf(rig, rig.parts.connection)).cycle();
  equal([namesIn(watch), watch.absent, watch.summary.failing], [
    ["acme/web"],
    ["nobody/*", "acme/elsewhere"],
    0,
  ]);
  equal(rig.logs.filter(({ level }) => level === "warn"), []);
});

test("a cycle that cannot list the repositories is published, with those last known", async () => {
  await using rig = await watching({ github: { app: true } });
  await rig.restart();
  rig.github.intercept = faults.times(Infinity, faults.serverError, "/installation/repositories");
  const since = rig.clock.now() + MINUTE;
  for (let cycle = 0; cycle < 2; cycle++) await rejects(rig.poll(MINUTE), /502/);
  const [{ value: watch }] = await shelved(rig.store, "watches");
  equal([watch.forge, namesIn(watch), watch.interruptedSince], ["github", ["acme/web"], since]);
  match(watch.interrupted, /502/);

  rig.github.intercept = undefined;
  const { interrupted, interruptedSince } = await rig.poll(MINUTE);
  equal([interrupted, interruptedSince], [undefined, undefined]);
});

test("beside other connections, an App that is installed on nothing keeps trying", async () => {
  await using rig = await Rig.start({ github: { app: true } });
  rig.github.app.installation.repos = new Set();
  const stop = new AbortController();
  const ended = new PollLoop({ ...rig.parts, alone: false }, MINUTE).forever(stop.signal);
  await until(() => rig.clock.sleeps.includes(MINUTE));
  match(logged(rig, "poll_cycle_failed")[0].reason, /grants no repositories/);
  rig.github.app.installation.repos = undefined;
  rig.clock.advance(MINUTE);
  await until(() => logged(rig, "poll_cycle").length);
  stop.abort();
  await ended;
});
