import { identityUrl } from "../../src/forges/azure/api.ts";
import { HOUR, MINUTE } from "../../src/system/clock.ts";
import { equal, rejects } from "../support/assert.ts";
import { test } from "../support/site.ts";
import { API, Azure, PROJECT, WEB } from "./support/azure.ts";
import { json } from "./support/forge.ts";

const [A, B, C] = ["a", "b", "c"].map((digit) => digit.repeat(40));

test("azure: jobs have pi-dispatch's shape", async () => {
  const azure = new Azure();
  await using rig = await azure.start();
  const sent = [azure.retag("bug", "agent; bug"), azure.open(), azure.pullComment("@agent go")];
  await azure.play(...sent);
  const job = (i, id, flow, target, place, trigger) => ({
    id,
    kind: "azure",
    repo: "Acme Shop/web",
    azure: { project: "Acme Shop", projectId: PROJECT.id, repository: "web", ...place },
    target: { type: "pull_request", number: 7, title: "T", body: "B", ...target },
    flow,
    trigger: {
      event: sent[i].payload.eventType,
      deliveryId: sent[i].payload.id,
      sender: { id: azure.writer.id },
      ...trigger,
    },
  });
  const inWeb = { repositoryId: WEB.id };
  const branches = { head: { ref: "topic", sha: "0".repeat(40) }, base: { ref: "main" }, draft: false };
  equal(await rig.jobs(), [
    job(0, "az-w7-1-labeled", "fix", { type: "issue" }, {}, {
      action: "updated",
      matched: { index: 0, type: "label", label: "agent" },
    }),
    job(1, "az-pr7-opened", "review", branches, inWeb, {
      action: "created",
      matched: { index: 2, type: "pull_request", action: "created" },
    }),
    job(2, "az-pr7-c1-1799053200000", "reply", branches, inWeb, {
      action: "commented",
      matched: { index: 1, type: "comment", phrase: "@agent" },
      comment: { body: "@agent go" },
    }),
  ]);
});

test("azure: basic mode and header mode", async () => {
  const azure = new Azure();
  const send = (headers) => azure.deliver(azure.comment("@agent go"), { headers });
  await rejects(azure.start({ env: { AZURE_WEBHOOK_SECRET: "user:password" } }), /base64 of user:password/);
  await rejects(azure.start({ env: { AZURE_WEBHOOK_MODE: "header" } }), /AZURE_WEBHOOK_HEADER/);
  await using rig = await azure.start();
  const secret = azure.env.AZURE_WEBHOOK_SECRET;
  for (const authorization of [undefined, "Basic", `Basic ${btoa("postern:wrong")}`, `Bearer ${secret}`]) {
    equal(await send({ authorization }), "401 unauthorized");
  }
  equal(await azure.deliver({ payload: { eventType: "git.push" } }), "400 missing-delivery-id");
  Object.assign(rig.env, { AZURE_WEBHOOK_MODE: "header", AZURE_WEBHOOK_HEADER: "X-Postern" });
  await rig.restart();
  equal([await send({}), await send({ "x-postern": secret })], ["401 unauthorized", "202"]);
});

test("azure: what starts nothing, and why", async () => {
  const azure = new Azure();
  await using _rig = await azure.start();
  azure.open();
  const linked = azure.retag("", "agent");
  delete linked.payload.resource.fields;
  for (
    const [delivery, reason] of [
      [{ payload: { id: "1", eventType: "git.push" } }, "unhandled-event"],
      [azure.create(undefined), "no-trigger-phrase"],
      [linked, "no-label-change"],
      [azure.assign(azure.agent), "no-label-change"],
      [azure.retag("agent", "agent; bug"), "no-allowlisted-label"],
      [azure.retag("wip", "agent; wip"), "no-allowlisted-label"],
      [azure.pullComment("@agent go", { publishedDate: "2027-01-04T07:59:00Z" }), "edited-too-late"],
      [azure.pullComment(undefined, { isDeleted: true }), "unhandled-event"],
      [azure.pullComment("@agent voted 10", { commentType: "system" }), "unhandled-event"],
    ]
  ) equal(await azure.deliver(delivery), `200 ${reason}`);
});

test("azure: whoever made the revision is checked, whatever they are called", async () => {
  const azure = new Azure();
  await using rig = await azure.start();
  const by = { ...azure.stranger, displayName: "writer <writer@example.com>" };
  await azure.play(
    azure.create("agent", { by }),
    azure.retag(undefined, "agent", { by }),
    azure.comment("@agent go", { by }),
    azure.create("agent"),
  );
  const decided = (await rig.outcomes()).filter((outcome) => !outcome.startsWith("ignored"));
  equal(decided, [...Array(3).fill("refused:author-not-allowed"), "queued"]);
});

test("azure: a comment in HTML can name a flow", async () => {
  const azure = new Azure();
  await using rig = await azure.start();
  await azure.play(azure.comment('<a href="#" data-vss-mention="version:2.0">@agent</a>&nbsp;fix&nbsp;'));
  equal(await rig.queued(), ["fix#7"]);
});

test("azure: first comments of two threads are two jobs", async () => {
  const azure = new Azure();
  await using rig = await azure.start();
  azure.open();
  await azure.play(() => azure.pullComment("@agent go"), () => azure.pullComment("@agent go"));
  equal(await rig.queued(), ["reply#7", "reply#7"]);
});

test("azure: a work item goes to the first matching rule's repository, and access is checked there", async () => {
  const azure = new Azure();
  const triggers = [
    azure.rule({ type: "label", all: ["agent", "backend"] }, "fix", { repository: "api" }),
    azure.rule({ type: "label", any: ["agent"], repos: ["Acme Shop/web"] }, "fix", { repository: "web" }),
    azure.rule({ type: "label", any: ["docs"], repos: ["Other/web"] }, "fix", { repository: "web" }),
  ];
  await using rig = await azure.start({ triggers });
  azure.permissions[API.id][azure.colleague.uniqueName] = { effectiveAllow: 6 };
  await azure.play(
    azure.retag("", "agent"),
    azure.retag("", "agent; backend"),
    azure.retag("", "agent; backend", { by: azure.colleague }),
    azure.retag("", "docs"),
  );
  equal(await rig.outcomes(), [
    "queued",
    "refused:author-not-allowed",
    "queued",
    "ignored:no-allowlisted-label",
  ]);
  equal((await rig.jobs()).map((job) => job.repo), ["Acme Shop/web", "Acme Shop/api"]);
});

test("azure: a denial wins, an unknown account is refused, and silence is neither", async () => {
  const azure = new Azure();
  await using rig = await azure.start();
  azure.permissions[WEB.id][azure.colleague.uniqueName].effectiveDeny = 4;
  await azure.play(
    azure.retag("", "agent", { by: azure.colleague }),
    azure.retag("", "agent", { by: { id: crypto.randomUUID() } }),
  );
  azure.interfere = ({ pathname }) => pathname.includes("accesscontrol") ? json({ value: [] }) : undefined;
  await azure.play(azure.retag("", "agent"));
  equal(await rig.outcomes(), [...Array(2).fill("refused:author-not-allowed"), "waiting:lookup_failed"]);
});

test("azure: on.bots lets an account in by its id", async () => {
  const azure = new Azure();
  const on = { type: "label", any: ["agent"], bots: [azure.stranger.id] };
  await using rig = await azure.start({ triggers: [azure.rule(on, "fix", { repository: "api" })] });
  await azure.play(azure.retag("", "agent"), azure.retag("", "agent", { by: azure.stranger }));
  equal(await rig.outcomes(), ["refused:author-not-allowed", "queued"]);
});

test("azure: an update is the pusher's, not the creator's", async () => {
  const azure = new Azure();
  await using rig = await azure.start();
  await azure.play(
    () => azure.open(),
    () => azure.update(),
    () => azure.push(A, { by: azure.stranger }),
    () => azure.push(B, { by: azure.agent }),
    () => azure.push(C, { by: azure.colleague }),
    () => azure.update(),
  );
  rig.clock.advance(HOUR);
  await azure.play(azure.update());
  equal(await rig.outcomes(), [
    "queued",
    "refused:not-a-push",
    "refused:author-not-allowed",
    "refused:self",
    "queued",
    "cancelled:newer-push",
    "duplicate",
    "refused:not-a-push",
  ]);
  equal((await rig.jobs()).map((job) => job.trigger.sender.id), [azure.colleague.id]);
});

test("azure: a push is found when the payload's commit trails it, and in the older form of thread", async () => {
  const azure = new Azure();
  await using rig = await azure.start();
  const { lastMergeSourceCommit } = azure.open().payload.resource;
  azure.push(A);
  const thread = azure.threads.at(-1);
  thread.properties.CodeReviewRefUpdatedByTfId = { $value: azure.colleague.id };
  delete thread.identities;
  await azure.play(azure.update({ lastMergeSourceCommit }));
  equal((await rig.jobs()).map((job) => [job.id, job.target.head.sha, job.trigger.sender.id]), [[
    `az-pr7-${A}`,
    A,
    azure.colleague.id,
  ]]);
});

test("azure: a push that nobody is named for is held", async () => {
  const azure = new Azure();
  await using rig = await azure.start();
  azure.open();
  const push = azure.push(A);
  azure.threads = [];
  await azure.play(push);
  for (let minutes = 0; minutes < 11; minutes++) await rig.retry(MINUTE);
  equal(await rig.outcomes(), ["waiting:not_shown", "held:lookup-failed"]);
});

test("azure: rules name a repository exactly where one is needed", async () => {
  const azure = new Azure();
  for (
    const [rule, fault] of [
      [azure.rule({ type: "label", any: ["agent"] }, "fix"), /run\.repository: expected/],
      [
        azure.rule({ type: "comment", phrase: "@agent" }, "fix", { repository: "a/b" }),
        /run\.repository: expected/,
      ],
      [
        azure.rule({ type: "pull_request", action: ["created"] }, "fix", { repository: "web" }),
        /unknown key/,
      ],
      [
        azure.rule({ type: "pull_request", action: ["created"], any: ["agent"] }, "fix"),
        /on\.any: this forge cannot/,
      ],
      [azure.rule({ type: "issue", action: ["closed"] }, "fix", { repository: "web" }), /on\.action/],
      [
        azure.rule({ type: "comment", phrase: "@agent", in: ["review"] }, "fix", { repository: "web" }),
        /on\.in/,
      ],
    ]
  ) await rejects(azure.start({ triggers: [rule] }), fault);
});

test("azure: identities are asked of the organisation's own identity host", () => {
  equal(identityUrl("https://dev.azure.com/acme"), "https://vssps.dev.azure.com/acme");
  equal(
    identityUrl("https://acme.visualstudio.com/DefaultCollection"),
    "https://acme.vssps.visualstudio.com",
  );
  equal(identityUrl("https://tfs.example/Collection"), "https://tfs.example/Collection");
});

test("azure: doctor checks the scopes, the repositories and the service hooks", async () => {
  const azure = new Azure();
  const triggers = [azure.rule({ type: "label", any: ["agent"] }, "fix", { repository: "wbe" })];
  await using _rig = await azure.start({ triggers });
  azure.hooks[0].status = "disabledBySystem";
  azure.hooks[1].consumerInputs.resourceDetailsToSend = "minimal";
  azure.interfere = ({ pathname }) => /accesscontrol|wit/.test(pathname) ? json({}, 401) : undefined;
  equal(await azure.problems(), [
    'fail: the token sees no repository "wbe"',
    "fail: the token cannot read who has write access",
    "fail: the token cannot read work items",
    "fail: the organisation's hook does not send workitem.created",
    "fail: the service hook for workitem.created was switched off for failing, so its events are lost",
    "fail: the service hook for workitem.updated leaves out the details",
  ]);
});
