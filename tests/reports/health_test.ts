// Health and `why` beside a service that runs all its chores, while the test moves the clock and breaks things.
import { readStatus } from "../../src/reports/status.ts";
import { DAY, HOUR, MINUTE } from "../../src/system/clock.ts";
import { Azure } from "../forges/support/azure.ts";
import { GitLab } from "../forges/support/gitlab.ts";
import { doesNotMatch, equal, match } from "../support/assert.ts";
import { faults, signedRequest } from "../support/github/mod.ts";
import { Rig } from "../support/rig.ts";
import { rule, test, testEachStore } from "../support/site.ts";
import { ask, beat, notes, reaches, running, settleIn } from "./scenes.ts";

const underAnotherSecret = ({ rig, send }) =>
  send(signedRequest("http://127.0.0.1/", rig.github.ping(rig.repo), { secret: "another secret" }));

testEachStore("a start while GitHub answers 502 names that, and so does why", async (store) => {
  await using rig = await Rig.start({ store });
  rig.github.intercept = () => faults.serverError();
  await using service = running(rig);
  match((await reaches(service, "forge-unreachable")).problems[0].text, /GitHub .*502/);
  for (const about of ["acme/web#4", "acme/web #4"]) {
    const answer = await ask(rig, about);
    equal(answer.subject, "acme/web#4");
    match(notes(answer), /^Requests to GitHub began to fail .*502/);
    doesNotMatch(notes(answer), /not watched/);
    match(answer.advice, /forge is up/);
  }
  rig.github.intercept = undefined;
  equal((await reaches(service)).repos[0].state, "ok");
});

test("nothing is well until a cycle has ended", async () => {
  await using rig = await Rig.start();
  const held = Promise.withResolvers();
  rig.github.intercept = ({ endpoint }) => endpoint.includes("repos") ? held.promise : undefined;
  await using service = running(rig);
  try {
    equal((await reaches(service, "starting")).headline, "Starting");
  } finally {
    rig.github.intercept = undefined;
    held.resolve(faults.serverError());
  }
  await reaches(service);
});

test("an App whose repositories cannot be listed is not well", async () => {
  await using rig = await Rig.start({ github: { app: true } });
  rig.github.intercept = faults.times(Infinity, faults.serverError, "installation/repositories");
  await using service = running(rig);
  match((await reaches(service, "polling-interrupted")).problems[0].text, /502/);
  doesNotMatch(notes(await ask(rig, "acme/web#4")), /not watched/);
  rig.github.intercept = undefined;
  await reaches(service);
  match(
    notes(await ask(rig, "other/site#1")),
    /^other may have an installation of the App that is not listed/,
  );
  match(notes(await ask(rig, "acme/private#1")), /^The App is installed on acme, but perhaps without access/);
});

test("a restart into an outage still knows the repository that was failing", async () => {
  await using rig = await Rig.start({ env: { POLL_REPOS: "acme/web,acme/gone" } });
  await rig.poll();
  await rig.restart();
  rig.github.intercept = () => faults.serverError();
  await using service = running(rig);
  const { repos } = await reaches(service, "forge-unreachable", "repository-failing");
  equal(repos.map(({ state }) => state), ["failing", "unknown"]);
});

test("under serve, health follows the door and the credential", async () => {
  await using rig = await Rig.start();
  await using service = running(rig, "serve");
  await reaches(service, "webhooks-silent");
  await service.deliver(rig.repo.openIssue().item.label("bug"));
  await reaches(service);

  // A stranger's knock says nothing against a secret that has worked.
  await underAnotherSecret(service);
  await service.pass(MINUTE);
  await reaches(service);
  for (let i = 1; i < 25; i++) await underAnotherSecret(service);
  const { problems, repos } = await reaches(service, "signature-rejected");
  match(problems[0].text, /^25 requests had a wrong or missing signature/);
  equal(repos[0].state, "unknown");
  await service.deliver(rig.github.ping(rig.repo));
  await reaches(service);

  const lost = await ask(rig, "acme/web#9");
  match(notes(lost), /its webhook was probably lost/);
  match(lost.advice, /postern request acme\/web#9$/);

  rig.github.intercept = () => Response.json({ message: "Bad credentials" }, { status: 401 });
  const revoked = await reaches(service, "credential-rejected");
  equal([revoked.repos[0].state, revoked.receives], ["unknown", ["github"]]);
  rig.github.intercept = undefined;
  await reaches(service);
  await service.pass(8 * DAY);
  await reaches(service, "webhooks-silent");
});

test("a token that is revoked while polling leaves no repository green", async () => {
  await using rig = await Rig.start();
  await using service = running(rig);
  await reaches(service);
  rig.github.intercept = () => Response.json({ message: "Bad credentials" }, { status: 401 });
  const { problems, repos, receives } = await service.until(({ health }) => health !== "ok");
  match(problems[0].text, /401|Bad credentials/);
  equal([repos.some(({ state }) => state === "ok"), receives], [false, ["github"]]);
});

test("one of two hooks with another secret shows, though good deliveries come between", async () => {
  await using rig = await Rig.start();
  await using service = running(rig);
  for (let i = 0; i < 4; i++) {
    await underAnotherSecret(service);
    await service.deliver(rig.github.ping(rig.repo));
  }
  await reaches(service, "signature-rejected");
  await service.pass(HOUR);
  await reaches(service);
});

test("no rules, or an edit that is not in force, is the cause that why gives", async () => {
  await using rig = await Rig.start({ triggers: [], env: { POLL_REPOS: "acme/web" } });
  await using service = running(rig, "serve");
  const { item } = rig.repo.openIssue();
  await service.deliver(item.label("agent"));
  await reaches(service, "rules-empty");
  match((await ask(rig, "acme/web#1")).advice, /^Add a rule/);

  rig.setTriggers([rule({ type: "label", any: ["agent"] }, "fix")]);
  await reaches(service);
  rig.setTriggers([rule({ type: "label", anyOf: ["urgent"] }, "fix")]);
  match((await reaches(service, "rules-invalid")).problems[0].text, /anyOf/);
  await service.deliver(item.label("urgent"));
  await service.pass(1000);
  const answer = await ask(rig, "acme/web#1");
  match(notes(answer), /^The latest edit of .*triggers.json is not in force/);
  match(answer.advice, /^Mend the file/);
});

test("rules for a forge that postern does not hear are a problem", async () => {
  const label = { type: "label", any: ["agent"] };
  await using rig = await Rig.start({
    triggers: [rule(label, "fix"), rule(label, "fix", { kind: "gitlab" })],
  });
  await using service = running(rig);
  match((await reaches(service, "rules-idle")).problems[0].advice, /GITLAB_TOKEN/);
});

test("each installation has its own health, and why names one that is not listed", async () => {
  await using rig = await Rig.start({ github: { app: true } });
  const { github } = rig;
  const repos = ["beta/api", "gamma/x"].map((name) => github.createRepo(name));
  const [beta, gamma] = repos.map(({ owner }) => github.app.install(owner));
  rig.env.GITHUB_APP_INSTALLATION_ID += `,${beta.id}`;
  await using service = running(rig);
  const { connections } = await reaches(service);
  equal(connections.map(({ title }) => title), [7001, beta.id].map((id) => `GitHub installation ${id}`));

  await service.deliver(repos[1].openIssue().item.comment("@agent go"));
  await service.pass(1000);
  match((await ask(rig, "gamma/x#1")).advice, new RegExp(`add ${gamma.id} to GITHUB_APP_INSTALLATION_ID`));
  match(notes(await ask(rig, "gamma/x#2")), new RegExp(`installation ${gamma.id}`));

  beta.suspended = true;
  const status = await service.until(({ problems }) => problems.length);
  match(status.problems[0].text, /beta\/api|installation 7002/);
  equal(status.repos.find(({ name }) => name === "acme/web").state, "ok");
  doesNotMatch(notes(await ask(rig, "acme/web#9")), /installation/);
});

test("polled GitLab repositories are told like GitHub's", async () => {
  const gitlab = new GitLab();
  await using rig = await gitlab.start({ env: { GITLAB_POLL_REPOS: "acme/apps/web,acme/gone" } });
  await using service = running(rig);
  const { repos } = await reaches(service, "repository-failing");
  equal(repos.map(({ forge, name, state }) => `${forge} ${name} ${state}`), [
    "gitlab acme/gone failing",
    "gitlab acme/apps/web ok",
  ]);
  match(notes(await ask(rig, "acme/apps/web!9")), /acme\/apps\/web is watched every 1 min/);
});

test("an Azure hook on probation needs attention, and why says so", async () => {
  const azure = new Azure();
  await using rig = await azure.start();
  azure.hooks[2].status = "onProbation";
  await using service = running(rig);
  match((await reaches(service, "forge-warning", "webhooks-silent")).problems[0].text, /on probation/);
  match(notes(await ask(rig, "Shop#7")), /on probation/);
});

test("a stopped postern vouches for no repository, and why does not guess", async () => {
  await using rig = await Rig.start();
  {
    await using service = running(rig);
    await reaches(service);
    const early = await ask(rig, "acme/web#1");
    match(notes(early), /Watching began .* A request from before then starts nothing/);
    match(early.advice, /postern request acme\/web#1$/);
  }
  const { health, repos } = await readStatus(rig.store, rig.clock.now());
  equal([health, repos.map(({ state }) => state)], ["stopped", ["unknown"]]);
  const answer = await ask(rig, "acme/other#1");
  doesNotMatch(notes(answer), /not watched/);
  match(answer.advice, /^Start it/);
});

async function codesAfterBeat(rig) {
  await beat(rig);
  return (await readStatus(rig.store, rig.clock.now())).problems.map(({ code }) => code);
}

test("a clock that is set back does not hide that polling has stalled", async () => {
  await using rig = await Rig.start();
  rig.clock.advance(HOUR);
  await settleIn(rig);
  equal(await codesAfterBeat(rig), []);
  rig.clock.advance(11 * MINUTE);
  rig.clock.step(-10 * MINUTE);
  equal(await codesAfterBeat(rig), ["polling-stalled"]);
  await rig.poll();
  equal(await codesAfterBeat(rig), []);
});

for (const [late, codes] of [[0, []], [10 * MINUTE, ["events-waiting"]]]) {
  test(`a request that waits counts from when it was made, ${late / MINUTE} minutes before it came`, async () => {
    await using rig = await Rig.start();
    const { item } = rig.repo.openIssue();
    const asked = item.comment("@agent go");
    rig.clock.advance(late);
    await settleIn(rig);
    const label = rig.github.ago(late + 1000, () => rig.github.late(HOUR, () => item.label("agent")));
    await rig.deliver(label, asked);
    equal(await codesAfterBeat(rig), codes);
  });
}

test("a request's wait is counted once", async () => {
  await using rig = await Rig.start();
  await settleIn(rig);
  const { item } = rig.repo.openIssue();
  await rig.deliver(rig.github.late(HOUR, () => item.label("agent")), item.comment("@agent go"));
  await rig.retry(100_000);
  const { inbox, at } = await readStatus(rig.store, rig.clock.now());
  equal([inbox.waiting, at - inbox.oldestAt], [2, 100_000]);
});
