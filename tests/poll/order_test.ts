// What a cycle stores, in which order, and what it leaves alone.
import { Poller } from "../../src/doors/poll/poller.ts";
import { anIssue, MINUTE, requestsOf, SECOND, watching } from "../github/helpers.ts";
import { equal, ok, rejects } from "../support/assert.ts";
import { faults } from "../support/github/mod.ts";
import { test, testEachStore } from "../support/site.ts";

const NAMES = Array.from({ length: 20 }, (_, i) => `acme/r${i}`);
const watchingMany = (options) =>
  watching(
    { ...options, env: { POLL_REPOS: NAMES.join() } },
    ({ github }) => NAMES.map((name) => github.createRepo(name).openIssue().item),
  );

testEachStore(
  "a cycle's jobs are oldest first, across repositories and however their lookups fare",
  async (store) => {
    await using rig = await watchingMany({ store });
    const order = NAMES.map((_, i) => i * 7 % NAMES.length);
    for (const i of order) {
      rig.clock.advance(SECOND);
      i % 2 ? rig.made[i].label("agent") : rig.made[i].comment("@agent go");
    }
    let asked = 0;
    rig.github.latency = () => asked++ * 13 % 10;
    await rig.poll(MINUTE);
    const queued = (await rig.history()).filter(({ outcome }) => outcome === "queued");
    equal(queued.map(({ repo }) => repo), order.map((i) => NAMES[i]));
  },
);

test("an opening comes before the label that shares its second, so the two are one job", async () => {
  await using rig = await watching();
  rig.repo.openIssue({ body: "@agent go", labels: ["agent"] });
  await rig.poll(MINUTE);
  equal(await rig.queued(), ["reply#1"]);
});

test("no position moves past an event that the store refused", async () => {
  await using rig = await watchingMany();
  let full = true;
  const commit = rig.store.commit.bind(rig.store);
  rig.store.commit = (change) =>
    full && change.put?.some(({ place }) => place?.shelf === "waiting")
      ? Promise.reject(new Error("disk full"))
      : commit(change);
  rig.made[15].label("agent");
  await rejects(rig.poll(6 * MINUTE), /disk full/);
  full = false;
  await rig.poll(MINUTE);
  equal(await rig.queued(), ["fix#1"]);
});

test("a backlog of long comments is read and stored a part at a time", async () => {
  await using rig = await watching({ github: { maxPageSize: 20 } }, anIssue);
  rig.made.comment("@agent go");
  for (let i = 0; i < 300; i++) rig.made.comment("x".repeat(65_000), { by: rig.github.stranger });
  const pages = (await requestsOf(rig, () => rig.poll(MINUTE))).filter(({ path }) =>
    path.endsWith("/issues/comments")
  );
  equal(pages.length, 7);
  for (let cycle = 0; cycle < 2; cycle++) await rig.poll(MINUTE);
  equal(await rig.queued(), ["reply#1"]);
});

test("a cycle leaves an event that is backing off to wait", async () => {
  await using rig = await watching({}, anIssue);
  rig.github.intercept = faults.times(Infinity, faults.serverError, "permission");
  await rig.deliver(rig.made.comment("@agent go"));
  for (let retry = 0; retry < 12; retry++) await rig.retry(5 * MINUTE);
  const poller = new Poller(rig.parts, MINUTE);
  const requests = await requestsOf(rig, async () => {
    for (let cycle = 0; cycle < 3; cycle++) {
      rig.clock.advance(MINUTE);
      await poller.cycle();
    }
  });
  ok(requests.length > 0);
  equal(requests.filter(({ path }) => path.endsWith("/permission")).length, 0);
});

test("two pollers of one repository take up each other's position", async () => {
  await using rig = await watching({}, anIssue);
  const other = new Poller(rig.parts, MINUTE);
  await other.cycle();
  rig.made.comment("@agent go");
  await rig.poll(MINUTE);
  await other.cycle();
  equal(await rig.outcomes(), ["queued"]);
});
