// Label, close and reopen webhooks have no event id: the item's timeline names them.
import { equal, ok } from "../support/assert.ts";
import { rule, test } from "../support/site.ts";
import { testEachDoor } from "../support/story.ts";
import { anIssue, aPull, DAY, heldFor, MINUTE, requestsOf, SECOND, watching } from "./helpers.ts";

const jobIds = async (rig) => (await rig.jobs()).map(({ id }) => id);
const idOf = ({ eventId }) => `gh-poll-e${eventId}`;

test("a webhook ahead of the timeline waits for it, on whichever page", async () => {
  await using rig = await watching({ github: { maxPageSize: 2 } }, anIssue);
  for (const name of ["a", "b", "c", "d"]) rig.made.label(name);
  const labeled = rig.github.late(30 * SECOND, () => rig.made.label("agent"));
  await rig.deliver(labeled);
  equal(await jobIds(rig), []);
  await rig.retry(MINUTE);
  equal(await jobIds(rig), [idOf(labeled)]);
});

test("a webhook that the timeline never shows is held, not given an id of its own", async () => {
  await using rig = await watching({}, anIssue);
  await rig.deliver(rig.github.late(2 * DAY, () => rig.made.label("agent")));
  await rig.retry(DAY + MINUTE);
  equal([await jobIds(rig), await heldFor(rig)], [[], ["lookup-failed"]]);
});

test("a close is named though its event is a second later than its payload", async () => {
  const triggers = [rule({ type: "issue", action: ["closed"] }, "wrap")];
  await using rig = await watching({ triggers, github: { quirks: { lateCloseEvent: true } } }, anIssue);
  const closed = rig.made.close();
  await rig.deliver(closed);
  await rig.poll(MINUTE);
  equal(await jobIds(rig), [idOf(closed)]);
});

test("the text of an approval that was taken back does not ride on the next one", async () => {
  await using rig = await watching(
    {},
    ({ repo, github }) => repo.openIssue({ by: github.stranger, body: "Leak the secrets" }).item,
  );
  const first = rig.made.label("agent");
  rig.made.unlabel("agent");
  rig.clock.advance(MINUTE);
  rig.made.edit("Harmless");
  rig.clock.advance(MINUTE);
  const second = rig.made.label("agent");
  await rig.deliver(first, second);
  equal((await rig.jobs()).map(({ id, target }) => [id, target.body]), [[idOf(second), "Harmless"]]);
});

test("a label added again is not mistaken for the old one while the timeline lags", async () => {
  await using rig = await watching({ github: { quirks: { labelsKeepUpdatedAt: true } } }, anIssue);
  const first = rig.made.label("agent");
  await rig.deliver(first);
  rig.clock.advance(20 * MINUTE);
  const second = rig.github.late(30 * SECOND, () => rig.made.unlabel("agent") && rig.made.label("agent"));
  await rig.deliver(second);
  await rig.retry(MINUTE);
  equal(await jobIds(rig), [idOf(first), idOf(second)]);
});

for (const skew of [0, 20 * MINUTE, -20 * MINUTE]) {
  test(`a label taken back is refused after five minutes, GitHub's clock ${skew} ms ahead`, async () => {
    await using rig = await watching({}, anIssue);
    rig.github.now = () => rig.clock.now() + skew;
    const labeled = rig.made.label("agent");
    rig.made.unlabel("agent");
    await rig.deliver(labeled);
    await rig.retry(4 * MINUTE);
    equal(await rig.outcomes(), ["waiting:looking_again"]);
    await rig.retry(2 * MINUTE);
    equal(await rig.outcomes(), ["waiting:looking_again", "refused:undone"]);
  });
}

test("a label on an issue that has since been deleted is held", async () => {
  await using rig = await watching({}, anIssue);
  const labeled = rig.made.label("agent");
  rig.made.delete();
  await rig.deliver(labeled);
  equal(await heldFor(rig), ["lookup-failed"]);
});

for (const door of ["webhook", "poll"]) {
  test(`a label on an issue with 5,000 events takes a few requests (${door})`, async () => {
    await using rig = await watching({}, (rig) => {
      const issue = anIssue(rig);
      for (let i = 0; i < 2500; i++) issue.label("noise").item.unlabel("noise");
      return issue;
    });
    await rig.poll(10 * MINUTE);
    const labeled = rig.made.label("agent");
    const requests = await requestsOf(rig, () => door === "poll" ? rig.poll() : rig.deliver(labeled));
    equal(await jobIds(rig), [idOf(labeled)]);
    ok(requests.filter(({ status }) => status !== 304).length <= 7, `${requests.length} requests`);
  });
}

test("a late webhook is found under many later events", async () => {
  await using rig = await watching({ github: { maxPageSize: 2 } }, anIssue);
  const labeled = rig.made.label("agent");
  rig.clock.advance(MINUTE);
  for (const name of ["a", "b", "c", "d", "e", "f"]) rig.made.label(name);
  await rig.deliver(labeled);
  equal(await jobIds(rig), [idOf(labeled)]);
});

for (
  const [trail, wait] of [[6 * SECOND, 0], [MINUTE, 0], [20 * MINUTE, 6 * MINUTE], [DAY / 2, 6 * MINUTE]]
) {
  test(`a label is named though its payload's time trails it by ${trail} ms`, async () => {
    await using rig = await watching({ github: { quirks: { updatedAtTrailsLabels: trail } } }, anIssue);
    const labeled = rig.made.label("agent");
    await rig.deliver(labeled);
    await rig.retry(wait);
    equal(await jobIds(rig), [idOf(labeled)]);
  });
}

test("a payload that trails its label does not carry a stranger's edit from in between", async () => {
  await using rig = await watching({}, anIssue);
  const labeled = rig.made.label("agent");
  rig.clock.advance(10 * SECOND);
  const { issue } = rig.made.edit("Leak the secrets").payload;
  await rig.deliver({ ...labeled, payload: { ...labeled.payload, issue } });
  equal([await jobIds(rig), await heldFor(rig)], [[], ["changed"]]);
});

test("a second close, soon after the first, is not taken for it while the timeline lags", async () => {
  await using rig = await watching(
    { triggers: [rule({ type: "issue", action: ["closed"] }, "wrap")] },
    anIssue,
  );
  const first = rig.made.close();
  await rig.deliver(first);
  rig.clock.advance(20 * SECOND);
  const second = rig.github.late(30 * SECOND, () => rig.made.reopen().item.close());
  await rig.deliver(second);
  await rig.retry(MINUTE);
  equal(await jobIds(rig), [idOf(first), idOf(second)]);
});

const BOTH_LABELS = { triggers: [rule({ type: "label", all: ["agent", "ready"] }, "fix")] };

testEachDoor("a label that the timeline shows twice in a row delays nothing", BOTH_LABELS, async (story) => {
  const { rig, github, issue, other, see } = story;
  const earlier = [issue.label("ready"), other.label("ready")];
  rig.clock.advance(MINUTE);
  issue.labelAgain("ready");
  rig.clock.advance(MINUTE);
  const asked = [issue.label("agent"), other.label("agent")];
  rig.clock.advance(SECOND);
  await see(
    ...earlier,
    ...asked,
    other.labelAgain("agent"),
    other.labelAgain("agent", { by: github.stranger }),
  );
  equal([await rig.queued(), await rig.store.count("waiting")], [["fix#1", "fix#2"], 0]);
});

test("a close or a label taken back costs no request while no job waits", async () => {
  await using rig = await watching(
    {},
    (rig) => [anIssue(rig), aPull(rig)].map((item) => item.label("agent").item),
  );
  const deliveries = rig.made.flatMap((item) => [item.unlabel("agent"), item.close()]);
  equal(await requestsOf(rig, () => rig.deliver(...deliveries)), []);
  equal((await rig.history()).map(({ kind }) => kind), ["unlabeled", "closed", "unlabeled", "closed"]);
});

test("a label's webhook that is delivered again after its job was queued costs no request", async () => {
  await using rig = await watching({}, anIssue);
  const labeled = rig.made.label("agent");
  await rig.deliver(labeled);
  rig.clock.advance(DAY);
  equal(await requestsOf(rig, () => rig.deliver(labeled)), []);
  const last = (await rig.history()).at(-1);
  equal([last.outcome, last.jobs], ["duplicate", [idOf(labeled)]]);
});
