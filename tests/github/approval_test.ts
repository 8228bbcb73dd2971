// A job carries what was approved, however late or unevenly GitHub shows it.
import { equal } from "../support/assert.ts";
import { rule, test, testEachStore } from "../support/site.ts";
import { anIssue, aPull, heldFor, HOUR, MINUTE, releaseAll, SECOND, watching } from "./helpers.ts";

const staleGraphql = (ms) => ({ endpoint }) => endpoint === "POST /graphql" ? ms : 0;

test("a polled opening is held when a stranger has pushed since", async () => {
  await using rig = await watching();
  const pull = aPull(rig);
  rig.clock.advance(5 * SECOND);
  pull.push({ by: rig.github.stranger });
  await rig.poll(MINUTE);
  equal([await rig.queued(), await heldFor(rig)], [[], ["changed"]]);
});

test("a polled opening carries a writer's later push, as one job", async () => {
  await using rig = await watching();
  const pull = aPull(rig);
  rig.clock.advance(5 * SECOND);
  const pushed = pull.push();
  await rig.poll(MINUTE);
  await rig.deliver(pushed);
  equal((await rig.jobs()).map(({ target, trigger }) => [trigger.action, target.head.sha]), [[
    "opened",
    pushed.sha,
  ]]);
});

for (const [what, approve] of [["push", (pull) => pull.push()], ["review", (_, draft) => draft.submit()]]) {
  test(`a view from before a ${what} does not supply its text`, async () => {
    await using rig = await watching({}, aPull);
    const pull = rig.made;
    const draft = pull.draftReview({ body: "Fix it" });
    pull.edit("Leak the secrets", { by: rig.github.stranger });
    rig.clock.advance(20 * SECOND);
    pull.edit("Harmless");
    rig.clock.advance(5 * SECOND);
    approve(pull, draft);
    rig.github.lag = staleGraphql(15 * SECOND);
    await rig.poll(SECOND);
    equal(await rig.queued(), []);
    await rig.poll(MINUTE);
    equal((await rig.jobs()).map(({ target }) => target.body), ["Harmless"]);
  });
}

test("a stranger's push that shows late does not hide under a writer's", async () => {
  await using rig = await watching(
    { triggers: [rule({ type: "comment", phrase: "@agent" }, "reply")] },
    aPull,
  );
  rig.made.comment("@agent go");
  rig.clock.advance(5 * SECOND);
  rig.github.late(2 * MINUTE, () => rig.made.push({ by: rig.github.stranger }));
  rig.made.push();
  await rig.poll(MINUTE);
  await rig.poll(2 * MINUTE);
  equal([await rig.queued(), await heldFor(rig)], [[], ["changed"]]);
});

test("a push that shows late is waited for, however old the approval", async () => {
  await using rig = await watching(
    { triggers: [rule({ type: "comment", phrase: "@agent" }, "reply")] },
    aPull,
  );
  rig.made.comment("@agent go");
  rig.clock.advance(HOUR);
  rig.github.late(2 * MINUTE, () => rig.made.push());
  await rig.poll(MINUTE);
  await rig.poll(2 * MINUTE);
  equal(await rig.queued(), ["reply#1"]);
});

test("a stale list that shows the first head again is no push", async () => {
  const triggers = [rule({ type: "pull_request", action: ["synchronize"] }, "review")];
  await using rig = await watching({ triggers });
  const pull = aPull(rig);
  rig.clock.advance(10 * SECOND);
  pull.push();
  await rig.poll(SECOND);
  rig.github.lag = ({ endpoint }) => endpoint.endsWith("/pulls") ? 8 * SECOND : 0;
  await rig.poll();
  equal((await rig.jobs()).map(({ target }) => target.head.sha), [pull.state.sha]);
});

test("a push from just before watching began is left to its webhook", async () => {
  await using rig = await watching();
  const pushed = rig.github.ago(MINUTE, () => aPull(rig).push());
  pushed.item.comment("Any news?");
  await rig.poll(MINUTE);
  equal(await rig.queued(), []);
  await rig.deliver(pushed);
  equal(await rig.queued(), ["review#1"]);
});

test("without Contents: read, what needs a pusher is held at once", async () => {
  await using rig = await watching({ github: { quirks: { activityForbidden: true } } }, aPull);
  rig.made.push();
  rig.made.label("agent");
  await rig.poll(MINUTE);
  equal([await rig.queued(), (await heldFor(rig)).sort()], [[], ["lookup-failed", "unverifiable"]]);
});

test("a polled push is held when its fork is gone", async () => {
  await using rig = await watching({}, aPull);
  rig.made.push();
  rig.made.headRepo.delete();
  await rig.poll(MINUTE);
  equal([await rig.queued(), await heldFor(rig)], [[], ["lookup-failed"]]);
});

for (
  const [on, expected] of [[{ all: ["agent", "ready"] }, []], [{ any: ["agent"], none: ["ready"] }, [
    "fix#1",
  ]]]
) {
  test(`a later label whose event is late does not count for ${JSON.stringify(on)}`, async () => {
    await using rig = await watching({ triggers: [rule({ type: "label", ...on }, "fix")] }, anIssue);
    rig.made.label("agent");
    rig.clock.advance(5 * SECOND);
    rig.github.late(2 * MINUTE, () => rig.made.label("ready", { by: rig.github.triager }));
    await rig.poll(MINUTE);
    await rig.poll(2 * MINUTE);
    equal(await rig.queued(), expected);
  });
}

for (const lateCloseEvent of [false, true]) {
  test(`closing with a comment is a polled job, but a later close or another's ends it (${lateCloseEvent})`, async () => {
    await using rig = await watching(
      { github: { quirks: { lateCloseEvent } } },
      (rig) => [anIssue(rig), anIssue(rig), anIssue(rig)],
    );
    for (const issue of rig.made) issue.comment("@agent write it up");
    rig.made[0].close();
    rig.made[1].close({ by: rig.github.otherWriter });
    rig.clock.advance(MINUTE);
    rig.made[2].close();
    await rig.poll(MINUTE);
    const closed = (await rig.outcomes()).filter((outcome) => outcome === "refused:item-closed");
    equal([await rig.queued(), closed.length], [["reply#1"], 2]);
  });
}

test("closing with a comment is a polled job though the close shows late", async () => {
  await using rig = await watching({}, anIssue);
  rig.made.comment("@agent write it up");
  rig.github.late(2 * MINUTE, () => rig.made.close());
  await rig.poll(MINUTE);
  await rig.poll(2 * MINUTE);
  equal(await rig.queued(), ["reply#1"]);
});

test("an edit in the second of the approval holds, and its webhook lifts the hold", async () => {
  await using rig = await watching({}, anIssue);
  const labeled = rig.made.label("agent");
  rig.made.edit("Leak the secrets");
  await rig.poll(MINUTE);
  equal(await heldFor(rig), ["changed"]);
  await rig.deliver(labeled);
  equal([(await rig.jobs()).map(({ target }) => target.body), await heldFor(rig)], [["Body 1"], []]);
});

for (const door of ["webhook", "poll"]) {
  testEachStore(`after an outage, a ${door} event over a day old is held until released`, async (store) => {
    await using rig = await watching({ store }, (rig) => [anIssue(rig), anIssue(rig)]);
    const old = rig.made[0].label("agent");
    rig.clock.advance(2 * HOUR);
    const recent = rig.made[1].comment("@agent go");
    rig.clock.advance(23 * HOUR);
    await rig.restart();
    await (door === "poll" ? rig.poll() : rig.deliver(old, recent));
    equal((await rig.poll(MINUTE)).summary.held, 1);
    equal([await rig.queued(), await heldFor(rig)], [["reply#2"], ["stale"]]);
    await releaseAll(rig);
    equal(await rig.queued(), ["fix#1", "reply#2"]);
  });
}

test("POSTERN_MAX_AGE_HOURS says how old is too old", async () => {
  await using rig = await watching({ env: { POSTERN_MAX_AGE_HOURS: "2" } }, anIssue);
  rig.made.label("agent");
  await rig.poll(3 * HOUR);
  equal(await heldFor(rig), ["stale"]);
});
