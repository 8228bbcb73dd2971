// A waiting job is cancelled when its request is taken back.
import { cancel, retry } from "../../src/jobs/control.ts";
import { readJob } from "../../src/jobs/read.ts";
import { DAY } from "../../src/system/clock.ts";
import { startRig } from "../contract/face.ts";
import { PULL_LABEL } from "../contract/story.ts";
import { GitLab } from "../forges/support/gitlab.ts";
import { heldFor, releaseAll, requestsOf, watching } from "../github/helpers.ts";
import { equal, ok } from "../support/assert.ts";
import { faults, signedRequest } from "../support/github/mod.ts";
import { Rig } from "../support/rig.ts";
import { rule, SECRET, STORES, test, TRIGGERS } from "../support/site.ts";
import { HOUR, MINUTE, SECOND, testEachDoor } from "../support/story.ts";

const jobStoreOf = ({ store, intake, clock }) => ({ store, journal: intake.journal, clock });

/** Every job so far, as `flow#number state`. */
async function states(rig) {
  const queued = (await rig.history()).filter(({ outcome }) => outcome === "queued");
  return Promise.all(
    queued.flatMap(({ flow, number, jobs }) =>
      jobs.map(async (id) => `${flow}#${number} ${(await readJob(rig.store, id)).state}`)
    ),
  );
}

for (const store of STORES) {
  testEachDoor(
    `a label that is taken back cancels its job, and no other, on ${store}`,
    { store },
    async (story) => {
      const { rig, issue, other, pull, see } = story;
      await see(
        issue.label("agent"),
        issue.label("bug"),
        issue.comment("@agent go"),
        other.label("agent"),
        pull.label("agent"),
      );
      await see(issue.unlabel("bug"), other.unlabel("agent"), pull.unlabel("agent"));
      equal((await states(rig)).sort(), [
        "audit#3 cancelled",
        "fix#1 waiting",
        "fix#2 cancelled",
        "reply#1 waiting",
      ]);
      equal(await rig.queued(), ["fix#1", "reply#1"]);
    },
  );

  testEachDoor(`asking again after a cancellation is a new job, on ${store}`, { store }, async (story) => {
    const { rig, issue, see } = story;
    await see(issue.label("agent"));
    await see(issue.unlabel("agent"));
    await see(issue.label("agent"));
    equal(await states(rig), ["fix#1 cancelled", "fix#1 waiting"]);
  });
}

testEachDoor(
  "a close cancels what waits, but not its own rule's job or its comment's",
  { triggers: [...TRIGGERS, rule({ type: "issue", action: ["closed"] }, "wrap")] },
  async ({ rig, issue, pull, see }) => {
    await see(issue.label("agent"), issue.comment("@agent earlier"), pull.push());
    rig.clock.advance(MINUTE);
    const closing = [issue.comment("@agent sum it up"), issue.close(), pull.merge()];
    await see(...closing);
    await rig.deliver(...closing);
    equal((await states(rig)).sort(), [
      "fix#1 cancelled",
      "reply#1 cancelled",
      "reply#1 waiting",
      "review#3 cancelled",
      "wrap#1 waiting",
    ]);
  },
);

testEachDoor(
  "a job stands until the last label that asks for it is gone",
  { triggers: [rule({ type: "label", any: ["a", "b"] }, "fix", { replicas: 2 })] },
  async ({ rig, issue, see }) => {
    await see(issue.label("a"));
    await see(issue.label("b"));
    await see(issue.unlabel("a"));
    equal(await states(rig), ["fix#1 waiting", "fix#1 waiting"]);
    await see(issue.unlabel("b"));
    equal(await states(rig), ["fix#1 cancelled", "fix#1 cancelled"]);
  },
);

for (const gap of [0, SECOND, 20 * MINUTE]) {
  testEachDoor(
    `a late or repeated delivery withdraws no request made ${gap} ms later`,
    {},
    async ({ rig, issue, other }) => {
      await rig.deliver(issue.label("agent"));
      rig.clock.advance(SECOND);
      const late = [issue.unlabel("agent"), other.close()];
      rig.clock.advance(gap);
      await rig.deliver(
        issue.label("agent"),
        other.reopen(),
        other.comment("@agent go", { by: rig.github.otherWriter }),
      );
      await rig.deliver(...late, ...late);
      await rig.poll();
      equal(await rig.queued(), ["fix#1", "reply#2"]);
    },
    ["webhook"],
  );
}

testEachDoor("a label does not coalesce into a job that an operator cancelled", {
  triggers: [rule({ type: "label", any: ["a", "b"] }, "fix")],
}, async (story) => {
  const { rig, issue, see } = story;
  await see(issue.label("a"));
  await cancel(jobStoreOf(rig), (await rig.jobs())[0].id);
  await see(issue.label("b"));
  equal(await states(rig), ["fix#1 cancelled", "fix#1 waiting"]);
});

testEachDoor(
  "a close takes back a request that was waiting out an outage",
  {},
  async ({ rig, github, issue }) => {
    github.intercept = () => faults.serverError();
    await rig.deliver(issue.comment("@agent go"));
    rig.clock.advance(MINUTE);
    await rig.deliver(issue.close());
    github.intercept = undefined;
    await rig.retry(MINUTE);
    equal([await rig.queued(), await rig.store.count("waiting")], [[], 0]);
  },
  ["webhook"],
);

for (const store of STORES) {
  for (
    const [what, ask] of [["comment", (item) => item.comment("@agent go")], [
      "label",
      (item) => item.label("agent"),
    ]]
  ) {
    testEachDoor(
      `a ${what} gets no job once its item has closed, however long the outage, on ${store}`,
      { store },
      async ({ rig, github, issue }) => {
        github.intercept = () => faults.serverError();
        await rig.deliver(ask(issue));
        await rig.retry(MINUTE);
        await rig.deliver(issue.close());
        for (let i = 0; i < 10; i++) await rig.retry(MINUTE);
        github.intercept = undefined;
        await rig.retry(5 * MINUTE);
        equal([await states(rig), await rig.store.count("waiting")], [[], 0]);
        equal((await rig.outcomes()).at(-1), "refused:item-closed");
      },
      ["webhook"],
    );
  }
}

testEachDoor(
  "a held request ends when it is taken back, so that no release starts it",
  { triggers: [rule({ type: "label", any: ["agent"], maxPerDay: 1 }, "fix")] },
  async ({ rig, repo, see }) => {
    const items = Array.from({ length: 4 }, () => repo.openIssue().item);
    for (const item of items) await see(item.label("agent"));
    await see(items[1].unlabel("agent"), items[2].close(), items[3].label("bug"), items[3].unlabel("bug"));
    equal(await heldFor(rig), ["daily-limit"]);
    await releaseAll(rig);
    equal(await rig.queued(), ["fix#5", "fix#8"]);
  },
);

testEachDoor(
  "a late delivery ends no held request that is newer",
  { triggers: [rule({ type: "label", any: ["agent"], maxPerDay: 1 }, "fix")] },
  async ({ rig, issue, other }) => {
    await rig.deliver(other.label("agent"));
    issue.label("agent");
    const late = [issue.unlabel("agent"), issue.close()];
    issue.reopen();
    await rig.deliver(issue.label("agent"), ...late);
    equal(await heldFor(rig), ["daily-limit"]);
  },
  ["webhook"],
);

testEachDoor(
  "a repeated close does not cancel a job that an operator has retried since",
  {},
  async (story) => {
    const { rig, issue, see } = story;
    await see(issue.label("agent"));
    const [{ id }] = await rig.jobs();
    await cancel(jobStoreOf(rig), id);
    const close = issue.close();
    await see(close);
    rig.clock.advance(MINUTE);
    await retry(jobStoreOf(rig), id);
    await rig.deliver(close);
    equal(await states(rig), ["fix#1 waiting"]);
  },
);

for (const [when, wait] of [["at once", 10 * SECOND], ["after downtime", HOUR]]) {
  testEachDoor(
    `a close cancels a job that another postern accepted and died before it queued, ${when}`,
    {},
    async ({ rig, issue }) => {
      {
        await using dying = await rig.join();
        const commit = dying.store.commit.bind(dying.store);
        let isDead = false;
        dying.store.commit = (change) => {
          isDead ||= !!change.enqueue;
          return isDead ? Promise.reject(new Error("killed")) : commit(change);
        };
        await dying.deliver(issue.label("agent"));
      }
      rig.clock.advance(SECOND);
      await rig.deliver(issue.close());
      // The queue refuses the first try, so the close looks once more before the job is there.
      const commit = rig.store.commit.bind(rig.store);
      rig.store.commit = (change) => change.enqueue ? Promise.reject(new Error("full")) : commit(change);
      await rig.retry(wait);
      rig.store.commit = commit;
      for (let i = 0; i < 3; i++) await rig.retry(wait);
      equal([await states(rig), await rig.store.count("waiting")], [["fix#1 cancelled"], 0]);
    },
    ["webhook"],
  );
}

testEachDoor("a job that a new issue's phrase asked for too outlasts the label", {}, async (story) => {
  const { rig, repo, see } = story;
  const opened = repo.openIssue({ body: "@agent go" });
  await see(opened.item.label("agent"), opened);
  await see(opened.item.unlabel("agent"));
  equal((await rig.jobs()).length, 1);
});

test("a held opening outlasts a label that it came with, on GitLab", async () => {
  const rules = [[{ type: "pull_request", action: ["opened"] }, "review"], PULL_LABEL];
  await using rig = await startRig("gitlab", { rules });
  const { server } = rig.face;
  const repo = server.createRepo("acme/web");
  await rig.poll();
  const { item } = repo.openPull({ labels: ["agent"] });
  rig.clock.advance(2 * SECOND);
  item.edit("Other words", { by: server.triager });
  await rig.poll(SECOND);
  equal(await heldFor(rig), ["changed"]);
  item.unlabel("agent");
  await rig.poll(2 * MINUTE);
  equal(await heldFor(rig), ["changed"]);
});

for (const [order, expected] of [["before", []], ["after", ["fix#1"]]]) {
  test(`a label ${order} a close waits to be named, and ends only if the close followed it`, async () => {
    await using rig = await Rig.start({ github: { quirks: { labelsKeepUpdatedAt: true } } });
    const { item } = rig.repo.openIssue();
    const acts = [() => item.label("agent"), () => item.close()];
    const sent = (order === "before" ? acts : acts.toReversed()).map((act) => {
      rig.clock.advance(2 * SECOND);
      return act();
    });
    const [label, close] = order === "before" ? sent : sent.toReversed();
    rig.clock.advance(2 * SECOND);
    rig.github.intercept = faults.serverError;
    await rig.deliver(label);
    rig.github.intercept = undefined;
    await rig.deliver(close);
    await rig.retry(MINUTE);
    equal([await rig.queued(), await rig.store.count("waiting")], [expected, 0]);
  });
}

test("a close that waited out days of downtime is not given up at its first failure", async () => {
  await using rig = await Rig.start();
  const { item } = rig.repo.openIssue();
  await rig.deliver(item.label("agent"));
  rig.clock.advance(MINUTE);
  rig.github.intercept = faults.serverError;
  await rig.deliver(item.close());
  await rig.retry(2 * DAY);
  rig.github.intercept = undefined;
  await rig.retry(MINUTE);
  equal(await states(rig), ["fix#1 cancelled"]);
});

test("a close that the forge never confirms is given up in the end", async () => {
  await using rig = await Rig.start();
  const { item } = rig.repo.openIssue();
  await rig.deliver(item.label("agent"));
  rig.github.intercept = faults.serverError;
  await rig.deliver(item.close());
  for (let tries = 0; tries < 300; tries++) await rig.retry(5 * MINUTE);
  equal((await rig.outcomes()).at(-1), "ignored:withdrawal-unconfirmed");
});

test("a close cancels a push that was dated by a clock that had just stepped ahead", async () => {
  const gitlab = new GitLab();
  await using rig = await gitlab.start();
  await rig.plan.connections[0].identify();
  rig.clock.step(3 * HOUR);
  await gitlab.play(() => gitlab.pull.push());
  rig.clock.advance(MINUTE);
  await gitlab.play(() => gitlab.pull.merge());
  equal(await states(rig), ["review#7 cancelled"]);
});

test("a held push that polling only suspected has its end in the history", async () => {
  await using rig = await watching({ github: { quirks: { activityForbidden: true } } }, () => {});
  const { item } = rig.repo.openPull();
  rig.clock.advance(MINUTE);
  item.push();
  await rig.poll(MINUTE);
  equal((await heldFor(rig)).length, 2);
  item.close();
  await rig.poll(MINUTE);
  equal((await rig.outcomes()).filter((outcome) => outcome === "refused:item-closed").length, 2);
});

test("a review is polled though its pull request's author, a stranger, has closed that since", async () => {
  await using rig = await watching(
    {},
    ({ repo, github }) => repo.openPull({ by: github.stranger, fork: true }).item,
  );
  rig.made.review({ state: "changes_requested", body: "Look for anything malicious" });
  rig.clock.advance(MINUTE);
  rig.made.close({ by: rig.github.stranger });
  await rig.poll(MINUTE);
  equal(await rig.queued(), ["address#1"]);
});

test("a stranger who keeps closing their own item costs no look at its timeline", async () => {
  await using rig = await Rig.start();
  const by = rig.github.stranger;
  const { item } = rig.repo.openIssue({ by });
  await rig.deliver(item.label("agent"));
  const requests = await requestsOf(rig, async () => {
    for (let i = 0; i < 50; i++) await rig.deliver(item.close({ by }), item.reopen({ by }));
    await rig.retry(MINUTE);
  });
  ok(requests.length <= 8, `${requests.length} requests`);
  equal(await states(rig), ["fix#1 waiting"]);
});

test("a pull request is polled though the agent has closed it since it was opened", async () => {
  await using rig = await watching({}, () => {});
  const { item } = rig.repo.openPull();
  rig.clock.advance(MINUTE);
  item.close({ by: rig.github.agent });
  await rig.poll(MINUTE);
  equal(await rig.queued(), ["review#1"]);
});

testEachDoor(
  "a held request ends when another label that its rule needs is taken back",
  { triggers: [rule({ type: "label", all: ["agent", "ready"], maxPerDay: 1 }, "fix")] },
  async ({ rig, issue, other, see }) => {
    for (const item of [other, issue]) for (const label of ["agent", "ready"]) await see(item.label(label));
    equal(await heldFor(rig), ["daily-limit"]);
    await see(issue.unlabel("agent"));
    equal(await heldFor(rig), []);
  },
);

test("a request that the forge never shows is not left held on an item that has closed", async () => {
  await using rig = await Rig.start();
  const { item } = rig.github.ago(HOUR, () => rig.repo.openPull());
  await rig.deliver(rig.github.late(DAY, () => item.comment("@agent go")));
  rig.clock.advance(MINUTE);
  await rig.deliver(item.close());
  for (let minutes = 0; minutes < 12; minutes++) await rig.retry(MINUTE);
  equal([await heldFor(rig), (await rig.outcomes()).at(-1)], [[], "refused:item-closed"]);
});

for (
  const [what, takeBack] of Object.entries({
    label: (item) => item.unlabel("agent"),
    close: (item) => item.close(),
  })
) {
  test(`a ${what} in a label's own second ends it, though its timeline was read just before`, async () => {
    await using rig = await Rig.start();
    const { item } = rig.repo.openIssue();
    const commit = rig.store.commit.bind(rig.store);
    rig.store.commit = async (change) => {
      if (!change.put?.some(({ key }) => key.startsWith("ended:"))) return await commit(change);
      rig.store.commit = commit;
      await rig.service.door.app.fetch(
        signedRequest("http://127.0.0.1/", takeBack(item), { secret: SECRET }),
      );
      return await commit(change);
    };
    await rig.deliver(item.label("agent"));
    await rig.retry(5 * MINUTE);
    equal([await rig.queued(), (await rig.outcomes()).at(-1)], [
      [],
      what === "label" ? "refused:undone" : "refused:item-closed",
    ]);
  });
}
