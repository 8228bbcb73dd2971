// Why a request waits, for how long, and what can end it meanwhile.
import { shelved } from "../../src/store/store.ts";
import { startRig } from "../contract/face.ts";
import { PHRASE } from "../contract/story.ts";
import { heldFor } from "../github/helpers.ts";
import { equal, ok } from "../support/assert.ts";
import { faults } from "../support/github/mod.ts";
import { Rig } from "../support/rig.ts";
import { testEachStore } from "../support/site.ts";
import { HOUR, MINUTE, SECOND } from "../support/story.ts";

/** Lets time pass in steps, as a running postern sees it. */
async function pass(rig, span, step = 10 * SECOND) {
  for (let passed = 0; passed < span; passed += step) await rig.retry(step);
}

const anOldIssue = ({ github, repo }) => github.ago(HOUR, () => repo.openIssue().item);

testEachStore("a label that is never shown delays one request, and is then held", async (store) => {
  await using rig = await Rig.start({ store });
  const item = anOldIssue(rig);
  await rig.deliver(rig.github.late(48 * HOUR, () => item.label("agent")));
  equal(await rig.outcomes(), ["waiting:not_shown"]);
  await rig.retry(SECOND);
  await rig.deliver(item.comment("@agent one"));
  const waits = (await shelved(rig.store, "waiting")).map(({ value }) => value.wait.reason);
  equal(waits.sort(), ["behind_another", "not_shown"]);
  await pass(rig, 2 * MINUTE);
  equal(await rig.queued(), ["reply#1"]);

  await rig.deliver(item.comment("@agent two"));
  equal(await rig.queued(), ["reply#1", "reply#1"]);
  await pass(rig, 7 * MINUTE);
  equal(await heldFor(rig), []);
  await pass(rig, 70 * SECOND);
  equal([await heldFor(rig), await rig.store.count("waiting")], [["lookup-failed"], 0]);
  ok(!(await rig.outcomes()).includes("waiting:lookup_failed"));
});

testEachStore("a label that is shown late keeps its place", async (store) => {
  await using rig = await Rig.start({ store });
  const item = anOldIssue(rig);
  await rig.deliver(rig.github.late(20 * SECOND, () => item.label("agent")));
  await rig.retry(SECOND);
  await rig.deliver(item.comment("@agent go"));
  await pass(rig, 2 * MINUTE);
  equal((await rig.jobs()).map(({ flow }) => flow), ["fix", "reply"]);
});

testEachStore("a GitLab line comment is no failure", async (store) => {
  await using rig = await startRig("gitlab", { store, rules: [PHRASE] });
  const { face, face: { server } } = rig;
  const pull = server.ago(HOUR, () => server.createRepo("acme/web").openPull().item);
  const comments = [{ body: "@agent fix this", path: "src/app.ts", line: 1 }];
  for (const delivery of face.deliveriesOf(pull.review({ state: "notes", body: null, comments }))) {
    await rig.send(face.request(delivery));
  }
  await pass(rig, MINUTE);
  equal(await rig.queued(), [`reply#${pull.number}`]);
  ok(!JSON.stringify([await rig.history(), rig.logs]).includes("lookup_failed"));
});

testEachStore("a close ends the request of someone who was often refused before", async (store) => {
  await using rig = await Rig.start({ store });
  const { stranger: by } = rig.github;
  const item = anOldIssue(rig);
  // In the end postern puts off asking the forge about them, and a comment waits.
  for (let i = 0; !await rig.store.count("waiting"); i++) {
    ok(i < 50, "postern keeps asking about the stranger");
    await rig.deliver(item.comment(`@agent ${i}`, { by }));
  }
  rig.repo.grant(by, "write");
  await rig.deliver(item.comment("@agent now I may", { by }));
  rig.clock.advance(SECOND);
  await rig.deliver(item.close());
  await pass(rig, 3 * MINUTE);
  equal([await rig.queued(), await rig.store.count("waiting")], [[], 0]);
});

for (const [ending, expected] of [["stays open", ["fix#1"]], ["closes", []]]) {
  testEachStore(
    `a stranger's flood changes nothing for a waiting request whose item ${ending}`,
    async (store) => {
      await using rig = await Rig.start({ store });
      const item = anOldIssue(rig);
      rig.github.intercept = () => faults.serverError();
      await rig.deliver(item.label("agent"));
      rig.github.intercept = undefined;
      for (let i = 0; i < 120; i++) {
        await rig.deliver(item.comment(`@agent ${i}`, { by: rig.github.stranger }));
      }
      rig.clock.advance(10 * SECOND);
      if (ending === "closes") await rig.deliver(item.close());
      await pass(rig, 5 * MINUTE, MINUTE);
      equal([await rig.queued(), await rig.store.count("waiting")], [expected, 0]);
    },
  );
}

testEachStore("a stuck request keeps its place until all who are behind it have waited", async (store) => {
  await using rig = await Rig.start({ store });
  const { item } = rig.repo.openIssue();
  await rig.deliver(rig.github.late(HOUR, () => item.label("agent")));
  await pass(rig, 10 * SECOND);
  await rig.deliver(item.comment("@agent one"));
  await pass(rig, 100 * SECOND);
  await rig.deliver(item.comment("@agent two"));
  await pass(rig, MINUTE);
  equal(await rig.queued(), ["reply#1"]);
  await pass(rig, 80 * SECOND);
  await rig.deliver(item.comment("@agent three"));
  equal(await rig.queued(), ["reply#1", "reply#1", "reply#1"]);
});
