// What GitLab does to a merge request that its notes do not say, or do not say in English.
import { HOUR, MINUTE, SECOND } from "../../src/system/clock.ts";
import { startRig } from "../contract/face.ts";
import { equal } from "../support/assert.ts";
import { test } from "../support/site.ts";

/** `on` is in GitLab's own words. */
async function start(on) {
  const rig = await startRig("gitlab", { rules: [] });
  const { face, face: { server } } = rig;
  rig.setTriggers([{ on: { type: "pull_request", ...on }, run: { kind: "gitlab", flow: "go" } }]);
  const repo = server.ago(HOUR, () => server.createRepo("acme/web"));
  const pull = server.ago(
    HOUR,
    () => repo.openPull({ labels: ["agent"], reviewers: [server.otherWriter] }).item,
  );
  await rig.restart();
  await rig.poll();
  async function see(door, delivery) {
    await (door === "poll" ? rig.poll(10 * SECOND) : rig.send(face.request(delivery)));
    rig.clock.advance(2 * MINUTE);
  }
  return Object.assign(rig, { server, repo, pull, see });
}

test("gitlab: a new merge request's preparation does not keep it waiting", async () => {
  await using rig = await start({ action: ["open"] });
  const { item } = rig.repo.openPull();
  rig.clock.advance(8 * SECOND);
  item.prepare();
  await rig.poll(SECOND);
  equal(await rig.queued(), ["go#2"]);
});

for (const [door, otherDoor] of [["webhook", "poll"], ["poll", "webhook"]]) {
  for (
    const note of [
      { words: "requested review from", rest: " and removed approval" },
      { words: "hat ein Review angefordert von" },
      { words: "レビューをリクエスト", rest: "、removed approval" },
    ]
  ) {
    test(`gitlab: a review that is asked for again as "${note.words}" is one job (${door})`, async () => {
      await using rig = await start({ action: ["review_requested"], reviewers: ["walter"] });
      const asked = rig.pull.requestAgain(rig.server.otherWriter, note);
      for (const way of [door, otherDoor]) {
        await rig.see(way, asked);
        equal(await rig.queued(), ["go#1"]);
      }
    });
  }

  for (const labels of [{}, { any: ["agent"] }]) {
    test(`gitlab: synchronize is a push alone${labels.any ? ", and labels filter it" : ""} (${door})`, async () => {
      await using rig = await start({ action: ["synchronize"], ...labels });
      const { pull, see } = rig;
      await see(door, pull.edit("Other words"));
      await see(door, pull.label("bug"));
      equal(await rig.queued(), []);
      const pushed = pull.push();
      await see(door, pushed);
      await see(otherDoor, pushed);
      equal((await rig.jobs()).map(({ target }) => target.head.sha), [pushed.sha]);
    });
  }
}

test("gitlab: another note that ends in a name asks for no review", async () => {
  await using rig = await start({ action: ["review_requested"] });
  for (const body of ["requested attention from @walter", "reset approvals from @walter", "grüßt @stan"]) {
    rig.pull.begin();
    rig.pull.systemNote(body, rig.server.writer);
  }
  await rig.poll(MINUTE);
  equal(await rig.outcomes(), []);
});
