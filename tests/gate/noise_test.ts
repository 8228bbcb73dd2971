// Deliveries that can never be requests are counted, and leave no line.
import { dashboardFor } from "../../src/dashboard/app.ts";
import { readStatus } from "../../src/reports/status.ts";
import { equal, match } from "../support/assert.ts";
import { Rig } from "../support/rig.ts";
import { testEachStore } from "../support/site.ts";

const noise = (event) => ({ event, guid: crypto.randomUUID(), payload: { action: "completed" } });

testEachStore(
  "checks and pushes are counted by type, and get no line in the history or the log",
  async (store) => {
    await using rig = await Rig.start({ store });
    await rig.deliver(rig.repo.openIssue().item.label("agent"));
    const logged = rig.logs.length;
    equal(await rig.deliver(...["check_run", "check_run", "status", "push", "workflow_run"].map(noise)), 200);
    equal([await rig.outcomes(), rig.logs.length], [["queued"], logged]);

    const counters = await rig.store.history.counters();
    equal([counters["noise github check_run"], counters["noise github push"]], [2, 1]);
    const { totalDeliveries, day } = await readStatus(rig.store, rig.clock.now());
    equal([totalDeliveries, day.seen.webhook, day.outcomes.ignored], [6, 6, 5]);
    const metrics = await dashboardFor(rig.store, { clock: rig.clock })(
      new Request("http://localhost/metrics"),
    );
    match(await metrics.text(), /^postern_noise_total\{forge="github",type="check_run"\} 2$/m);
  },
);

testEachStore("a type that no rule wants today still gets its line, as another rule could", async (store) => {
  await using rig = await Rig.start({ store, flags: { labels: ["agent"] } });
  await rig.deliver(rig.repo.openIssue().item.comment("@agent go"));
  equal(await rig.outcomes(), ["ignored:unhandled-event"]);
});

testEachStore("a sender cannot make counters without end", async (store) => {
  await using rig = await Rig.start({ store });
  await rig.deliver(...Array.from({ length: 300 }, (_, i) => noise(`made_up_${i}`)));
  await rig.history();
  const counters = await rig.store.history.counters();
  equal([
    Object.keys(counters).filter((name) => name.startsWith("noise")).length,
    counters["noise github other"],
  ], [201, 100]);
});
