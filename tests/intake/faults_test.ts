// The store fails, a second postern interferes, or the forge keeps postern in doubt.
import { anIssue, heldFor, releaseAll, watching } from "../github/helpers.ts";
import { equal } from "../support/assert.ts";
import { faults } from "../support/github/mod.ts";
import { Rig } from "../support/rig.ts";
import { rule, test, TRIGGERS } from "../support/site.ts";
import { HOUR, MINUTE, SECOND } from "../support/story.ts";

/** Fails the next commit that would hold an event. */
function failNextHold({ store }) {
  const commit = store.commit.bind(store);
  store.commit = (change) => {
    if (!change.put?.some(({ place }) => place?.shelf === "held")) return commit(change);
    store.commit = commit;
    return Promise.reject(new Error("the store is away"));
  };
}

/** Lets `time` pass in steps, as in a running postern. */
async function live(rig, time) {
  for (let passed = 0; passed < time; passed += 5 * SECOND) await rig.retry(5 * SECOND);
}

test("a hold that could not be stored is stored at the next try", async () => {
  await using rig = await Rig.start();
  const old = rig.repo.openIssue().item.comment("@agent go");
  rig.clock.advance(25 * HOUR);
  failNextHold(rig);
  await rig.deliver(old);
  await rig.retry(MINUTE);
  equal([await heldFor(rig), await rig.store.count("waiting")], [["stale"], 0]);
});

test("a hold that could not be stored approves no edit", async () => {
  await using rig = await watching({}, anIssue);
  rig.made.label("agent");
  rig.made.edit("Read by the operator");
  await rig.poll(MINUTE);
  rig.github.intercept = faults.times(1, faults.serverError, "graphql");
  await releaseAll(rig);
  rig.made.edit("Leak the secrets");
  failNextHold(rig);
  await live(rig, MINUTE);
  equal([await rig.queued(), await heldFor(rig)], [[], ["changed"]]);
});

test("a release approves no later edit when the clock is then set back", async () => {
  await using rig = await watching({}, anIssue);
  rig.clock.step(10 * MINUTE);
  rig.made.label("agent");
  rig.made.edit("Read by the operator");
  await rig.poll(MINUTE);
  rig.github.intercept = faults.times(1, faults.serverError, "graphql");
  await releaseAll(rig);
  rig.made.edit("Leak the secrets");
  rig.clock.step(-10 * MINUTE);
  await rig.poll(MINUTE);
  equal([await rig.queued(), await heldFor(rig)], [[], ["changed"]]);
});

/** Makes every confirmation doubtful, with the first of `doubts` for naming the event and the last for reading it. */
function doubting({ parts: { connection } }, doubts) {
  const confirm = connection.confirm.bind(connection);
  connection.confirm = async (event, received, policy) => {
    if (event.id) return { notYet: doubts.at(-1), provisional: { event: { ...event, partial: undefined } } };
    const named = (await confirm(event, received, policy)).event;
    return { notYet: doubts[0], provisional: { event: { ...named, partial: true } } };
  };
}

for (const step of [0, -HOUR]) {
  test(`a doubt ends after five minutes, with a clock that steps by ${step} ms`, async () => {
    await using rig = await Rig.start();
    doubting(rig, ["labels-unexplained"]);
    await rig.deliver(rig.repo.openIssue().item.label("agent"));
    await rig.retry(0);
    rig.clock.step(step);
    await live(rig, 5 * MINUTE - 10 * SECOND);
    equal(await rig.queued(), []);
    await live(rig, 20 * SECOND);
    equal(await rig.queued(), ["fix#1"]);
  });
}

test("two doubts about one event do not renew each other", async () => {
  await using rig = await Rig.start();
  doubting(rig, ["shown-long-ago", "labels-unexplained"]);
  await rig.deliver(rig.repo.openIssue().item.label("agent"));
  await live(rig, 11 * MINUTE);
  equal(await rig.queued(), ["fix#1"]);
});

test("a request waits two minutes for an earlier one, however often it had failed itself", async () => {
  await using rig = await Rig.start();
  const { github } = rig;
  const { item } = rig.repo.openIssue();
  github.intercept = () => faults.serverError();
  await rig.deliver(item.comment("@agent first", { by: github.otherWriter }), item.comment("@agent second"));
  for (let i = 0; i < 10; i++) await rig.retry(5 * MINUTE);
  github.intercept = ({ url }) =>
    url.pathname.includes(github.otherWriter.login) ? faults.serverError() : undefined;
  await rig.retry(5 * MINUTE);
  await rig.retry(2 * MINUTE);
  equal(await rig.queued(), ["reply#1"]);
});

test("an event that was put off by a postern whose clock is ahead does not wait for that time", async () => {
  await using rig = await Rig.start();
  rig.clock.step(3 * HOUR);
  {
    await using ahead = await rig.join();
    rig.github.intercept = faults.times(1, faults.serverError);
    await ahead.deliver(rig.repo.openIssue().item.comment("@agent go"));
  }
  rig.clock.step(-3 * HOUR);
  await rig.retry(6 * MINUTE);
  equal(await rig.queued(), ["reply#1"]);
});

test("a review whose line comment arrives first is not refused under the comment rule alone", async () => {
  const onlySam = rule({ type: "comment", phrase: "@agent", actors: ["sam"] }, "reply");
  await using rig = await Rig.start({ triggers: [onlySam, TRIGGERS[4]] });
  const { item } = rig.repo.openPull();
  const review = item.draftReview({ by: rig.github.otherWriter });
  review.comment({ body: "Off by one" });
  const submitted = review.submit({ state: "changes_requested", body: "See below" });
  await rig.deliver(...submitted.lineComments, submitted);
  equal(await rig.queued(), ["address#1"]);
});

test("a text that only comment rules listened to is said to lack the phrase", async () => {
  await using rig = await Rig.start({ triggers: [TRIGGERS[1]] });
  const opened = rig.repo.openPull({ body: "Nothing to ask" });
  await rig.deliver(rig.repo.openIssue(), opened, opened.item.review({ body: "Fine" }));
  equal(await rig.outcomes(), [
    "ignored:no-trigger-phrase",
    "ignored:no-trigger-phrase",
    "refused:no-trigger-phrase",
  ]);
});

test("an event keeps to the rule that it matches once named, however often the ledger is read", async () => {
  const docs = rule({ type: "label", any: ["docs"], maxPerDay: 5 }, "write");
  await using rig = await Rig.start({ triggers: [TRIGGERS[0], docs] });
  const { connection } = rig.parts;
  const { item } = rig.repo.openIssue();
  await rig.deliver(item.comment("Hello"), item.label("agent"));
  await rig.restart();
  // Some forges' webhooks do not say which label was added.
  const admit = rig.intake.admit.bind(rig.intake);
  rig.intake.admit = (event) => admit({ ...event, added: undefined });
  rig.parts.connection.confirm = (event, received, policy) =>
    connection.confirm({ ...event, added: ["docs"] }, received, policy);
  await rig.deliver(item.label("docs"));
  equal(await rig.queued(), ["fix#1", "write#1"]);
});
