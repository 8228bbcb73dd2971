// Polling goes on once a repository is mended, and when the store has gone back.
import { checkStore } from "../../src/doctor/store.ts";
import { failingRepo } from "../../src/reports/problems/polling.ts";
import { anIssue, logged, MINUTE, watching } from "../github/helpers.ts";
import { equal, match } from "../support/assert.ts";
import { test } from "../support/site.ts";
import { until } from "../support/wait.ts";

const REMEDIES = {
  "a start": (rig) => rig.restart(),
  "doctor": ({ plan, system }) => Array.fromAsync(checkStore(plan.storage, system)),
};

for (const [name, remedy] of Object.entries(REMEDIES)) {
  test(`${name} ends the backoff of a repository that was gone`, async () => {
    await using rig = await watching({ store: "valkey" }, anIssue);
    rig.github.intercept = () => Response.json({ message: "Not Found" }, { status: 404 });
    for (let cycle = 0; cycle < 17; cycle++) await rig.poll(MINUTE);
    rig.github.intercept = undefined;
    rig.made.label("agent");
    const { repos: [repo] } = await rig.poll(MINUTE);
    equal(await rig.queued(), []);
    match(failingRepo(repo, rig.clock.now()).advice, /The next try is in 1\d min/);

    await remedy(rig);
    const { summary } = await rig.poll();
    equal([await rig.queued(), summary.failing], [["fix#1"], 0]);
  });
}

for (const how of ["empty", "from a snapshot"]) {
  for (const others of [0, 12]) {
    for (const noticed of [false, true]) {
      const name = `Valkey comes back ${how} under ${others + 1} repositories, ${
        noticed ? "after a failed cycle" : "unnoticed"
      }`;
      test(`${name}: no request is skipped or repeated`, async () => {
        await using rig = await watching({ store: "valkey", env: { POLL_REPOS: "acme/*" } }, (rig) => {
          for (let i = 0; i < others; i++) rig.github.createRepo(`quiet-${i}`);
          return [anIssue(rig), anIssue(rig), anIssue(rig)];
        });
        const { valkey, made: [before, during, after] } = rig;
        if (how !== "empty") await valkey.client.save();
        before.label("agent");
        await rig.poll(MINUTE);
        equal(await rig.queued(), ["fix#1"]);
        await rig.history();

        await valkey.kill();
        during.label("agent");
        if (noticed) await rig.poller.cycle().catch(() => {});
        if (noticed) rig.poller.standBy(false);
        await valkey.resume();
        await until(() => rig.store.count("held").then(() => true, () => false), "the store to answer");
        await rig.poll(MINUTE);
        equal(await rig.queued(), ["fix#2"]);
        equal(logged(rig, "poll_position_restored").some(({ repo }) => repo === "acme/web"), true);

        after.label("agent");
        await rig.restart();
        await rig.poll(MINUTE);
        equal(await rig.queued(), ["fix#2", "fix#3"]);
      });
    }
  }
}
