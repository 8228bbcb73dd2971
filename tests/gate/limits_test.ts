// The fields that say where a rule applies, for whom, and how often.
import { jobsToday } from "../../src/jobs/daily-limit.ts";
import { equal } from "../support/assert.ts";
import { Rig } from "../support/rig.ts";
import { rule, testEachStore } from "../support/site.ts";
import { HOUR, testEachDoor } from "../support/story.ts";

const LABEL = { type: "label", any: ["agent"] };
const count = async (rig, outcome) => (await rig.outcomes()).filter((other) => other === outcome).length;

testEachDoor(
  "on.repos takes wildcards",
  {
    triggers: [rule({ ...LABEL, repos: ["other/*"] }, "far"), rule({ ...LABEL, repos: ["ACME/*"] }, "near")],
  },
  async ({ rig, github, issue, other, see }) => {
    await see(issue.label("agent"), other.label("agent", { by: github.triager }));
    equal(await rig.queued(), ["near#1"]);
  },
);

testEachDoor(
  "on.actors narrows the write check, and gives way to the next rule",
  {
    triggers: [
      rule({ ...LABEL, actors: ["stan", "acme/core"] }, "deploy"),
      rule({ ...LABEL, actors: ["WENDY"] }, "fix"),
    ],
  },
  async ({ rig, github, repo, see }) => {
    const { writer, otherWriter, admin, stranger, triager } = github;
    github.createTeam("core", { members: [otherWriter, triager] });
    for (const by of [writer, otherWriter, admin, stranger, triager]) {
      const { labeled } = repo.openIssue({ by, labels: ["agent"] });
      await see(...labeled);
    }
    equal(await rig.queued(), ["deploy#6", "fix#5"]);
    equal((await rig.outcomes()).slice(2), [
      "refused:actor-not-listed",
      "refused:author-not-allowed",
      "refused:author-not-allowed",
    ]);
  },
);

testEachDoor(
  "on.draft leaves drafts out until they are ready, and a job says which it is",
  {
    triggers: [
      rule({ type: "pull_request", action: ["opened", "ready_for_review"], draft: false }, "review"),
      rule({ type: "comment", phrase: "@agent" }, "reply"),
    ],
  },
  async ({ rig, github, repo, see }) => {
    const opened = repo.openPull({ draft: true });
    const foreign = repo.openPull({ draft: true, by: github.stranger, fork: true });
    await see(opened, foreign);
    await see(opened.item.comment("@agent look"));
    await see(opened.item.markReady(), foreign.item.markReady({ by: github.stranger }));
    equal((await rig.jobs()).map(({ flow, target }) => [flow, target.number, target.draft]), [[
      "reply",
      5,
      true,
    ], ["review", 5, false]]);
  },
);

testEachDoor(
  "run.with is copied, and later pi-dispatch keys come with their dataVersion",
  { triggers: [rule(LABEL, "fix", { with: { agent: "x", args: [1, null] }, excludeExtensions: ["web"] })] },
  async ({ rig, issue, see }) => {
    await see(issue.label("agent"));
    const [job] = await rig.jobs();
    equal([job.with, job.excludeExtensions, job.dataVersion], [{ agent: "x", args: [1, null] }, ["web"], 3]);
  },
);

testEachDoor(
  "on.maxPerDay holds further jobs for 24 hours, and counts no stranger",
  { triggers: [rule({ ...LABEL, maxPerDay: 5 }, "fix", { replicas: 2 })] },
  async ({ rig, github, repo, see }) => {
    const label = (by) => repo.openIssue().item.label("agent", { by });
    await see(label(github.triager), label(), label(), label());
    equal([(await rig.jobs()).length, await count(rig, "held:daily-limit")], [4, 1]);
    equal(await jobsToday(rig.store, rig.plan.rulebook.policy.rules[0].id, rig.clock.now()), 4);
    rig.clock.advance(23 * HOUR);
    await see(label());
    rig.clock.advance(2 * HOUR);
    await see(label());
    equal([(await rig.jobs()).length, await count(rig, "held:daily-limit")], [6, 2]);
  },
);

testEachStore("on.maxPerDay holds across instances that race", async (store) => {
  await using rig = await Rig.start({ store, triggers: [rule({ ...LABEL, maxPerDay: 20 }, "fix")] });
  await using twin = await rig.join();
  const labels = Array.from({ length: 150 }, () => rig.repo.openIssue().item.label("agent"));
  await Promise.all(labels.map((label, i) => (i % 2 ? rig : twin).deliver(label)));
  equal([(await rig.jobs()).length, await rig.store.count("held"), await rig.store.count("waiting")], [
    20,
    130,
    0,
  ]);
});

testEachStore(
  "a rule follows its repository through a rename, until another takes the name",
  async (store) => {
    await using rig = await Rig.start({ store, triggers: [rule({ ...LABEL, repos: ["acme/web"] }, "fix")] });
    const { github, repo } = rig;
    await rig.deliver(repo.openIssue().item.label("agent"));
    repo.rename("site");
    await rig.restart();
    await rig.deliver(repo.openIssue().item.label("agent"));
    await rig.deliver(github.createRepo("web").openIssue().item.label("agent"));
    await rig.deliver(repo.openIssue().item.label("agent"));
    equal((await rig.jobs()).map((job) => job.repo), ["acme/web", "acme/site", "acme/web"]);
    equal((await rig.outcomes()).at(-1), "ignored:out-of-scope");
  },
);
