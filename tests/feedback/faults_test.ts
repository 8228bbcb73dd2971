import { recording } from "../../src/history/history.ts";
import { equal, match, ok } from "../support/assert.ts";
import { faults } from "../support/github/mod.ts";
import { test, testEachStore } from "../support/site.ts";
import { HOUR, MINUTE, SECOND } from "../support/story.ts";
import { until } from "../support/wait.ts";
import { answers, isWrite, scene } from "./scene.ts";

const isPost = (request) => request.method === "POST" && request.endpoint.endsWith("/comments");

test("the first start answers nothing older, and a later one goes on where it stopped", async () => {
  await using rig = await scene({ mode: "reactions" });
  const [before, after] = rig.issues;
  await rig.ask(before.label("agent"));
  rig.clock.advance(SECOND);
  await rig.tell(2, [rig.start()]);
  await rig.ask(after.label("agent"));
  rig.clock.advance(MINUTE);
  for (let restarts = 0; restarts < 3; restarts++) await rig.tell(3, [rig.start()]);
  equal([before.reactions.contents, after.reactions.contents, rig.writes().length], [[], ["eyes"], 1]);
});

testEachStore("three instances make each write once, a second apart", async (store) => {
  await using rig = await scene({ store, issues: 5 });
  const loops = [rig.loop, rig.start(), rig.start()];
  for (const issue of rig.issues) await rig.ask(issue.label("agent"));
  await rig.tell(15, loops, SECOND / 2);
  equal(rig.issues.map((issue) => answers(issue).length), [1, 1, 1, 1, 1]);
  const times = rig.writes().map(({ at }) => at);
  equal(times.length, 10);
  ok(times.every((at, i) => !i || at - times[i - 1] >= SECOND));
});

test("a post whose answer was lost is found again, even if it shows late", async () => {
  let lost = false;
  const fetch = async (url, init) => {
    const response = await rig.github.fetch(url, init);
    if (lost || init?.method !== "POST" || !String(url).endsWith("/comments")) return response;
    lost = true;
    throw new TypeError("connection reset");
  };
  await using rig = await scene({ fetch });
  const then = await rig.ask(rig.issue.label("agent"));
  rig.github.lag = ({ endpoint }) => endpoint.endsWith("/comments") ? MINUTE : 0;
  await rig.tell();
  await then("succeeded");
  await rig.tell(15 * 60, [rig.loop], 10 * SECOND);
  equal([lost, answers(rig.issue).map((text) => /Succeeded/.test(text))], [true, [true]]);
});

test("a post that never arrived is made again", async () => {
  await using rig = await scene();
  await rig.ask(rig.issue.label("agent"));
  rig.github.intercept = (request) => isPost(request) ? faults.serverError() : undefined;
  await rig.tell();
  match(rig.loop.evidence.failures[0].reason, /502|not appeared/);
  rig.github.intercept = undefined;
  await rig.tell(15 * 60, [rig.loop], 10 * SECOND);
  equal([answers(rig.issue).length, rig.loop.evidence.failures], [1, []]);
});

test("an instance that dies with any write in flight is followed without a second comment", async () => {
  for (const fatal of [1, 2, 3]) {
    const die = Promise.withResolvers();
    let writes = 0;
    const fetch = async (url, init) => {
      const response = await rig.github.fetch(url, init);
      if (!isWrite({ method: init?.method ?? "GET", endpoint: String(url) }) || ++writes !== fatal) {
        return response;
      }
      die.resolve();
      return new Promise(() => {});
    };
    await using rig = await scene({ fetch });
    const then = await rig.ask(rig.issue.label("agent"));
    await rig.tell(fatal - 1);
    await then("failed");
    await rig.loop.startDueCalls();
    await die.promise;
    await then("succeeded");
    await rig.tell(180, [rig.start()], 10 * SECOND);
    equal(answers(rig.issue).map((text) => /Succeeded/.test(text)), [true]);
    equal(rig.issue.reactions.contents.filter((name) => name !== "eyes"), ["rocket"]);
  }
});

test("an item that hangs, fails or is locked delays no other", async () => {
  await using rig = await scene({ mode: "reactions", issues: 4 });
  const [hanging, failing, locked, well] = rig.issues;
  for (const issue of rig.issues) await rig.ask(issue.label("agent"));
  const mended = Promise.withResolvers();
  locked.locked = true;
  rig.github.intercept = ({ url }) => {
    if (String(url).includes(`/issues/${hanging.number}/`)) return mended.promise;
    if (String(url).includes(`/issues/${failing.number}/`)) return faults.serverError();
  };
  for (let second = 1; second <= 4; second++) {
    await rig.loop.startDueCalls();
    await until(() => rig.writes().length === second);
    rig.clock.advance(SECOND);
  }
  await until(() => well.reactions.contents.length);
  rig.github.intercept = undefined;
  mended.resolve();
  await rig.tell();
  equal(rig.issues.map((issue) => issue.reactions.contents), [["eyes"], ["eyes"], [], ["eyes"]]);
});

test("a connection that is stuck delays no other", async () => {
  await using rig = await scene({ mode: "reactions" });
  const [forge] = rig.plan.forges;
  const hang = () => new Promise(() => {});
  const stuck = { forge: "stuck", budget: forge.connections[0].budget, feedback: hang };
  const loop = rig.start({ forges: [{ name: "stuck", connections: [stuck] }, forge] });
  await rig.ask(rig.issues[0].label("agent"));
  const [{ seq: _seq, ...line }] = await rig.history();
  const elsewhere = (_, i) => ({
    ...line,
    delivery: `d${i}`,
    request: { ...line.request, forge: "stuck", key: `${i}` },
  });
  await rig.store.commit(recording(Array.from({ length: 600 }, elsewhere)));
  await rig.ask(rig.issues[1].label("agent"));
  await until(async () => {
    await loop.startDueCalls();
    rig.clock.advance(SECOND);
    return rig.issues[1].reactions.contents.length;
  });
});

test("a read-only credential queues as before, soon stops trying, and is heard once it may write", async () => {
  await using rig = await scene({ issues: 11 });
  const { credentials, token } = rig.github;
  const [last, ...issues] = rig.issues;
  credentials.restrict(token, { issues: "read", pull_requests: "read" });
  for (const issue of issues) await rig.ask(issue.label("agent"));
  await rig.tell(30);
  equal([(await rig.jobs()).length, rig.writes().length], [10, 6]);
  equal(rig.loop.evidence.failures.map(({ forge, forbidden }) => [forge, forbidden]), [["github", true]]);
  equal(rig.logs.filter(({ level }) => level === "warn"), []);

  credentials.restrict(token, { issues: "write", pull_requests: "write" });
  rig.clock.advance(10 * MINUTE);
  await rig.ask(last.label("agent"));
  await rig.tell();
  equal([last.reactions.contents, rig.loop.evidence.failures], [["eyes"], []]);
});

test("a limit on writes rests feedback, and pauses no lookup", async () => {
  await using rig = await scene({ mode: "reactions" });
  rig.github.intercept = faults.times(1, faults.rateLimited, "reactions");
  await rig.ask(rig.issues[0].label("agent"));
  await rig.tell(2);
  await rig.ask(rig.issues[1].label("agent"));
  await rig.tell(50, [rig.loop], 5 * SECOND);
  equal([(await rig.jobs()).length, rig.writes().length], [2, 1]);
  await rig.tell(180, [rig.loop], 10 * SECOND);
  equal(rig.issues.map((issue) => issue.reactions.contents), [["eyes"], ["eyes"]]);
});

test("a backlog is answered in full, at under 500 writes an hour", async () => {
  await using rig = await scene({ issues: 260 });
  for (const issue of rig.issues) await rig.deliver(issue.label("agent"));
  await rig.tell(5000, [rig.loop], 6 * SECOND);
  const times = rig.writes().map(({ at }) => at);
  equal(times.length, 520);
  ok(times.slice(451).every((at, i) => at - times[i] >= HOUR));
});

test("instances with different scopes each answer their own repositories", async () => {
  await using rig = await scene({ mode: "reactions" });
  const scoped = (repos) => rig.start({ rulebook: { policy: { ...rig.plan.rulebook.policy, repos } } });
  const [other, own] = [scoped(["acme/api"]), scoped(["acme/web"])];
  await rig.ask(rig.issue.label("agent"));
  await rig.tell(3, [other]);
  equal(rig.writes(), []);
  await rig.tell(3, [own]);
  equal(rig.issue.reactions.contents, ["eyes"]);
});

test("a restart with other repositories sends what was unsent, and nothing twice", async () => {
  await using rig = await scene({ mode: "reactions" });
  const [told, untold] = rig.issues;
  await rig.ask(told.label("agent"));
  await rig.tell();
  await rig.ask(untold.label("agent"));
  rig.clock.advance(HOUR);
  const repos = ["acme/web", "acme/api"];
  await rig.tell(8, [rig.start({ rulebook: { policy: { ...rig.plan.rulebook.policy, repos } } })]);
  equal([told.reactions.contents, untold.reactions.contents, rig.writes().length], [["eyes"], ["eyes"], 2]);
});

test("a step of postern's clock stalls nothing", async () => {
  await using rig = await scene({ mode: "reactions" });
  rig.clock.step(5 * HOUR);
  await rig.ask(rig.issues[0].label("agent"));
  await rig.tell();
  rig.clock.step(-10 * HOUR);
  await rig.ask(rig.issues[1].label("agent"));
  await rig.tell();
  equal(rig.issues.map((issue) => issue.reactions.contents), [["eyes"], ["eyes"]]);
});

test("an instance that has yet to learn the forge's time claims no post, as its claim would look run out", async () => {
  await using rig = await scene();
  await rig.tell(1);
  rig.clock.step(-10 * MINUTE);
  await rig.ask(rig.issue.label("agent"));
  await rig.tell(1);
  equal([rig.issue.reactions.contents, answers(rig.issue)], [["eyes"], []]);

  const network = Promise.withResolvers();
  const fetch = (...request) => network.promise.then(() => rig.system.fetch(...request));
  await using starting = await rig.join({ system: { ...rig.system, fetch } });
  const slow = rig.start({ forges: starting.plan.forges });
  await slow.startDueCalls();
  await rig.tell();
  network.resolve();
  await slow.idle();
  equal(answers(rig.issue).length, 1);
});

test("an instance stops reporting a failure once another has given that answer", async () => {
  await using rig = await scene({ mode: "reactions" });
  rig.github.intercept = faults.times(1, faults.serverError, "reactions");
  await rig.ask(rig.issue.label("agent"));
  await rig.tell(1);
  equal(rig.loop.evidence.failures.length, 1);
  await rig.tell(10, [rig.start()]);
  await rig.tell(1);
  equal([rig.issue.reactions.contents, rig.loop.evidence.failures], [["eyes"], []]);
});

test("locked issues go without reactions, and no other does", async () => {
  await using rig = await scene({ mode: "reactions", issues: 5 });
  const [open, ...locked] = rig.issues;
  for (const issue of locked) {
    issue.locked = true;
    await rig.ask(issue.label("agent"));
  }
  await rig.tell();
  equal(rig.loop.evidence.failures, []);
  await rig.ask(open.label("agent"));
  await rig.tell();
  equal([open.reactions.contents, rig.writes().length], [["eyes"], 5]);
});

test("no answer is lost in an outage, however many are owed", async () => {
  await using rig = await scene({ mode: "reactions", issues: 210 });
  for (const issue of rig.issues) await rig.deliver(issue.label("agent"));
  rig.github.intercept = faults.times(250, faults.serverError, "reactions");
  await rig.tell(3 * HOUR / SECOND, [rig.loop], 15 * SECOND);
  ok(rig.issues.every(({ reactions }) => reactions.contents.length === 1));
});
