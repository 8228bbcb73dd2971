import recorded from "@octokit/webhooks-examples" with { type: "json" };
import { Settings } from "../../src/config/settings.ts";
import { deadRules } from "../../src/doctor/dead-rules.ts";
import { readSaved } from "../../src/doctor/payload/read.ts";
import { rehearse } from "../../src/doctor/payload/rehearse.ts";
import { FORGE_KINDS } from "../../src/forges/registry.ts";
import { readRulebook } from "../../src/service/deployment.ts";
import { systemClock } from "../../src/system/clock.ts";
import { Forgejo } from "../forges/support/forgejo/mod.ts";
import { GitLab } from "../forges/support/gitlab/mod.ts";
import { equal, match, throws } from "../support/assert.ts";
import { GitHub } from "../support/github/mod.ts";
import { Rig } from "../support/rig.ts";
import { rule, test, TRIGGERS } from "../support/site.ts";
import { Stage } from "../support/stage.ts";

const label = (on) => rule({ type: "label", ...on }, "fix");
const pull = (on) => rule({ type: "pull_request", ...on }, "fix");
const closed = (on) => rule({ type: "issue", action: ["closed"], ...on }, "fix");
const review = (...reviewState) => pull({ action: ["review_submitted"], reviewState });

function policyOf(triggers, flags) {
  const settings = new Settings({ POSTERN_TRIGGERS: JSON.stringify({ triggers }) });
  const { policy } = readRulebook(settings, flags);
  settings.check();
  return policy;
}

/** The last rule is dead if there is a message. */
const RULES = {
  "the usual rules": [TRIGGERS],
  "a label both needed and excluded": [[label({ all: ["a"], none: ["A"] })], /needs and excludes "a"/],
  "one of two labels excluded": [[label({ any: ["a", "b"], none: ["a"] })]],
  "the same label twice": [[label({ any: ["a"] }), label({ any: ["A"] })], /triggers\[0\] comes first/],
  "labels shared out earlier": [
    [label({ any: ["a"] }), label({ any: ["b"] }), label({ all: ["a", "b"] })],
    /\[0\] or triggers\[1\]/,
  ],
  "a further label that can come last": [[label({ any: ["a"] }), label({ all: ["a", "b"] })]],
  "what the first rule excludes": [[label({ any: ["a"], none: ["x"] }), label({ any: ["a"] })]],
  "a wider scope": [[label({ any: ["a"], repos: ["o/r"] }), label({ any: ["a"] })]],
  "a narrower scope": [[label({ any: ["a"] }), label({ any: ["a"], repos: ["o/r"] })], /comes first/],
  "a bot's own rule": [[pull({ action: ["opened"] }), pull({ action: ["opened"], bots: ["b[bot]"] })]],
  "a narrower pull request rule": [[
    pull({ action: ["opened", "reopened"] }),
    pull({ action: ["opened"], any: ["a"] }),
  ], /comes first/],
  "another review state": [[review("approved"), review("approved", "commented")]],
  "the same review state": [[review("approved", "commented"), review("approved")], /comes first/],
  "a number after every number": [[closed(), closed({ number: 7 })], /comes first/],
  "a rule behind one that fires once": [[closed({ number: 7, once: true }), closed({ number: 7 })]],
  "a phrase that is code": [[rule({ type: "comment", phrase: "`go`" }, "fix")], /is Markdown/],
  "a scope outside --repo": [[label({ any: ["a"], repos: ["o/r"] })], /--repo leaves out/, {
    repos: ["o/s"],
  }],
};

for (const [name, [triggers, message, flags]] of Object.entries(RULES)) {
  test(`deadRules() ${message ? "flags" : "allows"} ${name}`, () => {
    const found = deadRules(policyOf(triggers, flags)).map((finding) => finding.message);
    equal(found.map((text) => text.split(" ")[0]), message ? [`triggers[${triggers.length - 1}]`] : []);
    if (message) match(found[0], message);
  });
}

for (const { dialect } of FORGE_KINDS) {
  test(`deadRules() allows every kind of ${dialect.name} rule, but not twice`, () => {
    const run = { kind: dialect.name };
    const onIssues = { ...run, repository: dialect.projectIssues && "web" };
    const rules = [
      rule({ type: "label", any: ["a"] }, "fix", onIssues),
      rule({ type: "label", any: ["a"], repos: ["acme/web"] }, "fix", onIssues),
      ...Object.keys(dialect.actions.issue).map((word) =>
        rule({ type: "issue", action: [word] }, "fix", onIssues)
      ),
      ...Object.entries(dialect.actions.pull_request).map(([word, [kind]]) =>
        rule(
          { type: "pull_request", action: [word], any: kind === "labeled" ? ["a"] : undefined },
          "fix",
          run,
        )
      ),
    ];
    for (const one of rules) {
      equal([[one], [one, one]].map((file) => deadRules(policyOf(file)).length), [0, 1]);
    }
    equal(deadRules(policyOf([rule({ type: "comment", phrase: "/go" }, "fix", onIssues)])), []);
  });
}

const AT = "2026-01-02T03:04:05Z";
const GUID = "11111111-2222-4333-8444-555555555555";
const COMMENTS = {
  gitlab: {
    object_kind: "note",
    user: { id: 3, username: "wendy" },
    project: { id: 1, path_with_namespace: "acme/web" },
    object_attributes: { id: 9, action: "create", noteable_type: "Issue", note: "/go", created_at: AT },
    issue: { iid: 7, title: "T", description: "B" },
  },
  forgejo: {
    action: "created",
    sender: { id: 3, login: "wendy", username: "wendy" },
    repository: { id: 1, full_name: "acme/web" },
    comment: { id: 9, body: "/go", created_at: AT },
    issue: { number: 7, title: "T", body: "B", updated_at: AT },
  },
  azure: {
    id: GUID,
    eventType: "workitem.commented",
    resourceContainers: { project: { id: GUID } },
    resource: {
      id: 7,
      rev: 2,
      fields: {
        "System.TeamProject": "acme",
        "System.Title": "T",
        "System.History": "/go",
        "System.ChangedDate": AT,
        "System.ChangedBy": "Wendy <wendy@example.com>",
      },
    },
  },
};

for (const [kind, payload] of Object.entries(COMMENTS)) {
  test(`a payload from ${kind} is recognised and rehearsed, with no settings`, async () => {
    const triggers = [
      rule({ type: "comment", phrase: "/go" }, "fix", {
        kind,
        repository: kind === "azure" ? "web" : undefined,
      }),
    ];
    const rulebook = readRulebook(new Settings({ POSTERN_TRIGGERS: JSON.stringify({ triggers }) }));
    const { jobs: [{ data }] } = await tried({ plan: { rulebook }, system: { clock: systemClock } }, payload);
    equal([data.kind, data.repo, data.target.number], [kind, "acme/web", 7]);
  });
}

function read(rig, payload, options) {
  const settings = new Settings({ ...rig.env });
  const saved = {
    source: "saved.json",
    text: typeof payload === "string" ? payload : JSON.stringify(payload),
    ...options,
  };
  return readSaved(saved, { settings, rulebook: rig.plan.rulebook, system: rig.system });
}

function tried(rig, payload, options) {
  const { delivery, live } = read(rig, payload, options);
  return rehearse(delivery.events[0], rig.plan.rulebook.policy, live);
}

test("the event is worked out for each of GitHub's recorded payloads", () => {
  const { recognises, eventOf } = FORGE_KINDS[0].savedPayloads;
  const names = [
    "issues",
    "issue_comment",
    "pull_request",
    "pull_request_review",
    "pull_request_review_comment",
  ];
  for (const { name, examples } of recorded.filter(({ name }) => names.includes(name))) {
    for (const payload of examples) {
      const forges = FORGE_KINDS.filter((kind) => kind.savedPayloads.recognises(payload));
      equal([forges.length, recognises(payload), eventOf(payload)], [1, true, name]);
    }
  }
});

test("a rehearsal gives the very job that the webhook does", async () => {
  await using rig = await Rig.start();
  const [issue, pull] = [rig.repo.openIssue().item, rig.repo.openPull().item];
  const actions = [
    () => issue.label("agent"),
    () => issue.comment("@agent fix"),
    () => pull.label("agent"),
    () => pull.push(),
    () => pull.review({ state: "approved", body: "Good" }),
    () => rig.repo.openPull(),
  ];
  for (const [before, act] of actions.entries()) {
    const delivery = { ...act(), guid: "saved-payload" };
    const { jobs: [{ id, data }] } = await tried(rig, delivery.payload);
    equal((await rig.jobs()).length, before);
    await rig.deliver(delivery);
    equal(JSON.parse(JSON.stringify({ id, ...data })), (await rig.jobs()).at(-1));
  }
});

const SIMULATED = { github: GitHub, gitlab: GitLab, forgejo: Forgejo };
const PHRASE = { type: "comment", phrase: "/go" };
const wordFor = (dialect, type, kind) => ({
  type,
  action: [Object.keys(dialect.actions[type]).find((word) => dialect.actions[type][word].includes(kind))],
});

/** For each kind of request: the rule that hears it, and the act that makes it. */
const REQUESTS = {
  "a phrase in a new issue": [() => PHRASE, (repo) => repo.openIssue({ body: "/go" })],
  "a phrase in a review": [
    () => PHRASE,
    (repo) => repo.openPull().item.review({ state: "commented", body: "/go" }),
  ],
  "an assignment": [
    (dialect) => wordFor(dialect, "issue", "assigned"),
    (repo) => repo.openIssue().item.assign(repo.world.agent),
  ],
  "a request for a review": [
    (dialect) => wordFor(dialect, "pull_request", "reviewRequested"),
    (repo) => repo.openPull().item.requestReview(repo.world.agent),
  ],
  "a draft made ready": [
    (dialect) => wordFor(dialect, "pull_request", "ready"),
    (repo) => repo.openPull({ draft: true }).item.markReady(),
  ],
};

for (const { dialect } of FORGE_KINDS.filter(({ dialect }) => SIMULATED[dialect.name])) {
  for (const [name, [on, act]] of Object.entries(REQUESTS)) {
    test(`${dialect.name}: the payload of ${name} is recognised and rehearsed`, async () => {
      const triggers = [rule(on(dialect), "fix", { kind: dialect.name })];
      const rulebook = readRulebook(new Settings({ POSTERN_TRIGGERS: JSON.stringify({ triggers }) }));
      const { payload } = act(new SIMULATED[dialect.name]().createRepo("web"));
      const { forge, delivery } = read({ plan: { rulebook }, system: { clock: systemClock } }, payload);
      const results = await Promise.all(delivery.events.map((event) => rehearse(event, rulebook.policy)));
      equal(
        [forge, results.filter(({ outcome }) => outcome === "queued").length],
        [dialect.name, 1],
        JSON.stringify(results),
      );
    });
  }
}

test("a rehearsal asks the forge if it can, and otherwise says what it assumes", async () => {
  await using rig = await Rig.start();
  const { payload } = rig.repo.openIssue().item.label("agent", { by: rig.github.triager });
  const live = await tried(rig, payload);
  equal([live.reason, live.lookedUp.at(-1), live.assumed], [
    "author-not-allowed",
    "trish has no write access",
    [],
  ]);

  rig.repo.delete();
  equal((await tried(rig, payload)).outcome, "waiting");

  let requests = 0;
  rig.github.intercept = () => void requests++;
  const offline = await tried(rig, payload, { offline: true });
  rig.env.GITHUB_PAT = undefined;
  equal(await tried(rig, String(new URLSearchParams({ payload: JSON.stringify(payload) }))), offline);
  equal([offline.outcome, offline.lookedUp, requests], ["queued", [], 0]);
  match(offline.assumed.join(), /trish is not the agent,trish has write access/);
});

test("readSaved() says what is wrong with a payload", async () => {
  await using rig = await Rig.start();
  const { payload } = rig.repo.openIssue().item.label("agent");
  for (const text of ["", "[]", "GITHUB_PAT=secret"]) {
    throws(() => read(rig, text), /: expected the JSON body of one webhook, without its headers$/);
  }
  throws(() => read(rig, {}), /give --forge/);
  throws(() => read(rig, payload, { forge: "svn" }), /--forge: expected one of github/);
  throws(() => read(rig, payload, { event: "pull_request" }), /not a whole pull_request payload/);
  equal(read(rig, rig.github.ping(rig.repo).payload).delivery.events, "unhandled-event");
});

test("postern check reports by exit code, keeps a payload's text inert, and makes no store", async () => {
  await using stage = await Stage.start();
  const { payload } = stage.repo.openIssue({ title: "\x1b[2J\x9b\u202e" }).item.label("agent");
  Deno.writeTextFileSync(`${stage.dir}/saved.json`, JSON.stringify(payload));
  const inline = (...triggers) => ({ env: { POSTERN_TRIGGERS: JSON.stringify({ triggers }) } });
  const [plain, json, dead, invalid] = await Promise.all([
    stage.run(["check", "saved.json"]),
    stage.run(["check", "saved.json", "--json"]),
    stage.run(["check"], inline(TRIGGERS[0], TRIGGERS[0])),
    stage.run(["check", "--json"], inline(label({ anny: ["a"] }))),
  ]);
  equal([plain, json, dead, invalid].map(({ code }) => code), [0, 0, 1, 2]);
  match(plain.stdout, /would be queued[^]*"\\u001b\[2J\\u009b\\u202e"/);
  equal(JSON.parse(json.stdout).payload.results[0].jobs[0].data.target.title, payload.issue.title);
  match(JSON.parse(invalid.stdout).faults[0], /triggers\[0\]\.on\.anny: unknown key/);
  equal([...Deno.readDirSync(stage.dir)].map(({ name }) => name).sort(), ["saved.json", "triggers.json"]);
});

test("check and doctor name each entry that postern skips", async () => {
  const disarmed = closed({ number: 7, once: true, disarmed: { at: "2026-01-01" } });
  const triggers = [{ on: { type: "cron" } }, label({ any: ["agent"] }), { on: { type: "watch" } }, disarmed];
  await using stage = await Stage.start({ triggers });
  for (const command of ["check", "doctor"]) {
    const { code, stdout } = await stage.run([command]);
    equal(code, 0, stdout);
    match(
      stdout,
      /skips triggers\[0\]: .*cron[^]*skips triggers\[2\]: .*watch[^]*skips triggers\[3\]: it fires once/,
    );
  }
  const { skipped } = JSON.parse((await stage.run(["check", "--json"])).stdout);
  equal(skipped.map(({ index }) => index), [0, 2, 3]);
  stage.setTriggers(triggers.slice(0, 1));
  const alone = await stage.run(["check"]);
  equal(alone.code, 1);
  match(alone.stdout, /skips triggers\[0\][^]*no live rule/);
});
