// Nobody's flood, and no failure, costs the others.
import { setImmediate } from "node:timers/promises";
import { anIssue, requestsOf, watching } from "../github/helpers.ts";
import { shelved } from "../../src/store/store.ts";
import { equal, ok } from "../support/assert.ts";
import { faults } from "../support/github/mod.ts";
import { Rig } from "../support/rig.ts";
import { rule, test, testEachStore } from "../support/site.ts";
import { MINUTE, SECOND } from "../support/story.ts";

const times = (length, make) => Array.from({ length }, (_, i) => make(i));
const bodies = async (rig) => (await rig.jobs()).map((job) => job.trigger.comment.body);

/** Counts the calls of one of the store's methods. */
function counting(store, method) {
  const counter = { calls: 0 };
  const original = store[method].bind(store);
  store[method] = (...args) => (counter.calls++, original(...args));
  return counter;
}

test("a stranger's flood costs a few lookups, and they are not refused once they may write", async () => {
  await using rig = await Rig.start();
  const { github: { stranger }, repo } = rig;
  const { item } = repo.openIssue();
  const requests = await requestsOf(rig, async () => {
    for (let i = 0; i < 300; i++) {
      await rig.deliver(item.comment("@agent go", { by: stranger }));
      await rig.retry(SECOND / 10);
    }
    await rig.retry(MINUTE);
  });
  ok(requests.length <= 12, `${requests.length} requests`);
  equal([await rig.store.count("waiting"), await rig.queued()], [0, []]);

  repo.grant(stranger, "write");
  await rig.deliver(item.comment("@agent now", { by: stranger }), item.comment("@agent too"));
  equal(await bodies(rig), ["@agent too"]);
  await rig.retry(MINUTE);
  equal(await bodies(rig), ["@agent too", "@agent now"]);
});

testEachStore("releasing many of the token's own events takes a few writes each", async (store) => {
  await using rig = await Rig.start({ store, flags: { labels: ["agent"] } });
  const commits = counting(rig.store, "commit");
  const labels = times(200, () => rig.repo.openIssue().item.label("agent", { by: rig.github.agent }));
  await Promise.all(labels.map((label) => rig.deliver(label)));
  const held = await shelved(rig.store, "held");
  equal(held.length, 170);
  await Promise.all(
    held.map(async (row) => rig.intake.scheduler.settle(await rig.intake.inbox.release(row))),
  );
  equal((await rig.jobs()).length, 200);
  ok(commits.calls < 200 * 8, `${commits.calls} commits`);
});

test("a restart keeps only some of a backlog of long texts in memory", async () => {
  await using rig = await Rig.start();
  rig.github.intercept = () => faults.serverError();
  const body = `@agent ${"x".repeat(65_000)}`;
  await Promise.all(times(300, () => rig.deliver(rig.repo.openIssue().item.comment(body))));
  rig.github.intercept = undefined;
  await rig.restart();
  const reads = new Map();
  const read = rig.store.read.bind(rig.store);
  rig.store.read = (key) => (key.startsWith("inbox:") && reads.set(key, reads.has(key)), read(key));
  await rig.retry(MINUTE);
  equal((await rig.jobs()).length, 300);
  ok([...reads.values()].filter((twice) => !twice).length * body.length <= 8_000_000);
});

testEachStore("requests on one item keep their order through a failed lookup", async (store) => {
  await using rig = await Rig.start({ store });
  await using twin = await rig.join();
  const { item } = rig.repo.openIssue();
  rig.github.intercept = faults.times(1, faults.serverError, "permission");
  await rig.deliver(item.comment("@agent first"));
  await twin.deliver(item.comment("@agent second"));
  equal(await bodies(rig), ["@agent first", "@agent second"]);
});

test("a request waits for an earlier one that keeps failing, but not for long", async () => {
  await using rig = await Rig.start();
  const { github } = rig;
  const { item } = rig.repo.openIssue();
  github.intercept = (request) =>
    request.url.pathname.includes(github.otherWriter.login) ? faults.serverError() : undefined;
  await rig.deliver(
    item.comment("@agent first", { by: github.otherWriter }),
    item.comment("@agent second"),
    item.comment("@agent third"),
  );
  await rig.retry(MINUTE);
  equal(await bodies(rig), []);
  await rig.retry(MINUTE);
  equal(await bodies(rig), ["@agent second", "@agent third"]);
});

test("a cycle's jobs are queued oldest first, whichever lookup ends first", async () => {
  await using rig = await watching({}, (rig) => times(8, () => anIssue(rig)));
  for (const item of rig.made.toReversed()) {
    item.label("agent");
    rig.clock.advance(SECOND);
  }
  let delay = 40;
  const { fetch } = rig.system;
  rig.system.fetch = async (url, init) => {
    if (url.endsWith("graphql")) await new Promise((resolve) => setTimeout(resolve, delay -= 5));
    return await fetch(url, init);
  };
  await rig.poll();
  equal((await rig.jobs()).map((job) => job.target.number), [8, 7, 6, 5, 4, 3, 2, 1]);
});

test("a stranger's label that both doors see is refused once", async () => {
  await using rig = await watching({}, anIssue);
  await rig.deliver(rig.made.label("agent", { by: rig.github.triager }));
  await rig.poll();
  equal(await rig.outcomes(), ["refused:author-not-allowed", "duplicate:author-not-allowed"]);
});

test("a failed lookup gives a flooding stranger no fresh start", async () => {
  await using rig = await Rig.start();
  const { item } = rig.repo.openIssue();
  const flood = async () => {
    for (let i = 0; i < 20; i++) {
      await rig.deliver(item.comment("@agent go", { by: rig.github.stranger }));
      await rig.retry(SECOND);
    }
  };
  for (let i = 0; i < 5; i++) await flood();
  rig.github.intercept = faults.times(1, faults.serverError, "permission");
  const requests = await requestsOf(rig, async () => {
    for (let i = 0; i < 3; i++) await flood();
  });
  ok(requests.length <= 3, `${requests.length} requests`);
});

test("requests on an item of a renamed repository keep their order, however slow a read is", async () => {
  const triggers = [rule({ type: "comment", phrase: "@agent", repos: ["acme/web"] }, "reply")];
  await using rig = await Rig.start({ triggers });
  const { item } = rig.repo.openIssue();
  await rig.deliver(item.comment("@agent 1"));
  rig.repo.rename("site");
  const read = rig.store.read.bind(rig.store);
  rig.store.read = async (key) => {
    rig.store.read = read;
    for (let turn = 0; turn < 100; turn++) await setImmediate();
    return await read(key);
  };
  await Promise.all([2, 3].map((n) => rig.deliver(item.comment(`@agent ${n}`))));
  equal((await rig.jobs()).map(({ trigger }) => trigger.comment.body), ["@agent 1", "@agent 2", "@agent 3"]);
});
