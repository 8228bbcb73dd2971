// One part is broken while the others work: health names that part, and blames no other.
import { workerKey } from "../../src/jobs/consumers.ts";
import { changeJob } from "../../src/jobs/change.ts";
import { readJobRow } from "../../src/jobs/read.ts";
import { DAY, MINUTE } from "../../src/system/clock.ts";
import { Forgejo } from "../forges/support/forgejo.ts";
import { GitLab } from "../forges/support/gitlab.ts";
import { doesNotMatch, equal, match } from "../support/assert.ts";
import { faults } from "../support/github/mod.ts";
import { Rig } from "../support/rig.ts";
import { rule, test, testEachStore } from "../support/site.ts";
import { ask, notes, reaches, running } from "./scenes.ts";

const LABEL = { type: "label", any: ["agent"] };
const badCredentials = () => Response.json({ message: "Bad credentials" }, { status: 401 });

/** Both beat as time passes. */
const together = (one, other) => ({
  rig: one.rig,
  until: (wanted) => one.until(wanted, () => other.heartbeat.beat()),
});

/** What `kill -9` leaves in the store. */
async function kill(service) {
  service.heartbeat.stop = () => {};
  await service[Symbol.asyncDispose]();
}

testEachStore("a killed postern whose work no other does is missed until one starts", async (store) => {
  await using rig = await Rig.start({ store });
  rig.github.createRepo("api");
  await using web = running(rig, "poll");
  const start = (POLL_REPOS) => running(rig, "poll", { env: { POLL_REPOS } });
  const api = start("acme/api");
  await reaches(together(web, api));
  await kill(api);
  await web.pass(10 * MINUTE);
  match((await reaches(web, "instance-lost")).problems[0].text, /postern poll .* 10 min ago/);
  const answer = await ask(rig, "acme/api#1");
  doesNotMatch(notes(answer), /not watched/);
  match(answer.advice, /^Start it again/);

  const twin = start("acme/web");
  await reaches(together(web, twin));
  await kill(twin);
  await web.pass(MINUTE);
  await reaches(web);
});

test("one instance's good cycles do not hide that another, with other rules, cannot poll", async () => {
  await using rig = await Rig.start();
  let revoked = false;
  const fetch = (...request) => revoked ? badCredentials() : rig.system.fetch(...request);
  const other = { ...rig, system: { ...rig.system, fetch } };
  await using broken = running(other, "poll", { flags: { labels: ["b"] } });
  await reaches(broken);
  await broken.pass(20_000);
  await using well = running(rig, "poll");
  const both = together(well, broken);
  await reaches(both);
  revoked = true;
  const failedAt = (await reaches(both, "polling-interrupted")).at;
  equal((await both.until(({ at }) => at > failedAt + 45_000)).health, "attention");
  revoked = false;
  await reaches(both);
});

test("edits of the rules leave health alone, and no cycles behind", async () => {
  await using rig = await Rig.start();
  await using service = running(rig, "poll");
  await reaches(service);
  for (const flow of ["a", "b", "c"]) {
    await service.pass(5 * MINUTE);
    const { at: editedAt } = await reaches(service);
    rig.setTriggers([rule(LABEL, flow)]);
    await service.until(({ health, polling }) => {
      equal(health, "ok");
      return polling.at > editedAt;
    });
  }
  await service.pass(5 * MINUTE);
  await reaches(service);
  equal(await rig.store.count("watches"), 1);
});

test("an installation that is suspended at the start is no cause for another's repositories", async () => {
  await using rig = await Rig.start({ github: { app: true } });
  const beta = rig.github.app.install(rig.github.createRepo("beta/api").owner);
  rig.env.GITHUB_APP_INSTALLATION_ID += `,${beta.id}`;
  rig.env.POLL_REPOS = "acme/web,beta/api";
  beta.suspended = true;
  await using service = running(rig);
  // The other installation's first cycle may end before the suspension is known.
  const { problems, repos } = await service.until(({ health, repos }) =>
    health !== "starting" && repos.length
  );
  equal([problems.length, repos[0].state], [1, "ok"]);
  doesNotMatch(notes(await ask(rig, "acme/web#9")), /installation/);
  match(notes(await ask(rig, "beta/api#9")), /^[^\n]*installation 7002/);
  doesNotMatch(notes(await ask(rig, "beta/api#9")), /no credential/);
});

test("a --repo that one of two forges has is not missed on the other", async () => {
  const gitlab = new GitLab();
  await using rig = await Rig.start({
    triggers: [rule(LABEL, "fix"), gitlab.rule(LABEL, "fix")],
    env: { ...gitlab.env, GITLAB_POLL_REPOS: "acme/apps/web" },
  });
  const { fetch } = rig.system;
  rig.system.fetch = (input, init) =>
    new Request(input).url.startsWith(gitlab.url + "/") ? gitlab.fetch(input, init) : fetch(input, init);
  gitlab.rig = rig;
  await using service = running(rig, "poll", { flags: { repos: ["acme/web"] } });
  equal((await reaches(service)).repos.map(({ forge, name }) => `${forge} ${name}`), ["github acme/web"]);
});

test("polled Forgejo: an outage is not blamed on a name, nor a wrong name on the forge", async () => {
  const forgejo = new Forgejo();
  await using rig = await forgejo.start({ env: { FORGEJO_POLL_REPOS: "acme/web" } });
  {
    await using service = running(rig);
    equal((await reaches(service)).repos.map(({ forge, state }) => `${forge} ${state}`), ["forgejo ok"]);
    forgejo.interfere = () => faults.serverError();
    const { problems: [{ text, advice }] } = await reaches(service, "repository-failing");
    match(text, /acme\/web .*502/);
    doesNotMatch(advice + (await ask(rig, "acme/web#1")).advice, /name/);
    forgejo.interfere = () => {};
    await reaches(service);
  }
  await using service = running(rig, "run", { env: { FORGEJO_POLL_REPOS: "acme/typo" } });
  match((await reaches(service, "repository-failing")).problems[0].advice, /^Check the name/);
});

test("where polling makes up for webhooks, a stranger's knock is forgotten after a day", async () => {
  await using rig = await Rig.start();
  await using service = running(rig);
  const headers = { "content-type": "application/json" };
  await service.send(new Request("http://127.0.0.1/", { method: "POST", body: "{}", headers }));
  await reaches(service, "signature-rejected");
  await service.pass(DAY);
  await reaches(service);
});

testEachStore("the death of the last worker shows at once, also with no job waiting", async (store) => {
  await using rig = await Rig.start({ store });
  await using service = running(rig, "poll");
  await rig.deliver(rig.repo.openIssue().item.label("agent"));
  const [{ id }] = await rig.jobs();
  const at = rig.clock.now();
  const worker = { id: "w", host: "box", seenAt: at };
  await rig.store.commit({
    put: [{ key: workerKey("w"), value: worker, place: { shelf: "workers", rank: at } }],
  });
  const jobStore = { store: rig.store, clock: rig.clock, journal: rig.intake.journal };
  const to = { state: "running", worker: "w", attempts: 1, startedAt: at };
  await changeJob(jobStore, await readJobRow(rig.store, id), { to, outcomes: ["running"], step: "start" });
  await reaches(service);
  await service.pass(MINUTE);
  match((await reaches(service, "worker-lost")).problems[0].text, /acme\/web#1/);
  match((await ask(rig, "acme/web#1")).advice, /^Start postern-work/);
});

test("why never tells somebody whose request is being decided to ask again", async () => {
  await using rig = await Rig.start();
  await using service = running(rig, "poll");
  await reaches(service);
  const { item } = rig.repo.openIssue();
  rig.github.intercept = faults.times(Infinity, faults.serverError, "permission");
  await rig.deliver(item.comment("@agent go"));
  rig.clock.advance(1000);
  await rig.deliver(item.comment("thanks"));
  await rig.intake.journal.flush();
  match((await ask(rig, "acme/web#1")).advice, /^postern keeps trying/);
});

test("a first start that meets an outage watches from the start, not from when it signs in", async () => {
  await using rig = await Rig.start();
  rig.github.intercept = () => faults.serverError();
  await using service = running(rig, "poll");
  await reaches(service, "forge-unreachable");
  rig.repo.openIssue({ labels: ["agent"] });
  await service.pass(MINUTE);
  await reaches(service, "forge-unreachable");
  rig.github.intercept = undefined;
  await reaches(service);
  equal(await rig.queued(), ["fix#1"]);
});

test("background work that keeps failing is named, until it mends", async () => {
  await using rig = await Rig.start();
  await using service = running(rig, "poll");
  await reaches(service);
  rig.store.expire = () => Promise.reject(new Error("disk I/O error"));
  const [{ text }] = (await reaches(service, "upkeep-failing")).problems;
  match(text, /\(prune\) began to fail \d+ s ago: disk I\/O error\.$/);
  match(notes(await ask(rig, "acme/web#1")), /disk I\/O error/);
  delete rig.store.expire;
  await reaches(service);
});
