import { HOUR, MINUTE, SECOND } from "../../src/system/clock.ts";
import { equal, match } from "../support/assert.ts";
import { test } from "../support/site.ts";
import { API, Azure } from "./support/azure.ts";
import { json } from "./support/forge.ts";

const IN_WEB = { repository: "web" };

test("azure: a Bug's text is its steps to reproduce", async () => {
  const azure = new Azure();
  await using rig = await azure.start();
  const fields = { "System.Description": undefined, "Microsoft.VSTS.TCM.ReproSteps": "<p>Click twice</p>" };
  await azure.play(azure.create("agent", { fields }));
  equal((await rig.jobs()).map(({ target }) => target.body), ["<p>Click twice</p>"]);
});

test("azure: a change put in a writer's name is still its maker's", async () => {
  const azure = new Azure();
  await using rig = await azure.start();
  const who = { by: azure.stranger, as: azure.writer };
  await azure.play(
    azure.create("agent", who),
    azure.retag("", "agent", who),
    azure.comment("@agent go", who),
  );
  equal(
    await rig.outcomes().then((all) => all.filter((one) => !one.startsWith("ignored"))),
    Array(3).fill("refused:author-not-allowed"),
  );
});

test("azure: a hook on probation is a problem for doctor and for a running postern", async () => {
  const azure = new Azure();
  await using rig = await azure.start();
  const [connection] = rig.plan.connections;
  azure.hooks.push({
    eventType: "git.push",
    status: "onProbation",
    consumerInputs: { url: "https://ci.example/" },
  });
  equal(await connection.checkUp(), []);
  azure.hooks[2].status = "onProbation";
  const problem = "the service hook for workitem.commented is on probation, so its events are lost";
  equal((await connection.checkUp()).map(({ message }) => message), [problem]);
  equal(await azure.problems(), [`fail: ${problem}`]);
});

test("azure: Retry-After is obeyed, even on an answer that succeeds", async () => {
  const azure = new Azure();
  await using rig = await azure.start();
  azure.interfere = (url) => {
    if (!url.pathname.includes("revisions")) return;
    azure.interfere = () => {};
    return json(azure.revisions[0], 200, { "retry-after": "30" });
  };
  await azure.deliver(azure.comment("@agent go"));
  match((await rig.history())[0].detail, /rate limited/);
  const asked = azure.asked.length;
  await rig.retry(20 * SECOND);
  equal(azure.asked.length, asked);
  await rig.retry(20 * SECOND);
  equal(await rig.queued(), ["reply#7"]);
});

test("azure: a phrase counts in a new item's body", async () => {
  const azure = new Azure();
  await using rig = await azure.start({ triggers: azure.triggers.slice(0, 2) });
  const fields = { "System.Description": "<div>@agent go</div>" };
  await azure.play(
    () => azure.create(undefined, { fields, by: azure.stranger }),
    () => azure.create("agent", { fields }),
    () => azure.open({ description: "@agent go" }),
  );
  equal((await rig.jobs()).map(({ target }) => target.type), ["issue", "pull_request"]);
});

test("azure: editing the phrase into one's own recent comment is asking, once", async () => {
  const azure = new Azure();
  await using rig = await azure.start({ triggers: [azure.triggers[1]] });
  azure.open();
  const publishedDate = new Date(azure.now()).toISOString();
  await azure.play(
    ...[1, 2, 3].map((id) => azure.comment("@agnet go", { id })),
    azure.comment("@agent go", { id: 4 }),
  );
  rig.clock.advance(10 * MINUTE);
  await azure.play(
    azure.comment("@agent go", { id: 1, version: 2 }),
    azure.comment("@agent go now", { id: 1, version: 3 }),
    azure.comment("@agent go", { id: 2, version: 2, by: azure.colleague }),
    azure.comment("@agent go now", { id: 4, version: 2 }),
    azure.pullComment("@agent go", { publishedDate }),
    azure.pullComment("@agent go now", { publishedDate }),
  );
  rig.clock.advance(HOUR);
  await azure.play(azure.comment("@agent go", { id: 3, version: 2 }));
  equal((await rig.jobs()).map(({ id }) => id), [
    "az-w7-4-comment",
    "az-w7-1-comment",
    "az-pr7-c1-1799053200000",
  ]);
});

test("azure: creating and assigning a work item", async () => {
  const azure = new Azure();
  const { agent, stranger, colleague } = azure;
  const triggers = [
    azure.rule({ type: "issue", action: ["assigned"], assignees: [agent.uniqueName] }, "take", IN_WEB),
    azure.rule({ type: "issue", action: ["created"] }, "triage", IN_WEB),
  ];
  await using rig = await azure.start({ triggers });
  await azure.play(
    () => azure.create(undefined, { by: stranger }),
    () => azure.assign(agent, { by: stranger }),
    () => azure.assign({ ...colleague, displayName: `x <${agent.uniqueName}>` }),
    () => azure.create(undefined),
  );
  rig.clock.advance(MINUTE);
  await azure.play(azure.assign(agent));
  equal(await rig.queued(), ["take#7", "triage#7"]);
});

test("azure: drafts, publishing and review requests", async () => {
  const azure = new Azure();
  const { agent, stranger, colleague } = azure;
  const triggers = [
    azure.rule(
      { type: "pull_request", action: ["review_requested"], reviewers: [agent.uniqueName] },
      "asked",
    ),
    azure.rule({ type: "pull_request", action: ["ready_for_review"] }, "ready"),
    azure.rule({ type: "pull_request", action: ["created", "updated"], draft: false }, "review"),
  ];
  await using rig = await azure.start({ triggers });
  for (
    const act of [
      () => azure.open({ isDraft: true }),
      () => azure.addReviewers([colleague]),
      () => azure.addReviewers([agent], { by: stranger }),
      () => azure.addReviewers([colleague, agent]),
      () => azure.publish({ by: stranger }),
      () => azure.publish(),
      () => azure.update({ description: "Edited later" }),
    ]
  ) {
    await azure.play(act);
    rig.clock.advance(MINUTE);
  }
  equal((await rig.jobs()).map(({ flow, target }) => [flow, target.draft, target.body]), [
    ["asked", true, "B"],
    ["ready", false, "B"],
  ]);
});

const ASKING = [
  ["none is named", (azure) => azure.open(), 0, "queued"],
  ["another is named", (azure) => azure.open(), 1, "queued"],
  [
    "it may have been one before",
    (azure) => azure.open({ reviewers: [azure.writer] }),
    0,
    "held:unverifiable",
  ],
];
for (const [how, open, named, outcome] of ASKING) {
  test(`azure: the agent is one of several reviewers added at once, and ${how}`, async () => {
    const azure = new Azure();
    const { agent, colleague, stranger } = azure;
    const on = { type: "pull_request", action: ["review_requested"], reviewers: [agent.uniqueName] };
    await using rig = await azure.start({ triggers: [azure.rule(on, "asked")] });
    open(azure);
    await azure.play(azure.addReviewers([colleague, agent], { named }));
    rig.clock.advance(MINUTE);
    await azure.play(azure.addReviewers([stranger]));
    const outcomes = await rig.outcomes();
    equal(outcomes.filter((one) => /^(queued|held)/.test(one)), [outcome]);
  });
}

for (
  const [what, odd, outcome] of [
    [
      "from before a request is passed over",
      { publishedDate: "2020-01-01T00:00:00Z", properties: 7 },
      "queued",
    ],
    ["that may be later holds the request", null, "held:unverifiable"],
  ]
) {
  test(`azure: an odd thread ${what}`, async () => {
    const azure = new Azure();
    const triggers = [azure.rule({ type: "pull_request", action: ["ready_for_review"] }, "ready")];
    await using rig = await azure.start({ triggers });
    azure.open({ isDraft: true });
    azure.threads.push(odd);
    await azure.play(azure.publish());
    equal((await rig.outcomes()).filter((one) => /^(queued|held|waiting)/.test(one)), [outcome]);
  });
}

test("azure: on.actors takes a team, and only narrows the write check", async () => {
  const azure = new Azure();
  const on = { type: "comment", phrase: "@agent", actors: ["Shop/Deployers"] };
  await using rig = await azure.start({ triggers: [azure.rule(on, "reply", IN_WEB)] });
  await azure.play(
    ...[azure.stranger, azure.colleague, azure.writer].map((by) => azure.comment("@agent go", { by })),
  );
  equal((await rig.jobs()).map(({ trigger }) => trigger.sender.id), [azure.writer.id]);
});

test("azure: a waiting job is withdrawn with its tag, its work item or its pull request", async () => {
  const closing = { "System.State": { oldValue: "Active", newValue: "Closed" } };
  for (
    const [ask, withdraw] of [
      [(azure) => azure.retag("", "agent"), (azure) => azure.retag("agent", undefined)],
      [(azure) => azure.retag("", "backend"), (azure) => azure.revise(closing)],
      [(azure) => azure.open(), (azure) => azure.abandon()],
    ]
  ) {
    const azure = new Azure();
    azure.permissions[API.id][azure.writer.uniqueName] = { effectiveAllow: 6 };
    const inApi = azure.rule({ type: "label", any: ["backend"] }, "fix", { repository: "api" });
    await using rig = await azure.start({ triggers: [...azure.triggers, inApi] });
    await azure.play(() => ask(azure));
    equal((await rig.jobs()).length, 1);
    await azure.play(() => withdraw(azure));
    equal(await rig.jobs(), []);
  }
});

test("azure: a later change to what is closed already withdraws no newer request", async () => {
  const state = (oldValue, newValue) => ({ "System.State": { oldValue, newValue } });
  const azure = new Azure();
  await using rig = await azure.start({ triggers: [azure.triggers[1]] });
  azure.open();
  await azure.play(azure.abandon(), azure.revise(state("Active", "Done")));
  rig.clock.advance(15 * MINUTE);
  await azure.play(azure.pullComment("@agent backport"), azure.comment("@agent sum up"));
  rig.clock.advance(MINUTE);
  await azure.play(azure.update({ description: "Edited" }), azure.revise(state("Done", "Removed")));
  equal(await rig.queued(), ["reply#7", "reply#7"]);
});

test("azure: a stranger's push just after a review request does not pass for that request", async () => {
  const azure = new Azure();
  const on = { type: "pull_request", action: ["review_requested"], reviewers: [azure.agent.uniqueName] };
  await using rig = await azure.start({ triggers: [azure.rule(on, "asked")] });
  azure.open({ by: azure.stranger });
  azure.addReviewers([azure.agent]);
  rig.clock.advance(2 * SECOND);
  await azure.play(azure.push("a".repeat(40), { by: azure.stranger }));
  equal(await rig.jobs(), []);
  equal((await rig.outcomes()).at(-1), "held:changed");
});

test("azure: a push that the API shows late is not lost", async () => {
  const azure = new Azure();
  await using rig = await azure.start();
  azure.open();
  const push = azure.push("a".repeat(40));
  const iteration = azure.iterations.pop();
  await azure.play(push);
  azure.iterations.push(iteration);
  await rig.retry(MINUTE);
  equal(await rig.queued(), ["review#7"]);
});

test("azure: on.head takes the repository's own branches, and no fork's", async () => {
  const cases = [
    [{ sourceRefName: "refs/heads/agent/7" }, "queued"],
    [{ sourceRefName: "refs/heads/topic" }, "ignored:head-not-matched"],
    [{ sourceRefName: "refs/heads/agent/7", forkSource: { repository: API } }, "ignored:head-not-matched"],
    [{ sourceRefName: "refs/pull/7/source" }, "ignored:head-not-matched"],
  ];
  for (const [fields, outcome] of cases) {
    const azure = new Azure();
    const on = { type: "pull_request", action: ["created"], head: ["*/7*"] };
    await using rig = await azure.start({ triggers: [azure.rule(on, "review")] });
    await azure.play(azure.open(fields));
    equal(await rig.outcomes(), [outcome]);
  }
});
