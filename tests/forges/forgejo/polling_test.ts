import { HOUR, MINUTE, SECOND } from "../../../src/system/clock.ts";
import { equal, ok } from "../../support/assert.ts";
import { test, testEachStore } from "../../support/site.ts";
import { faults } from "../support/forgejo/mod.ts";
import { startScene } from "../support/forgejo/scene.ts";

testEachStore(
  "forgejo: polling starts from now, needs no webhook secret, and survives a restart",
  async (store) => {
    const before = ({ issue, own }) => [issue.label("agent"), own.comment("@agent old")];
    await using scene = await startScene({ store, before, env: { FORGEJO_WEBHOOK_SECRET: undefined } });
    const { rig, issue, own } = scene;
    issue.comment("@agent go");
    await scene.poll();
    own.label("agent");
    await rig.restart();
    for (let i = 0; i < 3; i++) await scene.poll(3 * MINUTE);
    equal([await rig.queued(), await scene.decided()], [["fix#2", "reply#1"], ["queued", "queued"]]);
  },
);

test("forgejo: --repo and --label poll it, when no other forge is set", async () => {
  const env = { FORGEJO_POLL_REPOS: undefined, FORGEJO_WEBHOOK_SECRET: undefined };
  await using scene = await startScene({ env, flags: { repos: ["acme/web"], labels: ["go"] } });
  scene.issue.label("go");
  await scene.poll();
  equal((await scene.rig.jobs()).map(({ kind, target }) => [kind, target.number]), [["forgejo", 1]]);
});

test("forgejo: what is done in the second of a read is found by the next", async () => {
  await using scene = await startScene();
  const { rig, forgejo, issue } = scene;
  issue.comment("@agent one");
  await scene.poll();
  forgejo.ago(5 * SECOND, () => issue.comment("@agent two"));
  await scene.poll(MINUTE);
  equal(await rig.queued(), ["reply#1", "reply#1"]);
});

test("forgejo: what is done in the second of a read is found after the clock has stepped ahead", async () => {
  await using scene = await startScene();
  const { rig, issue } = scene;
  rig.clock.advance(MINUTE);
  for (let cycle = 0; cycle < 2; cycle++) await scene.poll(MINUTE);
  rig.clock.step(10 * MINUTE);
  issue.comment("Thanks");
  await rig.poller.cycle();
  issue.label("agent");
  await scene.poll(MINUTE);
  equal(await rig.queued(), ["fix#1"]);
});

test("forgejo: an entry that shows late is still found", async () => {
  await using scene = await startScene();
  const { rig, forgejo, issue, pull } = scene;
  forgejo.late(2 * MINUTE, () => pull.push());
  rig.clock.advance(MINUTE);
  issue.comment("@agent go");
  for (let i = 0; i < 3; i++) await scene.poll(MINUTE);
  equal(await rig.queued(), ["reply#1", "review#3"]);
});

test("forgejo: a push that shows late is found though a comment has moved its pull request in the same second", async () => {
  await using scene = await startScene();
  const { rig, forgejo, pull } = scene;
  rig.clock.advance(MINUTE);
  pull.comment("Looks fine");
  forgejo.late(2 * MINUTE, () => pull.push());
  for (let i = 0; i < 3; i++) await scene.poll(MINUTE);
  equal(await rig.queued(), ["review#3"]);
});

for (const server of [{}, { alwaysPages: true }, { alwaysPages: true, maxPageSize: 7 }]) {
  test(`forgejo: a backlog is read whole from ${JSON.stringify(server)}`, async () => {
    await using scene = await startScene({ server });
    const { rig, repo, own, pull } = scene;
    for (let i = 0; i < 120; i++) own.comment("chatter");
    own.comment("@agent go");
    for (let i = 0; i < 60; i++) repo.openIssue({ labels: ["agent"] });
    pull.comment("First");
    rig.clock.advance(5 * SECOND);
    pull.review({
      body: "@agent go",
      comments: Array(2 * scene.forgejo.maxPageSize + 5).fill({ body: "nit" }),
    });
    await scene.poll(HOUR);
    await scene.poll(MINUTE);
    equal(await scene.decided(), Array(62).fill("queued"));
  });
}

test("forgejo: an item that cannot be read holds up no other, and is not lost", async () => {
  await using scene = await startScene();
  const { rig, forgejo, issue, own } = scene;
  issue.label("agent");
  own.label("agent");
  forgejo.intercept = ({ url }) => url.pathname.endsWith("/1/timeline") ? faults.serverError() : undefined;
  equal((await scene.poll()).summary.failing, 1);
  equal(await rig.queued(), ["fix#2"]);
  own.comment("Later");
  await scene.poll(HOUR);
  own.comment("Later still");
  await scene.poll(HOUR);
  forgejo.intercept = undefined;
  equal((await scene.poll(HOUR)).summary.failing, 0);
  equal(await rig.queued(), ["fix#1", "fix#2"]);
});

test("forgejo: nor do many such items, at the head of a backlog or all through it", async () => {
  await using scene = await startScene();
  const items = Array.from({ length: 60 }, () => scene.repo.openIssue().item);
  for (const item of items) item.label("agent");
  const broken = items.filter((_, i) => i < 10 || i % 5 === 0).map(({ number }) => `/${number}/timeline`);
  scene.forgejo.intercept = ({ url }) =>
    broken.some((path) => url.pathname.endsWith(path)) ? faults.serverError() : undefined;
  for (let cycle = 0; cycle < 4; cycle++) await scene.poll(MINUTE);
  equal((await scene.rig.queued()).length, 40);
  scene.forgejo.intercept = undefined;
  await scene.poll(MINUTE);
  equal((await scene.rig.queued()).length, 60);
});

test("forgejo: a comment is not lost between two pages when an older one is deleted", async () => {
  await using scene = await startScene({ server: { alwaysPages: true } });
  const { rig, forgejo, own } = scene;
  for (let i = 0; i < 50; i++) own.comment("Me too");
  own.comment("@agent go");
  own.comment("Thanks");
  forgejo.intercept = ({ url }) => {
    if (!url.pathname.endsWith("/timeline") || !url.searchParams.has("page")) return;
    forgejo.intercept = undefined;
    own.entries.splice(-10, 1);
  };
  for (let cycle = 0; cycle < 3; cycle++) await scene.poll(HOUR);
  equal([forgejo.intercept, await rig.queued()], [undefined, ["reply#2"]]);
});

test("forgejo: a deleted item is forgotten", async () => {
  await using scene = await startScene();
  scene.issue.comment("Hello");
  await scene.poll();
  scene.issue.delete();
  equal((await scene.poll(MINUTE)).summary.failing, 0);
});

test("forgejo: a rate limit pauses polling, and loses nothing", async () => {
  await using scene = await startScene();
  const { rig, forgejo, issue } = scene;
  issue.label("agent");
  forgejo.intercept = faults.times(1, () => faults.rateLimited({ status: 429, retryAfter: 600 }), "timeline");
  await scene.poll();
  forgejo.traffic.reset();
  await scene.poll(MINUTE);
  equal(forgejo.traffic.total, 0);
  await scene.poll(10 * MINUTE);
  equal(await rig.queued(), ["fix#1"]);
});

test("forgejo: a repository is followed through a rename, also when its old name is taken", async () => {
  await using scene = await startScene();
  const { rig, forgejo, repo, issue, own } = scene;
  repo.rename("site");
  issue.label("agent");
  await scene.poll();
  repo.rename("shop");
  forgejo.createRepo("site").openIssue({ labels: ["agent"] });
  own.label("agent");
  await scene.poll();
  equal((await rig.jobs()).map((job) => `${job.repo}#${job.target.number}`), ["acme/site#1", "acme/shop#2"]);
});

test("forgejo: polling goes by the server's clock", async () => {
  for (const skew of [-HOUR, HOUR]) {
    await using scene = await startScene();
    scene.rig.clock.step(skew);
    await scene.poll();
    scene.issue.label("agent");
    await scene.poll();
    equal(await scene.rig.queued(), ["fix#1"]);
  }
});

test("forgejo: owner/* takes in a new repository from its creation", async () => {
  await using scene = await startScene({ env: { FORGEJO_POLL_REPOS: "acme/*" } });
  const { rig, forgejo } = scene;
  const repos = [forgejo.createRepo("api"), forgejo.createRepo("other/api")];
  rig.clock.advance(5 * SECOND);
  for (const repo of repos) repo.openIssue({ labels: ["agent"] });
  for (let i = 0; i < 12; i++) await scene.poll(MINUTE);
  equal((await rig.jobs()).map(({ repo }) => repo), ["acme/api"]);
});

for (const owners of [1, 40, 1000]) {
  test(`forgejo: an idle cycle of 1,000 repositories of ${owners} owners takes at most 150 requests`, async () => {
    const names = Array.from({ length: 1000 }, (_, i) => `org${i % owners}/repo${i}`);
    const issues = [];
    const before = ({ forgejo }) =>
      issues.push(...names.map((name) => forgejo.createRepo(name).openIssue().item));
    const env = { FORGEJO_POLL_REPOS: owners === 1 ? "org0/*" : names.join(",") };
    await using scene = await startScene({ before, env, server: { log: false } });
    const { rig, forgejo: { traffic } } = scene;
    const costs = [];
    for (let i = 0; i < 12; i++) {
      traffic.reset();
      await rig.poll(MINUTE - SECOND);
      costs.push(traffic.total);
    }
    ok(Math.max(...costs) <= 150, `requests: ${costs}`);
    issues[617].label("agent");
    await rig.poll(MINUTE);
    equal((await rig.jobs()).map(({ repo }) => repo), [names[617]]);
  });
}
