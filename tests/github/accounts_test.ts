// Write access is looked up live, and belongs to an account rather than to a login.
import { equal } from "../support/assert.ts";
import { faults } from "../support/github/mod.ts";
import { rule, test } from "../support/site.ts";
import { anIssue, heldFor, MINUTE, SECOND, watching } from "./helpers.ts";

test("only admin, maintain and write count, whatever the role is called", async () => {
  await using rig = await watching({}, anIssue);
  const { github, repo } = rig;
  const allowed = [];
  for (const role of ["admin", "maintain", "write", "triage", "read", "none"]) {
    const by = github.createAccount(`${role}-user`);
    repo.grant(by, role, "custom-admin");
    await rig.deliver(rig.made.comment("@agent go", { by }));
    if ((await rig.jobs()).some(({ trigger }) => trigger.sender.id === by.id)) allowed.push(role);
  }
  equal(allowed, ["admin", "maintain", "write"]);
});

test("a template's label is the stranger's, through either door", async () => {
  await using rig = await watching();
  const opened = rig.repo.openIssue({ by: rig.github.stranger, labels: ["agent"] });
  await rig.deliver(opened, ...opened.labeled);
  await rig.poll(MINUTE);
  equal([await rig.queued(), await heldFor(rig)], [[], []]);
});

test("bots and Copilot are refused unless a rule lists them", async () => {
  await using rig = await watching({}, anIssue);
  const { bot, copilot } = rig.github;
  const ask = () => rig.deliver(...[bot, copilot].map((by) => rig.made.comment("@agent go", { by })));
  await ask();
  equal(await rig.outcomes(), ["refused:author-not-allowed", "refused:author-not-allowed"]);
  rig.setTriggers([rule({ type: "comment", phrase: "@agent", bots: [bot.login, copilot.id] }, "reply")]);
  await rig.restart();
  await ask();
  equal(await rig.queued(), ["reply#1", "reply#1"]);
});

test("a login that passes from a stranger to a writer gives the stranger nothing", async () => {
  await using rig = await watching({}, anIssue);
  const { stranger, writer } = rig.github;
  const asked = rig.made.comment("@agent go", { by: stranger });
  stranger.rename("gone");
  writer.rename("stan");
  await rig.deliver(asked);
  equal(await rig.outcomes(), ["refused:author-not-allowed"]);
});

test("a renamed writer's request stands, even while GitHub's answers disagree", async () => {
  await using rig = await watching({}, anIssue);
  const asked = rig.made.comment("@agent go");
  rig.clock.advance(SECOND);
  rig.github.writer.rename("wendy-2");
  rig.github.lag = ({ endpoint }) => endpoint === "GET /user/{id}" ? 30 * SECOND : 0;
  await rig.deliver(asked);
  await rig.retry(MINUTE);
  equal(await rig.queued(), ["reply#1"]);
});

test("a deleted account starts nothing, and stalls no feed", async () => {
  await using rig = await watching({}, anIssue);
  const { writer, otherWriter } = rig.github;
  const asked = rig.made.comment("@agent go");
  rig.made.label("agent");
  writer.delete();
  rig.made.comment("@agent go", { by: otherWriter });
  await rig.deliver(asked);
  await rig.poll(MINUTE);
  equal((await rig.jobs()).map(({ trigger }) => trigger.sender.id), [otherWriter.id]);
  equal(await rig.store.count("waiting"), 0);
});

test("a failed permission lookup is tried again, never taken for a no", async () => {
  await using rig = await watching({}, anIssue);
  const { github, repo } = rig;
  github.intercept = faults.times(1, faults.serverError, "permission");
  await rig.deliver(rig.made.comment("@agent go"));
  repo.grant(github.agent, "read");
  await rig.retry(MINUTE);
  equal([await rig.queued(), await rig.store.count("waiting")], [[], 1]);
  repo.grant(github.agent, "write");
  await rig.retry(MINUTE);
  equal(await rig.queued(), ["reply#1"]);
});

test("a yes lasts a minute at most, and a no not at all", async () => {
  await using rig = await watching({}, anIssue);
  const { writer } = rig.github;
  for (const [role, wait] of [["write", 0], ["read", MINUTE], ["write", SECOND]]) {
    rig.clock.advance(wait);
    rig.repo.grant(writer, role);
    await rig.deliver(rig.made.comment("@agent go"));
  }
  equal(await rig.outcomes(), ["queued", "refused:author-not-allowed", "queued"]);
});

test("a role given as the permission counts as that role, and an unknown one holds", async () => {
  await using rig = await watching({ github: { quirks: { rolesAsPermissions: true } } }, anIssue);
  for (const role of ["maintain", "triage", "steward"]) {
    const by = rig.github.createAccount(`${role}-user`);
    rig.repo.grant(by, role);
    await rig.deliver(rig.made.comment("@agent go", { by }));
  }
  equal(await rig.outcomes(), ["queued", "refused:author-not-allowed", "held:lookup-failed"]);
});
