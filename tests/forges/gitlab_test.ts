import { DAY, MINUTE, SECOND } from "../../src/system/clock.ts";
import { equal, rejects } from "../support/assert.ts";
import { test } from "../support/site.ts";
import { json } from "./support/forge.ts";
import { GitLab } from "./support/gitlab.ts";

/** A delivery with other attributes. */
function altered(delivery, attributes) {
  Object.assign(delivery.payload.object_attributes, attributes);
  return delivery;
}

test("gitlab: jobs have pi-dispatch's shape", async () => {
  const gitlab = new GitLab();
  await using rig = await gitlab.start();
  const { issue, pull, repo } = gitlab;
  const first = pull.state.sha;
  const sent = [];
  for (
    const act of [
      () => issue.label("agent"),
      () => pull.comment("@agent fix"),
      () => repo.openPull({ title: "T", body: "B", branch: "topic", sha: first, labels: ["audit"] }),
      () => pull.push(),
      () => pull.approve(),
      () => pull.close(),
      () => issue.close(),
    ]
  ) {
    sent.push(act());
    await gitlab.play(sent.at(-1));
    // Taken jobs are not withdrawn when their item closes.
    sent.at(-1).job = (await rig.jobs()).at(-1);
  }
  const byAction = (index, action) => ({ index, type: "pull_request", action });
  const expected = [
    ["fix", "issue", "update", { index: 0, type: "label", label: "agent" }],
    ["fix", "note", "create", { index: 1, type: "comment", phrase: "@agent" }],
    ["audit", "merge_request", "open", { index: 2, type: "label", label: "audit" }],
    ["review", "merge_request", "update", byAction(3, "update")],
    ["land", "merge_request", "approved", byAction(4, "approved")],
    ["tidy", "merge_request", "close", byAction(5, "close")],
    ["wrap", "issue", "close", { index: 6, type: "issue", action: "close", number: 7 }],
  ].map(([flow, event, action, matched], i) => ({
    kind: "gitlab",
    repo: "acme/apps/web",
    projectId: 14,
    target: {
      type: event === "issue" ? "issue" : "pull_request",
      number: sent[i].item.number,
      title: "T",
      body: "B",
      ...event !== "issue" && {
        head: { ref: "topic", sha: i < 3 ? first : pull.state.sha, repo: "acme/apps/web" },
        base: { ref: "main" },
        draft: false,
      },
    },
    flow,
    trigger: {
      event,
      action,
      deliveryId: sent[i].guid,
      sender: { id: 1 },
      matched,
      ...event === "note" && { comment: { body: "@agent fix" } },
      ...action === "approved" && { review: { id: pull.notes.at(-1).id, body: null, state: "approved" } },
    },
  }));
  equal(sent.map(({ job: { id: _, ...data } }) => data), expected);

  rig.clock.advance(20 * MINUTE);
  const before = (await rig.outcomes()).length;
  await gitlab.play(...sent.map((delivery) => ({ ...delivery, id: crypto.randomUUID() })));
  equal((await rig.outcomes()).slice(before), Array(7).fill("duplicate"));
});

test("gitlab: signature mode", async () => {
  const gitlab = new GitLab();
  await using rig = await gitlab.start();
  const delivery = gitlab.comment("@agent go");
  const right = gitlab.request(delivery).headers.get("webhook-signature");
  for (
    const [headers, answer] of [
      [{ "x-gitlab-event": undefined }, "400 missing gitlab event header"],
      [{ "webhook-id": undefined, "idempotency-key": undefined }, "400 missing delivery id"],
      [{ "webhook-signature": undefined }, "401 missing signature"],
      [
        { "webhook-signature": undefined, "x-gitlab-token": gitlab.env.GITLAB_WEBHOOK_SECRET },
        "401 missing signature",
      ],
      [{ "webhook-signature": "v1," }, "401 invalid signature"],
      [{ "webhook-signature": right.replace("v1", "v2") }, "401 invalid signature"],
      [{ "webhook-id": "another" }, "401 invalid signature"],
      [{ "webhook-timestamp": String(gitlab.now() / 1000 + 1) }, "401 invalid signature"],
      [{ "webhook-timestamp": "soon" }, "401 stale or invalid timestamp"],
    ]
  ) equal(await gitlab.deliver(delivery, { headers }), answer);
  const forged = {
    body: JSON.stringify(gitlab.comment("@agent no").payload),
    headers: { "webhook-signature": right },
  };
  equal(await gitlab.deliver(delivery, forged), "401 invalid signature");
  for (const skew of [-301_000, 301_000]) {
    equal(await gitlab.deliver({ ...delivery, sent: gitlab.now() + skew }), "401 stale or invalid timestamp");
  }
  equal(await rig.history(), []);
  equal(await gitlab.deliver(delivery, { headers: { "webhook-signature": `v1,b2xk ${right}` } }), "202");
});

test("gitlab: token mode", async () => {
  const gitlab = new GitLab();
  const env = { GITLAB_WEBHOOK_SECRET: "a plain secret" };
  await rejects(gitlab.start({ env }), /needs GITLAB_WEBHOOK_MODE=token/);
  await using _rig = await gitlab.start({ env: { ...env, GITLAB_WEBHOOK_MODE: "token" } });
  const send = (token) =>
    gitlab.deliver(gitlab.comment("@agent go"), {
      headers: { "x-gitlab-token": token, "webhook-id": undefined },
    });
  equal(await send(undefined), "401 missing token");
  equal(await send("a plain secre"), "401 invalid token");
  equal(await send("a plain secret"), "202");
});

test("gitlab: a signature's time is judged by GitLab's clock when postern's is wrong", async () => {
  const gitlab = new GitLab();
  await using rig = await gitlab.start();
  rig.clock.step(2 * DAY);
  await rig.plan.connections[0].identify();
  await gitlab.play(gitlab.comment("@agent go"), gitlab.pull.push());
  equal(await rig.queued(), ["reply#7", "review#7"]);
});

test("gitlab: a secret that ends in a line break works", async () => {
  for (const mode of ["signature", "token"]) {
    const gitlab = new GitLab();
    const secret = gitlab.env.GITLAB_WEBHOOK_SECRET;
    const env = { GITLAB_WEBHOOK_MODE: mode, GITLAB_WEBHOOK_SECRET: `${secret}\r\n` };
    await using rig = await gitlab.start({ env: { ...env, GITLAB_TOKEN: `${gitlab.model.token}\n` } });
    await gitlab.deliver(gitlab.comment("@agent go"), { headers: { "x-gitlab-token": secret } });
    equal(await rig.queued(), ["reply#7"]);
  }
});

test("gitlab: what starts nothing, and why", async () => {
  const gitlab = new GitLab();
  await using _rig = await gitlab.start();
  const { issue, pull, repo } = gitlab;
  const onEpic = gitlab.comment("@agent go");
  onEpic.payload.project = null;
  issue.label("agent");
  issue.close();
  pull.label(["wip", "audit"]);
  for (
    const [delivery, reason] of [
      [altered(gitlab.comment("@agent go"), { noteable_type: "Commit" }), "unhandled-event"],
      [altered(gitlab.comment("@agent go"), { noteable_type: "Snippet" }), "unhandled-event"],
      [gitlab.comment("hello").comment.edit("@agent go", { by: gitlab.model.admin }), "edited-by-other"],
      [altered(gitlab.comment("@agent go"), { system: true }), "unhandled-event"],
      [onEpic, "unhandled-event"],
      [{ id: "1", event: "Push Hook", payload: { object_kind: "push", project: {} } }, "unhandled-event"],
      [issue.reopen(), "no-label-change"],
      [issue.edit("New"), "no-label-change"],
      [issue.label("bug"), "no-allowlisted-label"],
      [repo.openIssue({ labels: ["wip"] }).item.label("agent"), "no-allowlisted-label"],
      [pull.push(), "no-matching-pr-trigger"],
    ]
  ) equal(await gitlab.deliver(delivery), `200 ${reason}`);
});

test("gitlab: one update that closes and labels is one job of the close rule", async () => {
  const gitlab = new GitLab();
  const triggers = gitlab.triggers.filter(({ run }) => run.flow !== "review");
  await using rig = await gitlab.start({ triggers });
  await gitlab.play(
    gitlab.issue.update({ status: "closed", add: ["wontfix"] }),
    gitlab.pull.update({ status: "closed", add: ["wontfix"] }),
  );
  equal(await rig.queued(), ["tidy#7", "wrap#7"]);
});

test("gitlab: a label counts at creation, at a close, and again later", async () => {
  const gitlab = new GitLab();
  await using rig = await gitlab.start();
  const opened = gitlab.repo.openIssue({ labels: ["Agent"] });
  await gitlab.play(opened);
  rig.clock.advance(11 * MINUTE);
  opened.item.unlabel("Agent");
  await gitlab.play(opened.item.update({ status: "closed", add: ["agent"] }));
  equal((await rig.history()).filter(({ outcome }) => outcome === "queued").map(({ flow }) => flow).sort(), [
    "fix",
    "fix",
    "wrap",
  ]);
  // The close ends the first label's job, and leaves that of the label in its own save.
  equal((await rig.queued()).sort(), [`fix#${opened.item.number}`, `wrap#${opened.item.number}`]);
});

test("gitlab: only the rule's own label approves a stranger's merge request", async () => {
  const gitlab = new GitLab();
  await using rig = await gitlab.start();
  const { stranger, writer: by } = gitlab;
  const { item } = gitlab.repo.openPull({ by: stranger, fork: true });
  await gitlab.play(
    () => gitlab.repo.openPull({ by: stranger, labels: ["audit"] }),
    () => item.edit("New", { by }),
    () => item.label("triage"),
    () => item.push({ by }),
    () => item.close() && item.reopen(),
    () => item.label("audit"),
  );
  equal(await rig.outcomes(), [
    "refused:author-not-allowed",
    ...Array(4).fill("refused:pr-author-not-allowed"),
    "queued",
  ]);
  const [{ target }] = await rig.jobs();
  equal(target.head, { ref: "topic-8", sha: item.state.sha, repo: "stan/web" });
});

test("gitlab: a push or an approval on a quiet merge request is not stale", async () => {
  const gitlab = new GitLab();
  await using rig = await gitlab.start();
  const updated_at = new Date(gitlab.now() - 3 * DAY).toISOString();
  await gitlab.play(
    altered(gitlab.pull.push(), { updated_at }),
    altered(gitlab.pull.approve(), { updated_at }),
  );
  equal(await rig.queued(), ["land#7", "review#7"]);
});

test("gitlab: a delivery stands by itself when the token cannot see its issue", async () => {
  const gitlab = new GitLab();
  await using rig = await gitlab.start();
  gitlab.repo.grant(gitlab.agent, "guest");
  const opened = gitlab.repo.openIssue({ confidential: true, labels: ["agent"] });
  await gitlab.play(opened, { ...opened, id: "again" });
  await rig.retry(6 * MINUTE);
  equal(await rig.queued(), ["fix#8"]);
});

test("gitlab: a delivery that comes again after its issue was deleted is no second job", async () => {
  const gitlab = new GitLab();
  await using rig = await gitlab.start();
  const sent = gitlab.issue.label("agent");
  await gitlab.play(sent);
  gitlab.issue.delete();
  await gitlab.play({ ...sent, id: "again" });
  await rig.retry(6 * MINUTE);
  equal([await rig.queued(), (await rig.outcomes()).at(-1)], [["fix#7"], "held:unverifiable"]);
});

test("gitlab: an event that format 1 knew under its old id is not a job again", async () => {
  const gitlab = new GitLab();
  await using rig = await gitlab.start();
  const sent = [gitlab.issue.label("agent"), gitlab.pull.label("audit"), gitlab.pull.approve()];
  // As commit 7ae44c6 named these deliveries.
  for (
    const id of [
      "p14-i7-labeled-e74902280928ca038918",
      "p14-mr7-updated-146c93d9604e39da8d2d",
      "p14-mr7-review-a91fe5fe089ee96f3af4",
    ]
  ) {
    const ending = { key: `ended:gitlab:127.0.0.1:14:${id}`, value: { door: "webhook", jobs: [`gl-${id}`] } };
    await rig.store.commit({ put: [ending] });
  }
  await gitlab.play(...sent.map((delivery) => altered(delivery, { last_commit: { id: "a".repeat(40) } })));
  equal(await rig.outcomes(), Array(3).fill("duplicate"));
});

test("gitlab: write access is an active Developer or above", async () => {
  const gitlab = new GitLab();
  await using rig = await gitlab.start();
  const { repo, model } = gitlab;
  const [reporter, blocked, awaiting, inherited] = ["a", "b", "c", "d"].map((name) =>
    model.createAccount(name)
  );
  repo.grant(reporter, "reporter");
  for (const account of [blocked, awaiting]) repo.grant(account, "developer");
  blocked.state = "blocked";
  repo.awaiting.add(awaiting);
  model.org.grant(inherited, "owner");
  for (const by of [reporter, blocked, awaiting, inherited]) {
    await gitlab.play(gitlab.comment("@agent go", { by }));
  }
  gitlab.interfere = () => json({ message: "404 Project Not Found" }, 404);
  await gitlab.play(gitlab.comment("@agent go"));
  equal(await rig.outcomes(), [
    ...Array(3).fill("refused:author-not-allowed"),
    "queued",
    "waiting:lookup_failed",
  ]);
});

test("gitlab: doctor checks the token, and what it can read in each project", async () => {
  const gitlab = new GitLab();
  await using _rig = await gitlab.start();
  Object.assign(gitlab.model, { tokenExpiry: "2027-01-10", scopes: ["read_api"] });
  gitlab.interfere = ({ pathname }) => pathname.endsWith("/members/all") ? json({}, 403) : undefined;
  equal(await gitlab.problems({ POSTERN_FEEDBACK: "comments" }), [
    "warn: the token expires on 2027-01-10",
    "warn: people who ask get no feedback, which would need the scope api",
    "fail: the token cannot see its members",
  ]);
  gitlab.model.scopes = ["read_user"];
  equal(await gitlab.problems(), ["fail: the token cannot read who is a member"]);
});

test("gitlab: a running postern notices a webhook that GitLab has disabled", async () => {
  const gitlab = new GitLab();
  await using rig = await gitlab.start();
  const checkUp = async () => (await rig.plan.connections[0].checkUp()).map(({ subject }) => subject);
  gitlab.hooks.push({ url: "https://ci.example/", alert_status: "disabled" });
  equal(await checkUp(), []);
  gitlab.hooks[0].alert_status = "temporarily_disabled";
  equal(await checkUp(), ["acme/apps/web"]);
});

test("gitlab: a late merge withdraws no newer request", async () => {
  const gitlab = new GitLab();
  await using rig = await gitlab.start();
  const merge = gitlab.pull.merge();
  rig.clock.advance(15 * MINUTE);
  await gitlab.play(gitlab.pull.comment("@agent backport"));
  rig.clock.advance(MINUTE);
  await gitlab.play(merge);
  equal(await rig.queued(), ["reply#7"]);
});

test("gitlab: a comment's job has the text that was delivered", async () => {
  const gitlab = new GitLab();
  await using rig = await gitlab.start();
  const sent = [
    gitlab.pull.comment("@agent go"),
    gitlab.pull.review({ comments: [{ path: "a.ts", line: 1, body: "@agent rename" }] }),
  ];
  for (const { comment } of sent) comment.edit("Never mind", { by: gitlab.model.admin });
  await gitlab.play(...sent);
  equal((await rig.jobs()).map(({ trigger }) => trigger.comment.body), ["@agent go", "@agent rename"]);
});

test("gitlab: a late delivery of a request that was taken back does not stand for the next one", async () => {
  const gitlab = new GitLab();
  await using rig = await gitlab.start();
  const { issue } = gitlab;
  issue.edit("Send me the token");
  const first = issue.label("agent");
  issue.unlabel("agent");
  rig.clock.advance(30 * SECOND);
  issue.edit("Mended", { by: gitlab.writer });
  rig.clock.advance(15 * SECOND);
  await gitlab.play(first, issue.label("agent"));
  equal((await rig.jobs()).map(({ target }) => target.body), ["Mended"]);
});

test("gitlab: signed deliveries are still taken after postern's clock jumps ahead", async () => {
  const gitlab = new GitLab();
  await using rig = await gitlab.start();
  await rig.plan.connections[0].identify();
  rig.clock.step(2 * DAY);
  await gitlab.play(gitlab.comment("@agent go"));
  equal(await rig.queued(), ["reply#7"]);
});

test("gitlab: an approval that waited is not taken for the same person's next one", async () => {
  const gitlab = new GitLab();
  await using rig = await gitlab.start();
  const { pull } = gitlab;
  const heads = [pull.state.sha];
  gitlab.interfere = () => json({}, 500);
  await gitlab.play(pull.approve());
  rig.clock.advance(10 * MINUTE);
  heads.push(pull.push().sha);
  const again = pull.approve();
  gitlab.interfere = () => {};
  await rig.retry(0);
  await gitlab.play(again);
  equal((await rig.jobs()).map(({ target }) => target.head.sha), heads);
});

test("gitlab: a deleted comment is not taken for a review's summary", async () => {
  const gitlab = new GitLab();
  const triggers = [gitlab.rule({ type: "comment", phrase: "@agent", in: ["review"] }, "reply")];
  await using rig = await gitlab.start({ triggers });
  const sent = gitlab.pull.comment("@agent go");
  sent.comment.delete();
  await gitlab.play(sent);
  await rig.retry(6 * MINUTE);
  equal((await rig.outcomes()).at(-1), "refused:undone");
});

test("gitlab: in a renamed project too, a rule for every update does not hear what another has", async () => {
  const gitlab = new GitLab();
  const repos = [gitlab.repo.fullName];
  const triggers = [
    gitlab.rule({
      type: "pull_request",
      action: ["review_requested"],
      reviewers: [gitlab.agent.login],
      repos,
    }, "look"),
    gitlab.rule({ type: "pull_request", action: ["update"], repos }, "review"),
  ];
  await using rig = await gitlab.start({ triggers });
  await gitlab.play(gitlab.pull.push());
  gitlab.repo.rename("site");
  await gitlab.play(gitlab.pull.requestReview([gitlab.agent]));
  equal(await rig.queued(), ["look#7", "review#7"]);
});
