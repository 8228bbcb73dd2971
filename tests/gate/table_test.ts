// `match` and `decide` called directly: a row for each reason that they give.
import { parseRules } from "../../src/config/rules.ts";
import { kindNamed } from "../../src/forges/registry.ts";
import { decide } from "../../src/gate/decide.ts";
import { noFacts } from "../../src/gate/facts.ts";
import { match } from "../../src/gate/match.ts";
import { HOLDS, REFUSALS, WATCH_ENDS } from "../../src/gate/reasons.ts";
import { withdrawalName } from "../../src/gate/withdrawal.ts";
import { equal } from "../support/assert.ts";
import { rule } from "../support/site.ts";
import { HOUR, MINUTE } from "../support/story.ts";

const NOW = 1000 * HOUR;
const [writer, stranger, agent] = ["wendy", "stan", "agent"].map((login, id) => ({ id, login }));
const app = { id: 9, login: "summary[bot]", bot: true };

const LABEL = { type: "label", any: ["agent"] };
const PHRASE = { type: "comment", phrase: "/agent" };
const onPull = (action, more) => ({ type: "pull_request", action: [action], ...more });
const CLOSE = { type: "issue", action: ["closed"], number: 1 };

const pull = (more) => ({ type: "pull_request", author: writer, ...more });
const label = { kind: "labeled", added: ["agent"], item: { labels: ["agent"] } };
const say = (body) => ({ kind: "comment", comment: { body } });
const review = (state, body) => ({
  kind: "review",
  item: pull(),
  review: { id: 1, state, body, comments: [] },
});
const changedBy = (by, of) => ({ confirmation: { changes: [{ at: NOW, by, of }] } });
const earlier = (count, more) =>
  Array.from({ length: count }, (_, i) => ({ at: NOW - MINUTE, job: `j${i}`, ...more }));

const push = (sha) => ({ kind: "pushed", item: pull({ head: { sha } }) });
const pushedBefore = (more) => (rules) => (
  { ledger: { onItem: earlier(1, { at: NOW, kind: "pushed", rule: rules[0].id, ...more }) } }
);

/** A close of the stranger's item, which was heard before the request is decided. */
function closedBy(actor, at) {
  const heard = { event: { kind: "closed", at, actor, item: { author: stranger } }, latest: at };
  const withdrawals = new Map([[withdrawalName(heard), { event: heard.event, stands: true }]]);
  return { ledger: { withdrawals: [heard] }, withdrawals };
}

/** Each is: the result, the rules' `on`, the event, and any facts and settings beyond the usual. */
const ROWS = [
  ["accept", LABEL, label],
  ["accept", PHRASE, say("/agent go")],
  ["accept", { ...LABEL, bots: ["summary"] }, { ...label, actor: app }],
  ["accept", { ...LABEL, repos: ["ACME/w*"] }, label],
  ["accept", { ...LABEL, actors: ["acme/other", "acme/core"] }, label],
  ["accept", LABEL, { ...label, item: { ...label.item, author: writer } }, changedBy(app, "text")],
  ["accept", PHRASE, { ...say("/agent go"), actor: agent }, {}, { self: "none" }],
  ["duplicate", LABEL, label, { ledger: { ending: { door: "poll" } } }],
  ["coalesce", LABEL, label, (rules) => ({ ledger: { onItem: earlier(1, { labelRule: rules[0].id }) } })],

  ["unhandled-event", LABEL, { kind: "reopened" }],
  ["out-of-scope", [{ ...LABEL, repos: ["other/*"] }, PHRASE], label],
  ["no-allowlisted-label", LABEL, { ...label, added: ["bug"] }],
  ["no-trigger-phrase", PHRASE, say("Thanks")],
  ["phrase-quoted", PHRASE, say("> /agent go")],
  ["phrase-in-code", PHRASE, say("`/agent go`")],
  [
    "phrase-in-email",
    PHRASE,
    say("Ta.\n\nFrom: W <w@example.com>\nSent: Monday\nTo: S\nSubject: Re\n\n/agent go"),
  ],
  ["phrase-in-longer-name", PHRASE, say("Run ./agent --help")],
  ["text-too-long", PHRASE, say(`${"log ".repeat(20_000)}/agent go`)],
  ["accept", PHRASE, say(`/agent go ${"log ".repeat(20_000)}`)],
  ["phrase-misspelt", PHRASE, say("/agnet go")],
  ["flow-not-allowed", [PHRASE, { ...LABEL, repos: ["acme/other"] }], say("/agent flow1")],
  ["no-matching-pr-trigger", onPull("opened"), { kind: "pushed", item: pull() }],
  ["no-review-body", onPull("review_submitted"), review("commented", " ")],
  [
    "review-state-not-matched",
    onPull("review_submitted", { reviewState: ["approved"] }),
    review("commented", "?"),
  ],
  ["someone-else-invited", onPull("review_requested", { reviewers: ["agent"] }), {
    kind: "reviewRequested",
    item: pull(),
    invited: "sam",
  }],
  ["draft-not-matched", onPull("opened", { draft: false }), { kind: "opened", item: pull({ draft: true }) }],
  ["head-not-matched", onPull("opened", { head: ["*"] }), {
    kind: "opened",
    item: pull({ ownBranch: null }),
  }],
  ["head-not-matched", { ...PHRASE, head: ["*"] }, say("/agent go")],
  ["flow-not-allowed", [PHRASE, onPull("opened", { head: ["agent/*"] })], say("/agent flow1")],
  ["close-number-not-matched", { ...CLOSE, number: 2 }, { kind: "closed" }],
  ["no-matching-close-trigger", LABEL, { kind: "closed" }],
  ["missing-sender-id", LABEL, { ...label, actor: null }],
  ["self", LABEL, { ...label, actor: agent }],
  ["self-mention", PHRASE, { ...say("Reply with /agent"), actor: agent }, {}, { self: "none" }],
  ["actor-not-listed", { ...LABEL, actors: ["sam", "acme/other"] }, label],
  ["author-not-allowed", { ...LABEL, actors: ["stan"] }, { ...label, actor: stranger }],
  ["review-author-not-allowed", onPull("review_submitted"), { ...review("approved"), actor: stranger }],
  ["closer-not-allowed", CLOSE, { kind: "closed", actor: stranger }],
  ["pr-author-not-allowed", onPull("synchronize"), { kind: "pushed", item: pull({ author: stranger }) }],
  ["undone", LABEL, label, { confirmation: { lapsed: "undone" } }],
  [
    "once-spent",
    { ...CLOSE, once: true },
    { kind: "closed" },
    (rules) => ({ ledger: { spent: [rules[0].id] } }),
  ],

  ["changed", LABEL, label, changedBy(stranger, "text")],
  ["changed", LABEL, { ...label, item: { ...label.item, author: stranger } }, changedBy(app, "text")],
  ["changed", onPull("opened"), { kind: "opened", item: pull() }, changedBy(app, "head")],
  [
    "changed",
    PHRASE,
    { kind: "opened", item: { body: "/agent go", author: writer } },
    changedBy(app, "text"),
  ],
  ["unverifiable", LABEL, label, { confirmation: { unverifiable: true } }],
  ["stale", LABEL, { ...label, at: NOW - 25 * HOUR }],
  ["item-fuse", PHRASE, say("/agent go"), { ledger: { onItem: earlier(10) } }],
  ["self-fuse", LABEL, { ...label, actor: agent }, { meters: new Map([["self", earlier(30)]]) }, {
    self: "none",
  }],
  [
    "daily-limit",
    { ...LABEL, maxPerDay: 2 },
    label,
    (rules) => ({ meters: new Map([[rules[0].id, earlier(2)]]) }),
  ],

  ["item-closed", PHRASE, say("/agent go"), closedBy(writer, NOW + MINUTE)],
  ["accept", PHRASE, say("/agent go"), closedBy(writer, NOW - MINUTE)],
  ["accept", PHRASE, say("/agent go"), closedBy(agent, NOW + MINUTE)],
  ["accept", PHRASE, say("/agent go"), closedBy(stranger, NOW + MINUTE)],
  ["newer-push", onPull("synchronize"), push("a"), pushedBefore({ head: { sha: "b", at: NOW + MINUTE } })],
  ["newer-push", onPull("synchronize"), push("a"), pushedBefore({ head: { sha: "b", follows: ["a"] } })],
  ["accept", onPull("synchronize"), push("a"), pushedBefore({ head: { sha: "b", at: NOW } })],
  [
    "accept",
    onPull("synchronize"),
    push("a"),
    pushedBefore({ at: NOW + MINUTE, head: { sha: "b" } }),
  ],
];

function resultOf(ons, given, more = {}, settings = {}) {
  const triggers = [ons].flat().map((on, i) => rule(on, `flow${i}`));
  const rules = parseRules(JSON.stringify({ triggers }), "table", [kindNamed("github").dialect]);
  const policy = { rules, self: "credential", maxJobsPerItem: 10, maxAge: 24 * HOUR, ...settings };
  const event = {
    forge: "github",
    id: "e1",
    at: NOW,
    actor: writer,
    repo: { name: "acme/web" },
    ...given,
    item: { type: "issue", number: 1, ...given.item },
  };
  const known = typeof more === "function" ? more(rules) : more;
  const facts = {
    ...noFacts(NOW),
    ownIds: [agent.id],
    writers: new Map([[writer.id, true], [agent.id, true], [stranger.id, false], [app.id, false]]),
    teams: new Map([["acme/core", true], ["acme/other", false]]),
    progress: new Map([["j0", "unfinished"]]),
    meters: new Map([["self", []]]),
    ...known,
    ledger: { onItem: [], withdrawals: [], spent: [], ...known.ledger },
  };
  const verdict = decide(event, match(event, policy), policy, facts);
  return verdict.reason ?? verdict.kind;
}

ROWS.forEach(([expected, ...row], i) =>
  Deno.test(`decide() gives ${expected} in row ${i + 1}`, () => equal(resultOf(...row), expected))
);

Deno.test("every reason has a row, unless a forge or the intake gives it", () => {
  const others = [
    "other-installation",
    "no-label-change",
    "edited-by-other",
    "edited-too-late",
    "withdrawal-unconfirmed",
    "withdrawal-not-allowed",
    "rules-changed",
    "transferred",
    "no-push",
    "not-a-push",
    "lookup-failed",
    ...Object.keys(WATCH_ENDS),
  ];
  const covered = new Set([...others, ...ROWS.map(([reason]) => reason)]);
  equal(Object.keys({ ...REFUSALS, ...HOLDS }).filter((reason) => !covered.has(reason)), []);
});
