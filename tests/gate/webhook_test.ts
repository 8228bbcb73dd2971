// The webhook door's answers.
import { Buffer } from "node:buffer";
import { createHmac } from "node:crypto";
import examples from "@octokit/webhooks-examples" with { type: "json" };
import { equal, ok } from "../support/assert.ts";
import { signed, signedRequest } from "../support/github/mod.ts";
import { Rig } from "../support/rig.ts";
import { rule, SECRET, test, testEachStore } from "../support/site.ts";

const URL = "http://127.0.0.1/api/webhook/github";
const sign = (body, secret = SECRET) => `sha256=${createHmac("sha256", secret).update(body).digest("hex")}`;

function post(body, headers = {}) {
  const all = {
    "content-type": "application/json",
    "x-github-event": "issues",
    "x-github-delivery": "d",
    "x-hub-signature-256": sign(body),
    ...headers,
  };
  return new Request(URL, {
    method: "POST",
    body,
    headers: Object.entries(all).filter(([, value]) => value),
  });
}

test("each kind of bad request gets its own status and text", async () => {
  await using rig = await Rig.start();
  for (
    const [request, status, error] of [
      [
        new Request("http://127.0.0.1/gitlab/?a", { method: "POST" }),
        404,
        "gitlab webhooks are not configured",
      ],
      [new Request(URL), 405, "method not allowed"],
      [new Request("http://127.0.0.1/api/webhook/status"), 405, "method not allowed"],
      [post("{}", { "content-type": "text/plain" }), 415, "unsupported media type"],
      [post("{}", { "x-hub-signature-256": "" }), 401, "missing signature"],
      [post("{}", { "x-github-delivery": "" }), 400, "missing github event headers"],
      [post("{}", { "content-length": String(25 * 2 ** 20 + 1) }), 413, "payload too large"],
      [post("{}", { "x-hub-signature-256": sign("{} ") }), 401, "invalid signature"],
      [post("{}", { "x-hub-signature-256": "sha256=abc" }), 401, "invalid signature"],
      [post("{"), 400, "invalid-json"],
      [post("null"), 400, "invalid-payload: body"],
      [post('{"action":"labeled","repository":{"id":"1"}}'), 400, "invalid-payload: repository.id"],
    ]
  ) {
    const response = await rig.send(request);
    equal([response.status, await response.json()], [status, { error }]);
  }
  equal(await rig.outcomes(), ["error", "error", "error"], "only signed requests enter the history");
});

test("the signature covers the raw bytes, as in GitHub's published vector", async () => {
  await using rig = await Rig.start({ env: { WEBHOOK_SECRET: "It's a Secret to Everybody" } });
  const signature = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17";
  const vector = await rig.send(
    post("Hello, World!", { "x-hub-signature-256": signature, "x-github-event": "ping" }),
  );
  equal([vector.status, await vector.json()], [200, { status: "ignored", reason: "unhandled-event" }]);
  const notText = Buffer.from([0xff, 0xfe, 0x80]);
  const headers = { "x-hub-signature-256": sign(notText, rig.env.WEBHOOK_SECRET), "x-github-event": "ping" };
  equal((await rig.send(post(notText, headers))).status, 200);
});

test("forms, any other path, the previous secret and a 25 MB body all work", async () => {
  await using rig = await Rig.start({ env: { WEBHOOK_SECRET_PREVIOUS: "the old secret" } });
  const label = () => rig.repo.openIssue({ title: "a+b & 100% é 🙂" }).item.label("agent");
  for (
    const request of [
      signedRequest(URL, label(), { secret: SECRET, form: true }),
      signedRequest("http://127.0.0.1/webhook", label(), { secret: SECRET }),
      signedRequest(URL, label(), { secret: "the old secret" }),
      post(Buffer.alloc(25 * 2 ** 20, " ").fill(signed(label()).body + " ".repeat(25 * 2 ** 20)), {
        "content-type": "Application/JSON; charset=utf-8",
      }),
    ]
  ) equal((await rig.send(request)).status, 202);
  equal((await rig.jobs()).map((job) => job.target.title), Array(4).fill("a+b & 100% é 🙂"));
});

const EVERYTHING = [
  rule({ type: "label", any: ["bug"] }, "label"),
  rule({ type: "comment", phrase: "totally right" }, "comment"),
  rule({ type: "issue", action: ["closed"] }, "close"),
  rule({ type: "pull_request", action: ["closed"] }, "pr-close"),
  rule({ type: "pull_request", action: ["labeled"], any: ["bug"] }, "pr-label"),
  rule({ type: "pull_request", action: ["opened", "synchronize", "reopened", "review_submitted"] }, "pr"),
];
const FLOWS = {
  "issues.labeled": "label",
  "issues.closed": "close",
  "issue_comment.created": "comment",
  "pull_request.closed": "pr-close",
  "pull_request.labeled": "pr-label",
  "pull_request.opened": "pr",
  "pull_request.synchronize": "pr",
  "pull_request.reopened": "pr",
};

/** What the rules above make of a recorded payload, worked out from the payload alone. */
function expectedFlow(event, { action, comment, label }) {
  if (comment && !comment.body?.includes("totally right")) return undefined;
  return label && label.name !== "bug" ? undefined : FLOWS[`${event}.${action}`];
}

testEachStore("every recorded payload gets a 2xx, and those that should trigger do", async (store) => {
  let current;
  // The recordings come from a GitHub that no longer exists, so each lookup is answered from the payload.
  const fetch = (url) => {
    const { action, sender, label, issue = current.pull_request } = current;
    const step = {
      id: current.repository?.id,
      event: action,
      actor: sender,
      label,
      created_at: issue?.updated_at,
    };
    const permission = { permission: "write", user: sender };
    return Response.json(
      url.endsWith("/user") ? { id: 1, login: "agent" } : url.includes("/events") ? [step] : permission,
    );
  };
  await using rig = await Rig.start({ store, triggers: EVERYTHING, fetch });
  const fired = new Set();
  let jobs = 0;
  let repoId = 0;
  for (const { name, examples: payloads } of examples) {
    for (const payload of structuredClone(payloads)) {
      current = payload;
      // Many recordings show one and the same event; a repository of its own makes each a new one.
      if (payload.repository) payload.repository.id = ++repoId;
      for (const remark of [payload.comment, payload.review]) if (remark) remark.id = repoId;
      const flow = expectedFlow(name, payload);
      if (flow) {
        const times = [
          payload.comment?.created_at,
          payload.pull_request?.created_at,
        ];
        const happened = Date.parse(times.find(Boolean) ?? payload.issue.updated_at);
        rig.clock.advance(happened - rig.clock.now());
      }
      const status = await rig.deliver({ event: name, guid: crypto.randomUUID(), payload });
      // Only GitHub can say what else is in a review, and a payload cannot stand in for that answer.
      if (/^pull_request_review(\.submitted|_comment\.created)$/.test(`${name}.${payload.action}`)) {
        equal(status, 202);
        continue;
      }
      equal(status, flow ? 202 : 200, `${name}.${payload.action}`);
      if (!flow) continue;
      equal((await rig.jobs())[jobs++]?.flow, flow, `${name}.${payload.action}`);
      fired.add(flow);
    }
  }
  equal((await rig.jobs()).length, jobs);
  ok(fired.size >= 5 && repoId > 200, `${[...fired]} from ${repoId} payloads`);
});
