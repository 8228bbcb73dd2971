import { readJob } from "../../../src/jobs/read.ts";
import { equal } from "../../support/assert.ts";
import { rule, testEachWay } from "../support/forgejo/scene.ts";

/** What has become of each job, oldest first. */
async function states(rig) {
  const queued = (await rig.history()).filter(({ outcome }) => outcome === "queued");
  return await Promise.all(queued.map(async ({ jobs }) => (await readJob(rig.store, jobs[0])).state));
}

for (
  const [how, takeBack] of Object.entries({
    "removing the label": (item) => item.unlabel("agent"),
    "replacing it": (item) => item.relabel({ add: ["bug"], remove: ["agent"] }),
    "clearing all labels": (item) => item.clearLabels(),
  })
) {
  testEachWay(`${how} withdraws its waiting job, and no other`, {}, async ({ rig, issue, see }) => {
    await see(issue.label("agent"));
    await see(issue.comment("@agent go"));
    await see(takeBack(issue));
    equal(await states(rig), ["cancelled", "waiting"]);
  });
}

const NEEDS_BOTH = { triggers: [rule({ type: "label", all: ["agent", "ready"] }, "fix")] };

testEachWay(
  "taking back another label that the rule needs, in the same second, ends a request",
  NEEDS_BOTH,
  async (scene) => {
    const { rig, forgejo, issue, see } = scene;
    await see(issue.label("agent"));
    await see(issue.label("ready"), issue.unlabel("agent", { by: forgejo.otherWriter }));
    equal(await rig.queued(), []);
  },
);
